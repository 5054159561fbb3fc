"""The versions that a Python project's lock file holds."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from bot.project.manifest_formats import python_name, table
from bot.project.manifests import parse, text_of
from bot.tree import Tree

LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock")


def no_longer_locked(old: Tree, new: Tree, path: str) -> set[str]:
    """Empty unless the path is a Python lock that can be read."""
    if posixpath.basename(path) not in LOCKS or not (
        now := parse(_read_as(path), text_of(new, path))
    ):
        return set()
    # A package that moves into the project keeps its name, and has no version here.
    own = {python_name(str(package.get("name"))) for package in _packages(now)}
    return locked_versions(old, path).keys() - locked_versions(new, path).keys() - own


def newly_locked(old: Tree, new: Tree, path: str) -> set[str]:
    """The packages of which a Python lock has a version that it did not have."""
    if posixpath.basename(path) not in LOCKS:
        return set()
    was = locked_versions(old, path)
    return {name for name, now in locked_versions(new, path).items() if now - was.get(name, set())}


def locked_versions(tree: Tree, path: str) -> dict[str, set[str]]:
    versions = defaultdict(set)
    for name, version in _entries(path, parse(_read_as(path), text_of(tree, path))):
        if isinstance(name, str) and isinstance(version, str):
            versions[python_name(name)].add(version.removeprefix("=="))
    return versions


def _read_as(path: str) -> str:
    return ".json" if path.endswith("Pipfile.lock") else path


def _packages(lock: dict[str, Any]) -> list[dict[str, Any]]:
    packages = lock.get("package")
    return list(map(table, packages)) if isinstance(packages, list) else []


def _entries(path: str, lock: dict[str, Any]) -> Iterator[tuple[object, object]]:
    """Without the project's own packages, whose code is the tree's whatever their record says."""
    if path.endswith("Pipfile.lock"):
        for section in lock.values():
            yield from ((name, table(one).get("version")) for name, one in table(section).items())
    for package in _packages(lock):
        source = table(package, "source")
        if not ({"editable", "virtual", "directory"} & {*source, str(source.get("type"))}):
            yield package.get("name"), package.get("version")
