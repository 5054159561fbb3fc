"""Installs dependencies in the scratch copy with the project's own package manager.

It acts on whichever tree is laid, and asks the sandbox what is there before it installs.
"""

import fnmatch
import os
import posixpath
import re
import shlex
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bot.checks.measurement import Measured
from bot.checks.project_pythons import OWN_ENVIRONMENTS, PYTHON_MANAGERS, Pythons, Shell
from bot.checks.python_installer import PythonInstaller, sections_for_tests
from bot.checks.python_pruner import PythonPruner
from bot.project.command_words import ecosystems_named, paths_named, words_reached
from bot.project.dependency_changes import PATCH_SUFFIXES, DependencyChange
from bot.project.manifests import is_script, manifest_in, text_of
from bot.project.npm_flags import npm_flags
from bot.project.package_managers import (
    LOCKS,
    Packages,
    install_command,
    installed_probe,
    lock_files,
    packages_of,
    tool_command,
    tool_probe,
    upwards,
    with_npm_flags,
)
from bot.project.workspaces import is_member, node_members
from bot.tree import Tree

MANIFEST_OF = {
    "node": "package.json",
    "go": "go.mod",
    "rust": "Cargo.toml",
    "maven": "pom.xml",
    "gradle": "build.gradle build.gradle.kts",
}
INSTALLED_BY = {
    "Gemfile* *.gemspec": "bundle bundler gem",
    "composer.*": "composer composer.phar",
    "mix.*": "mix",
    "pubspec.*": "dart flutter",
    "*.csproj": "dotnet nuget",
    "package.json bun.* *.patch": "bun",
    "deno.*": "deno",
    "flake.lock": "nix",
    "Podfile.lock": "pod",
    "Chart.lock": "helm",
    "requirements*.lock": "rye pip uv",
    "pylock.*": "pip pip3 uv pdm",
    "*.txt *.in *.pip pyproject.toml setup.* Pipfile* uv.* poetry.* pdm.* environment.*": (
        "pip pip3 pip-sync uv poetry mamba " + " ".join(OWN_ENVIRONMENTS)
    ),
}
"""The programs of which `setup` must run one, for manifests that gpte cannot install itself."""
SCRIPT_INSTALLERS = {"uv", "pipx", "pdm", "hatch"}
INSTALLING_VERBS = {"install", "i", "ci", "update"}
"""Bun's and Composer's other commands use what is there, and do not mind that it is old."""


@dataclass(frozen=True)
class Installer:
    install: Shell
    """With the network, where that is allowed."""
    probe: Shell
    """Without it."""
    root: Path
    folder: str
    """Where the test command runs."""
    setup: str
    test: str
    isolated: bool
    """Otherwise an install of a tool or a Python package could change the person's own."""

    def supply(self, tree: Tree, commands: str) -> Measured | None:
        """Installs what these commands need and no earlier step installed. None if nothing ran."""
        words = words_reached(tree, self.folder, commands)
        results = []
        for ecosystem in ecosystems_named(words):
            if ecosystem == "python":
                results.append(self._supply_python(tree, words))
            for path in map(self._here, MANIFEST_OF.get(ecosystem, "").split()):
                if tree.entry(path):
                    results.append(self._supply(tree, packages_of(tree, path), path, words))
        ran = [result for result in results if result]
        return min(ran, key=lambda result: result.green, default=None)

    def can_update(self, packages: Packages) -> bool:
        if packages.manager in PYTHON_MANAGERS:
            return self._pythons.are_reachable
        return packages.manager != "other"

    def is_covered(self, tree: Tree, change: DependencyChange) -> bool:
        """Whether `setup`, or a script that it names, runs a tool that installs this change."""
        scripts = (text_of(tree, path) for path in paths_named(self.folder, self.setup))
        words = words_reached(tree, self.folder, " ".join([self.setup, *scripts]))
        names = [posixpath.basename(path) for path in change.paths]
        # Each script has an environment of its own, which only a command that names it fills.
        inline = {name for name in names if is_script(name) and not change.is_computed}
        if inline and not (inline <= words and words & SCRIPT_INSTALLERS):
            return False
        names = [name for name in names if name.removesuffix(".lock") not in inline]
        if not names:
            return True
        for patterns, programs in INSTALLED_BY.items():
            if any(fnmatch.filter(names, pattern) for pattern in patterns.split()):
                needs_verb = programs.split()[0] in ("bun", "composer")
                has_verb = bool(words & INSTALLING_VERBS) or not needs_verb
                return has_verb and not words.isdisjoint(programs.split())
        # Most other tools give their own name to their files, as in `pixi.lock`.
        return any(words & {name, name.partition(".")[0]} for name in names)

    def update(self, tree: Tree, change: DependencyChange, brought: Set[str]) -> Measured | None:
        """Makes what is installed match the tree. None if that takes no command.

        The old versions had `brought` these Python packages with them.
        """
        self.fetch_tool(tree, change.packages)
        result = self._install_change(tree, change)
        if (not result or result.green) and self.pruner.prune(tree, change, brought):
            return self._install_change(tree, change) or result  # It may ask for one of them still.
        return result

    def _install_change(self, tree: Tree, change: DependencyChange) -> Measured | None:
        packages = change.packages
        if packages.manager in PYTHON_MANAGERS:
            commands = self.python.update_commands(tree, change)
            if not commands:
                return None
            self.python.forget_bytecode(tree, packages)
        else:
            commands = [install_command(tree, packages)]
        vendored = packages.path("vendor/modules.txt")
        if packages.manager == "go" and not tree.entry(vendored):  # An earlier step may have one.
            commands += ["go mod vendor"] if os.path.lexists(self.root / vendored) else []
        return self.resolve(tree, packages, " && ".join([*_clearing(tree, change), *commands]))

    def resolve(self, tree: Tree, packages: Packages, command: str) -> Measured:
        """Runs a command that locks or installs, by the rules of the project's own install."""
        flags = npm_flags(tree, packages, self.setup, self.folder)
        return self.install(with_npm_flags(command, flags), packages.folder)

    def fetch_tool(self, tree: Tree, packages: Packages) -> Measured | None:
        command = tool_command(tree, packages)
        if not command or not self.isolated:
            return None
        if self.probe(tool_probe(tree, packages), packages.folder).green:
            return None
        return self.install(command, "")

    @cached_property
    def _pythons(self) -> Pythons:
        return Pythons(
            self.probe, self.fetch_tool, self.root, self.folder, self.test, self.isolated
        )

    @cached_property
    def python(self) -> PythonInstaller:
        return PythonInstaller(
            self._pythons, self.install, self.probe, self.root, self.folder, self.test
        )

    @cached_property
    def pruner(self) -> PythonPruner:
        return PythonPruner(
            self._pythons, self.install, self.probe, self.folder, self.setup, self.test
        )

    def _here(self, name: str) -> str:
        return posixpath.join(self.folder, name)

    def _supply(
        self, tree: Tree, packages: Packages, path: str, words: set[str]
    ) -> Measured | None:
        if packages.manager == "other":
            return None
        asks = packages.manager != "npm" or _asks_for_anything(tree, path)
        fetched = self.fetch_tool(tree, packages) if packages.manager in words else None
        if not asks or self.probe(installed_probe(packages), packages.folder).green:
            return fetched
        if packages.manager not in words:
            fetched = self.fetch_tool(tree, packages)
        if fetched and not fetched.green:
            return fetched
        sections = sections_for_tests(tree, packages)
        return self.resolve(tree, packages, install_command(tree, packages, sections))

    def _supply_python(self, tree: Tree, words: set[str]) -> Measured | None:
        if not self._pythons.are_reachable:
            return None
        project = self._here("pyproject.toml")
        packages = packages_of(tree, project)
        if packages.manager in words & {"uv", "poetry"}:
            return self._supply(tree, packages, project, words)
        return self.python.supply(tree, words)


def _clearing(tree: Tree, change: DependencyChange) -> list[str]:
    """Commands without which an install would keep what a fresh checkout's would not have."""
    manager = change.packages.manager
    stale, commands = [], []
    if manager != "go" and not lock_files(tree, change.packages):
        # An earlier install's own lock holds the old version, which a wider range still allows.
        stale += [name for name, owner in LOCKS.items() if owner == manager]
        stale += _pnpm_records(tree, change.packages) if manager == "pnpm" else []
        commands += ["npm update --no-save --no-audit --no-fund"] if manager == "npm" else []
    for patch in (path for path in change.paths if path.endswith(PATCH_SUFFIXES)):
        # patch-package cannot take an old patch back. Its files are named `@scope+name+1.0.0`.
        if found := re.match(r"(@[\w.-]+\+)?\w[\w.-]*(?=\+)", posixpath.basename(patch)):
            stale += [f"node_modules/{found[0].replace('+', '/')}", "node_modules/.yarn-integrity"]
    return [shlex.join(["rm", "-rf", *stale]), *commands] if stale else commands


def _pnpm_records(tree: Tree, packages: Packages) -> list[str]:
    """pnpm's uncommitted notes of what it chose, which a workspace can keep in each member."""
    top, records = packages.folder, ["node_modules/.pnpm/lock.yaml"]
    patterns = node_members(tree, top)
    for folder, name in map(posixpath.split, tree.paths()):
        is_ours = name == "package.json" and is_member(folder, top, patterns)
        if is_ours and top in upwards(folder) and not lock_files(tree, Packages("pnpm", folder)):
            inner = packages.inner(folder)
            records += [f"{inner}/pnpm-lock.yaml", f"{inner}/node_modules/.pnpm/lock.yaml"]
    return records


def _asks_for_anything(tree: Tree, path: str) -> bool:
    manifest = manifest_in(tree, path)
    return bool(manifest.requirements or manifest.steering)
