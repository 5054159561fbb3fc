"""In Python, a second test of one name takes the place of the first, and no runner says so."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence

Titles = tuple[str, ...]


def doubled(old: str, new: str) -> dict[Titles, bool]:
    """The functions that gain a namesake in their scope, and whether it hides the old one."""
    was, now = _versions(old), _versions(new)
    return {
        titles: now[titles][-1] != versions[-1]
        for titles, versions in was.items()
        if len(now.get(titles, ())) > len(versions)
    }


def new_methods(old: str, new: str) -> set[Titles]:
    """Each would take the place of an inherited one. Not those that call it, as with `super`."""
    was = _versions(old)
    return {
        titles
        for titles, versions in _versions(new).items()
        if titles[1:] and titles not in was and f"attr={titles[-1]!r}" not in versions[-1]
    }


def outer_names(text: str) -> set[str]:
    """Those of its functions and methods, without the ones inside a function."""
    return {titles[-1] for titles in _versions(text)}


def _versions(text: str) -> dict[Titles, list[str]]:
    versions = defaultdict(list)
    try:
        with warnings.catch_warnings(action="ignore"):
            for titles, function in _functions(ast.parse(text.encode()).body, ()):
                versions[titles].append(ast.dump(function))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    return versions


def _functions(body: Sequence[ast.stmt], classes: Titles) -> Iterator[tuple[Titles, ast.stmt]]:
    """Those under an `if` are left out, as each branch may define its own."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _functions(node.body, (*classes, node.name))
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield (*classes, node.name), node
