"""Finds a second try at what an earlier reply did, written against the file as it first was."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import count, takewhile

from rapidfuzz import fuzz, utils

from bot.edits.document import Document, Splice, is_comment, is_prose_file
from bot.edits.headings import title
from bot.edits.hunks import Hunk, Rejected, compare
from bot.edits.matching import candidates, stated
from bot.edits.nesting import depth
from bot.edits.placement import DISTINCT, Placement
from bot.edits.whole_files import name_set

ADDED_BEFORE = (
    "An earlier reply added lines much like these at this place, and they stand. To change them, "
    "mark them as removed. To keep both, show them as context."
)
CHANGED_BEFORE = (
    "It fits best a place that an earlier reply has changed, and now fits only a look-alike at "
    "line {}. Copy the lines as they are now."
)
ALIKE = 65
"""In percent, for lines other than definitions and settings, which their names tell apart."""
CONTAINED = 85
"""In percent, for one version that is a part of the other."""
MAX_ROWS = 400
MAX_QUOTED = 60
_WORD = re.compile(r"\w")
_CONDITION = re.compile(r"(?:if|elif|else|unless|while|for|assert|return) (?![=:])")


def first_rows(first: Document, document: Document) -> list[int | None]:
    """For each row, where it stood in `first`, unless the file has gained it since."""
    rows, lines = count(), compare(first.lines, document.lines)
    numbered = [(line.op, None if line.op == "+" else next(rows)) for line in lines]
    return [row for op, row in numbered if op != "-"]


def strays(
    first: Document,
    document: Document,
    origins: Sequence[int | None],
    hunks: Mapping[int, Hunk],
    placed: Mapping[int, Placement],
) -> Iterator[tuple[int, Rejected]]:
    """The hunks that land among old lines, though they fitted others better until those changed."""
    for n, placement in placed.items():
        shown = [origins[row] for row in placement.shown if document.keys[row]]
        rows = [row for row in shown if row is not None]
        at = first.filled_before(rows[0]) if rows else 0
        if not rows or shown != list(first.filled[at : at + len(shown)]):
            continue  # It shows lines as an earlier reply left them.
        hunk = hunks[n]
        meant = candidates(first, hunk, hunk.old, range(len(first.lines)))
        if not stated(document, hunk, hunk.old) and (numbered := stated(first, hunk, hunk.old)):
            meant = [m for m in meant if m.start < numbered.end and numbered.start < m.end] or meant
        if meant and not any(m.start <= rows[0] and rows[-1] < m.end for m in meant):
            above = (row for row, old in enumerate(origins) if old and old < meant[0].start)
            start = max(above, default=0)
            now = document.quote(start - 2, start + min(len(hunk.lines), MAX_QUOTED) + 5)
            yield n, Rejected(CHANGED_BEFORE.format(placement.shown.start + 1), now)


def second_tries(
    document: Document, added: set[int], hunks: Mapping[int, Hunk], placed: Mapping[int, Placement]
) -> Iterator[tuple[int, Rejected]]:
    """The hunks that insert a new version of `added` rows right beside them, and show none."""
    splices = [splice for placement in placed.values() for splice in placement.splices]
    standing = added.difference(*(range(splice.start, splice.end) for splice in splices))
    for n, placement in placed.items() if standing else ():
        old = set(document.keys_of(hunks[n].old))
        shown = {row for row in placement.shown if document.keys[row] in old}
        for splice in placement.splices:
            new = _inserted(document, splice)
            if not new or not added.isdisjoint(range(splice.start, splice.end)):
                continue
            for side in (range(splice.end, len(document.lines)), range(splice.start - 1, -1, -1)):
                rows = _beside(document, side[:MAX_ROWS], standing, shown, min(map(depth, new)))
                if rows and _is_new_version(document, new, [document.lines[r] for r in rows]):
                    yield n, Rejected(ADDED_BEFORE, document.quote(rows[0] - 2, rows[-1] + 3))


def _inserted(document: Document, splice: Splice) -> list[str]:
    """The splice's lines, without the closest one for each line that it replaces."""
    new = [text for text, _ in splice.rows[:MAX_ROWS] if document.key(text)]
    for gone in document.lines[splice.start : splice.end]:
        if new and document.key(gone):
            del new[max(enumerate(new), key=lambda pair: fuzz.ratio(gone, pair[1]))[0]]
    return new


def _beside(
    document: Document, side: range, added: Container[int], shown: Container[int], level: int
) -> list[int]:
    """The unshown added rows with which `side` starts, as far as they are in the same block."""

    def belongs(row: int) -> bool:
        return row in added and row not in shown and depth(document.lines[row]) >= level

    return sorted(takewhile(belongs, (row for row in side if document.keys[row])))


def _is_new_version(document: Document, new: Sequence[str], old: Sequence[str]) -> bool:
    level, path = min(map(depth, new)), document.path
    ours, theirs = (document.keys_of(t for t in texts if depth(t) == level) for texts in (new, old))
    for name_in in (title, name_set):
        names = {name_in(key, path) for key in ours} - {None}
        if any(name_in(key, path) in names for key in theirs):
            return True
    if any(title(key, path) for key in ours):
        return False
    statements = (key for key in ours if _WORD.search(key) and not is_comment(key, path))
    assigned, before = ({_assigned(key, path) for key in keys} for keys in (statements, theirs))
    if assigned and any(before) and assigned.isdisjoint({None, *before}):
        return False
    one, other = (" ".join(document.keys_of(texts))[:2000] for texts in (new, old))
    alike = fuzz.token_sort_ratio(one, other, processor=utils.default_process) >= ALIKE
    contained = fuzz.token_set_ratio(one, other, processor=utils.default_process) >= CONTAINED
    return len(one) >= DISTINCT and (alike or (contained and len(other) >= DISTINCT))


def _assigned(key: str, path: str) -> str | None:
    """The name that a line sets, without a word before it such as `const`."""
    name = None if _CONDITION.match(key) or is_prose_file(path) else name_set(key, path)
    return name.split()[-1] if name else None
