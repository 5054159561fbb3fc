"""Works out the crates whose tests a command runs."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatch

from bot.project.manifest_formats import table
from bot.project.package_managers import nearest, upwards
from bot.project.workspaces import data_in, patterns_in
from bot.tree import Tree

MANIFEST = "Cargo.toml"
RUNS_TESTS = re.compile(r"\bcargo\b.* (t|test|nextest|llvm-cov|tarpaulin)\b")


def tested_crates(tree: Tree, folder: str, command: str, crates: set[str]) -> set[str] | None:
    """Those of these crates' folders. None if the command does not itself run Cargo's tests."""
    tested: set[str] | None = None
    outer = []
    for part in re.split(r"([()]|&&|[;|\n])", re.sub(r"\\\n|[\"']", "", command)):
        if part == "(":
            outer.append(folder)
        elif part == ")" and outer:
            folder = outer.pop()
        elif moved := re.match(r"\s*(?:cd|pushd) +(\S+)", part):
            folder = _joined(folder, moved[1])
        elif RUNS_TESTS.search(part):
            tested = (tested or set()) | _picked(tree, folder, part.partition(" -- ")[0], crates)
    return tested


def _picked(tree: Tree, folder: str, call: str, crates: set[str]) -> set[str]:
    for path in _values("--manifest-path", call):
        folder = _joined(folder, posixpath.dirname(path))
    names = _values("-p|--package", call)
    if "$" in "".join([folder, *names]):  # A loop may reach any of them.
        return crates
    if names:
        return {crate for crate in crates if _matches(_name(tree, crate), names)}
    here = nearest(tree, folder, [MANIFEST])
    members = {crate for crate in crates if _root(tree, crate) == _root(tree, here)}
    if {"--workspace", "--all"} & set(call.split()):
        left_out = _values("--exclude", call)
        return {crate for crate in members if not _matches(_name(tree, crate), left_out)}
    manifest = data_in(tree, here, MANIFEST)
    if defaults := _listed(tree, here, "default-members"):
        return {crate for crate in members if _matches(crate, defaults)}
    return crates & {here} if "package" in manifest else members


def _root(tree: Tree, crate: str) -> str:
    """The folder of the crate's workspace, or its own if it is in none."""
    for up in upwards(crate):
        if "workspace" in data_in(tree, up, MANIFEST):
            is_left_out = set(_listed(tree, up, "exclude")) & set(upwards(crate))
            if not is_left_out or crate in _listed(tree, up, "members"):
                return up
    return crate


def _listed(tree: Tree, root: str, key: str) -> list[str]:
    workspace = table(data_in(tree, root, MANIFEST), "workspace")
    return [_joined(root, path) for path in patterns_in(workspace.get(key))]


def _name(tree: Tree, crate: str) -> str:
    return str(table(data_in(tree, crate, MANIFEST), "package").get("name"))


def _values(options: str, call: str) -> list[str]:
    return re.findall(rf" (?:{options})[ =]+([^\s@]+)", call)


def _matches(text: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch(text, pattern) for pattern in patterns)


def _joined(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined
