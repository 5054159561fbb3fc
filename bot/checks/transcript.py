"""Keeps a command's output as it streams, for tests to be counted from."""

import re

from bot.text.invisible import printable

MAX_LINE = 1000
KEPT_WHOLE = 2 << 20
"""Bytes of output that are kept as they are. Of the rest, only what a runner may have written."""
MAX_KEPT = 64 << 20
_FROM_A_RUNNER = re.compile(
    rb"(?i)pass|fail|error|test|skip|pending|\bok\b|running|panic|===|---|!!!|___|\xe2|^ *\d+\) "
    rb"|^    \S+$|^$"
)


class Transcript:
    """Takes a command's output as it streams, and keeps what tests can be counted from."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._open_line = b""

    def listen(self, chunk: bytes) -> None:
        *lines, rest = (self._open_line + chunk).split(b"\n")
        self._open_line = rest[:MAX_LINE]
        for line in (line[:MAX_LINE] for line in lines):
            size = len(self._kept)
            if size < KEPT_WHOLE or (size < MAX_KEPT and _FROM_A_RUNNER.search(line)):
                self._kept += line + b"\n"

    def text(self) -> str:
        return printable((self._kept + self._open_line).decode(errors="replace"))
