"""Works out the extras and groups that uv or Poetry must install for a change to be there."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from typing import Any

from bot.project.asked_packages import with_extras, with_members
from bot.project.dependency_changes import DependencyChange
from bot.project.manifest_formats import EXTRA, GROUP, python_name, table
from bot.project.manifests import manifest_in, parse, text_of
from bot.project.package_managers import lock_files
from bot.tree import Tree

Node = tuple[str, str]
"""A package, and one of its extras or none."""


def sections_to_add(tree: Tree, change: DependencyChange, chosen: Set[str]) -> set[str]:
    """Those that bring the changed packages which an install of the `chosen` ones leaves out."""
    listed: dict[str, set[Node]] = defaultdict(set)
    usual = {"", *chosen}
    for path in with_members(tree, change.packages.folder):
        manifest = manifest_in(tree, path)
        usual |= manifest.by_default
        for item in manifest.requirements:
            extras = {way for name, way in manifest.poetry_extras if name == item.name}
            for section in extras if manifest.is_optional(item) else {item.section}:
                listed[section].update(_nodes(with_extras(item)))
    needs: dict[Node, set[Node]] = defaultdict(set)
    for path in lock_files(tree, change.packages):
        packages = parse(path, text_of(tree, path)).get("package")
        for node, needed in (edge for one in _items(packages) for edge in _edges(table(one))):
            needs[node].update(needed)

    missing = {item.name for item in change.wanted} | change.relocked
    missing -= _reached(needs, (node for section in usual for node in listed[section]))
    added = set()
    for section in sorted(one for one in listed if one.startswith((EXTRA, GROUP))):
        if brought := missing & _reached(needs, listed[section]):
            added.add(section)
            missing -= brought
    return added


def _reached(needs: dict[Node, set[Node]], start: Iterable[Node]) -> set[str]:
    due, seen = set(start), set()
    while due:
        seen |= due
        due = {other for node in due for other in needs.get(node, ())} - seen
    return {name for name, _ in seen}


def _edges(package: dict[str, Any]) -> Iterator[tuple[Node, list[Node]]]:
    """uv lists tables that have a name. Poetry has a table by name, and its extras as text."""
    name = python_name(str(package.get("name")))
    for extra, items in {
        "": package.get("dependencies"),
        **table(package, "optional-dependencies"),
    }.items():
        for one in map(table, _items(items)):
            yield (name, python_name(extra)), _nodes(f"{one.get('name')}{_items(one.get('extra'))}")
    for other, given in table(package, "dependencies").items():
        for one in map(table, _items(given) or [given]):
            if not one.get("optional"):
                yield (name, ""), _nodes(f"{other}{_items(one.get('extras'))}")
    for extra, texts in table(package, "extras").items():
        for text in _items(texts):
            yield (name, python_name(extra)), _nodes(str(text))


def _nodes(requirement: str) -> list[Node]:
    extras = re.match(r"[\w.-]* *\[(.*?)\]", requirement)
    names = re.findall(r"[\w.-]+", extras[1]) if extras else []
    return [(python_name(requirement), extra) for extra in ("", *map(python_name, names))]


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
