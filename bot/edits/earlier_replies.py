"""Finds a second try at what an earlier reply did, written against the file as it first was."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import count, takewhile

from rapidfuzz import fuzz, utils

from bot.edits.document import Document, Splice
from bot.edits.headings import title
from bot.edits.hunks import Hunk, Rejected, compare
from bot.edits.matching import candidates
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
"""In percent, for lines that define nothing. Definitions are told apart by their names."""
CONTAINED = 85
"""In percent, for one version that is a part of the other."""
MAX_ROWS = 400
MAX_QUOTED = 60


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
        meant = candidates(first, hunks[n], hunks[n].old, range(len(first.lines)))
        if meant and not any(m.start <= rows[0] and rows[-1] < m.end for m in meant):
            above = (row for row, old in enumerate(origins) if old and old < meant[0].start)
            start = max(above, default=0)
            now = document.quote(start - 2, start + min(len(hunks[n].lines), MAX_QUOTED) + 5)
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
