"""Hands a prompt to a person and takes back the reply, for `--model manual`."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bot.errors import ModelError
from bot.text.decoding import decode

END_LINE = "/end"
CLIPBOARDS = (["pbcopy"], ["wl-copy"], ["xclip", "-selection", "clipboard"], ["xsel", "-ib"])


def exchange(store: Path) -> Callable[[str], str]:
    """The prompt goes to `store/prompt.md`. The reply comes from stdin or `store/reply.md`."""
    prompt_file, reply_file = store / "prompt.md", store / "reply.md"

    def hand_over(prompt: str) -> str:
        store.mkdir(parents=True, exist_ok=True)
        reply_file.unlink(missing_ok=True)
        prompt_file.write_text(prompt, encoding="utf-8", newline="")
        copied = " (it is on the clipboard too)" if sys.stdin.isatty() and _copy(prompt) else ""
        print(
            f"Give a model the prompt in {prompt_file}{copied}\n"
            f"Paste its reply here and finish with a line that says {END_LINE}, or with Ctrl-D.\n"
            f"Or save the reply as {reply_file} and then enter {END_LINE}",
            file=sys.stderr,
            flush=True,
        )
        try:
            reply = _read_pasted()
        except UnicodeDecodeError as error:
            remedy = f"Save it as {reply_file} instead."
            raise ModelError(
                "The pasted reply is not in this terminal's encoding.", remedy
            ) from error
        if not reply.strip() and reply_file.exists():
            reply = decode(reply_file.read_bytes(), str(reply_file))
        if not reply.strip():
            raise ModelError(
                f"No reply was given to the prompt in {prompt_file}.",
                f"Run again and paste one. Piped replies are separated by {END_LINE} lines.",
            )
        return reply

    return hand_over


def _read_pasted() -> str:
    lines = []
    # Through the text layer, whose buffer any question that gpte asks on stdin shares.
    while (line := sys.stdin.readline()) and line.rstrip() != END_LINE:
        lines.append(line)
    return "".join(lines).removeprefix("\ufeff")


def _copy(text: str) -> bool:
    for command in CLIPBOARDS:
        if shutil.which(command[0]):
            with suppress(OSError, subprocess.SubprocessError):
                quiet = subprocess.DEVNULL
                subprocess.run(
                    command, input=text.encode(), stdout=quiet, stderr=quiet, timeout=5, check=True
                )
                return True
    return False
