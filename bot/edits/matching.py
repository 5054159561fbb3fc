"""Finds a hunk's old lines in a file: exactly, then loosely, then allowing for slips."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel

from bot.edits.document import BOM, Document, indent_of, is_comment, weight
from bot.edits.hunks import Hunk, Rejected
from bot.project.definitions import name_defined

MAX_MATCHES = 64
"""More places than this are never compared one by one."""

ANCHORS = 3
MAX_SKIPPED = 8
"""Comment lines in a row that a hunk may leave out. Of other lines, it may leave out one."""
SLIP, REWORDED = 88, 65
"""How alike two lines are, in percent, after a slip of the pen and after a change of words."""
MIN_WEIGHT, AMPLE_WEIGHT = 12, 40
"""Characters that must match exactly to carry a slip, and to carry more than that."""
MAX_LINE = 1000


class NotFound(Rejected):
    cause = "not-found"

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


def approximate(document: Document, hunk: Hunk, within: range) -> Match:
    """The one place where all removed lines stand, among context much like the hunk's."""
    old = [(line.op, document.key(line.text)) for line in hunk.lines if line.op != "+"]
    old = [(op, key) for op, key in old if key]
    anchors = sorted(
        (len(document.positions[key]), at)
        for at, (_, key) in enumerate(old)
        if key in document.loose
    )
    fits: dict[tuple[int, ...], int] = {}
    for count, anchor in anchors[:ANCHORS]:
        for position in document.positions[old[anchor][1]] if count <= MAX_MATCHES else ():
            before = _follow(document, old[:anchor][::-1], position, -1)
            after = _follow(document, old[anchor + 1 :], position, 1)
            if before is not None and after is not None:
                path = (*before[::-1], position, *after)
                fits[path] = _evidence(document, old, path)
    ranked = sorted((path for path in fits if fits[path]), key=fits.__getitem__, reverse=True)
    found = [Match.over([document.filled[at] for at in path]) for path in ranked]
    if not found or found[0].start not in within or found[0].end > within.stop:
        raise NotFound
    if len(found) > 1 and fits[ranked[0]] - fits[ranked[1]] < 2:
        raise Ambiguous(document, found)
    return found[0]


def closest(document: Document, hunk: Hunk) -> str:
    """The stretch of the file that has most in common with the hunk's old lines."""
    keys = document.keys_of(hunk.old)[:50]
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
    if not votes:
        return ""
    start = document.filled[max(votes, key=votes.__getitem__)]
    return document.quote(start - 3, start + min(len(hunk.old), 60) + 3)


def _follow(
    document: Document, old: Sequence[tuple[str, str]], position: int, step: int
) -> list[int] | None:
    """Walk away from an anchor, pairing each of the hunk's lines with one of the file's."""
    keys, path = document.filled_keys, []
    for op, key in old:
        ahead = range(position + step, position + step * (MAX_SKIPPED + 2), step)
        ahead_in_file = [at for at in ahead if 0 <= at < len(keys)]
        if not ahead_in_file:
            return None
        position = ahead_in_file[0]
        code_lines = 0
        for at in ahead_in_file:
            if keys[at] == key or _same_meaning(key, keys[at]):
                position = at
                break
            code_lines += not is_comment(keys[at])
            if code_lines > 1:
                break
        same = keys[position] == key or _same_meaning(key, keys[position])
        # A line that stands elsewhere in the file was remembered well, and points there.
        must_match = op == "-" or key in document.loose
        if not same and (must_match or _likeness(key, keys[position]) < REWORDED):
            return None
        path.append(position)
    return path


def _evidence(document: Document, old: Sequence[tuple[str, str]], path: Sequence[int]) -> int:
    """How many lines match, or 0 if they are too few to outweigh those that do not."""
    keys = document.filled_keys
    pairs = [(key, keys[at]) for (_, key), at in zip(old, path, strict=True)]
    same = [key for key, real in pairs if key == real or _same_meaning(key, real)]
    differing = [pair for pair in pairs if pair[0] != pair[1] and not _same_meaning(*pair)]
    skipped = [keys[at] for at in set(range(path[0], path[-1])) - set(path)]
    grave = sum(not is_comment(key) for key in skipped)
    grave += sum(_likeness(*pair) < SLIP and not is_comment(pair[0]) for pair in differing)
    if not differing and not skipped:
        return len(same)
    enough = len(same) >= max(len(differing), 4 * grave)
    return len(same) if enough and weight(same) >= (AMPLE_WEIGHT if grave else MIN_WEIGHT) else 0


def _same_meaning(shown: str, real: str) -> bool:
    """Whether two lines differ only in the spaces round punctuation."""
    if shown.replace(" ", "") != real.replace(" ", ""):
        return False
    tokens = r"""\w+|"[^"]*"|'[^']*'|[-+*/<>=!&|]+|\S"""
    return re.findall(tokens, shown[:MAX_LINE]) == re.findall(tokens, real[:MAX_LINE])


def _section(line: str) -> str | None:
    return line if line.startswith("[") and line.endswith("]") else None


def _likeness(shown: str, real: str) -> float:
    """In percent. Another number or another defined name marks another place, not a slip."""
    shown, real = (text[:MAX_LINE].lower().replace("'", '"') for text in (shown, real))
    if shown == re.split(r" (?:#|//) ", real)[0]:
        return 100
    if re.findall(r"\d+", shown) != re.findall(r"\d+", real):
        return 0
    one, other = (name_defined(text) or _section(text) for text in (shown, real))
    if one and other and Indel.distance(one, other) > 1:
        return 0
    return fuzz.ratio(shown, real)
