"""Decides what each of a file's hunks does: where it lands, or that it is already there.

Hunks may come in any order, repeat, or build on each other.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice, takewhile

from rapidfuzz import fuzz

from bot.edits.document import Document, Splice, weight
from bot.edits.hunks import AlreadyApplied, Duplicate, Harmless, Hunk, HunkLine, NoChange, Rejected
from bot.edits.matching import (
    Ambiguous,
    Match,
    NotFound,
    approximate,
    closest,
    exact_matches,
    is_tidy,
    locate,
    loose_matches,
    matches,
    stated,
)
from bot.edits.new_lines import splices_for
from bot.edits.placeholders import is_elision, placeholder

OVERLAP = "It overlaps another hunk that changes the same lines. Send them as one."
MAX_ROUNDS = 12

Landing = int | Rejected
"""The line where a hunk landed, or why it did not."""

DISTINCT = 20
"""Characters of code that are unlikely to stand somewhere by chance."""


@dataclass(frozen=True)
class Placement:
    splices: tuple[Splice, ...]
    final_newline: bool | None = None


def patch(document: Document, hunks: Sequence[Hunk]) -> tuple[Document, list[Landing]]:
    """All hunks are sought in the file as it was. Those not found are then sought in the result."""
    results: dict[int, Landing] = {}
    waiting = dict(enumerate(hunks))
    # For each line of the file, the hunk that wrote it.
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


def place(document: Document, hunk: Hunk, *, believed: bool, forgiving: bool) -> Placement:
    """Raises `Rejected`. Only a `forgiving` search allows for misremembered context."""
    ends_alike = hunk.final_newline in (None, document.final_newline)
    if hunk.old == hunk.new and ends_alike and not _changes_line_ends(hunk):
        raise NoChange()
    reject_placeholder(hunk.lines, hunk.path)
    everywhere = range(len(document.lines))
    try:
        match = _find(document, hunk, everywhere, believed=believed, forgiving=False)
    except NotFound:
        if any(line.op == " " and is_elision(line.text) for line in hunk.lines):
            return _place_parts(document, hunk, forgiving)
        if not forgiving:
            raise
        match = _find(document, hunk, everywhere, believed=False, forgiving=True)
    splices = splices_for(document, hunk, match)
    if match.end - match.start > len(hunk.old) and all(_spaced(document, s) for s in splices):
        raise AlreadyApplied()
    at_end = match.end == len(document.lines)
    return Placement(tuple(splices), hunk.final_newline if at_end else None)


def reject_placeholder(lines: tuple[HunkLine, ...], path: str) -> None:
    if found := placeholder(lines, path):
        remedy = "Write the code out, or if it is meant to go, remove it without a remark."
        raise Rejected(f"It has a placeholder where code should be: `{found}`. {remedy}")


def _spaced(document: Document, splice: Splice) -> bool:
    """Whether it only adds blank lines where the file has as many that the hunk did not show."""
    blank = splice.start == splice.end and not any(text.strip() for text, _ in splice.rows)
    beside = document.keys[splice.start : splice.start + len(splice.rows)]
    return blank and beside == [""] * len(splice.rows)


def _changes_line_ends(hunk: Hunk) -> bool:
    old, new = ([line.crlf for line in hunk.lines if line.op == op] for op in "-+")
    return old != new


def _find(
    document: Document, hunk: Hunk, within: range, *, believed: bool, forgiving: bool
) -> Match:
    if document.is_blob(hunk.blob) and (proven := stated(document, hunk, hunk.old)):
        return proven
    try:
        match = locate(document, hunk, within, believed=believed)
    except NotFound:
        if not forgiving:
            raise
        if _result_stands(document, hunk, within):
            raise AlreadyApplied() from None
        match = approximate(document, hunk, within)
        if _added_nearby(document, hunk, match):
            raise
        return match
    if _done_here(document, hunk, match):
        raise AlreadyApplied()
    if match != stated(document, hunk, hunk.old) and hunk.texts("+"):
        result = stated(document, hunk, hunk.new)
        if result and result.exact and hunk.counted and result.start != match.start:
            raise Ambiguous(document, [result, match])  # The line it names is already changed.
    return match


def _added_nearby(document: Document, hunk: Hunk, match: Match) -> bool:
    """Whether all that an insertion adds already stands around its place."""
    added = document.keys_of(hunk.texts("+"))
    if not added or hunk.texts("-"):
        return False
    reach = 2 * len(added)
    nearby = document.keys[max(0, match.start - reach) : match.end + reach]
    return set(added) <= set(nearby) - set(document.keys_of(hunk.old))


def _done_here(document: Document, hunk: Hunk, match: Match) -> bool:
    """Whether the old lines were found only because they are part of the result."""
    size = len(hunk.new)
    around = range(max(0, match.end - size), match.start + size)
    if not hunk.old:
        around = range(match.start - size * hunk.at_end, match.start + size)
    covering = any(exact_matches(document, hunk.new, around))
    if covering and not match.exact:
        return True
    if len(document.keys_of(hunk.new)) > len(document.keys_of(hunk.old)) and hunk.old:
        wide = range(max(0, match.start - 2 * size), match.end + 2 * size)
        first, last = _filled_ends(document, match)
        found = loose_matches(document, hunk.new, wide)
        covering = covering or any(m.start <= first and last < m.end for m in found)
    grows = size > len(hunk.old) if match.exact else size >= len(hunk.old)
    return covering and grows and not _repeats(document, hunk, match)


def _filled_ends(document: Document, match: Match) -> tuple[int, int]:
    rows = [row for row in match.rows if document.keys[row]] or [match.start]
    return rows[0], rows[-1]


def _repeats(document: Document, hunk: Hunk, match: Match) -> bool:
    """Whether a well-formed diff means to add one more of some lines that already repeat."""
    lead, trail = (
        len(list(takewhile(lambda line: line.op == " ", lines)))
        for lines in (hunk.lines, hunk.lines[::-1])
    )
    at_edge = match.start == 0 if lead < trail else match.end == len(document.lines)
    even = (lead == trail and lead > 0) or (lead != trail and at_edge)
    added = set(document.keys_of(hunk.texts("+")))
    distinctive = len(added) > 1 and weight(added) > 2 * DISTINCT
    return even and not distinctive and is_tidy(document, hunk, match)


def _result_stands(document: Document, hunk: Hunk, within: range) -> bool:
    """Whether the file holds the hunk's result, and not by chance."""
    found = matches(document, hunk.new, within)
    if len(found) != 1 or not document.keys_of(hunk.new):
        return False
    filled = [line for line in hunk.lines if document.key(line.text)]
    if filled and filled[0].op == filled[-1].op == " ":
        return True
    added, removed = (document.keys_of(hunk.texts(op)) for op in "+-")
    if not added:
        return not _still_beside(document, found[0], removed, above=filled[0].op == "-")
    if any(key in document.loose for key in set(removed) - set(added) if len(key) > DISTINCT):
        return False
    alike = fuzz.ratio("\n".join(added)[:2000], "\n".join(removed)[:2000]) >= 50
    return alike or weight(document.keys_of(hunk.new)) >= DISTINCT


def _still_beside(document: Document, context: Match, removed: list[str], *, above: bool) -> bool:
    """Whether a deletion with context on one side may only have misquoted what it deletes."""
    if weight(document.keys[context.start : context.end]) < DISTINCT:
        return True
    rest = document.keys[: context.start][::-1] if above else document.keys[context.end :]
    beside = islice(filter(None, rest), len(removed) + 1)
    return any(fuzz.ratio(key, real) > 50 for real in beside for key in removed[:20])


def _place_parts(document: Document, hunk: Hunk, forgiving: bool) -> Placement:
    """A hunk that skips lines with `...` is several in order, which land together or not at all."""
    groups = groupby(hunk.lines, lambda line: line.op == " " and is_elision(line.text))
    parts = [Hunk(hunk.path, tuple(lines)) for skips, lines in groups if not skips]
    splices: list[Splice] = []
    start, heading, already = 0, "", False
    for part in parts:
        if not document.keys_of(part.old) and part.old == part.new:
            continue
        part = replace(part, headings=(heading,) if heading else ())
        within = range(start, len(document.lines))
        try:
            match = _find(document, part, within, believed=False, forgiving=forgiving)
        except Harmless:
            already = True
            continue
        splices += splices_for(document, part, match)
        start = match.end
        heading = next(iter(document.keys_of(part.old)), "") if part.old == part.new else ""
    if not splices:
        raise AlreadyApplied() if already else NoChange()
    return Placement(tuple(splices))
