"""Decides what one hunk does to a file: where it lands, or that it is already there."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import dropwhile, groupby, islice, takewhile

from rapidfuzz import fuzz

from bot.edits.document import Document, Splice, indent_of, weight
from bot.edits.heading_forms import headings_of
from bot.edits.heading_words import check_heading_words
from bot.edits.hunks import AlreadyApplied, Harmless, Hunk, NoChange, Rejected
from bot.edits.matching import (
    MAX_HEADINGS,
    Ambiguous,
    Match,
    NotFound,
    candidates,
    exact_matches,
    is_tidy,
    locate,
    loose_matches,
    matches,
    resembles_some_of,
    stated,
    twin_elsewhere,
)
from bot.edits.nesting import CLOSERS, check_edges, nests_alike
from bot.edits.new_lines import splices_for
from bot.edits.placeholders import is_elision, reject_placeholder
from bot.edits.slips import approximate, without_invented_comments
from bot.edits.titles import block_end, ends_block, opens_block

DISTINCT = 20
"""Characters of code that are unlikely to stand somewhere by chance."""
AMPLE_CONTEXT = 3
HALF_DELETED = (
    "It removes a block's first or last line, and skips the lines inside. "
    "Show every line that goes or moves."
)
NOT_IN_BLOCK = (
    "The lines after `...` are not in the rest of `{}`. Copy them exactly or, if they are in "
    "another block, give them a hunk of their own."
)


@dataclass(frozen=True)
class Placement:
    splices: tuple[Splice, ...]
    final_newline: bool | None = None
    shown: range = range(0)
    """The lines of the file that the hunk shows."""


def place(document: Document, hunk: Hunk, *, believed: bool, forgiving: bool) -> Placement:
    """Raises `Rejected`. Only a `forgiving` search allows for misremembered context."""
    ends_alike = hunk.final_newline in (None, document.final_newline)
    if hunk.old == hunk.new and ends_alike and not _changes_line_ends(hunk):
        raise NoChange()
    reject_placeholder(hunk.lines, hunk.path)
    if document.legacy:
        hunk = _as_quoted(document, hunk)
    everywhere = range(len(document.lines))
    try:
        match = _find(document, hunk, everywhere, believed=believed, forgiving=False)
    except NotFound:
        if any(line.op == " " and is_elision(line.text, hunk.path) for line in hunk.lines):
            return _place_parts(document, hunk, forgiving)
        if not forgiving:
            raise
        hunk, match = _find_forgivingly(document, hunk, everywhere)
    placement = placement_at(document, hunk, match)
    longer = match.end - match.start > len(hunk.old)
    trailing = not match.exact and {splice.start for splice in placement.splices} == {match.end}
    if (longer or trailing) and all(_spaced(document, splice) for splice in placement.splices):
        raise AlreadyApplied
    return placement


def placement_at(document: Document, hunk: Hunk, match: Match) -> Placement:
    at_end = match.end == len(document.lines)
    splices = splices_for(document, hunk, match)
    if hunk.old and not document.is_blob(hunk.blob):
        check_edges(document, match, splices)
    final_newline = hunk.final_newline if at_end else None
    return Placement(tuple(splices), final_newline, range(match.start, match.end))


def only_quotes(document: Document, hunk: Hunk) -> bool:
    """Whether a hunk that marks no change shows lines just as the file has them."""
    everywhere = range(len(document.lines))
    parts = _parts(_as_quoted(document, hunk) if document.legacy else hunk)
    return all(
        any(nests_alike(document, part, m) for m in matches(document, part.new, everywhere))
        for part in parts
        if document.keys_of(part.new)
    )


def _parts(hunk: Hunk) -> list[Hunk]:
    groups = groupby(hunk.lines, lambda line: line.op == " " and is_elision(line.text, hunk.path))
    return [Hunk(hunk.path, tuple(lines)) for skips, lines in groups if not skips]


def _as_quoted(document: Document, hunk: Hunk) -> Hunk:
    """A reply from a chat window may quote the file in its true encoding, or with U+FFFD."""
    lines = (
        line if line.op == "+" else line._replace(text=document.quoted_line(line.text))
        for line in hunk.lines
    )
    return replace(hunk, lines=tuple(lines))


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
        if result := _standing_result(document, hunk, within):
            check_heading_words(document, hunk, result)
            raise AlreadyApplied() from None
        near = approximate(document, hunk, within)
        if near is None or _added_nearby(document, hunk, near):
            raise
        if twin := twin_elsewhere(document, hunk, near):
            raise Ambiguous(document, [near, twin]) from None
        check_heading_words(document, hunk, near)
        return near
    check_heading_words(document, hunk, match)
    if _done_here(document, hunk, match):
        raise AlreadyApplied()
    if match != stated(document, hunk, hunk.old) and hunk.texts("+"):
        result = stated(document, hunk, hunk.new)
        if result and result.exact and hunk.counted and result.start != match.start:
            raise Ambiguous(document, [result, match])  # The line it names is already changed.
    return match


def _find_forgivingly(document: Document, hunk: Hunk, within: range) -> tuple[Hunk, Match]:
    """The match, and the hunk as it was matched."""
    try:
        return hunk, _find(document, hunk, within, believed=False, forgiving=True)
    except NotFound:
        bare = without_invented_comments(document, hunk)
        if bare is hunk:
            raise
    return bare, _find(document, bare, within, believed=False, forgiving=True)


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
        holding = (m for m in found if m.start <= first and last < m.end)
        covering = covering or any(nests_alike(document, hunk, m) for m in holding)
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


def _standing_result(document: Document, hunk: Hunk, within: range) -> Match | None:
    """Where the file holds the hunk's result, and not by chance."""
    found = candidates(document, hunk, hunk.new, within)
    if len(found) != 1 or not document.keys_of(hunk.new):
        return None
    return found[0] if _is_result(document, hunk, found[0]) else None


def _is_result(document: Document, hunk: Hunk, match: Match) -> bool:
    if not nests_alike(document, hunk, match):
        return False
    if twin_elsewhere(document, hunk, match):
        return False  # The hunk may be for that one, and misquote it.
    filled = [line for line in hunk.lines if document.key(line.text)]
    if filled and filled[0].op == filled[-1].op == " ":
        return not _still_beyond(document, hunk, match)
    added, removed = (document.keys_of(hunk.texts(op)) for op in "+-")
    if not added:
        return not _still_beside(document, match, removed, above=filled[0].op == "-")
    if any(key in document.loose for key in set(removed) - set(added) if len(key) > DISTINCT):
        return False
    alike = fuzz.ratio("\n".join(added)[:2000], "\n".join(removed)[:2000]) >= 50
    return alike or weight(document.keys_of(hunk.new)) >= DISTINCT


def _still_beyond(document: Document, hunk: Hunk, context: Match) -> bool:
    """Whether a deletion's two sides meet only because one is the edge of what it misquotes.

    A function may end in the same `}` as the one before it, or start with the next one's decorator.
    """
    if not set(document.keys_of(hunk.texts("+"))) <= set(document.keys_of(hunk.old)):
        return False
    gone = set(document.keys_of(hunk.old)) - set(document.keys_of(hunk.new))
    gone = {key for key in gone if any(map(str.isalnum, key))}
    telling = {k for k in gone if len(k) > DISTINCT or len(document.positions.get(k, ())) == 1}
    changed = [at for at, line in enumerate(hunk.lines) if line.op != " "] or [0]
    sides = (
        (hunk.lines[: changed[0]], document.keys[: context.start][::-1]),
        (hunk.lines[changed[-1] + 1 :], document.keys[context.end :]),
    )
    for lines, beyond in sides:
        places = loose_matches(document, [line.text for line in lines], range(len(document.lines)))
        if len(list(islice(places, 2))) < 2:
            continue
        beside = islice(filter(None, beyond), len(hunk.texts("-")) + 1)
        if gone.intersection(beside) or not telling.isdisjoint(beyond):
            return True
    return False


def _still_beside(document: Document, context: Match, removed: list[str], *, above: bool) -> bool:
    """Whether a deletion with context on one side may only have misquoted what it deletes."""
    if weight(document.keys[context.start : context.end]) < DISTINCT:
        return True
    rest = document.keys[: context.start][::-1] if above else document.keys[context.end :]
    beside = islice(filter(None, rest), len(removed) + 1)
    return any(fuzz.ratio(key, real) > 50 for real in beside for key in removed[:20])


def _place_parts(document: Document, hunk: Hunk, forgiving: bool) -> Placement:
    """A hunk that skips lines with `...` is several in order, which land together or not at all."""
    splices: list[Splice] = []
    start, headings, already, cut = 0, hunk.headings, False, False
    heads: list[int] = []
    for part in _parts(hunk):
        if not document.keys_of(part.old) and part.old == part.new:
            continue
        part = replace(part, headings=headings)
        heads = [row for row in heads if _stays_in(document, row, part, start)]
        try:
            match = _find_part(document, part, start, heads, forgiving)
        except Harmless:
            already = True
            continue
        skips_on = part.lines[-1] is not hunk.lines[-1]
        if (skips_on and _opens_skipped(document, part, match)) or (cut and _closes_skipped(part)):
            raise Rejected(HALF_DELETED)
        cut = part.lines[-1].op == "-"
        splices += placement_at(document, part, match).splices
        start = match.end
        heads += _named_blocks(document, part, match)
        # A part that changes nothing only says where the next one lies.
        headings = tuple(document.keys_of(part.old)[-1:]) if part.old == part.new else ()
    if not splices:
        raise AlreadyApplied() if already else NoChange()
    return Placement(tuple(splices))


def _find_part(
    document: Document, part: Hunk, start: int, heads: list[int], forgiving: bool
) -> Match:
    """The part's place after `start`. It begins in the blocks that the rows `heads` open.

    It may lie beyond one only if it has ample context, and that block has nothing like it.
    """
    find = partial(_find, document, part, believed=False, forgiving=forgiving)
    keys, filled = document.keys_of(part.old), document.filled
    is_ample = len(document.keys_of(part.texts(" "))) >= AMPLE_CONTEXT
    for head in sorted(set(heads), reverse=True):
        end = block_end(document, head)
        rest = "\n".join(filter(None, document.keys[start:end]))
        if is_ample and not resembles_some_of("\n".join(keys), rest):
            continue
        past = document.filled_before(end) + max(0, len(keys) - 1)
        try:
            return find(range(start, filled[past] if past < len(filled) else len(document.lines)))
        except NotFound:
            reason = NOT_IN_BLOCK.format(document.keys[head][:100])
            raise NotFound(reason, document.quote(head, min(end, head + 60))) from None
    return find(range(start, len(document.lines)))


def _named_blocks(document: Document, part: Hunk, match: Match) -> list[int]:
    """The first rows of the blocks that the part shows, or that its headings name."""
    headings = headings_of(document, part.headings[:MAX_HEADINGS])
    rows = [*match.rows, *(row for heading in headings for row in heading.rows if row < match.end)]
    return [row for row in rows if opens_block(document, row)]


def _stays_in(document: Document, head: int, part: Hunk, start: int) -> bool:
    """Whether a block goes on at `start`, and the part does not show that it has left it."""
    lines = list(dropwhile(lambda line: line.op == " ", reversed(part.lines))) or part.lines
    leaves = any(ends_block(document, head, line.text) for line in lines if line.op != "+")
    return any(document.keys[start : block_end(document, head)]) and not leaves


def _opens_skipped(document: Document, part: Hunk, match: Match) -> bool:
    """Whether the part ends by deleting the head of a block whose body it does not show."""
    removed = list(takewhile(lambda line: line.op == "-", reversed(part.lines)))
    size = len(document.keys_of([line.text for line in removed]))
    end = document.filled_before(match.end)
    rows = document.filled[end - size : end + 1]
    depths = [len(indent_of(document.lines[row])) for row in rows]
    is_replaced = bool(part.texts("+"))
    return not is_replaced and 0 < size < len(depths) and min(depths[:-1]) < depths[-1]


def _closes_skipped(part: Hunk) -> bool:
    first = part.lines[0]
    return first.op == "-" and first.text.lstrip().startswith(CLOSERS)
