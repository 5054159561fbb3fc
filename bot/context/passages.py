"""One file cut into blocks, each scored against the request."""

from dataclasses import dataclass

from bot.context.code import Block, blocks, definitions, split_lines
from bot.context.imports import imported_names
from bot.context.request import Clues, phrases
from bot.context.words import bm25

USUAL_BLOCK = 1000
"""Bytes."""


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
    parts = blocks(lines, definitions(path, data), longest)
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
