"""Works out the crates that a command builds, and whose tests it runs."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatch

from bot.project.command_folders import calls_in, joined
from bot.project.manifest_formats import table
from bot.project.manifests import manifest_in
from bot.project.package_managers import nearest, upwards
from bot.project.workspaces import data_in, patterns_in
from bot.tree import Tree

MANIFEST = "Cargo.toml"
RUNS_TESTS = re.compile(r"\bcargo\b.* (t|test|nextest|llvm-cov|tarpaulin)\b")
PLAIN_CALL = re.compile(r"\s*(\w+=\S* +)*cargo +(\+\S+ +)?(t|test|nextest|b|build|check|clippy)\b")


def tested_crates(tree: Tree, folder: str, command: str, crates: set[str]) -> set[str] | None:
    """Those of these crates' folders. None if the command does not itself run Cargo's tests."""
    calls = [pair for pair in calls_in(folder, command) if RUNS_TESTS.search(pair[1])]
    return {crate for call in calls for crate in _picked(tree, *call, crates)} if calls else None


def built_crates(tree: Tree, folder: str, command: str, crates: set[str]) -> set[str]:
    """Those that the command may compile. With another program than Cargo, that is any."""
    calls = list(calls_in(folder, command))
    if not all(PLAIN_CALL.match(call) for _, call in calls):
        return crates
    every = {posixpath.dirname(p) for p in tree.paths() if posixpath.basename(p) == MANIFEST}
    due = {crate for call in calls for crate in _picked(tree, *call, every)}
    built: set[str] = set()
    while due:
        built |= due
        names = {name for crate in due for name in _words_of_dependencies(tree, crate)}
        due = {crate for crate in every - built if _name(tree, crate) in names}
    return crates & built


def _words_of_dependencies(tree: Tree, crate: str) -> list[str]:
    """A dependency may be renamed here or by the workspace, or be patched in below another."""
    own = manifest_in(tree, posixpath.join(crate, MANIFEST)).requirements
    root = manifest_in(tree, posixpath.join(_root(tree, crate), MANIFEST))
    names = {item.name for item in own}
    texts = [item.text for item in own | root.requirements if item.name in names]
    return re.findall(r"[\w-]+", " ".join([*names, *texts, root.steering]))


def _picked(tree: Tree, folder: str, call: str, crates: set[str]) -> set[str]:
    for path in _values("--manifest-path", call):
        folder = joined(folder, posixpath.dirname(path))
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
    return [joined(root, path) for path in patterns_in(workspace.get(key))]


def _name(tree: Tree, crate: str) -> str:
    return str(table(data_in(tree, crate, MANIFEST), "package").get("name"))


def _values(options: str, call: str) -> list[str]:
    return re.findall(rf" (?:{options})[ =]+([^\s@]+)", call)


def _matches(text: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch(text, pattern) for pattern in patterns)
