"""Reads SEARCH/REPLACE blocks."""

import re
from collections.abc import Sequence

from bot.edits.hunks import CUT_OFF, Hunk, Line, compare

SEARCH = re.compile(r"(\s*)(?:<{4,9}|-{7}) ?(?:SEARCH|ORIGINAL)>?\s*$", re.IGNORECASE)
REPLACE = re.compile(r"\s*(?:>{4,9}|\+{7}) ?(?:REPLACE|UPDATED)\s*$", re.IGNORECASE)
MALFORMED = "A SEARCH/REPLACE block needs one SEARCH line, one ======= line and one REPLACE line."


def read_block(lines: Sequence[str], start: int, path: str) -> tuple[Hunk, int]:
    """The block whose SEARCH line is at `start`, and the index after it."""
    end = start + 1
    while end < len(lines) and not (REPLACE.match(lines[end]) or SEARCH.match(lines[end])):
        end += 1
    margin = lines[start][: len(lines[start]) - len(lines[start].lstrip())]
    body = [line.removesuffix("\r").removeprefix(margin) for line in lines[start + 1 : end]]
    dividers = _dividers(body)
    middle = dividers[0] if dividers else len(body)
    old, new = body[:middle], body[middle + 1 :]
    changes = compare(old, new)
    if end == len(lines):
        return Hunk(path, changes if new else _context(old), fault=CUT_OFF), end
    if SEARCH.match(lines[end]):
        return Hunk(path, changes, fault=MALFORMED), end
    if len(dividers) != 1:
        return Hunk(path, changes, fault=MALFORMED), end + 1
    if not "".join(old).strip():
        changes = compare([], new)
    return Hunk(path, changes), end + 1


def _context(texts: Sequence[str]) -> tuple[Line, ...]:
    return tuple(Line(" ", text) for text in texts)


def _dividers(body: Sequence[str]) -> list[int]:
    """The lines that could divide the block, not those of a merge conflict or under a title."""
    found, conflict = [], False
    for at, line in enumerate(body):
        if line.startswith(("<<<<<<< ", ">>>>>>> ")):
            conflict = line[0] == "<"
        elif not conflict and re.fullmatch(r"={4,9}\s*", line):
            found.append(at)
    found = [at for at in found if len(body[at].strip()) == 7] or found
    titles = [at for at in found if at and len(body[at - 1]) == len(body[at])]
    # A title is context, so it stands on both sides.
    repeated = {at for at in titles if body.count(body[at - 1]) > 1} if len(found) < 10 else set()
    return [at for at in found if at not in repeated] or found
