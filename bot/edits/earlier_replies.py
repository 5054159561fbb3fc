"""Finds a second try at what an earlier reply added. Its context fits, so both would stand."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from rapidfuzz import fuzz, utils

from bot.edits.document import Document, Splice
from bot.edits.headings import title
from bot.edits.hunks import Hunk, Rejected, compare
from bot.edits.nesting import depth
from bot.edits.placement import DISTINCT, Placement
from bot.edits.whole_files import name_set

ADDED_BEFORE = (
    "An earlier reply added lines much like these at this place, and they stand. To change them, "
    "mark them as removed. To keep both, show them as context."
)
ALIKE = 65
"""In percent, for lines that define nothing. Definitions are told apart by their names."""
CONTAINED = 85
"""In percent, for one version that is a part of the other."""
MAX_ROWS = 400


def added_rows(first: Document, document: Document) -> set[int]:
    """The rows that the file has gained since it was `first`."""
    lines = (line for line in compare(first.lines, document.lines) if line.op != "-")
    return {row for row, line in enumerate(lines) if line.op == "+"}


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
    level = min(map(depth, new))

    def names(texts: Iterable[str], name_in: Callable[[str, str], str | None]) -> set[str]:
        keys = document.keys_of(text for text in texts if depth(text) == level)
        return {name for key in keys if (name := name_in(key, document.path))}

    if any(names(new, name_in) & names(old, name_in) for name_in in (title, name_set)):
        return True
    if names(new, title):
        return False
    one, other = (" ".join(document.keys_of(texts))[:2000] for texts in (new, old))
    alike = fuzz.token_sort_ratio(one, other, processor=utils.default_process) >= ALIKE
    contained = fuzz.token_set_ratio(one, other, processor=utils.default_process) >= CONTAINED
    return len(one) >= DISTINCT and (alike or (contained and len(other) >= DISTINCT))
