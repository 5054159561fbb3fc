"""Finds a hunk's old lines in a file: exactly, or else ignoring spacing."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from rapidfuzz import fuzz, process

from bot.edits.document import BOM, Document, indent_of
from bot.edits.heading_forms import headings_of
from bot.edits.headings import Heading
from bot.edits.hunks import Hunk, Rejected
from bot.edits.titles import title

MAX_MATCHES = 64
"""More places than this are never compared one by one."""

MAX_HEADED = 300
"""The same, where a heading may single one out."""
MAX_HEADINGS = 5
NO_CONTEXT = "It has no context lines, so nothing shows where in the existing file it goes."
MAX_LINE = 1000
NEAR_TWIN = 85
"""How alike two stretches of code are, in percent, if one could be mistaken for the other."""
LOOK_ALIKE = 75
"""In percent. Less than for a near twin, since a reply may also misquote it."""


class NotFound(Rejected):
    cause = "not-found"

    def __init__(self, reason: str = "", closest: str = "") -> None:
        super().__init__(reason or "Its context or removed lines are not in the file.", closest)


class Ambiguous(Rejected):
    def __init__(self, document: Document, matches: Sequence["Match"]) -> None:
        places = ", ".join(str(match.start + 1) for match in matches[:5])
        more = " and more" if len(matches) > 5 else ""
        self.matches = matches
        super().__init__(
            f"It is ambiguous: it fits at lines {places}{more}. Add context that tells them apart.",
            "\n...\n".join(document.quote(m.start - 4, m.end + 4) for m in matches[:3]),
        )


@dataclass(frozen=True)
class Match:
    rows: Sequence[int]
    """The file's line for each old line of the hunk; unless `exact`, for each one not blank."""
    start: int
    end: int
    exact: bool = False

    @classmethod
    def run(cls, start: int, size: int) -> "Match":
        return cls(range(start, start + size), start, start + size, exact=True)

    @classmethod
    def over(cls, rows: Sequence[int]) -> "Match":
        return cls(rows, rows[0], rows[-1] + 1)


def exact_matches(document: Document, texts: Sequence[str], within: range) -> Iterator[Match]:
    run = [text.removeprefix(BOM) for text in texts[:1]] + list(texts[1:])
    for start in document.exact.find(run, within.start, within.stop):
        yield Match.run(start, len(run))


def loose_matches(document: Document, texts: Sequence[str], within: range) -> Iterator[Match]:
    """Matches that ignore spacing, typography and blank lines."""
    keys, filled = document.keys_of(texts), document.filled
    bounds = bisect_left(filled, within.start), bisect_left(filled, within.stop)
    for start in document.loose.find(keys, *bounds):
        yield Match.over(filled[start : start + len(keys)])


def matches(document: Document, texts: Sequence[str], within: range) -> list[Match]:
    """The places of the strictest kind that has any."""
    if found := list(islice(exact_matches(document, texts, within), MAX_MATCHES)):
        return found
    found = list(islice(loose_matches(document, texts, within), MAX_MATCHES))
    if len(found) in (0, 1, MAX_MATCHES):
        return found
    return _aligned(document, texts, found) or found


def _aligned(document: Document, texts: Sequence[str], loose: list[Match]) -> list[Match]:
    """Those that are indented just as the lines are."""
    shown = [indent_of(text) for text in texts if document.key(text)]
    return [m for m in loose if [indent_of(document.lines[row]) for row in m.rows] == shown]


def stated(document: Document, hunk: Hunk, texts: Sequence[str]) -> Match | None:
    """The match at the very line that the `@@` line names."""
    if hunk.span is None:
        return None
    if not texts:
        return Match.run(hunk.span.start, 0) if hunk.span.start <= len(document.lines) else None
    start = max(0, hunk.span.start - 1)
    within = range(start, start + len(texts))
    found = next(exact_matches(document, texts, within), None)
    if not found and document.keys[start : within.stop] == list(map(document.key, texts)):
        return next(loose_matches(document, texts, within), None)
    return found


def is_tidy(document: Document, hunk: Hunk, match: Match) -> bool:
    """Whether every number is right, as in a diff that a program wrote."""
    return hunk.counted and match == stated(document, hunk, hunk.old)


def locate(document: Document, hunk: Hunk, within: range, *, believed: bool) -> Match:
    """The one place for the hunk. Its line number, if `believed`, breaks a tie."""
    numbered = stated(document, hunk, hunk.old) if believed else None
    if numbered and hunk.old and not heeding(document, hunk, [numbered]):
        numbered = None
    if numbered and numbered.exact and not _misses_end(document, hunk, numbered):
        return numbered
    if not hunk.old:
        if hunk.at_end or not document.filled:
            return Match.run(len(document.lines), 0)
        raise Rejected(NO_CONTEXT)
    found = candidates(document, hunk, hunk.old, within)
    if not found:
        raise _not_found(document, hunk, within)
    if numbered and numbered not in found and len(found) < MAX_MATCHES:
        raise Ambiguous(document, [numbered, *found])
    if numbered:
        return numbered
    if len(found) == 1:
        _check_for_twins(document, hunk, found[0], within)
        return found[0]
    if hunk.at_end:
        tail = range(max(0, len(document.lines) - len(hunk.old)), len(document.lines))
        if last := matches(document, hunk.old, tail):
            return last[0]
    raise Ambiguous(document, found)


def candidates(document: Document, hunk: Hunk, texts: Sequence[str], within: range) -> list[Match]:
    """The places of the lines that the hunk's headings allow, of the strictest kind."""
    if not hunk.headings:
        return matches(document, texts, within)
    loose = list(islice(loose_matches(document, texts, within), MAX_HEADED))
    if len(loose) == MAX_HEADED:  # Too many to judge one by one: only the heading's block counts.
        blocks = [heading.block for heading in _headings(document, hunk) if heading.block]
        if not blocks:
            return loose
        block = min(blocks, key=len)
        within = range(max(within.start, block.start), min(within.stop, block.stop + len(texts)))
        loose = list(islice(loose_matches(document, texts, within), MAX_HEADED))
    exact = list(islice(exact_matches(document, texts, within), MAX_HEADED))
    allowed = heeding(document, hunk, loose or exact)
    if loose and not _aligned(document, texts, allowed):
        # The heading speaks for a place in its block, and the indentation for one below it.
        aligned = _aligned(document, texts, loose)
        if below := [match for match in aligned if heeding(document, hunk, [match])]:
            return [*allowed, *below]
    spans = {(document.filled_before(m.start), document.filled_before(m.end)) for m in allowed}
    exact = [
        m
        for m in exact
        if (document.filled_before(m.start), document.filled_before(m.end)) in spans
    ]
    return exact or allowed


def heeding(document: Document, hunk: Hunk, found: list[Match]) -> list[Match]:
    """The matches that lie where the hunk's headings say.

    A heading may name the block that the change is in or, as git's do, the last block that opens
    above the hunk. Where several matches are left, the first meaning counts. A match among the
    block's own decorators and comments is always kept, since the next block may have the same.
    """
    for heading in _headings(document, hunk) if found else ():
        inside = [match for match in found if _is_inside(heading, hunk, match)]
        level = [match for match in found if not _is_meant_deeper(heading, hunk, match)]
        below = [match for match in level if heading.precedes(match.start)]
        over = [match for match in found if any(map(heading.follows, _beside(hunk, match)))]
        if not heading.binds:
            found = [m for m in found if m in inside or m in over] if inside else found
        elif not (inside or below or over):
            found = [match for match in level if _names_own_block(heading, match)]
        else:
            found = [match for match in found if match in (inside or below) or match in over]
    return found


def twin_elsewhere(document: Document, hunk: Hunk, match: Match) -> Match | None:
    """Another stretch of the file that is much like the hunk's old lines."""
    keys = document.keys_of(hunk.old)
    votes = _votes(document, keys[:50])
    for start in sorted(votes, key=votes.__getitem__, reverse=True)[:5]:
        other = Match.over(document.filled[start : start + len(keys)])
        if _is_twin(document, hunk, other, match) and heeding(document, hunk, [other]):
            return other
    return None


def resembles_some_of(shown: str, rest: str) -> bool:
    shown = shown[:MAX_LINE]
    compare = fuzz.ratio if len(rest) < len(shown) else fuzz.partial_ratio
    return compare(shown, rest, score_cutoff=LOOK_ALIKE) > 0


def closest(document: Document, hunk: Hunk) -> str:
    """The stretch of the file that has most in common with the hunk's old lines."""
    votes = _votes(document, document.keys_of(hunk.old)[:50])
    if not votes:
        return ""
    start = document.filled[max(votes, key=votes.__getitem__)]
    return document.quote(start - 3, start + min(len(hunk.old), 60) + 3)


def _votes(document: Document, keys: list[str]) -> dict[int, float]:
    """For places in `filled_keys`, how much speaks for these lines starting there."""
    votes: dict[int, float] = defaultdict(float)
    known = [(at, key) for at, key in enumerate(keys) if key in document.loose and len(key) > 3]
    if not known and keys:
        at, key = max(enumerate(keys), key=lambda pair: len(pair[1]))
        choices = document.positions.keys()
        best = process.extractOne(key[:MAX_LINE], choices, scorer=fuzz.ratio, score_cutoff=40)
        known = [(at, best[0])] if best else []
    for at, key in known:
        positions = document.positions[key]
        for position in positions[:MAX_MATCHES]:
            votes[max(0, position - at)] += len(key) / len(positions)
    return votes


def _headings(document: Document, hunk: Hunk) -> list[Heading]:
    """Without one that the hunk itself brings into the file."""
    found = headings_of(document, hunk.headings[:MAX_HEADINGS])
    if all(heading.rows for heading in found):
        return found
    lines = document.keys_of(hunk.texts("+"))
    added = {*lines, *(title(key, document.path) for key in lines)} - {None}
    return [h for h in found if h.rows or added.isdisjoint((h.title, h.text))]


def _is_inside(heading: Heading, hunk: Hunk, match: Match) -> bool:
    """Whether the hunk's first change is in the heading's block, or next to its first line."""
    beside = _beside(hunk, match)
    return any(map(heading.holds, beside)) or any(row in match.rows for row in heading.rows)


def _is_meant_deeper(heading: Heading, hunk: Hunk, match: Match) -> bool:
    """Whether the match is outside the block, and further out than the hunk shows its lines."""
    document = heading.document
    shown = next((text for text in hunk.old if document.key(text)), "")
    row = next((row for row in match.rows if document.keys[row]), None)
    if row is None or heading.holds(row):
        return False
    return len(indent_of(shown)) > len(indent_of(document.lines[row]))


def _beside(hunk: Hunk, match: Match) -> Sequence[int]:
    """The rows on either side of where the hunk's first change starts."""
    context = list(takewhile(lambda line: line.op == " ", hunk.lines))
    lead = len(context) if match.exact else sum(bool(line.text.strip()) for line in context)
    return match.rows[max(0, lead - 1) : lead + 1]


def _names_own_block(heading: Heading, match: Match) -> bool:
    """Whether the hunk shows the line that opens its block, which outweighs a stale heading."""
    document = heading.document
    unique = [row for row in match.rows if len(document.positions.get(document.keys[row], ())) == 1]
    titled = [row for row in unique if title(document.keys[row], document.path)]
    if not heading.rows:
        return any(not indent_of(document.lines[row]) for row in titled[:1] if row == match.rows[0])
    return any(heading.is_rival(heading.rows[0], row) for row in titled if row in match.rows[:2])


def _not_found(document: Document, hunk: Hunk, within: range) -> NotFound:
    elsewhere = matches(document, hunk.old, within)
    binding = [heading for heading in _headings(document, hunk) if heading.binds]
    if not elsewhere or not binding:
        return NotFound()
    named = " > ".join(heading.text[:100] for heading in binding)
    rows = binding[-1].rows
    problem = f"not under its heading `{named}`."
    if not all(heading.rows for heading in binding):  # They may be under it all the same.
        problem = f"its heading `{named}` was not found. Copy the line that opens the block."
    return NotFound(
        f"Its lines stand at line {elsewhere[0].start + 1}, but {problem}",
        document.quote(rows[0], rows[0] + 30) if rows else "",
    )


def _check_for_twins(document: Document, hunk: Hunk, match: Match, within: range) -> None:
    """The only exact match is not certain if the model may have misquoted another place."""
    if hunk.span and 0 < hunk.span.start <= len(document.lines):
        named = Match.run(hunk.span.start - 1, len(hunk.old))
        if _is_twin(document, hunk, named, match) and heeding(document, hunk, [named]):
            raise Ambiguous(document, [named, match])
    if not match.exact or any(text != text.rstrip() for text in hunk.old):
        return
    # Nobody sees the spaces at the end of a line.
    shown = [text for text in hunk.old if text]
    for other in islice(loose_matches(document, hunk.old, within), MAX_MATCHES):
        real = [document.lines[row] for row in other.rows]
        alike = real != shown and [text.rstrip() for text in real] == shown
        if alike and heeding(document, hunk, [other, match]) != [match]:
            raise Ambiguous(document, [match, other])


def _is_twin(document: Document, hunk: Hunk, other: Match, match: Match) -> bool:
    if other.start < match.end and match.start < other.end:
        return False
    shown, real = (document.keys_of(t) for t in (hunk.old, document.lines[other.start : other.end]))
    return fuzz.ratio("\n".join(shown)[:5000], "\n".join(real)[:5000]) >= NEAR_TWIN


def _misses_end(document: Document, hunk: Hunk, match: Match) -> bool:
    return hunk.at_end and match.end != len(document.lines) and not hunk.counted
