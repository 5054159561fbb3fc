"""Finds the Pythons that the tests may use, and the pip that installs into each."""

import posixpath
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bot.checks.measurement import Measured
from bot.project.command_words import words_reached
from bot.project.package_managers import (
    Packages,
)
from bot.tree import Tree

Shell = Callable[[str, str], Measured]
"""Runs a command in a folder of the copy."""

PYTHON_MANAGERS = ("uv", "poetry", "pip")
OWN_ENVIRONMENTS = {"tox", "nox", "hatch", "pipenv", "pdm", "pixi", "conda", "micromamba"}
"""Runners that keep their packages where gpte's installs do not reach."""


@dataclass(frozen=True)
class Pythons:
    """The fields are an Installer's."""

    probe: Shell
    fetch_tool: Callable[[Tree, Packages], Measured | None]
    root: Path
    folder: str
    test: str
    isolated: bool

    @property
    def are_reachable(self) -> bool:
        """Whether the tests use a Python into which gpte can install."""
        by_full_path = re.search(r"(^|\s)[/~]\S*/bin/(python|pytest|activate)", self.test)
        return self.isolated and not by_full_path and not OWN_ENVIRONMENTS & {*self.test.split()}

    def paths(self, tree: Tree, packages: Packages) -> list[str]:
        """Each Python that the tests may use, as it is called from the packages' folder."""
        words = words_reached(tree, self.folder, self.test)
        if "uv" in words:
            words.add(".venv")
        folders = sorted({self.folder, packages.folder})
        found = [path.parent for up in folders for path in (self.root / up).glob("*/pyvenv.cfg")]
        named = [venv for venv in found if venv.name in words]
        start = self.root / packages.folder
        own = [f"{posixpath.relpath(venv, start)}/bin/python" for venv in named or found]
        if named:
            return own
        on_path = re.search(r"(?<![\w/.-])python[\d.]*(?= )", self.test)
        return [*own, on_path[0] if on_path else "python3"]

    def launchers(self, tree: Tree, packages: Packages) -> list[list[str]]:
        """The words that start each of the tests' Pythons, even one that only Poetry can find."""
        if "poetry" in words_reached(tree, self.folder, self.test):
            return [["poetry", "run", "python"]]
        return [[python] for python in self.paths(tree, packages)]

    def pip(
        self, tree: Tree, python: str, folder: str, arguments: list[str], verb: str = "install"
    ) -> str:
        """An environment that uv made has no pip."""
        if not self.probe(shlex.join([python, "-c", "import pip"]), folder).green:
            self.fetch_tool(tree, Packages("uv", folder))
            return shlex.join(["uv", "pip", verb, "--python", python, *arguments])
        # A distribution's Python is read-only here, so pip falls back to the sandbox's home.
        words = [python, "-m", "pip", verb, *(["--yes"] if verb == "uninstall" else []), *arguments]
        return f"PIP_BREAK_SYSTEM_PACKAGES=1 {shlex.join(words)}"
