"""Decides what one hunk does to a file: where it lands, or that it is already there."""

from dataclasses import dataclass, replace
from itertools import groupby, islice, takewhile

from rapidfuzz import fuzz

from bot.edits.approximate import approximate
from bot.edits.document import Document, Splice
from bot.edits.hunks import Harmless, Hunk, Line, Rejected
from bot.edits.lines import weight
from bot.edits.locate import (
    Ambiguous,
    Match,
    NotFound,
    exact_matches,
    is_tidy,
    locate,
    loose_matches,
    matches,
    stated,
)
from bot.edits.placeholders import is_elision, placeholder
from bot.edits.splices import splices_for

ALREADY = "It is already applied."
NO_CHANGE = "It changes nothing."
DISTINCT = 20
"""Characters of code that are unlikely to stand somewhere by chance."""


@dataclass(frozen=True)
class Placement:
    splices: tuple[Splice, ...]
    final_newline: bool | None = None


def place(document: Document, hunk: Hunk, *, believed: bool, forgiving: bool) -> Placement:
    """Raises `Rejected`. Only a `forgiving` search allows for misremembered context."""
    ends_alike = hunk.final_newline in (None, document.final_newline)
    if hunk.old == hunk.new and ends_alike and not _changes_line_ends(hunk):
        raise Harmless(NO_CHANGE)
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
        raise Harmless(ALREADY)
    at_end = match.end == len(document.lines)
    return Placement(tuple(splices), hunk.final_newline if at_end else None)


def reject_placeholder(lines: tuple[Line, ...], path: str) -> None:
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
            raise Harmless(ALREADY) from None
        match = approximate(document, hunk, within)
        added = document.keys_of(hunk.texts("+"))
        nearby = document.keys[max(0, match.start - 2 * len(added)) : match.end + 2 * len(added)]
        if (
            added
            and not hunk.texts("-")
            and set(added) <= set(nearby) - set(document.keys_of(hunk.old))
        ):
            raise
        return match
    if _done_here(document, hunk, match):
        raise Harmless(ALREADY)
    if match != stated(document, hunk, hunk.old) and hunk.texts("+"):
        result = stated(document, hunk, hunk.new)
        if result and result.exact and hunk.counted and result.start != match.start:
            raise Ambiguous(document, [result, match])  # The line it names is already changed.
    return match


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
    return (
        covering
        and size > len(hunk.old) - (not match.exact)
        and not _repeats(document, hunk, match)
    )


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
        raise Harmless(ALREADY if already else NO_CHANGE)
    return Placement(tuple(splices))
