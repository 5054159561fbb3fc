"""Imports only the part of Anthropic's SDK that is used.

Its packages' `__init__` files import thousands of modules to re-export their names, which takes
longer than the rest of a run. Here each such name is imported when it is first read. That changes
the order of imports, so it is done only for the release that the tests run against.
"""

import ast
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.metadata import version
from types import ModuleType

TESTED_RELEASE = "2.25.0"
INDEXES = re.compile(r"anthropic(\.(types|resources)(\.\w+)*)?")


def install() -> None:
    if version("anthropic") == TESTED_RELEASE:
        sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if INDEXES.fullmatch(name) else None
        if spec and spec.origin and spec.origin.endswith("__init__.py"):
            spec.loader = _Loader(name, spec.origin)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        exports = {
            alias.asname or alias.name: ("." * node.level + node.module, alias.name)
            for node in ast.parse(self.get_data(self.path)).body
            if isinstance(node, ast.ImportFrom) and node.module
            for alias in node.names
        }
        run_in_full = super().exec_module

        def find(name: str) -> object:
            if name in exports:
                source, original = exports[name]
                return getattr(import_module(source, self.name), original)
            if PathFinder.find_spec(f"{self.name}.{name}", module.__path__):
                return import_module(f".{name}", self.name)
            if name.startswith("_") and name != "__all__":
                raise AttributeError(name)
            del vars(module)["__getattr__"]
            run_in_full(module)
            return getattr(module, name)

        vars(module)["__getattr__"] = find
