"""Reads `.github/gpte.yml` and other text files as people save them."""

import re
from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from bot.config import Config
from bot.config_problems import Location, problems
from bot.config_yaml import load_yaml
from bot.errors import ConfigError
from bot.tree import EXECUTABLE, REGULAR, Tree

CONFIG_PATHS = (".github/gpte.yml", ".github/gpte.yaml")
MAX_CONFIG_BYTES = 256_000
PROBLEMS_SHOWN = 5

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
WIDE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
STRAY_BYTES = re.compile("[\udc80-\udcff]+")
NONSENSE = re.compile(r"[\x01-\x08\x0e-\x19\ufffd]")
LONGEST_ACCENT_RUN = 3


def decode(data: bytes, name: str) -> str:
    """A person's text file, with LF line ends."""
    try:
        wide = _wide_encoding(data)
        text = data.decode(wide) if wide else _narrow_text(data)
    except UnicodeError as error:
        raise ConfigError(f"{name} is in an unknown encoding.", "Save it as UTF-8.") from error
    if "\0" in text:
        raise ConfigError(f"{name} is not a text file.", "Save it as plain text in UTF-8.")
    text = text.lstrip("\ufeff").removesuffix("\x1a")  # DOS ends a file with Ctrl-Z.
    return re.sub(r"\r{1,2}\n", "\n", text) if "\n" in text else text.replace("\r", "\n")


def _wide_encoding(data: bytes) -> str | None:
    for encoding in WIDE_ENCODINGS:
        if data.startswith("\ufeff".encode(encoding)):
            return encoding
    # Wide text is full of zeros or, in other alphabets, of bytes that make no sense as UTF-8.
    zeros = data.count(0)
    if not zeros or (zeros < len(data) / 4 and not NONSENSE.search(data.decode(errors="replace"))):
        return None

    # Without a mark, the right reading is the one in which letters and line ends appear.
    def plain_characters(encoding: str) -> int:
        sample = data[:4096].decode(encoding, "replace")
        return len(re.findall(r"[ -~]", sample)) + 2 * sample.count("\n")

    return max(WIDE_ENCODINGS, key=plain_characters)


def _narrow_text(data: bytes) -> str:
    """UTF-8, with any other bytes read as Windows-1252: one file can have been saved as both."""

    def western(stray: re.Match[str]) -> str:
        if len(stray[0]) > LONGEST_ACCENT_RUN:
            raise UnicodeError("Whole words of such bytes are another alphabet's code page.")
        return stray[0].encode(errors="surrogateescape").decode("cp1252")

    return STRAY_BYTES.sub(western, data.decode(errors="surrogateescape"))


def parse_config(data: bytes, name: str = CONFIG_PATHS[0]) -> Config:
    _check_size(len(data), name)
    values, lines = load_yaml(decode(data, name), name)

    def line(location: Location) -> int:
        return lines.get(location) or line(location[:-1])

    try:
        return Config.model_validate(values)
    except ValidationError as error:
        found = sorted(problems(error, Config), key=lambda problem: line(problem.location))
        *others, last = found[:PROBLEMS_SHOWN]
        earlier = "".join(f"line {line(p.location)}: {p.cause} {p.remedy} And " for p in others)
        cause = f"{name}, {earlier}line {line(last.location)}: {last.cause}"
        raise ConfigError(cause, last.remedy) from error


def config_in_tree(tree: Tree) -> Config:
    path = _config_path(tree.entry)
    if not path or not (entry := tree.entry(path)):
        return Config()
    if entry.mode not in (REGULAR, EXECUTABLE):
        raise ConfigError(f"{path} is a link.", "Put the file itself there.")
    _check_size(entry.size, path)
    return parse_config(tree.read(path), path)


def config_in_folder(root: Path) -> Config:
    path = _config_path(lambda path: (root / path).is_file())
    if not path:
        return Config()
    _check_size((root / path).stat().st_size, path)
    return parse_config((root / path).read_bytes(), path)


def _config_path(exists: Callable[[str], object]) -> str | None:
    present = [path for path in CONFIG_PATHS if exists(path)]
    if len(present) > 1:
        raise ConfigError(f"Both {' and '.join(present)} exist.", "Keep one.")
    return present[0] if present else None


def _check_size(size: int, name: str) -> None:
    if size > MAX_CONFIG_BYTES:
        cause = f"{name} has {size:,} bytes, and the limit is {MAX_CONFIG_BYTES:,}."
        raise ConfigError(cause, "Move long instructions into AGENTS.md.")
