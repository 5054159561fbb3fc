"""Finds the edits to manifests that start no install, and are not known to be harmless to one.

The readers of manifests know what to install for. This works from the other end, so that a setting
which no reader knows is named.
"""

import ast
import configparser
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from bot.project.ci_jobs import find_jobs
from bot.project.command_words import files_reached
from bot.project.dependency_changes import (
    NEVER_OURS,
    SAMPLES,
    DependencyChange,
    dependency_changes,
    is_foreign,
)
from bot.project.manifests import (
    holds_requirements,
    is_lock_file,
    is_manifest,
    manifest_in,
    parse,
    text_of,
)
from bot.project.package_managers import packages_of
from bot.tree import Tree

INSTALL_SETTINGS = (".npmrc", ".yarnrc", "bunfig.toml", "pip.conf", "poetry.toml", "MANIFEST.in")
INSTALLS = re.compile(r"(?<![a-z])(install|setup|bootstrap|deps|dependencies|init|sync)(?![a-z])")
"""Marks a step of CI, such as `make install`, whose scripts decide what the tests have."""
READ_BY_EACH_RUN = ("go", "cargo", "maven", "gradle")
LINTERS = "ruff|mypy|pytest|black|isort|coverage|pylint|pyright|ty|flake8|codespell|bandit|deptry"
METADATA = (
    "description|keywords|classifiers|(author|maintainer)(s|.email)?|(project.|download.)?urls?"
    "|homepage|repository|documentation"
)
"""What only describes a Python package. A build can refuse a licence's form or a missing README."""
ACCOUNTED_FOR = {
    "pyproject.toml": (
        # Installed for, or else flagged.
        r"project\.(dependencies|optional-dependencies|version|requires-python)|dependency-groups"
        # Harmless.
        rf"|(project|tool\.poetry)\.({METADATA})|tool\.({LINTERS}|poetry\.version)"
    ),
    "setup.cfg": (
        r"options\.(install_requires|extras_require)"
        rf"|metadata\.({METADATA})|(tool:)?({LINTERS})([:-].*)?"
    ),
    "package.json": (
        r"description|keywords|author|contributors|license|homepage|repository|bugs|funding|version"
        r"|private|type|main|module|types|exports|imports|browser|sideEffects|browserslist"
        r"|jest|mocha|prettier|eslintConfig|lint-staged"
        r"|scripts\.(?!(pre|post)?(install|prepare)$|prepublish$|dependencies$).*"
    ),
}
"""For the manifests that are compared key by key, the keys that need no word here."""


def untried_edits(old: Tree, new: Tree, changed: Sequence[str]) -> Iterator[str]:
    """Each is a path, or a path and one of its keys."""
    scripts = _install_scripts(old)
    yield from (
        path for path in changed if path in scripts and _lines(old, path) != _lines(new, path)
    )
    if not any(map(is_manifest, old.paths())):
        return  # A new project is installed from nothing.
    changes = dependency_changes(old, new, changed)
    for path in changed:
        name = posixpath.basename(path)
        counts = is_manifest(path) or name in INSTALL_SETTINGS or holds_requirements(new, path)
        if not counts or NEVER_OURS.search(path) or SAMPLES.search(path) or _is_a_module(new, path):
            continue
        if is_lock_file(path):
            yield from [path] if not new.entry(path) or is_foreign(new, path) else []
        elif packages_of(new, path).manager in READ_BY_EACH_RUN or any(
            _installs_whole(new, change, path) for change in changes
        ):
            continue
        elif name in ACCOUNTED_FOR and new.entry(path) and not is_foreign(new, path):
            was, now = (dict(_flat(_tables(tree, path))) for tree in (old, new))
            for key in sorted(was.keys() | now.keys()):
                is_known = re.match(rf"({ACCOUNTED_FOR[name]})(\.|$)", key)
                if was.get(key) != now.get(key) and not is_known:
                    yield f"{path}: {key}"
        elif _lines(old, path) != _lines(new, path):
            yield path


def _install_scripts(tree: Tree) -> set[str]:
    commands = (command for job in find_jobs(tree)[0] for _, command in job.commands)
    installs = (command for command in commands if INSTALLS.search(command.text))
    return {path for one in installs for path in files_reached(tree, one.folder, one.text)}


def _is_a_module(tree: Tree, path: str) -> bool:
    """A package's own `setup.py` is ordinary source."""
    folder, name = posixpath.split(path)
    return bool(name == "setup.py" and folder and tree.entry(f"{folder}/__init__.py"))


def _installs_whole(tree: Tree, change: DependencyChange, path: str) -> bool:
    """Whether the tool gets this file. pip may get only the requirements that it lists."""
    if path not in change.paths or not change.needs_install:
        return False
    if change.packages.manager != "pip" or holds_requirements(tree, path):
        return True
    return bool(manifest_in(tree, path).steering) or posixpath.dirname(path) in change.to_reinstall


def _tables(tree: Tree, path: str) -> dict[str, Any]:
    if not path.endswith(".cfg"):
        return parse(path, text_of(tree, path))
    file = configparser.RawConfigParser()
    with suppress(configparser.Error):
        file.read_string(text_of(tree, path))
    return {name: dict(file[name]) for name in file.sections()}


def _flat(data: dict[str, Any], start: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{start}{key}.")
        else:
            yield start + key, value


def _lines(tree: Tree, path: str) -> list[str]:
    """Without comments, and without a `setup.py`'s metadata or the requirements that pip gets."""
    if path.endswith("setup.py"):
        text = _without_metadata(text_of(tree, path))
        for item in manifest_in(tree, path).requirements:
            text = re.sub(rf"(?<!name=){re.escape(repr(item.text))},? *", "", text)
        return [text]
    text = re.sub(r"(?m)(^|\s)#.*", "", text_of(tree, path))
    lines = list(filter(None, map(str.strip, text.split("\n"))))
    return sorted(lines) if holds_requirements(tree, path) else lines


def _without_metadata(text: str) -> str:
    with suppress(SyntaxError, ValueError, RecursionError):
        module = ast.parse(text)
        for call in ast.walk(module):
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("setup"):
                call.keywords = [word for word in call.keywords if not _is_metadata(word)]
        return ast.unparse(module)
    return text


def _is_metadata(word: ast.keyword) -> bool:
    is_literal = not any(isinstance(node, ast.Name) for node in ast.walk(word.value))
    return is_literal and bool(re.fullmatch(METADATA, word.arg or ""))
