"""Spends a budget on the passages that are likeliest to be needed, and outlines the rest."""

import math
import posixpath
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

from bot.context.passages import Passages
from bot.context.survey import Facts
from bot.context.view import Ranges, View, fenced, joined, label, merged, show
from bot.text.tokens import estimate

SMALL = 4000
"""Bytes. Excerpts of a smaller file save too little to be worth the gaps."""
MOSTLY = 0.75
"""A file is shown whole once this share of it is chosen."""
FOCUS = 3.0
"""How strongly the request's words draw a file's chance to some of its blocks."""
NEARBY = 1.5
"""The same for the blocks beside those, where helpers tend to be."""
SPREAD = 0.15
"""The share of a file's chance that is spread evenly, since words can mislead."""
HEADING = 60
"""Bytes that an excerpt's heading and fence are worth."""

Piece = tuple[int, int | None]
"""A candidate's place and a block's index, or None for the whole file."""

DESCRIBED = 15
"""The likeliest files also have their definitions listed."""
MOST_NAMES = 8
MOST_FOLDERS = 30


@dataclass(frozen=True)
class Candidate:
    file: Passages
    chance: float
    most: int | None = None
    """Bytes, for a file that is wanted only as a sample."""


def pack(candidates: Sequence[Candidate], tokens: int, whole: Collection[str] = ()) -> View:
    """Files keep their order. Those in `whole` are known to fit, and are not cut."""

    @cache
    def shown(place: int, ranges: Ranges | None) -> View:
        return show(candidates[place].file.path, candidates[place].file.lines, ranges)

    def view(pieces: Sequence[Piece]) -> View:
        chosen: dict[int, list[int | None]] = defaultdict(list)
        for place, block in pieces:
            chosen[place].append(block)
        return joined(
            shown(place, _ranges(candidates[place].file, chosen[place])) for place in sorted(chosen)
        )

    def cost(pieces: Sequence[Piece]) -> int:
        return sum(file.tokens for file in view(pieces).shown)

    taken: list[Piece] = [
        (place, None) for place, c in enumerate(candidates) if c.file.path in whole
    ]
    waiting = _best_value_first(candidates, tokens)
    # Take the longest run that fits, then skip the piece that did not, and try a few more.
    for _ in range(4):
        counts = range(1, len(waiting) + 1)
        fitting = bisect_right(counts, tokens, key=lambda n: cost(taken + waiting[:n]))
        taken, waiting = taken + waiting[:fitting], waiting[fitting + 1 :][:30]
    return view(taken)


def _best_value_first(candidates: Sequence[Candidate], tokens: int) -> list[Piece]:
    values: dict[Piece, float] = {}
    for place, candidate in enumerate(candidates):
        file, size = candidate.file, sum(candidate.file.sizes)
        if size <= min(SMALL, 2 * tokens):
            values[place, None] = candidate.chance / (size + HEADING)
            continue
        shares = _shares(file)
        kept = _sample(file, shares, candidate.most or size, largest=4 * tokens)
        total = sum(shares[index] for index in kept)
        for index in kept:
            share = shares[index] / total
            values[place, index] = candidate.chance * share / (file.sizes[index] + HEADING)
    return sorted(values, key=lambda piece: -values[piece])


def _sample(file: Passages, shares: list[float], room: int, largest: int) -> list[int]:
    """The indexes of the best blocks, up to the one that uses up the room."""
    kept = []
    for index in sorted(range(len(shares)), key=lambda n: -shares[n] / (file.sizes[n] + HEADING)):
        if room > 0 and file.sizes[index] < largest:
            kept.append(index)
            room -= file.sizes[index]
    return kept


def _shares(file: Passages) -> list[float]:
    """The chance that each block is needed, if the file is."""
    body, title, size = max(file.body) or 1, max(file.title) or 1, sum(file.sizes)
    match = [0.7 * b / body + 0.3 * t / title for b, t in zip(file.body, file.title, strict=True)]
    odds = [
        math.sqrt(file.sizes[n])
        * (1 + file.quoted[n])
        * math.exp(
            FOCUS * match[n]
            + NEARBY * max(match[max(n - 1, 0) : n + 2])
            + 0.5 * file.named[n]
            + 2 * file.pointed[n]
        )
        for n in range(len(file.blocks))
    ]
    total = sum(odds)
    shares = [
        (1 - SPREAD) * odd / total + SPREAD * part / size
        for odd, part in zip(odds, file.sizes, strict=True)
    ]
    # Most changes need the imports, which are in the first block or two.
    for index, block in enumerate(file.blocks[:2]):
        if not block.within:
            shares[index] += 0.05
    return shares


def _ranges(file: Passages, chosen: list[int | None]) -> Ranges | None:
    indexes = [index for index in chosen if index is not None]
    if None in chosen or sum(file.sizes[n] for n in indexes) >= MOSTLY * sum(file.sizes):
        return None
    blocks = [file.blocks[index] for index in indexes]
    headers = [(outer.line, outer.line) for block in blocks for outer in block.within]
    return merged([*headers, *((block.first, block.last) for block in blocks)], gap=4)


def outline(files: Sequence[Facts], tokens: int) -> str:
    """Lists as many of the files as fit, best first, and counts the rest by folder."""
    files = sorted(files, key=lambda file: not file.opened)  # Those are only counted.
    folders = [_top_folder(file.path) for file in files]

    def text(count: int, most_folders: int) -> str:
        names = defaultdict(list)
        for place, file in enumerate(files[:count]):
            folder, name = posixpath.split(label(file.path))
            defined = (
                ", ".join(file.defined[:MOST_NAMES])
                if place < min(DESCRIBED, tokens // 150)
                else ""
            )
            names[folder].append(f"{name} ({defined})" if defined else name)
        rows = [f"{folder or '.'}/: {', '.join(sorted(names[folder]))}" for folder in sorted(names)]
        if rest := Counter(folders[count:]):
            counts = sorted(rest.most_common(most_folders))
            where = "".join(f", {n} in {label(folder)}/" for folder, n in counts)
            rows.append(f"{len(files) - count} more{where}")
        listing = fenced("\n".join(rows))
        return f"## Other files, not shown\n{listing}"

    most_folders = min(MOST_FOLDERS, tokens // 60)
    counts = range(min(sum(file.opened for file in files), tokens) + 1)
    fitting = bisect_right(counts, tokens, key=lambda n: estimate(text(n, most_folders)))
    return text(fitting - 1, most_folders) if files and fitting else ""


def _top_folder(path: str) -> str:
    return "/".join(path.split("/")[:-1][:2]) or "."
