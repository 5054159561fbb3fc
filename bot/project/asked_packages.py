"""Which Python packages a fresh install for the tests asks for, each as `name[extras];marker`."""

import posixpath
import re
from collections.abc import Iterable

from bot.project.ci_workflow import read_ci
from bot.project.command_words import words_reached
from bot.project.detection import TEST_SECTIONS
from bot.project.manifest_formats import (
    BUILD,
    EXTRA,
    Requirement,
    python_name,
    requirements_txt,
)
from bot.project.manifests import manifest_in, own_name, text_of
from bot.project.package_managers import packages_of
from bot.project.pip_files import pip_files
from bot.tree import Tree

PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
INSTALL = re.compile(r"\b(pip3?|uv|poetry) (install|sync)\b")
"""Not `pipx install` or `uv tool install`, whose packages the tests cannot import."""


def asked_for_tests(tree: Tree, folder: str, setup: str, test: str) -> set[str]:
    """Any word of an install may be a package, an extra or a group. `uv run` is one too."""
    installs = " ".join([*filter(INSTALL.search, read_ci(tree).texts("install", folder)), setup])
    test_installs = "uv" in words_reached(tree, folder, test)
    words = words_reached(tree, folder, f"{installs} {test}" if test_installs else installs)
    # Where no install can be read, it may take every extra and group.
    takes_all = not INSTALL.search(installs) or bool(words & {"--all-extras", "--all-groups"})
    asked = set(re.findall(r"[\w./-]+(?:\[[\w,. -]+\])?", installs))
    for path in with_members(tree, folder):
        manifest = manifest_in(tree, path)
        for item in manifest.requirements:
            is_usual = item.section in ("", *TEST_SECTIONS, *manifest.by_default)
            is_named = takes_all or item.section.partition(":")[2] in words
            if is_usual or (is_named and item.section != BUILD):
                asked.add(with_extras(item))
    files = pip_files(tree, folder)
    # Beside uv or Poetry, a requirements file may be an old export.
    is_pips = packages_of(tree, posixpath.join(folder, "pyproject.toml")).manager == "pip"
    for path in files.in_ci or (files.requirements if is_pips else ()):
        asked.update(map(with_extras, requirements_txt(text_of(tree, path)).requirements))
    return words | asked | through_local_projects(tree, folder, asked)


def with_members(tree: Tree, folder: str) -> list[str]:
    """The project's manifests, and those of its workspace's members."""
    paths = (path for path in tree.paths() if posixpath.basename(path) in PYTHON_FILES)
    return [p for p in paths if folder in (posixpath.dirname(p), packages_of(tree, p).folder)]


def through_local_projects(tree: Tree, folder: str, asked: Iterable[str]) -> set[str]:
    """What the tree's own projects list, where these name one, as `../lib` and `app[net]` do."""
    due = [(folder, *_with_markers(text, frozenset())) for text in asked]
    seen: set[tuple[str, str, frozenset[str]]] = set()
    while due:
        home, text, markers = due.pop()
        name, _, extras = text.partition("[")
        if python_name(name) != own_package(tree, home):
            home = posixpath.normpath(posixpath.join(home, name))
            home = "" if home == "." else home
        sections = {"", *(EXTRA + extra for extra in re.findall(r"[\w.-]+", extras))}
        items = (item for item in declared_in(tree, home) if item.section in sections)
        listed = {(home, *_with_markers(with_extras(item), markers)) for item in items}
        due += listed - seen
        seen |= listed
    return {
        f"{text};{' and '.join(sorted(markers))}" if markers else text for _, text, markers in seen
    }


def _with_markers(text: str, outer: frozenset[str]) -> tuple[str, frozenset[str]]:
    """The marker on a line that names a project also holds for all that the project lists."""
    name, _, marker = text.partition(";")
    return name, outer | {f"({marker.strip()})"} if marker else outer


def declared_in(tree: Tree, folder: str) -> list[Requirement]:
    manifests = (manifest_in(tree, posixpath.join(folder, name)) for name in PYTHON_FILES)
    return [item for manifest in manifests for item in manifest.requirements]


def own_package(tree: Tree, folder: str) -> str:
    return python_name(own_name(tree, posixpath.join(folder, "pyproject.toml")) or "")


def with_extras(item: Requirement) -> str:
    """Also from Poetry's spelling. A marker stays, since it may rule the package out."""
    extras = re.search(r"\[.*?\]", item.text)
    marker = "".join(item.text.partition(";")[1:])
    return re.split(r"[\[;]", item.name)[0] + (extras[0] if extras else "") + marker
