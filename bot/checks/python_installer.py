"""Installs Python packages, into each Python that the tests may use."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bot.checks import python_scripts
from bot.checks.measurement import Measured
from bot.checks.project_pythons import Pythons, Shell
from bot.checks.python_versions import installed_versions, is_met
from bot.project.asked_packages import (
    PYTHON_FILES,
    declared_in,
    own_package,
)
from bot.project.command_words import words_reached
from bot.project.dependency_changes import DependencyChange
from bot.project.detection import TEST_SECTIONS, requirement_files, sections_for_pip
from bot.project.locked_sections import sections_to_add
from bot.project.manifest_formats import BUILD, Requirement, python_name
from bot.project.manifests import (
    holds_requirements,
    manifest_in,
    own_name,
    own_version,
    parse,
    text_of,
)
from bot.project.package_managers import (
    Packages,
    install_command,
    uv_flags,
)
from bot.project.pip_files import PipFiles, pip_files
from bot.tree import Tree


@dataclass(frozen=True)
class PythonInstaller:
    """The fields are an Installer's."""

    pythons: Pythons
    install: Shell
    probe: Shell
    root: Path
    folder: str
    test: str

    def supply(self, tree: Tree, words: set[str]) -> Measured | None:
        """Installs with pip what commands with these `words` need, unless it is all there."""
        packages = Packages("pip", self.folder)
        files = [packages.path(name) for name in requirement_files(tree, self.folder)]
        project = packages.path("pyproject.toml")
        sections = {"", *sections_for_pip(parse(project, text_of(tree, project)))}
        declared = [item for item in declared_in(tree, packages.folder) if item.section in sections]
        listed = [item for path in files for item in manifest_in(tree, path).requirements]
        # A marker may leave a package out on this platform, and a URL names none.
        names = {item.name for item in declared + listed if not re.search("[;/]|^[.]", item.text)}
        runner = ["pytest"] if "pytest" in words else []
        own = _name_to_install(tree, packages) if "PYTHONPATH" not in self.test else None
        names.update(runner, [own] if own else [])
        python = self.pythons.paths(tree, packages)[-1]
        asked = shlex.join([python, "-c", python_scripts.HAS_PACKAGES, *sorted(names)])
        if own:  # Another package may have brought in a release of this project.
            asked += f" && {shlex.join([python, '-c', python_scripts.IS_FROM_A_FOLDER, own])}"
        if not names or self.probe(asked, self.folder).green:
            return None
        texts = [item.text for item in declared if not item.text.startswith(('"', "{"))]
        editable = ["-e", "."] if own else []
        arguments = [*editable, *_file_arguments(files, packages), "--", *sorted(texts), *runner]
        if arguments == ["--"]:  # They are all in Poetry's spelling, which pip cannot read.
            return None
        return self.install(self.pythons.pip(tree, python, self.folder, arguments), self.folder)

    def update_commands(self, tree: Tree, change: DependencyChange) -> list[str]:
        update = self._pip_update if change.packages.manager == "pip" else self._sync
        return update(tree, change) + self._reinstall(tree, change)

    def forget_bytecode(self, tree: Tree, packages: Packages) -> None:
        for python in self.pythons.paths(tree, packages):
            self.probe(shlex.join([python, "-c", python_scripts.FORGET_BYTECODE]), packages.folder)

    def renumber(self, tree: Tree, held: Iterable[Tree]) -> Measured | None:
        """Installs a Python project again if `importlib.metadata` may give it another version."""
        path = posixpath.join(self.folder, "pyproject.toml")
        name, version = own_name(tree, path), own_version(tree, path)
        is_current = all(own_version(old, path) == version for old in held)
        if is_current or not name or not self.pythons.are_reachable:
            return None
        commands = [
            self.pythons.pip(tree, python, self.folder, ["--no-deps", "-e", "."])
            for python in self.pythons.paths(tree, Packages("pip", self.folder))
            if self.probe(
                shlex.join([python, "-c", python_scripts.HAS_PACKAGES, name]), self.folder
            ).green
        ]
        return self.install(" && ".join(commands), self.folder) if commands else None

    def versions(self, tree: Tree, change: DependencyChange) -> dict[str, str]:
        """The packages of the Python into which gpte installs this change."""
        python = self.pythons.paths(tree, change.packages)[-1]
        listed = self.probe(
            shlex.join([python, "-c", python_scripts.LIST_PACKAGES]), change.packages.folder
        )
        return installed_versions(listed.output.split() if listed.green else [])

    def copied_modules(self, tree: Tree) -> list[str]:
        """The first file of each top-level module that was installed as a copy of a folder."""
        pythons = self.pythons.paths(tree, Packages("pip", self.folder))
        listed = (
            self.probe(shlex.join([one, "-c", python_scripts.LIST_COPIED]), self.folder)
            for one in pythons
        )
        return [file for one in listed for file in re.findall(r"(?m)^copied (\S+)$", one.output)]

    def _pip_update(self, tree: Tree, change: DependencyChange) -> list[str]:
        packages = change.packages
        present = [path for path in change.paths if tree.entry(path)]
        files = [path for path in present if holds_requirements(tree, path)]
        usual = pip_files(tree, packages.folder)
        if any("constraints" in posixpath.basename(path) for path in files):
            files += map(packages.path, requirement_files(tree, packages.folder))
        projects = [path for path in present if path not in files]
        files = [path for path in files if not _is_source(path, files)]
        arguments = _file_arguments(files, packages)
        if change.is_computed or any(manifest_in(tree, path).steering for path in projects):
            arguments += ["-e", "."]
        wanted = [item for item in change.wanted if item.section != BUILD]
        declared = declared_in(tree, packages.folder) if projects else []
        texts = {item.text for item in declared if item.section == "" or item in wanted}
        if (arguments or texts) and _is_for_tests(tree, change):
            texts |= self._to_keep(tree, change, usual)
            for path in sorted(usual.constraints.difference(files)):
                arguments += ["-c", packages.inner(path)]
        arguments += ["--", *sorted(texts)] if texts else []
        # A range that the old version also fits would leave it in place, unlike a fresh install.
        ranges = sorted(item.text for item in wanted if _is_range(item, change))
        # pip keeps what it has if another commit or archive has the same version number.
        addresses = sorted(item.text for item in wanted if "://" in item.text)
        commands = []
        for python in self.pythons.paths(tree, packages):
            resolve = (
                [self.pythons.pip(tree, python, packages.folder, arguments)] if arguments else []
            )
            commands += resolve
            if ranges:
                commands.append(
                    self.pythons.pip(tree, python, packages.folder, ["--upgrade", "--", *ranges])
                )
                commands += resolve  # The newest may be one that another requirement rules out.
            if addresses:
                again = ["--force-reinstall", "--no-deps", "--", *addresses]
                commands.append(self.pythons.pip(tree, python, packages.folder, again))
        return commands

    def _to_keep(self, tree: Tree, change: DependencyChange, usual: PipFiles) -> set[str]:
        """The tests' other requirements that are met. pip only warns if it breaks one unnamed."""
        packages, files = change.packages, usual.requirements
        if any("--hash" in text_of(tree, path) for path in files | usual.constraints):
            return set()  # pip would want a hash for each.
        items = _declared_for_tests(tree, packages)
        for path in files.difference(change.paths):
            items += manifest_in(tree, path).requirements
        installed = self.versions(tree, change) if items else {}
        # An extra may name the project itself, whose installed record has the old requirements.
        own = own_package(tree, packages.folder)
        return {item.text for item in items if item.name != own and is_met(item.text, installed)}

    def _reinstall(self, tree: Tree, change: DependencyChange) -> list[str]:
        top = change.packages.folder
        folders = map(change.packages.inner, change.to_reinstall)
        return [
            self.pythons.pip(tree, python, top, ["--no-deps", "-e", f"./{folder}"])
            for folder in folders
            for python in self.pythons.paths(tree, change.packages)
        ]

    def _sync(self, tree: Tree, change: DependencyChange) -> list[str]:
        packages = change.packages
        sections = sections_for_tests(tree, packages)
        sections |= {item.section for item in change.wanted} | self._in_use(tree, packages)
        sections |= sections_to_add(tree, change, sections)
        command = install_command(tree, packages, sections)
        if packages.manager == "uv":
            command += " --inexact"  # What an earlier step added by hand stays.
        if {packages.manager, ".venv"} & words_reached(tree, self.folder, self.test):
            return [command]
        # The tests use whichever Python is on PATH, and that may not be the tool's.
        python = self.pythons.paths(tree, packages)[-1]
        if packages.manager == "poetry":
            return [command, self.pythons.pip(tree, python, packages.folder, ["-e", "."])]
        export = ["uv", "export", "--quiet", "--no-hashes", "--no-emit-workspace"]
        pip = self.pythons.pip(tree, python, packages.folder, ["-r", "/dev/stdin"])
        return [command, f"{shlex.join(export + uv_flags(tree, packages, sections))} | {pip}"]

    def _in_use(self, tree: Tree, packages: Packages) -> set[str]:
        """The extras and groups that an earlier step installed, whose versions must follow too."""
        records = (self.root / packages.folder).glob(".venv/lib/*/site-packages/*.dist-info")
        installed = {python_name(record.name.partition("-")[0]) for record in records}
        declared = declared_in(tree, packages.folder)
        lacking = {item.section for item in declared if item.name not in installed}
        return {item.section for item in declared} - lacking


def _declared_for_tests(tree: Tree, packages: Packages) -> list[Requirement]:
    return [
        item for item in declared_in(tree, packages.folder) if item.section in ("", *TEST_SECTIONS)
    ]


def sections_for_tests(tree: Tree, packages: Packages) -> set[str]:
    return {item.section for item in declared_in(tree, packages.folder)} & TEST_SECTIONS


def _name_to_install(tree: Tree, packages: Packages) -> str | None:
    """The project's name, if its code lies under `src`, where only an install finds it."""
    manifest = packages.path("pyproject.toml")
    under_src = any(path.startswith(packages.path("src/")) for path in tree.paths())
    if under_src and "pythonpath" not in text_of(tree, manifest):
        return own_name(tree, manifest)
    return None


def _file_arguments(paths: Iterable[str], packages: Packages) -> list[str]:
    arguments = []
    for path in paths:
        flag = "-c" if "constraints" in posixpath.basename(path) else "-r"
        arguments += [flag, packages.inner(path)]
    return arguments


def _is_for_tests(tree: Tree, change: DependencyChange) -> bool:
    """False for the requirements of another environment, such as the docs'."""
    packages = change.packages
    if packages.manager != "pip" or change.is_computed:
        return True
    known = {*pip_files(tree, packages.folder).requirements, *map(packages.path, PYTHON_FILES)}
    return not known.isdisjoint(change.paths)


def _is_source(path: str, changed: list[str]) -> bool:
    """A `.in` file whose compiled `.txt` is installed in its place."""
    return path.endswith(".in") and f"{path.removesuffix('.in')}.txt" in changed


def _is_range(item: Requirement, change: DependencyChange) -> bool:
    compiled = {".in", ".txt"} <= {posixpath.splitext(path)[1] for path in change.paths}
    return not (compiled or item.name in change.added or re.search("==|[@/]", item.text))
