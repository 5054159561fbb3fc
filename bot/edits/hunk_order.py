"""Applies all of a file's hunks, which may come in any order, repeat, or build on each other."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from bot.edits.document import Document, Splice
from bot.edits.earlier_replies import first_rows, second_tries, strays
from bot.edits.heading_words import is_named
from bot.edits.hunks import AlreadyApplied, Doubtful, Duplicate, Harmless, Hunk, NoChange, Rejected
from bot.edits.matching import MAX_MATCHES, Ambiguous, NotFound, closest, matches, stated
from bot.edits.placement import Placement, only_quotes, place, placement_at
from bot.edits.titles import anchor, title

OVERLAP = "It overlaps another hunk that changes the same place. Send them as one."
KEPT_LATER = "It removes a line that a later hunk keeps. Send them as one."
TOO_EARLY = "It may be meant for lines that an earlier hunk adds, and that one did not land."
DONE_ELSEWHERE = (
    "Other hunks of this file are already applied, and this one's result stands there too. "
    "If a second place is to change, send this hunk without those."
)
UNMARKED = (
    "It changes nothing, but its lines are not as in the file. If it is meant as an edit, show "
    "the old lines as they are now, and mark what is removed and added."
)
MAX_ROUNDS = 12
ORIGINAL, EARLIER_REPLY = -1, -2
"""The authors of lines that no hunk of this reply wrote."""

Landing = int | Rejected
"""The line where a hunk landed, or why it did not."""


def patch(
    document: Document, hunks: Sequence[Hunk], first: Document | None = None
) -> tuple[Document, list[Landing]]:
    """All hunks are sought in the file as it was. Those not found are then sought in the result.

    `first` is the file before earlier replies, if they changed it.
    """
    original = document
    results: dict[int, Landing] = {
        n: Rejected(DONE_ELSEWHERE) for n in _sent_twice(document, hunks)
    }
    waiting = {n: hunk for n, hunk in enumerate(hunks) if n not in results}
    origins = first_rows(first, document) if first else [*range(len(document.lines))]
    # For each line of the file, the hunk that wrote it.
    authors = [EARLIER_REPLY if row is None else ORIGINAL for row in origins]
    believed = _numbers_hold(document, hunks)
    forgiving = False
    awaited = _about_new_code(document, hunks)
    for rounds_left in reversed(range(MAX_ROUNDS)):
        placed, failed = _place_each(document, waiting, believed=believed, forgiving=forgiving)
        if forgiving and document is not original:
            # The place that a hunk means may have changed since, and left only its look-alike.
            late = {n: waiting[n] for n in placed}
            for n, why in _place_each(original, late, believed=False, forgiving=True)[1].items():
                if isinstance(why, Ambiguous):
                    failed[n] = why
                    del placed[n]
        for n in awaited.keys() & placed.keys():
            if not isinstance(results.get(awaited[n]), int | Harmless):
                failed[n] = NotFound(TOO_EARLY)
                del placed[n]
        for n, placement in list(placed.items()):
            if any(max(authors[s.start : s.end], default=-1) > n for s in placement.splices):
                failed[n] = NotFound("Its lines are not in the file until a later hunk adds them.")
                del placed[n]
        for n in _contradicted(document, waiting, placed, failed):
            failed[n] = Rejected(KEPT_LATER)
            del placed[n]
        earlier = {row for row, author in enumerate(authors) if author == EARLIER_REPLY}
        stale = dict(strays(first, document, origins, waiting, placed) if first else ())
        stale.update(second_tries(document, earlier, waiting, placed))
        for n, why in stale.items():
            failed[n] = why
            del placed[n]
        results |= failed
        owners = _settle(document, placed, results)
        # What is already there may be what an earlier hunk takes away, and this one puts back.
        top = min(owners.values(), default=len(hunks))
        undoing = {n for n, why in failed.items() if isinstance(why, AlreadyApplied) and n > top}
        waiting = {
            n: waiting[n] for n in sorted(failed) if n in undoing or isinstance(failed[n], NotFound)
        }
        if owners or any(p.final_newline is not None for p in placed.values()):
            landed = (p for n, p in placed.items() if isinstance(results[n], int))
            ending = next((p.final_newline for p in landed if p.final_newline is not None), None)
            document = document.spliced(owners, ending)
            for splice in sorted(owners, reverse=True):
                authors[splice.start : splice.end] = [owners[splice]] * len(splice.rows)
                origins[splice.start : splice.end] = [None] * len(splice.rows)
            # Numbers and ids spoke of the file as it was.
            waiting = {n: replace(hunk, span=None, blob="") for n, hunk in waiting.items()}
        if not waiting or (forgiving and not owners):
            break
        forgiving = not owners or rounds_left <= 2
    idle = [n for n, result in results.items() if isinstance(result, NoChange)]
    for n in idle:
        quotes = any(only_quotes(version, hunks[n]) for version in (original, document))
        if not quotes and not _heads_next(hunks, n):
            results[n] = Doubtful(UNMARKED)
    for n, result in results.items():
        if isinstance(result, Rejected) and not isinstance(result, Harmless):
            result.closest = result.closest or closest(document, hunks[n])
    return document, [results[n] for n in range(len(hunks))]


def _heads_next(hunks: Sequence[Hunk], n: int) -> bool:
    """Whether the hunk only names the block that the next one lies in."""
    named = anchor(hunks[n])
    if len(named) == len(hunks[n].headings) or not title(named[-1], hunks[n].path):
        return False  # A line without a title may be one that lost its `+`.
    return any(later.headings[: len(named)] == named for later in hunks[n + 1 : n + 2])


def _sent_twice(document: Document, hunks: Sequence[Hunk]) -> list[int]:
    """In a diff that was applied before, the hunks that would now land in a look-alike."""
    standing = {n: hunk for n, hunk in enumerate(hunks) if document.holds(hunk.new)}
    if len(standing) < 2 or document.is_blob(hunks[0].blob):
        return []
    placed, failed = _place_each(document, standing, believed=False, forgiving=True)
    if not any(isinstance(why, AlreadyApplied) for why in failed.values()):
        return []
    everywhere = range(len(document.lines))
    return [
        n
        for n, placement in placed.items()
        if any(m.start not in placement.shown for m in matches(document, hunks[n].new, everywhere))
    ]


def _about_new_code(document: Document, hunks: Sequence[Hunk]) -> dict[int, int]:
    """The hunks that show only lines which a hunk above their prose adds, each with that hunk.

    Such a hunk may correct the new code, so it must not simply land in what that was copied from.
    """
    added = ["\n".join(["", *document.keys_of(hunk.texts("+")), ""]) for hunk in hunks]
    found = {}
    for n, hunk in enumerate(hunks):
        if hunk.passage == hunks[0].passage or not document.keys_of(hunk.old):
            continue
        shown = "\n".join(["", *document.keys_of(hunk.old), ""])
        for m in range(n):
            if hunks[m].passage < hunk.passage and shown in added[m]:
                if not _ends_a_move(document, hunks[m], hunk):
                    found[n] = m
                break
    return found


def _ends_a_move(document: Document, earlier: Hunk, later: Hunk) -> bool:
    """Whether the later hunk only takes the lines away, or calls the function that now has them."""
    if not document.keys_of(later.new):
        return True
    defined = {title(key, document.path) for key in document.keys_of(earlier.texts("+"))}
    before, after = (set(re.findall(r"(\w+)\(", "\n".join(t))) for t in (later.old, later.new))
    return any(name.rpartition(".")[2] in after - before for name in defined if name)


def _place_each(
    document: Document, hunks: Mapping[int, Hunk], *, believed: bool, forgiving: bool
) -> tuple[dict[int, Placement], dict[int, Rejected]]:
    placed: dict[int, Placement] = {}
    failed: dict[int, Rejected] = {}
    equals: dict[object, list[int]] = defaultdict(list)
    for n, hunk in hunks.items():
        try:
            trusted = believed and (hunk.counted or bool(hunk.old))
            placed[n] = place(document, hunk, believed=trusted, forgiving=forgiving)
        except Rejected as error:
            failed[n] = error
            equals[hunk.lines, hunk.headings].append(n)
    for numbers in equals.values():
        for n, placement in _one_each(document, hunks, numbers, failed[numbers[0]]).items():
            placed[n] = placement
            del failed[n]
    return dict(sorted(placed.items())), failed


def _one_each(
    document: Document, hunks: Mapping[int, Hunk], equal: list[int], error: Rejected
) -> dict[int, Placement]:
    """Equal hunks that fit just as many separate places change them all."""
    hunk = hunks[equal[0]]
    if not isinstance(error, Ambiguous) or len(equal) >= MAX_MATCHES:
        return {}
    places = matches(document, hunk.old, range(len(document.lines)))
    if places != error.matches or len(places) != len(equal):
        return {}
    if any(one.end > other.start for one, other in pairwise(places)):
        return {}
    if hunk.passage != hunks[equal[-1]].passage:
        # After prose, it may be the same edit once more, as in a summary.
        remarks = [text for n in equal for text in hunks[n].remarks]
        if not all(is_named(document, remarks, at, places) for at in places):
            return {}
    try:
        return {n: placement_at(document, hunk, at) for n, at in zip(equal, places, strict=True)}
    except Rejected:
        return {}


def _contradicted(
    document: Document,
    hunks: Mapping[int, Hunk],
    placed: Mapping[int, Placement],
    failed: Mapping[int, Rejected],
) -> set[int]:
    """The hunks that remove a line which a later hunk counts on.

    Neighbouring hunks often show each other's old lines as context, and mean nothing by it. But a
    hunk that changes nothing can only mean to keep its lines, and nobody edits a lost definition.
    """
    removers: dict[int, int] = {}
    for n, placement in placed.items():
        for splice in placement.splices:
            staying = {"", *document.keys_of(text for text, _ in splice.rows)}
            rows = range(splice.start, splice.end)
            removers |= {row: n for row in rows if document.keys[row] not in staying}
    found = set()
    for n, hunk in hunks.items():
        only_keeps = isinstance(failed.get(n), NoChange)
        if not removers or not (only_keeps or n in placed):
            continue
        places = matches(document, hunk.old, range(len(document.lines)))
        context = set(document.keys_of(hunk.texts(" ")))
        for row in places[0].rows if len(places) == 1 else ():
            remover = removers.get(row, n)
            if remover >= n or document.keys[row] not in context:
                continue
            if only_keeps or _loses_title(document, document.keys[row], hunks[remover]):
                found.add(remover)
    return found


def _loses_title(document: Document, key: str, hunk: Hunk) -> bool:
    name = title(key, document.path)
    kept = (title(new, document.path) for new in document.keys_of(hunk.new))
    return name is not None and name not in kept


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
    document: Document, placed: Mapping[int, Placement], results: dict[int, Landing]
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
            results[n] = Duplicate()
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
