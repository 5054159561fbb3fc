"""Follows a command's `cd` to the folder that each of its programs runs in."""

import posixpath
import re
from collections.abc import Iterator


def calls_in(folder: str, command: str) -> Iterator[tuple[str, str]]:
    """Each program's folder, and its words before any `--`."""
    outer = []
    for part in re.split(r"([()])|&&|[;|\n]", re.sub(r"\\\n|[\"']", "", command)):
        if part == "(":
            outer.append(folder)
        elif part == ")":
            folder = outer.pop() if outer else folder
        elif moved := re.match(r"\s*(?:cd|pushd) +(\S+)", part or ""):
            folder = joined(folder, moved[1])
        elif part and not re.match(r"\s*($|(export|unset) )", part):
            yield folder, part.partition(" -- ")[0]


def joined(folder: str, path: str) -> str:
    whole = posixpath.normpath(posixpath.join(folder, path))
    return "" if whole == "." else whole
