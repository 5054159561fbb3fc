"""Places a hunk whose context is slightly misremembered, and finds the lines most like one."""

import re
from collections import defaultdict
from collections.abc import Sequence

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel

from bot.edits.document import Document
from bot.edits.hunks import Hunk
from bot.edits.lines import is_comment, weight
from bot.edits.locate import MAX_MATCHES, Ambiguous, Match, NotFound

ANCHORS = 3
MAX_SKIPPED = 8
"""Comment lines in a row that a hunk may leave out. Of other lines, it may leave out one."""
SLIP, REWORDED = 88, 65
"""How alike two lines are, in percent, after a slip of the pen and after a change of words."""
MIN_WEIGHT, AMPLE_WEIGHT = 12, 40
"""Characters that must match exactly to carry a slip, and to carry more than that."""
MAX_LINE = 1000

_DEFINITION = re.compile(r"\b(?:def|class|func|function|fn|struct|interface|enum) (\w+)|^\[(.+)\]$")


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


def _likeness(shown: str, real: str) -> float:
    """In percent. Another number or another defined name marks another place, not a slip."""
    shown, real = (text[:MAX_LINE].lower().replace("'", '"') for text in (shown, real))
    if shown == re.split(r" (?:#|//) ", real)[0]:
        return 100
    if re.findall(r"\d+", shown) != re.findall(r"\d+", real):
        return 0
    one, other = _DEFINITION.search(shown), _DEFINITION.search(real)
    if one and other and not is_comment(real) and Indel.distance(one[0], other[0]) > 1:
        return 0
    return fuzz.ratio(shown, real)
