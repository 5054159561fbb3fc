"""Spots a placeholder that is no shorter than what it stands for: one line for one line.

Counting lost lines cannot show it, and in Python `...` even runs.
"""

import re
from collections.abc import Iterator, Sequence

from bot.edits.document import is_comment, is_prose_file
from bot.edits.remarks import MAX_REMARK, Remark

MUCH_HIDDEN = 16
"""Characters. To leave out fewer saves no writing, so `Field(None)` may become `Field(...)`."""
MAX_COMPARED = 200
BESIDE = 8
"""So many characters before a gap show which removed line it is in."""

_STUB = re.compile(r"(?:pass|(?:.*[ (=])?\.\.\.\W*?) (?:#|//)(.*)")
_GAP = re.compile(r"""(?<=[({]) ?(?:\.\.\.|/\*([^*]*)\*/) ?(?=[)}])|\.\.\.(?=["'`])""")


def gaps(gone: Sequence[str], added: Sequence[str], path: str) -> Iterator[str]:
    """The added lines that leave out removed code: `pass  # as before`, or `raise Bad(...)`."""
    if is_prose_file(path):
        return
    old = [key for key in gone[:MAX_COMPARED] if key not in added and not is_comment(key, path)]
    for key in added if old else ():
        if len(key) > MAX_REMARK or key in gone or is_comment(key, path):
            continue
        if (stub := _STUB.fullmatch(key)) and _points_back(stub[1]):
            if not all(key.startswith(line) or stub[1] in line for line in old):
                yield key
        elif any(_hides(gap, line) for gap in _GAP.finditer(key) for line in old):
            yield key


def _points_back(text: str) -> bool:
    remark = Remark(text)
    return remark.likely and (remark.points_back or remark.only_points_back)


def _hides(gap: re.Match[str], old: str) -> bool:
    """Whether the old line has code where the new one has the gap."""
    before, after = gap.string[: gap.start()], gap.string[gap.end() :]
    if not before or (gap[1] is not None and not _points_back(gap[1])):
        return False
    hidden = old.partition(before[-BESIDE:])[2]
    if gap[0].strip() in hidden or not hidden.endswith(after):
        return False
    return len(hidden) - len(after) >= (MUCH_HIDDEN if gap[1] is None else 1)
