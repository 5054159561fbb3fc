"""Installs Python packages, into each Python that the tests may use."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.checks import python_scripts
from bot.checks.measurement import Measured
from bot.checks.python_versions import installed_versions, is_met
from bot.project.asked_packages import (
    PYTHON_FILES,
    asked_for_tests,
    declared_in,
    own_package,
    through_local_projects,
    with_extras,
)
from bot.project.command_words import words_reached
from bot.project.dependency_changes import DependencyChange
from bot.project.detection import TEST_SECTIONS, requirement_files, sections_for_pip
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
    lock_files,
    uv_flags,
)
from bot.project.pip_files import PipFiles, pip_files
from bot.tree import Tree

Shell = Callable[[str, str], Measured]
"""Runs a command in a folder of the copy."""
Environments = dict[str, dict[str, str]]
"""For each Python's full path, its packages' versions. Empty for one from a folder or a URL."""

PYTHON_MANAGERS = ("uv", "poetry", "pip")
OWN_ENVIRONMENTS = {"tox", "nox", "hatch", "pipenv", "pdm", "pixi", "conda", "micromamba"}
"""Runners that keep their packages where gpte's installs do not reach."""
COMES_WITH_PYTHON = {"pip", "setuptools", "wheel"}


@dataclass(frozen=True)
class PythonInstaller:
    """The fields are an Installer's."""

    install: Shell
    probe: Shell
    fetch_tool: Callable[[Tree, Packages], Measured | None]
    root: Path
    folder: str
    setup: str
    test: str
    isolated: bool

    @property
    def reaches_tests(self) -> bool:
        """Whether the tests use a Python into which gpte can install."""
        by_full_path = re.search(r"(^|\s)[/~]\S*/bin/(python|pytest|activate)", self.test)
        return self.isolated and not by_full_path and not OWN_ENVIRONMENTS & {*self.test.split()}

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
        python = self._pythons(tree, packages)[-1]
        asked = shlex.join([python, "-c", python_scripts.HAS_PACKAGES, *sorted(names)])
        if not names or self.probe(asked, self.folder).green:
            return None
        texts = [item.text for item in declared if not item.text.startswith(('"', "{"))]
        editable = ["-e", "."] if own else []
        arguments = [*editable, *_file_arguments(files, packages), "--", *sorted(texts), *runner]
        if arguments == ["--"]:  # They are all in Poetry's spelling, which pip cannot read.
            return None
        return self.install(self._pip(tree, python, self.folder, arguments), self.folder)

    def update_commands(self, tree: Tree, change: DependencyChange) -> list[str]:
        update = self._pip_update if change.packages.manager == "pip" else self._sync
        return update(tree, change) + self._reinstall(tree, change)

    def forget_bytecode(self, tree: Tree, packages: Packages) -> None:
        for python in self._pythons(tree, packages):
            self.probe(shlex.join([python, "-c", python_scripts.FORGET_BYTECODE]), packages.folder)

    def brought_in(self, tree: Tree, change: DependencyChange) -> set[str]:
        """What other packages, and the requirements that this change replaces, need now."""
        packages = change.packages
        if packages.manager not in PYTHON_MANAGERS or not self.reaches_tests:
            return set()
        replaced = set(map(with_extras, change.replaced))
        own = through_local_projects(tree, packages.folder, replaced)
        needed = {python_name(text) for text in own}
        for python in self._launchers(tree, packages):
            asked = shlex.join([*python, "-c", python_scripts.LIST_NEEDED, *sorted(replaced | own)])
            needed.update(
                re.findall(r"(?m)^needed (\S+)$", self.probe(asked, packages.folder).output)
            )
        return needed - COMES_WITH_PYTHON - {own_package(tree, packages.folder)}

    def prune(self, tree: Tree, change: DependencyChange, brought: Set[str]) -> bool:
        """Uninstalls what the change leaves with no use, and says whether there was any."""
        packages = change.packages
        dropped = change.unlocked | brought
        if packages.manager == "uv":  # Unlike pip's, its manifests are all that it installs from.
            dropped |= change.removed - COMES_WITH_PYTHON
        if not dropped:
            return False
        folder, pruned = packages.folder, False
        for python in self._launchers(tree, packages):
            is_shared = re.match(r"\.\./|python", python[0])
            kept = words_reached(tree, self.folder, self.test)  # A step may bring the test runner.
            for user in {folder, self.folder} if is_shared else {folder}:
                kept |= asked_for_tests(tree, user, self.setup, self.test)
            script = [python_scripts.LIST_UNNEEDED, " ".join(sorted(dropped)), *sorted(kept)]
            asked = shlex.join([*python, "-c", *script])
            if found := re.findall(r"(?m)^unneeded (\S+) (.+)$", self.probe(asked, folder).output):
                unneeded = [name for name, _ in found]
                self.install(self._pip(tree, found[0][1], folder, unneeded, "uninstall"), folder)
                pruned = True
        return pruned

    def only_adds(self, tree: Tree, packages: Packages) -> bool:
        """Whether gpte installs these with no lock that could say what no longer belongs."""
        is_loose = packages.manager in ("pip", "poetry") and not lock_files(tree, packages)
        return is_loose and self.reaches_tests

    def environments(self, tree: Tree, projects: Iterable[Packages]) -> Environments:
        found: Environments = {}
        for packages in set(projects):
            for python in self._launchers(tree, packages):
                found |= self._environment(python, packages.folder)
        return found

    def restore(self, tree: Tree, environments: Environments) -> None:
        """Puts each back as it was, as far as the registry still has its versions."""
        for python, was in environments.items():
            now = self._environment([python], self.folder).get(python, was)
            if added := sorted(now.keys() - was.keys()):
                self.install(self._pip(tree, python, self.folder, added, "uninstall"), self.folder)
            moved = [f"{name}=={old}" for name, old in was.items() if old and now.get(name) != old]
            if moved:
                again = self._pip(tree, python, self.folder, ["--no-deps", "--", *sorted(moved)])
                self.install(again, self.folder)

    def _environment(self, python: list[str], folder: str) -> Environments:
        listed = self.probe(shlex.join([*python, "-c", python_scripts.LIST_VERSIONS]), folder)
        for path, versions in re.findall(r"(?m)^versions (/.+?) (\{.*\})$", listed.output):
            with suppress(ValueError):
                return {path: json.loads(versions)}
        return {}

    def renumber(self, tree: Tree, held: Iterable[Tree]) -> Measured | None:
        """Installs a Python project again if `importlib.metadata` may give it another version."""
        path = posixpath.join(self.folder, "pyproject.toml")
        name, version = own_name(tree, path), own_version(tree, path)
        is_current = all(own_version(old, path) == version for old in held)
        if is_current or not name or not self.reaches_tests:
            return None
        commands = [
            self._pip(tree, python, self.folder, ["--no-deps", "-e", "."])
            for python in self._pythons(tree, Packages("pip", self.folder))
            if self.probe(
                shlex.join([python, "-c", python_scripts.HAS_PACKAGES, name]), self.folder
            ).green
        ]
        return self.install(" && ".join(commands), self.folder) if commands else None

    def versions(self, tree: Tree, change: DependencyChange) -> dict[str, str]:
        """The packages of the Python into which gpte installs this change."""
        python = self._pythons(tree, change.packages)[-1]
        listed = self.probe(
            shlex.join([python, "-c", python_scripts.LIST_PACKAGES]), change.packages.folder
        )
        return installed_versions(listed.output.split() if listed.green else [])

    def copied_modules(self, tree: Tree) -> list[str]:
        """The first file of each top-level module that was installed as a copy of a folder."""
        pythons = self._pythons(tree, Packages("pip", self.folder))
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
        if any(manifest_in(tree, path).steering for path in projects):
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
        for python in self._pythons(tree, packages):
            resolve = [self._pip(tree, python, packages.folder, arguments)] if arguments else []
            commands += resolve
            if ranges:
                commands.append(
                    self._pip(tree, python, packages.folder, ["--upgrade", "--", *ranges])
                )
                commands += resolve  # The newest may be one that another requirement rules out.
            if addresses:
                again = ["--force-reinstall", "--no-deps", "--", *addresses]
                commands.append(self._pip(tree, python, packages.folder, again))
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
            self._pip(tree, python, top, ["--no-deps", "-e", f"./{folder}"])
            for folder in folders
            for python in self._pythons(tree, change.packages)
        ]

    def _sync(self, tree: Tree, change: DependencyChange) -> list[str]:
        packages = change.packages
        sections = sections_for_tests(tree, packages)
        sections |= {item.section for item in change.wanted} | self._in_use(tree, packages)
        command = install_command(tree, packages, sections)
        if packages.manager == "uv":
            command += " --inexact"  # What an earlier step added by hand stays.
        if any('"optional": true' in item.text for item in change.wanted):
            command = install_command(tree, packages) + " --all-extras"
        if {packages.manager, ".venv"} & words_reached(tree, self.folder, self.test):
            return [command]
        # The tests use whichever Python is on PATH, and that may not be the tool's.
        python = self._pythons(tree, packages)[-1]
        if packages.manager == "poetry":
            return [command, self._pip(tree, python, packages.folder, ["-e", "."])]
        export = ["uv", "export", "--quiet", "--no-hashes", "--no-emit-workspace"]
        pip = self._pip(tree, python, packages.folder, ["-r", "/dev/stdin"])
        return [command, f"{shlex.join(export + uv_flags(tree, packages, sections))} | {pip}"]

    def _in_use(self, tree: Tree, packages: Packages) -> set[str]:
        """The extras and groups that an earlier step installed, whose versions must follow too."""
        records = (self.root / packages.folder).glob(".venv/lib/*/site-packages/*.dist-info")
        installed = {python_name(record.name.partition("-")[0]) for record in records}
        declared = declared_in(tree, packages.folder)
        lacking = {item.section for item in declared if item.name not in installed}
        return {item.section for item in declared} - lacking

    def _launchers(self, tree: Tree, packages: Packages) -> list[list[str]]:
        """The words that start each of the tests' Pythons, even one that only Poetry can find."""
        if "poetry" in words_reached(tree, self.folder, self.test):
            return [["poetry", "run", "python"]]
        return [[python] for python in self._pythons(tree, packages)]

    def _pythons(self, tree: Tree, packages: Packages) -> list[str]:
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

    def _pip(
        self, tree: Tree, python: str, folder: str, arguments: list[str], verb: str = "install"
    ) -> str:
        """An environment that uv made has no pip."""
        if not self.probe(shlex.join([python, "-c", "import pip"]), folder).green:
            self.fetch_tool(tree, Packages("uv", folder))
            return shlex.join(["uv", "pip", verb, "--python", python, *arguments])
        # A distribution's Python is read-only here, so pip falls back to the sandbox's home.
        words = [python, "-m", "pip", verb, *(["--yes"] if verb == "uninstall" else []), *arguments]
        return f"PIP_BREAK_SYSTEM_PACKAGES=1 {shlex.join(words)}"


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
    if packages.manager != "pip":
        return True
    known = {*pip_files(tree, packages.folder).requirements, *map(packages.path, PYTHON_FILES)}
    return not known.isdisjoint(change.paths)


def _is_source(path: str, changed: list[str]) -> bool:
    """A `.in` file whose compiled `.txt` is installed in its place."""
    return path.endswith(".in") and f"{path.removesuffix('.in')}.txt" in changed


def _is_range(item: Requirement, change: DependencyChange) -> bool:
    compiled = {".in", ".txt"} <= {posixpath.splitext(path)[1] for path in change.paths}
    return not (compiled or item.name in change.added or re.search("==|[@/]", item.text))
