"""Reads the dependencies that a Python script lists in a comment, as PEP 723 describes."""

import io
import re
import tokenize
from contextlib import suppress

SCRIPT_NAME = re.compile(r"(.*/)?([^/.]+|[^/]+\.pyw?)")
BLOCK = re.compile(r"(?m)^# /// script\n((?:#(?: .*)?\n)+)# ///$")


def inline_metadata(text: str) -> str:
    """The block's TOML. Empty if there is none, or only a sample inside a string."""
    if "# /// script" not in text:
        return ""
    text = text.replace("\r\n", "\n")
    comments = set()
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.COMMENT:
                comments.add(token.start[0])
    for found in BLOCK.finditer(text):
        if text.count("\n", 0, found.start()) + 1 in comments:
            return re.sub(r"(?m)^# ?", "", found[1])
    return ""
