"""Finds the class in which a Python test is written, which may not be the one that it runs in."""

import ast
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath


@dataclass(frozen=True)
class _Module:
    classes: dict[str, ast.ClassDef]
    imports: dict[str, tuple[str, str]]
    """For a name, the last part of the module that it comes from, and its name there."""


class Inheritance:
    def __init__(self, paths: Sequence[str], read: Callable[[str], str]) -> None:
        """`paths` are the files in which to look for a parent."""
        self._paths, self._read = paths, read
        self._modules: dict[str, _Module] = {}

    def writer(self, path: str, name: str, title: str) -> tuple[str, str] | None:
        """The file and the class whose method `title` the class `name` of `path` runs."""
        waiting, seen = [(path, name)], set()
        while waiting:
            if not (place := self._find(*waiting.pop())) or place in seen:
                continue
            seen.add(place)
            node = self._module(place[0]).classes[place[1]]
            if any(getattr(member, "name", "") == title for member in node.body):
                return place
            waiting += [(place[0], ast.unparse(base)) for base in reversed(node.bases)]
        return None

    def _find(self, path: str, dotted: str) -> tuple[str, str] | None:
        """The class that `path` knows by this name. Of several, the nearest."""
        module = self._module(path)
        if dotted in module.classes:
            return path, dotted
        prefix, _, name = dotted.partition("[")[0].rpartition(".")
        source, name = (
            (prefix.rpartition(".")[2], name) if prefix else module.imports.get(name, ("", name))
        )
        homes = [p for p in self._paths if p != path and f"class {name}" in self._read(p)]
        homes = [home for home in homes if name in self._module(home).classes]

        def nearness(home: str) -> tuple[bool, int]:
            file = PurePosixPath(home)
            stem = file.parent.name if file.stem == "__init__" else file.stem
            return stem == source, len({*file.parents} & {*PurePosixPath(path).parents})

        return (max(homes, key=nearness), name) if homes else None

    def _module(self, path: str) -> _Module:
        if path not in self._modules:
            self._modules[path] = _parse(self._read(path))
        return self._modules[path]


def _parse(text: str) -> _Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(text.encode()).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        body = []
    imports = {
        alias.asname or alias.name: ((node.module or "").rpartition(".")[2], alias.name)
        for node in body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    return _Module({node.name: node for node in body if isinstance(node, ast.ClassDef)}, imports)
