"""Reads the prompt and the files that a command line names."""

import sys
from pathlib import Path

from bot.errors import ConfigError
from bot.text.decoding import decode

MAX_PROMPT_BYTES = 2_000_000


def read_prompt(prompt: str | None, file: Path | None, directory: Path) -> str:
    if prompt is not None and file:
        raise ConfigError("A prompt and --prompt-file do not go together.", "Leave one out.")
    if "-" in (prompt, str(file)):
        return decode(read_bytes(Path("-"), MAX_PROMPT_BYTES), "The prompt")
    if file:
        return decode(read_bytes(path := located(file, directory), MAX_PROMPT_BYTES), str(path))
    # An argument need not be valid UTF-8, but the record must be.
    return (prompt or "").encode(errors="replace").decode()


def located(path: Path, directory: Path) -> Path:
    """Like git's, paths start at `-C`. One that exists only from here is taken too."""
    inside = directory / path
    return path if path.exists() and not inside.exists() else inside


def read_bytes(path: Path, limit: int) -> bytes:
    """`-` is stdin."""
    try:
        if path == Path("-"):
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with path.open("rb") as file:
                data = file.read(limit + 1)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.", "Check the path.") from error
    if len(data) > limit:
        name = "The input" if path == Path("-") else path
        raise ConfigError(f"{name} is over {limit:,} bytes.", "Make it smaller.")
    return data
