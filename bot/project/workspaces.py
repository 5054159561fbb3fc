"""Which folders are the members of a Node or uv workspace."""

import posixpath
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any

import yaml

from bot.project.manifest_formats import table
from bot.project.manifests import UNREADABLE, parse, text_of
from bot.tree import Tree


def is_member(folder: str, root: str, patterns: Collection[str]) -> bool:
    names = posixpath.relpath(folder or ".", root or ".").split("/")

    def matches(pattern: str) -> bool:
        if braces := re.fullmatch(r"(.*)\{([^{}]*)\}(.*)", pattern):
            return any(matches(braces[1] + one + braces[3]) for one in braces[2].split(","))
        return _fits(names, posixpath.normpath(pattern).split("/"))

    left_out = any(matches(pattern[1:]) for pattern in patterns if pattern.startswith("!"))
    return any(map(matches, patterns)) and not left_out


def _fits(names: list[str], steps: list[str]) -> bool:
    """One star stays within a folder's name. Two stand for any number of folders, or none."""
    if not steps:
        return not names
    if steps[0] == "**":
        return any(_fits(names[n:], steps[1:]) for n in range(len(names) + 1))
    return bool(names) and fnmatchcase(names[0], steps[0]) and _fits(names[1:], steps[1:])


def node_members(tree: Tree, folder: str) -> list[str]:
    """The patterns for the folders of a Node workspace. None unless `folder` is its root."""
    try:
        pnpm = table(yaml.safe_load(text_of(tree, posixpath.join(folder, "pnpm-workspace.yaml"))))
    except UNREADABLE:
        pnpm = {}
    listed = data_in(tree, folder, "package.json").get("workspaces")
    return patterns_in(pnpm.get("packages") or table(listed).get("packages") or listed)


def uv_members(tree: Tree, folder: str) -> list[str]:
    workspace = table(data_in(tree, folder, "pyproject.toml"), "tool", "uv", "workspace")
    left_out = [f"!{pattern}" for pattern in patterns_in(workspace.get("exclude"))]
    return patterns_in(workspace.get("members")) + left_out


def patterns_in(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def data_in(tree: Tree, folder: str, name: str) -> dict[str, Any]:
    return parse(name, text_of(tree, posixpath.join(folder, name)))
