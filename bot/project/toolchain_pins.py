"""Reads the files that pin a toolchain's version, which gpte never installs."""

import posixpath
import re
from typing import Any

from bot.project.dependency_changes import NOT_OURS
from bot.project.manifest_formats import table
from bot.project.manifests import parse, text_of
from bot.tree import Tree

ONE_TOOL = (
    ".nvmrc", ".node-version", ".python-version", ".ruby-version", ".java-version", ".go-version",
    ".bun-version", "rust-toolchain", "rust-toolchain.toml",
)  # fmt: skip
A_TOOL_A_LINE = (".tool-versions", ".sdkmanrc")
MISE_CONFIG = re.compile(r"(^|/)\.?mise(/config)?\.toml$")
"""It also holds tasks and variables, so only its `tools` are pins."""


def changes_pins(old: Tree, new: Tree, path: str) -> bool:
    """Whether a pin in this file is new, gone or different."""
    return _pins(old, path) != _pins(new, path)


def moves_pin(old: Tree, new: Tree, path: str) -> bool:
    """Whether a tool that this file pinned has another version. A first pin may fit the runner."""
    was, now = _pins(old, path), _pins(new, path)
    return any(was[tool] != now[tool] for tool in was.keys() & now.keys())


def _pins(tree: Tree, path: str) -> dict[str, Any]:
    if NOT_OURS.search(path):
        return {}
    if MISE_CONFIG.search(path):
        return table(parse(path, text_of(tree, path)), "tools")
    name = posixpath.basename(path)
    if name not in (*ONE_TOOL, *A_TOOL_A_LINE):
        return {}
    text = re.sub("#.*", "", text_of(tree, path)).replace("=", " ")
    lines = list(filter(None, map(str.split, text.splitlines())))
    if name in A_TOOL_A_LINE:
        return {tool: versions for tool, *versions in lines}
    return {name: lines} if lines else {}
