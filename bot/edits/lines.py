"""What can be told about a line of text without knowing its language."""

import re
from collections.abc import Iterable

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2018\u2019", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\ufeff\u200b", "")
    | {"\u2026": "..."}
)
_COMMENT = re.compile(r"""#(?:\s|$|\.\.)|//|/\*|\*(?:\s|/|$)|<!--|--\s|\{/\*|\{#|;|%\s|\(\*""")


def fold(text: str) -> str:
    """The line without differences in spacing and typography. Empty for a blank line."""
    return " ".join((text if text.isascii() else text.translate(_TYPOGRAPHY)).split())


def folded(texts: Iterable[str]) -> list[str]:
    """The lines that are not blank, folded."""
    return [key for key in map(fold, texts) if key]


def printable(text: str) -> str:
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def indent_of(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))]


def opening(text: str) -> str:
    """The indentation and the first character after it."""
    return text[: len(indent_of(text)) + 1]


def is_comment(key: str) -> bool:
    return _COMMENT.match(key) is not None


def weight(keys: Iterable[str]) -> int:
    """How much text there is to recognise a place by."""
    return sum(len(key) - key.count(" ") for key in keys)


def is_prose_file(path: str) -> bool:
    return path.lower().endswith((".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc", "readme"))
