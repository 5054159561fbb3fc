"""Spends a budget on the passages that have the best chance of being needed for their size."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from bot.context.study import Study
from bot.context.view import Ranges, View, joined, merged, show
from bot.text.decoding import as_text
from bot.text.tokens import estimate

SMALL = 4000
"""Bytes. Excerpts of a smaller file save too little to be worth the gaps."""
HEADING = 60
"""Bytes that an excerpt's heading and fence are worth."""
EXCERPT_TOKENS = estimate("Lines 100-200:\n```\n```\n")
FILE_TOKENS = estimate("## (excerpts of 1000 lines)\n\n")
MOST_MISSES = 12
"""After so many passages that did not fit, what would still fit is not worth showing."""


@dataclass(frozen=True)
class Candidate:
    file: Study
    chance: float
    shares: list[float]
    """Of that chance, for each passage."""
    sample: int | None = None
    """The most bytes to show, for a file that is wanted only as a sample."""


@dataclass(frozen=True)
class Piece:
    place: int
    """Of its file, among the candidates."""
    lines: Ranges
    """The passage, and the first line of each class or the like around it."""
    chance: float
    worth: float
    """Its chance for each byte."""
    accompanies: bool = False
    """It is a file's imports, which are of no use without some of its code."""


def pack(candidates: Sequence[Candidate], tokens: int, whole: Collection[str] = ()) -> View:
    """Files keep their order. Those in `whole` are known to fit, and are not cut."""
    taken = _take(candidates, _in_order(candidates, tokens, whole), tokens)
    # Headings were priced roughly, so the last pieces may have to go again.
    while (view := _view(candidates, taken)).tokens > max(tokens, 0):
        taken.pop()
    return view


def _take(candidates: Sequence[Candidate], pieces: list[Piece], tokens: int) -> list[Piece]:
    taken: list[Piece] = []
    chosen: dict[int, Ranges] = {}
    misses = 0
    for piece in pieces:
        if piece.accompanies and piece.place not in chosen:
            continue
        before = chosen.get(piece.place, ())
        cost = _cost(candidates[piece.place].file, before, piece.lines)
        if cost <= tokens:
            taken.append(piece)
            chosen[piece.place] = merged([*before, *piece.lines])
            tokens -= cost
        elif (misses := misses + 1) > MOST_MISSES:
            break
    return taken


def _cost(file: Study, before: Ranges, more: Ranges) -> int:
    """The tokens that it takes to show more of a file."""
    new = [(a, b) for a, b in more if not any(first <= a and b <= last for first, last in before)]
    text = b"".join(line + b"\n" for first, last in new for line in file.lines[first - 1 : last])
    excerpts = len(merged([*before, *more])) - len(before)
    heading = 0 if before else estimate(file.path) + FILE_TOKENS
    return estimate(as_text(text)) + excerpts * EXCERPT_TOKENS + heading


def _view(candidates: Sequence[Candidate], pieces: list[Piece]) -> View:
    ranges: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for piece in pieces:
        ranges[piece.place] += piece.lines
    files = {place: candidates[place].file for place in sorted(ranges)}
    return joined(show(f.path, f.lines, merged(ranges[place])) for place, f in files.items())


def _in_order(candidates: Sequence[Candidate], tokens: int, whole: Collection[str]) -> list[Piece]:
    first: list[Piece] = []
    rest: list[Piece] = []
    for place, candidate in enumerate(candidates):
        size = sum(reading.size for reading in candidate.file.readings)
        everything = ((1, len(candidate.file.lines)),)
        piece = Piece(place, everything, candidate.chance, candidate.chance / (size + HEADING))
        if candidate.file.path in whole:
            first.append(piece)
        elif size <= min(SMALL, tokens // 4):
            rest.append(piece)
        else:
            rest += _pieces(place, candidate, largest=5 * tokens)
    # The likeliest function is shown however long it is, before short ones take its room.
    code = (piece for piece in rest if not piece.accompanies)
    if likeliest := max(code, key=lambda piece: piece.chance, default=None):
        first.append(likeliest)
    return first + sorted(rest, key=lambda piece: (-piece.worth, piece.accompanies))


def _pieces(place: int, candidate: Candidate, largest: int) -> Iterator[Piece]:
    readings = candidate.file.readings
    worths = {
        index: candidate.shares[index] / (reading.size + HEADING)
        for index, reading in enumerate(readings)
        if reading.size <= largest
    }
    code = [index for index in worths if not readings[index].is_imports]
    only_imports = all(reading.is_imports for reading in readings)
    ceiling = max(worths[index] for index in code or worths) if worths else 0
    indexes, chance = list(worths), candidate.chance
    if candidate.sample is not None:
        indexes = _sample(candidate.file, sorted(code, key=lambda n: -worths[n]), candidate.sample)
        chance /= sum(candidate.shares[index] for index in indexes) or 1
        indexes += [index for index in worths if readings[index].is_imports][:1]
    for index in indexes:
        passage = readings[index].passage
        yield Piece(
            place,
            lines=(*((head, head) for head in passage.heads), (passage.first, passage.last)),
            chance=chance * candidate.shares[index],
            worth=chance * min(worths[index], ceiling),
            accompanies=readings[index].is_imports and not only_imports,
        )


def _sample(file: Study, best_first: list[int], room: int) -> list[int]:
    """The best passages, up to the one that uses up the room."""
    for count, index in enumerate(best_first, 1):
        room -= file.readings[index].size
        if room <= 0:
            return best_first[:count]
    return best_first
