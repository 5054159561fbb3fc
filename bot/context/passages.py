"""One file cut into blocks, each scored against the request."""

from dataclasses import dataclass

from bot.context.clues import Clues, phrases
from bot.context.imports import imported_names
from bot.context.words import bm25
from bot.project.definitions import Definition, definitions, split_lines

USUAL_BLOCK = 1000
"""Bytes."""
_PREAMBLE = (b"@", b"#", b"//", b"/*", b"*", b"[")


@dataclass(frozen=True)
class Block:
    first: int
    last: int
    within: tuple[Definition, ...]
    """The definitions that it is part of, outermost first."""


@dataclass(frozen=True)
class Passages:
    """`blocks` and the lists after it run in step."""

    path: str
    lines: list[bytes]
    imports: list[str]
    blocks: list[Block]
    sizes: list[int]
    body: list[float]
    title: list[float]
    quoted: list[int]
    """Runs of words that the request has too."""
    named: list[bool]
    """It is part of a function that the request names."""
    pointed: list[bool]
    """The request gives one of its line numbers."""


def study(
    path: str,
    data: bytes,
    clues: Clues,
    body: dict[str, float],
    title: dict[str, float],
    longest: int,
) -> Passages:
    lines = split_lines(data)
    parts = blocks(lines, _untitled(definitions(path, data)), longest)
    texts = [b"\n".join(lines[block.first - 1 : block.last]) for block in parts]
    # A method's words include its own name and its class's, even far below them.
    outer = [" ".join(d.name for d in block.within).encode() for block in parts]
    counts = [clues.vocabulary.count(b"%s %s" % pair) for pair in zip(outer, texts, strict=True)]
    lengths = [len(text) / USUAL_BLOCK for text in texts]
    here = [mention for mention in clues.mentions if path in mention.paths]
    numbers = {mention.line for mention in here if mention.line}
    names = clues.names | clues.title_words | {mention.function for mention in here}
    return Passages(
        path=path,
        lines=lines,
        imports=imported_names(path, data),
        blocks=parts,
        sizes=[len(text) + 1 for text in texts],
        body=[bm25(body, *pair) for pair in zip(counts, lengths, strict=True)],
        title=[bm25(title, *pair) for pair in zip(counts, lengths, strict=True)],
        quoted=[len(clues.phrases.intersection(phrases(text))) for text in texts],
        named=[bool(block.within) and block.within[-1].name in names for block in parts],
        pointed=[any(block.first <= n <= block.last for n in numbers) for block in parts],
    )


def _untitled(defined: list[Definition]) -> list[Definition]:
    return [definition for definition in defined if definition.defines != "test"]


def blocks(lines: list[bytes], defined: list[Definition], longest: int) -> list[Block]:
    """Cuts a file where definitions start, and long stretches at blank lines."""
    starts: list[tuple[int, tuple[Definition, ...]]] = [(1, ())]
    within: tuple[Definition, ...] = ()
    for definition in defined:
        within = (*(outer for outer in within if outer.indent < definition.indent), definition)
        first = definition.line
        if first > 2 and not lines[first - 2].strip() and lines[first - 3].rstrip().endswith(b"*/"):
            first -= 1
        while first > starts[-1][0] + 1 and lines[first - 2].lstrip().startswith(_PREAMBLE):
            first -= 1
        if first - starts[-1][0] >= 4:
            starts.append((first, within))
    ends = [first - 1 for first, _ in starts[1:]] + [len(lines)]
    result = []
    for (first, within), end in zip(starts, ends, strict=True):
        while end - first >= longest:
            cuts = range(first + longest * 2 // 3, first + longest // 3, -1)
            last = next((n for n in cuts if not lines[n - 1].strip()), cuts[0])
            result.append(Block(first, last, within))
            first = last + 1
        result.append(Block(first, end, within))
    return result
