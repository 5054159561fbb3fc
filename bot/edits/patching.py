"""Applies all of a file's hunks, which may come in any order, repeat, or build on each other."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.edits.approximate import closest
from bot.edits.document import Document, Splice
from bot.edits.hunks import Harmless, Hunk, Rejected
from bot.edits.locate import NotFound, matches, stated
from bot.edits.placer import Placement, place

DUPLICATE = "It is a duplicate of an earlier hunk."
OVERLAP = "It overlaps another hunk that changes the same lines. Send them as one."
MAX_ROUNDS = 12

Result = int | Rejected
"""The line where a hunk landed, or why it did not."""


def patch(document: Document, hunks: Sequence[Hunk]) -> tuple[Document, list[Result]]:
    """All hunks are sought in the file as it was. Those not found are then sought in the result."""
    results: dict[int, Result] = {}
    waiting = dict(enumerate(hunks))
    authors = [-1] * len(document.lines)
    believed = _numbers_hold(document, hunks)
    forgiving = False
    for rounds_left in reversed(range(MAX_ROUNDS)):
        placed: dict[int, Placement] = {}
        for n, hunk in list(waiting.items()):
            try:
                trusted = believed and (hunk.counted or bool(hunk.old))
                placement = place(document, hunk, believed=trusted, forgiving=forgiving)
                if any(max(authors[s.start : s.end], default=-1) > n for s in placement.splices):
                    raise NotFound  # It cannot build on a hunk that comes after it.
                placed[n] = placement
            except NotFound as error:
                results[n] = error
                continue
            except Rejected as error:
                results[n] = error
            del waiting[n]
        owners = _settle(document, placed, results)
        if owners or any(p.final_newline is not None for p in placed.values()):
            landed = (p for n, p in placed.items() if isinstance(results[n], int))
            ending = next((p.final_newline for p in landed if p.final_newline is not None), None)
            document = document.spliced(owners, ending)
            for splice in sorted(owners, reverse=True):
                authors[splice.start : splice.end] = [owners[splice]] * len(splice.rows)
            # Numbers and ids spoke of the file as it was.
            waiting = {n: replace(hunk, span=None, blob="") for n, hunk in waiting.items()}
        if not waiting or (forgiving and not owners):
            break
        forgiving = not owners or rounds_left <= 2
    for n, result in results.items():
        if isinstance(result, Rejected) and not isinstance(result, Harmless):
            result.closest = result.closest or closest(document, hunks[n])
    return document, [results[n] for n in range(len(hunks))]


def _numbers_hold(document: Document, hunks: Sequence[Hunk]) -> bool:
    """Whether the line numbers can be believed: each hunk that fits anywhere fits where it says."""
    everywhere = range(len(document.lines))
    numbered = [hunk for hunk in hunks if hunk.span]
    right = [hunk for hunk in numbered if hunk.old and stated(document, hunk, hunk.old)]
    for hunk in numbered:
        if not stated(document, hunk, hunk.old) and matches(document, hunk.old, everywhere):
            return False
    starts = {hunk.span.start for hunk in numbered if hunk.span}
    if not right:
        # With no lines to check, only a number that hits the end of the file shows knowledge.
        return len(document.lines) in starts and all(hunk.counted for hunk in numbered)
    return all(hunk.counted for hunk in right) or len({hunk.span for hunk in right}) > 1


def _settle(
    document: Document, placed: Mapping[int, Placement], results: dict[int, Result]
) -> dict[Splice, int]:
    """Record duplicates and overlaps. Returns the splices to make, each with its hunk."""
    claims: dict[Splice, list[int]] = {}
    for n, placement in placed.items():
        for splice in placement.splices:
            claims.setdefault(splice, []).append(n)
    clashing: set[int] = set()
    furthest: Splice | None = None
    for splice in sorted(claims):
        if furthest and _clash(furthest, splice):
            clashing.update(claims[furthest], claims[splice])
        if not furthest or splice.end >= furthest.end:
            furthest = splice
    owners: dict[Splice, int] = {}
    for n, placement in placed.items():
        fresh = [splice for splice in placement.splices if splice not in owners]
        if n in clashing:
            first, last = placement.splices[0], placement.splices[-1]
            results[n] = Rejected(OVERLAP, document.quote(first.start - 3, last.end + 3))
        elif placement.splices and not fresh:
            results[n] = Harmless(DUPLICATE)
        else:
            owners |= dict.fromkeys(fresh, n)
            results[n] = fresh[0].start + 1 if fresh else len(document.lines)
    return owners


def _clash(first: Splice, second: Splice) -> bool:
    """For splices in order. Two that touch clash if one inserts what the other already adds."""
    if second.start != first.end:
        return second.start < first.end
    insertions = [splice for splice in (first, second) if splice.start == splice.end]
    if len(insertions) != 1:
        return bool(insertions)
    other = second if insertions[0] is first else first
    added = {row for row in insertions[0].rows if row[0].strip()}
    return bool(added) and added <= set(other.rows)
