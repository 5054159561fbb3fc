"""Installs dependencies in the scratch copy with the project's own package manager.

It acts on whichever tree is laid, and asks the sandbox what is there before it installs.
"""

import fnmatch
import os
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from bot.checks.measurement import Measured
from bot.checks.python_versions import installed_versions, is_met
from bot.project.command_words import ecosystems_named, paths_named, words_reached
from bot.project.dependency_changes import PATCH, DependencyChange
from bot.project.detection import TEST_SECTIONS, requirement_files
from bot.project.manifest_formats import BUILD, Requirement, python_name
from bot.project.manifests import holds_requirements, manifest_in, own_name, own_version, text_of
from bot.project.package_managers import (
    LOCKS,
    Packages,
    install_command,
    installed_probe,
    is_member,
    lock_files,
    node_members,
    packages_of,
    tool_command,
    tool_probe,
    upwards,
    uv_flags,
)
from bot.project.pip_files import PipFiles, pip_files
from bot.tree import Tree

Shell = Callable[[str, str], Measured]
"""Runs a command in a folder of the copy."""

PYTHON_MANAGERS = ("uv", "poetry", "pip")
PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
OWN_ENVIRONMENTS = {"tox", "nox", "hatch", "pipenv", "pdm", "pixi", "conda", "micromamba"}
"""Runners that keep their packages where gpte's installs do not reach."""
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
    "*.txt *.in *.pip pyproject.toml setup.* Pipfile* uv.* poetry.* pdm.* environment.*": (
        "pip pip3 pip-sync uv poetry mamba " + " ".join(OWN_ENVIRONMENTS)
    ),
}
"""The programs of which `setup` must run one, for manifests that gpte cannot install itself."""
INSTALLING_VERBS = {"install", "i", "ci", "update"}
"""Bun's and Composer's other commands use what is there, and do not mind that it is old."""
HAS_PACKAGES = "import sys, importlib.metadata as m; [m.version(name) for name in sys.argv[1:]]"
LIST_PACKAGES = "import glob, sys; [print(*glob.glob(path + '/*-info')) for path in sys.path]"
FORGET_BYTECODE = (
    "import shutil, sysconfig; shutil.rmtree(sysconfig.get_path('purelib') + '/__pycache__', True)"
)
"""uv leaves a lone module's, which Python runs if the new source has the same size and second."""


@dataclass(frozen=True)
class Installer:
    install: Shell
    """With the network, where that is allowed."""
    probe: Shell
    """Without it."""
    root: Path
    folder: str
    """Where the test command runs."""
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
            return self._reaches_python
        return packages.manager != "other"

    def is_covered(self, tree: Tree, change: DependencyChange, setup: str) -> bool:
        """Whether `setup`, or a script that it names, runs a tool that installs this change."""
        scripts = (text_of(tree, path) for path in paths_named(self.folder, setup))
        words = words_reached(tree, self.folder, " ".join([setup, *scripts]))
        names = [posixpath.basename(path) for path in change.paths]
        for patterns, programs in INSTALLED_BY.items():
            if any(fnmatch.filter(names, pattern) for pattern in patterns.split()):
                needs_verb = programs.split()[0] in ("bun", "composer")
                has_verb = bool(words & INSTALLING_VERBS) or not needs_verb
                return has_verb and not words.isdisjoint(programs.split())
        # Most other tools give their own name to their files, as in `pixi.lock`.
        return any(words & {name, name.partition(".")[0]} for name in names)

    def update(self, tree: Tree, change: DependencyChange) -> Measured | None:
        """Makes what is installed match the tree. None if that takes no command."""
        packages = change.packages
        self.fetch_tool(tree, packages)
        if packages.manager == "pip":
            commands = self._pip_update(tree, change)
        elif packages.manager in PYTHON_MANAGERS:
            commands = self._python_sync(tree, change)
        else:
            commands = [install_command(tree, packages)]
        vendored = packages.path("vendor/modules.txt")
        if packages.manager == "go" and not tree.entry(vendored):  # An earlier step may have one.
            commands += ["go mod vendor"] if os.path.lexists(self.root / vendored) else []
        if packages.manager in PYTHON_MANAGERS:
            commands += self._reinstall(tree, change)
        if not commands:
            return None
        for python in self._pythons(tree, packages) if packages.manager in PYTHON_MANAGERS else ():
            self.probe(shlex.join([python, "-c", FORGET_BYTECODE]), packages.folder)
        return self.install(" && ".join([*_clearing(tree, change), *commands]), packages.folder)

    def renumber(self, tree: Tree, held: Iterable[Tree]) -> Measured | None:
        """Installs a Python project again if `importlib.metadata` may give it another version."""
        path = self._here("pyproject.toml")
        name, version = own_name(tree, path), own_version(tree, path)
        is_current = all(own_version(old, path) == version for old in held)
        if is_current or not name or not self._reaches_python:
            return None
        commands = [
            self._pip(tree, python, self.folder, ["--no-deps", "-e", "."])
            for python in self._pythons(tree, Packages("pip", self.folder))
            if self.probe(shlex.join([python, "-c", HAS_PACKAGES, name]), self.folder).green
        ]
        return self.install(" && ".join(commands), self.folder) if commands else None

    def versions(self, tree: Tree, change: DependencyChange) -> dict[str, str]:
        """The packages of the Python into which gpte installs this change."""
        python = self._pythons(tree, change.packages)[-1]
        listed = self.probe(shlex.join([python, "-c", LIST_PACKAGES]), change.packages.folder)
        return installed_versions(listed.output.split() if listed.green else [])

    def fetch_tool(self, tree: Tree, packages: Packages) -> Measured | None:
        command = tool_command(tree, packages)
        if not command or not self.isolated:
            return None
        if self.probe(tool_probe(tree, packages), packages.folder).green:
            return None
        return self.install(command, "")

    @property
    def _reaches_python(self) -> bool:
        """Whether the tests use a Python into which gpte can install."""
        by_full_path = re.search(r"(^|\s)[/~]\S*/bin/(python|pytest|activate)", self.test)
        return self.isolated and not by_full_path and not OWN_ENVIRONMENTS & {*self.test.split()}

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
        sections = _declared_sections(tree, packages) & TEST_SECTIONS
        return self.install(install_command(tree, packages, sections), packages.folder)

    def _supply_python(self, tree: Tree, words: set[str]) -> Measured | None:
        if not self._reaches_python:
            return None
        project = self._here("pyproject.toml")
        packages = packages_of(tree, project)
        if packages.manager in words & {"uv", "poetry"}:
            return self._supply(tree, packages, project, words)
        packages = Packages("pip", self.folder)
        files = [self._here(name) for name in requirement_files(tree, self.folder)]
        declared = [
            item for item in _declared(tree, packages) if item.section in ("", *TEST_SECTIONS)
        ]
        listed = [item for path in files for item in manifest_in(tree, path).requirements]
        # A marker may leave a package out on this platform, and a URL names none.
        names = {item.name for item in declared + listed if not re.search("[;/]|^[.]", item.text)}
        runner = ["pytest"] if "pytest" in words else []
        own = _name_to_install(tree, packages) if "PYTHONPATH" not in self.test else None
        names.update(runner, [own] if own else [])
        python = self._pythons(tree, packages)[-1]
        asked = shlex.join([python, "-c", HAS_PACKAGES, *sorted(names)])
        if not names or self.probe(asked, self.folder).green:
            return None
        texts = [item.text for item in declared if not item.text.startswith(('"', "{"))]
        editable = ["-e", "."] if own else []
        arguments = [*editable, *_file_arguments(files, packages), "--", *sorted(texts), *runner]
        return self.install(self._pip(tree, python, self.folder, arguments), self.folder)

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
        declared = _declared(tree, packages) if projects else []
        texts = {item.text for item in declared if item.section == "" or item in wanted}
        known = {*usual.requirements, *map(packages.path, PYTHON_FILES)}
        # Any other file is another environment's, such as the docs'.
        if (arguments or texts) and not known.isdisjoint(change.paths):
            texts |= self._to_keep(tree, change, usual)
            for path in sorted(usual.constraints.difference(files)):
                arguments += ["-c", posixpath.relpath(path, packages.folder or ".")]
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
        items = [item for item in _declared(tree, packages) if item.section in ("", *TEST_SECTIONS)]
        for path in files.difference(change.paths):
            items += manifest_in(tree, path).requirements
        installed = self.versions(tree, change) if items else {}
        # An extra may name the project itself, whose installed record has the old requirements.
        own = python_name(own_name(tree, packages.path("pyproject.toml")) or "")
        return {item.text for item in items if item.name != own and is_met(item.text, installed)}

    def _reinstall(self, tree: Tree, change: DependencyChange) -> list[str]:
        top = change.packages.folder
        folders = (posixpath.relpath(folder or ".", top or ".") for folder in change.to_reinstall)
        return [
            self._pip(tree, python, top, ["--no-deps", "-e", f"./{folder}"])
            for folder in folders
            for python in self._pythons(tree, change.packages)
        ]

    def _python_sync(self, tree: Tree, change: DependencyChange) -> list[str]:
        packages = change.packages
        sections = _declared_sections(tree, packages) & TEST_SECTIONS
        sections |= {item.section for item in change.wanted} | self._in_use(tree, packages)
        command = install_command(tree, packages, sections)
        if packages.manager == "uv" and not change.removed:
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
        declared = _declared(tree, packages)
        lacking = {item.section for item in declared if item.name not in installed}
        return {item.section for item in declared} - lacking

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

    def _pip(self, tree: Tree, python: str, folder: str, arguments: list[str]) -> str:
        """An environment that uv made has no pip."""
        if not self.probe(shlex.join([python, "-c", "import pip"]), folder).green:
            self.fetch_tool(tree, Packages("uv", folder))
            return shlex.join(["uv", "pip", "install", "--python", python, *arguments])
        # A distribution's Python is read-only here, so pip falls back to the sandbox's home.
        words = [python, "-m", "pip", "install", *arguments]
        return f"PIP_BREAK_SYSTEM_PACKAGES=1 {shlex.join(words)}"


def _clearing(tree: Tree, change: DependencyChange) -> list[str]:
    """Commands without which an install would keep what a fresh checkout's would not have."""
    manager = change.packages.manager
    stale, commands = [], []
    if manager != "go" and not lock_files(tree, change.packages):
        # An earlier install's own lock holds the old version, which a wider range still allows.
        stale += [name for name, owner in LOCKS.items() if owner == manager]
        stale += _pnpm_records(tree, change.packages) if manager == "pnpm" else []
        commands += ["npm update --no-save --no-audit --no-fund"] if manager == "npm" else []
    for patch in filter(None, map(PATCH.fullmatch, change.paths)):
        # patch-package cannot take an old patch back. Its files are named `@scope+name+1.0.0`.
        if found := re.match(r"(@[\w.-]+\+)?\w[\w.-]*(?=\+)", patch[2]):
            stale += [f"node_modules/{found[0].replace('+', '/')}", "node_modules/.yarn-integrity"]
    return [shlex.join(["rm", "-rf", *stale]), *commands] if stale else commands


def _pnpm_records(tree: Tree, packages: Packages) -> list[str]:
    """pnpm's uncommitted notes of what it chose, which a workspace can keep in each member."""
    top, records = packages.folder, ["node_modules/.pnpm/lock.yaml"]
    patterns = node_members(tree, top)
    for folder, name in map(posixpath.split, tree.paths()):
        is_ours = name == "package.json" and is_member(folder, top, patterns)
        if is_ours and top in upwards(folder) and not lock_files(tree, Packages("pnpm", folder)):
            inner = posixpath.relpath(folder or ".", top or ".")
            records += [f"{inner}/pnpm-lock.yaml", f"{inner}/node_modules/.pnpm/lock.yaml"]
    return records


def _declared(tree: Tree, packages: Packages) -> list[Requirement]:
    manifests = (manifest_in(tree, packages.path(name)) for name in PYTHON_FILES)
    return [item for manifest in manifests for item in manifest.requirements]


def _declared_sections(tree: Tree, packages: Packages) -> set[str]:
    return {item.section for item in _declared(tree, packages)}


def _name_to_install(tree: Tree, packages: Packages) -> str | None:
    """The project's name, if its code lies under `src`, where only an install finds it."""
    manifest = packages.path("pyproject.toml")
    under_src = any(path.startswith(packages.path("src/")) for path in tree.paths())
    if under_src and "pythonpath" not in text_of(tree, manifest):
        return own_name(tree, manifest)
    return None


def _asks_for_anything(tree: Tree, path: str) -> bool:
    manifest = manifest_in(tree, path)
    return bool(manifest.requirements or manifest.steering)


def _file_arguments(paths: Iterable[str], packages: Packages) -> list[str]:
    arguments = []
    for path in paths:
        flag = "-c" if "constraints" in posixpath.basename(path) else "-r"
        arguments += [flag, posixpath.relpath(path, packages.folder or ".")]
    return arguments


def _is_source(path: str, changed: list[str]) -> bool:
    """A `.in` file whose compiled `.txt` is installed in its place."""
    return path.endswith(".in") and f"{path.removesuffix('.in')}.txt" in changed


def _is_range(item: Requirement, change: DependencyChange) -> bool:
    compiled = {".in", ".txt"} <= {posixpath.splitext(path)[1] for path in change.paths}
    return not (compiled or item.name in change.added or re.search("==|[@/]", item.text))
