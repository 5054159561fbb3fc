"""Finds a second try at what an earlier reply did, written against the file as it first was."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import partial
from itertools import count, product, takewhile
from math import inf

from rapidfuzz import fuzz, utils
from rapidfuzz.distance import Indel

from bot.edits.document import Document, Splice, is_comment, is_prose_file
from bot.edits.hunks import Doubtful, Hunk, Rejected, compare
from bot.edits.matching import Match, candidates
from bot.edits.nesting import depth
from bot.edits.placement import DISTINCT, Placement
from bot.edits.titles import title
from bot.edits.whole_files import name_set

ADDED_BEFORE = (
    "An earlier reply added lines much like these at this place, and they stand. To change them, "
    "mark them as removed. To keep both, show them as context."
)
CHANGED_BEFORE = (
    "It may be meant for a place that an earlier reply has changed or moved, and now fits a "
    "look-alike at line {}. Copy the lines as they are now, with context that tells them apart."
)
DONE_BEFORE = (
    "It may repeat a change that an earlier reply made at line {}, which stands. To change that, "
    "copy the lines as they are now. If another place is meant, add context that only it has."
)
NEAR = 10
"""A line number that is further from every place is taken to be invented."""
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
    """The hunks that land in one place, though they may mean another that changed or moved."""
    kept = [(old, row) for row, old in enumerate(origins) if old is not None]

    def moved(match: Match) -> int:
        at = bisect_right(kept, (match.start, len(origins)))
        return kept[at - 1][1] + match.start - kept[at - 1][0] if at else match.start

    def miss(hunk: Hunk, match: Match) -> float:
        """How far off the line number is. It may count in the file as it was, or as it is."""
        starts = (match.start, moved(match))
        return min(abs(hunk.span.start - 1 - start) for start in starts) if hunk.span else inf

    def in_place_of(match: Match) -> range:
        above, below = (bisect_left(kept, (row, 0)) for row in (match.start, match.end))
        start = kept[above - 1][1] + 1 if above else 0
        return range(start, kept[below][1] if below < len(kept) else len(origins))

    for n, placement in placed.items():
        hunk = hunks[n]
        fitted = candidates(first, hunk, hunk.old, range(len(first.lines))) if hunk.old else []
        shown = [origins[row] for row in placement.shown if document.keys[row]]
        rows = [row for row in shown if row is not None]
        at = first.filled_before(rows[0]) if rows else 0
        own = None
        if rows and shown == list(first.filled[at : at + len(shown)]):  # It lands among old lines.
            own = next((m for m in fitted if m.start <= rows[0] and rows[-1] < m.end), None)
            rival = min((m for m in fitted if m != own), key=partial(miss, hunk), default=None)
            if rival and (not own or miss(hunk, rival) <= min(NEAR, miss(hunk, own))):
                start = moved(rival)
                now = document.quote(start - 3, start + min(len(hunk.lines), MAX_QUOTED) + 5)
                yield n, Rejected(CHANGED_BEFORE.format(placement.shown.start + 1), now)
                continue
        for place in map(in_place_of, [own] if own else fitted):
            if done := _made_before(document, hunk, place, placement.shown):
                now = document.quote(done[0] - 3, done[0] + min(len(done), MAX_QUOTED) + 5)
                yield n, Doubtful(DONE_BEFORE.format(done[0] + 1), now)


def _made_before(document: Document, hunk: Hunk, place: range, shown: range) -> list[int]:
    """The rows of the place that are much closer to the hunk's result than to its old lines.

    The old lines may have moved into a helper right beside it, so each end is tried alone.
    """
    old, new = (document.keys_of(texts) for texts in (hunk.old, hunk.new))
    filled = [row for row in place if document.keys[row]]
    context = set(document.keys_of(hunk.texts(" ")))
    ends = (filled[: len(new)], filled[-len(new) :]) if new else ()
    apart = [rows for rows in ends if not any(row in shown for row in rows)]
    for rows in (filled, *apart) if hunk.texts("-") else ():
        standing = [document.keys[row] for row in rows]
        before, after, now = (" ".join(keys)[:2000] for keys in (old, new, standing))
        change = min(Indel.distance(before, now), Indel.distance(before, after))
        if context.issubset(standing) and 2 * Indel.distance(after, now) < change:
            return rows or [place.start]
    return []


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
    assigned = {_assigned(key, path) for key in statements}
    before = {words for key in theirs if (words := _assigned(key, path))}
    # A name comes last, or before its type: `const limit` and `const limit int` are the same.
    pairs = product(assigned, before)
    if assigned and before and all(a and a[-1] not in b and b[-1] not in a for a, b in pairs):
        return False
    one, other = (" ".join(document.keys_of(texts))[:2000] for texts in (new, old))
    alike = fuzz.token_sort_ratio(one, other, processor=utils.default_process) >= ALIKE
    contained = fuzz.token_set_ratio(one, other, processor=utils.default_process) >= CONTAINED
    return len(one) >= DISTINCT and (alike or (contained and len(other) >= DISTINCT))


def _assigned(key: str, path: str) -> tuple[str, ...]:
    """The words that declare what a line sets."""
    name = None if _CONDITION.match(key) or is_prose_file(path) else name_set(key, path)
    return tuple(name.split()) if name else ()
