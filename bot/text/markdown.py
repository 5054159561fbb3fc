"""The blocks of a Markdown text, as CommonMark reads them."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


def blocks(text: str, *, html: bool) -> "list[Token]":
    """Each has its `type` and, in `map`, its range of lines. Only LF ends a line."""
    return _parser(html).parse(text.replace("\r\n", "\n").replace("\r", " "))


def code_blocks(text: str) -> "dict[range, Token]":
    """Fenced and indented code, by its lines. A fence just below an HTML tag counts too."""
    return {
        range(*block.map): block
        for block in blocks(text, html=False)
        if block.map and block.type in ("fence", "code_block")
    }


def fenced_lines(text: str) -> set[int]:
    """The indexes of the lines of fenced code, the fences included."""
    if "```" not in text and "~~~" not in text:
        return set()
    fenced = (lines for lines, block in code_blocks(text).items() if block.type == "fence")
    return {index for lines in fenced for index in lines}


@cache
def _parser(html: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Slow to import, and most commands never need it.

    parser = MarkdownIt("commonmark", {"html": html, "inline_definitions": True})
    return parser.enable("table").disable("inline")
