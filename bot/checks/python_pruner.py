"""Takes out of the tests' Pythons what a fresh install would not have put there."""

import json
import re
import shlex
from collections.abc import Iterable, Set
from contextlib import suppress
from dataclasses import dataclass

from bot.checks import python_scripts
from bot.checks.project_pythons import PYTHON_MANAGERS, Pythons, Shell
from bot.project.asked_packages import (
    asked_for_tests,
    own_package,
    through_local_projects,
    with_extras,
)
from bot.project.command_words import words_reached
from bot.project.dependency_changes import DependencyChange
from bot.project.manifest_formats import python_name
from bot.project.package_managers import (
    Packages,
    lock_files,
)
from bot.tree import Tree

Environments = dict[str, dict[str, str]]
"""For each Python's full path, its packages' versions. Empty for one from a folder or a URL."""

COMES_WITH_PYTHON = {"pip", "setuptools", "wheel"}


@dataclass(frozen=True)
class PythonPruner:
    """The fields are an Installer's."""

    pythons: Pythons
    install: Shell
    probe: Shell
    folder: str
    setup: str
    test: str

    def brought_in(self, tree: Tree, change: DependencyChange) -> set[str]:
        """What other packages, and the requirements that this change replaces, need now."""
        packages = change.packages
        if packages.manager not in PYTHON_MANAGERS or not self.pythons.are_reachable:
            return set()
        replaced = set(map(with_extras, change.replaced))
        own = through_local_projects(tree, packages.folder, replaced)
        needed = {python_name(text) for text in own}
        for python in self.pythons.launchers(tree, packages):
            asked = shlex.join([*python, "-c", python_scripts.LIST_NEEDED, *sorted(replaced | own)])
            needed.update(
                re.findall(r"(?m)^needed (\S+)$", self.probe(asked, packages.folder).output)
            )
        return needed - COMES_WITH_PYTHON - {own_package(tree, packages.folder)}

    def prune(self, tree: Tree, change: DependencyChange, brought: Set[str]) -> bool:
        """Uninstalls what the change leaves with no use, and says whether there was any."""
        packages = change.packages
        dropped = change.unlocked | brought | (change.narrowed - COMES_WITH_PYTHON)
        if packages.manager == "uv":  # Unlike pip's, its manifests are all that it installs from.
            dropped |= change.removed - COMES_WITH_PYTHON
        if not dropped:
            return False
        folder, pruned = packages.folder, False
        for python in self.pythons.launchers(tree, packages):
            is_shared = re.match(r"\.\./|python", python[0])
            kept = words_reached(tree, self.folder, self.test)  # A step may bring the test runner.
            for user in {folder, self.folder} if is_shared else {folder}:
                kept |= asked_for_tests(tree, user, self.setup, self.test)
            script = [python_scripts.LIST_UNNEEDED, " ".join(sorted(dropped)), *sorted(kept)]
            asked = shlex.join([*python, "-c", *script])
            if found := re.findall(r"(?m)^unneeded (\S+) (.+)$", self.probe(asked, folder).output):
                unneeded = [name for name, _ in found]
                self.install(
                    self.pythons.pip(tree, found[0][1], folder, unneeded, "uninstall"), folder
                )
                pruned = True
        return pruned

    def only_adds(self, tree: Tree, packages: Packages) -> bool:
        """Whether gpte installs these with no lock that could say what no longer belongs."""
        is_loose = packages.manager in ("pip", "poetry") and not lock_files(tree, packages)
        return is_loose and self.pythons.are_reachable

    def environments(self, tree: Tree, projects: Iterable[Packages]) -> Environments:
        found: Environments = {}
        for packages in set(projects):
            for python in self.pythons.launchers(tree, packages):
                found |= self._environment(python, packages.folder)
        return found

    def restore(self, tree: Tree, environments: Environments) -> None:
        """Puts each back as it was, as far as the registry still has its versions."""
        for python, was in environments.items():
            now = self._environment([python], self.folder).get(python, was)
            if added := sorted(now.keys() - was.keys()):
                self.install(
                    self.pythons.pip(tree, python, self.folder, added, "uninstall"), self.folder
                )
            moved = [f"{name}=={old}" for name, old in was.items() if old and now.get(name) != old]
            if moved:
                again = self.pythons.pip(
                    tree, python, self.folder, ["--no-deps", "--", *sorted(moved)]
                )
                self.install(again, self.folder)

    def _environment(self, python: list[str], folder: str) -> Environments:
        listed = self.probe(shlex.join([*python, "-c", python_scripts.LIST_VERSIONS]), folder)
        for path, versions in re.findall(r"(?m)^versions (/.+?) (\{.*\})$", listed.output):
            with suppress(ValueError):
                return {path: json.loads(versions)}
        return {}
