"""Finds a hunk's old lines in a file, strictest match first."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from bot.edits.document import BOM, Document
from bot.edits.hunks import Hunk, Rejected
from bot.edits.lines import indent_of

MAX_MATCHES = 64
"""More places than this are never compared one by one."""


class NotFound(Rejected):
    def __init__(self) -> None:
        super().__init__("Its context or removed lines are not in the file.")


class Ambiguous(Rejected):
    def __init__(self, document: Document, matches: Sequence["Match"]) -> None:
        places = ", ".join(str(match.start + 1) for match in matches[:5])
        more = " and more" if len(matches) > 5 else ""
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
    shown = [indent_of(text) for text in texts if document.key(text)]
    aligned = [m for m in found if [indent_of(document.lines[row]) for row in m.rows] == shown]
    return aligned or found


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
    """The one place for the hunk. Its line number, if `believed`, and its headings break ties."""
    numbered = stated(document, hunk, hunk.old) if believed else None
    if numbered and numbered.exact and not _misses_end(document, hunk, numbered):
        return numbered
    if not hunk.old:
        if hunk.at_end or not document.filled:
            return Match.run(len(document.lines), 0)
        raise Rejected("It has no context lines, so nothing shows where it goes.")
    found = matches(document, hunk.old, within)
    if not found:
        raise NotFound
    if numbered and numbered not in found and len(found) < MAX_MATCHES:
        raise Ambiguous(document, [numbered, *found])
    if len(found) == 1:
        return found[0]
    if numbered:
        return numbered
    if hunk.at_end:
        tail = range(max(0, len(document.lines) - len(hunk.old)), len(document.lines))
        if last := matches(document, hunk.old, tail):
            return last[0]
    if hunk.headings and (scope := _scope(document, hunk.headings)):
        reach = range(scope.start, scope.stop + len(hunk.old))
        inside = [match for match in matches(document, hunk.old, reach) if match.start in scope]
        if len(inside) == 1 and inside[0].exact == found[0].exact:
            return inside[0]
    raise Ambiguous(document, found)


def _misses_end(document: Document, hunk: Hunk, match: Match) -> bool:
    return hunk.at_end and match.end != len(document.lines) and not hunk.counted


def _scope(document: Document, headings: Sequence[str]) -> range | None:
    """The lines of the definition that the headings name, if they name just one."""
    scope = range(len(document.lines))
    for heading in map(document.key, headings):
        keys = [heading] if heading in document.loose else _continuations(document, heading)
        rows = [document.filled[at] for key in keys for at in document.positions[key]]
        rows = [row for row in rows if row in scope]
        if len(rows) != 1:
            return None
        depth = len(indent_of(document.lines[rows[0]]))
        ends = (
            row
            for row in range(rows[0] + 1, scope.stop)
            if document.keys[row][:1] not in ("", ")", "{")
            and len(indent_of(document.lines[row])) <= depth
        )
        scope = range(rows[0], next(ends, scope.stop))
    return scope


def _continuations(document: Document, heading: str) -> list[str]:
    """The lines that a shortened heading, such as `def total`, could stand for."""
    keys = document.sorted_keys
    start, end = (bisect_left(keys, heading + last) for last in (" ", "<"))
    return [key for key in keys[start:end] if key[len(heading)] in " (:"]
