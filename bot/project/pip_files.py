"""Which requirements and constraints files pip is given for a project's tests."""

import posixpath
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from bot.project.ci_jobs import find_jobs
from bot.project.ci_workflow import read_ci
from bot.project.command_words import paths_named
from bot.project.detection import requirement_files
from bot.project.manifest_formats import requirements_txt
from bot.project.manifests import holds_requirements, text_of
from bot.tree import Tree

NAMED_FILE = re.compile(r"""(?<!\S)(?:-|--)(r|c)(?:equirement|onstraint)?[ =]*["']?([\w./-]+)""")


@dataclass(frozen=True)
class PipFiles:
    """Paths from the project's root, with the files that `-r` lines bring in."""

    requirements: frozenset[str]
    constraints: frozenset[str]
    in_ci: frozenset[str]
    """The requirements files that CI's install names."""


def pip_files(tree: Tree, folder: str) -> PipFiles:
    """Requirements files with the usual names, and what CI's install in this folder names."""
    ci = read_ci(tree)
    usual = {posixpath.join(folder, name) for name in requirement_files(tree, folder)}
    named = []
    for command in ci.texts("install", folder):
        named += NAMED_FILE.findall(command) if "pip" in command else []
    for variable in ("PIP_CONSTRAINT", "UV_CONSTRAINT"):
        named += [("c", name) for name in ci.variables.get(variable, "").split()]

    def given_with(flag: str) -> frozenset[str]:
        paths = (posixpath.join(folder, name) for letter, name in named if letter == flag)
        return frozenset(filter(tree.entry, map(posixpath.normpath, paths)))

    in_ci = _with_included(tree, given_with("r"))
    return PipFiles(in_ci | _with_included(tree, usual), given_with("c"), in_ci)


def listed_for_ci(tree: Tree, folder: str) -> set[str]:
    """The packages in CI's requirements files, or else in the usual ones, also through `-r`."""
    files = pip_files(tree, folder)
    manifests = (
        requirements_txt(text_of(tree, path)) for path in files.in_ci or files.requirements
    )
    return {item.name for manifest in manifests for item in manifest.requirements}


def still_named(tree: Tree, gone: Collection[str]) -> list[str]:
    """Those of these deleted files that a CI command, or a line of `-r` or `-c`, still asks for."""
    if not gone:
        return []
    named: set[str] = set()
    for job in find_jobs(tree)[0]:
        named.update(*(paths_named(command.folder, command.text) for _, command in job.commands))
    for path in tree.paths():
        if holds_requirements(tree, path):
            steering = requirements_txt(text_of(tree, path)).steering
            included = " ".join(name for _, name in NAMED_FILE.findall(steering))
            named |= paths_named(posixpath.dirname(path), included)
    return sorted(named.intersection(gone))


def _with_included(tree: Tree, paths: Iterable[str]) -> frozenset[str]:
    due, seen = set(paths), set()
    while due:
        seen.add(path := due.pop())
        for letter, name in NAMED_FILE.findall(requirements_txt(text_of(tree, path)).steering):
            included = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            if letter == "r" and included not in seen:
                due.add(included)
    return frozenset(seen)
