"""Which of a tree's files say what the project depends on, and which reader each needs."""

import configparser
import fnmatch
import json
import re
import tomllib
from collections.abc import Callable
from functools import cache
from typing import Any

import yaml

from bot.project.file_kinds import kind_of
from bot.project.inline_scripts import SCRIPT_NAME, inline_metadata
from bot.project.manifest_formats import (
    READERS,
    Manifest,
    cargo_config,
    requirements_txt,
    script_metadata,
    table,
)
from bot.text.decoding import as_text
from bot.tree import EXECUTABLE, REGULAR, Tree

MAX_BYTES = 2_000_000
LOCK_NAMES = (
    "*.lock *.lockb package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.sum "
    "pylock.toml pylock.*.toml conda-lock.yml"
)
REQUIREMENTS_NAMES = "*requirements*.txt *requirements*.in *constraints*.txt *constraints*.in"
VERSIONED = re.compile(
    r"[\w.-]+ *(\[.*\])? *(([=~<>]=|[<>]) *\d|@ *[\w+]+:)|git\+\w+:|\S+\.(whl|tar\.gz|zip)($|[#; ])"
)
"""A requirement that picks a version, by its number, a repository or an archive."""
CARGO_CONFIG = re.compile(r"(.*/|)\.cargo/config(\.toml)?")
"""It can replace the dependencies of every crate in the folder that holds `.cargo`."""
UNREADABLE = (
    ValueError, TypeError, SyntaxError, RecursionError, yaml.YAMLError, configparser.Error,
)  # fmt: skip


def is_manifest(path: str) -> bool:
    """Lock files count too."""
    return is_lock_file(path) or is_requirements_file(path) or _named(path, MANIFEST_NAMES)


def is_lock_file(path: str) -> bool:
    return _named(path, LOCK_NAMES)


def is_requirements_file(path: str) -> bool:
    in_own_folder = "requirements" in path.split("/")[:-1] and _named(path, "*.txt *.in")
    return in_own_folder or _named(path, REQUIREMENTS_NAMES)


def holds_requirements(tree: Tree, path: str) -> bool:
    """By its name, or because it lists packages' versions and a file of the build names it."""
    if is_requirements_file(path):
        return True
    if not _named(path, "*.txt *.in *.pip"):
        return False
    listed = requirements_txt(text_of(tree, path)).requirements
    if not any(VERSIONED.match(item.text) for item in listed):
        return False
    build = (p for p in tree.paths() if kind_of(p) == "config" or _named(p, "setup.py *.sh *.txt"))
    name = path.rpartition("/")[2]
    return any(name in text_of(tree, other) for other in build if other != path)


def read_manifest(path: str, text: str) -> Manifest:
    """A lock file only records what was asked for, so it gives nothing."""
    return _read(_reader(path), text)


def _read(reader: Callable[[str], Manifest] | None, text: str) -> Manifest:
    if not reader or not text.strip():
        return Manifest()
    try:
        return reader(text.removeprefix("\ufeff"))
    except UNREADABLE:
        return Manifest(steering=text, is_readable=False)


def manifest_in(tree: Tree, path: str) -> Manifest:
    if holds_requirements(tree, path):
        return requirements_txt(text_of(tree, path))
    if reader := cargo_config if CARGO_CONFIG.fullmatch(path) else _reader(path):
        return _read(reader, text_of(tree, path))
    return _read(script_metadata, inline_metadata(text_of(tree, path)) if is_script(path) else "")


def is_script(path: str) -> bool:
    """Whether, going by its name, this may be a Python script with dependencies of its own."""
    is_other = is_manifest(path) or CARGO_CONFIG.fullmatch(path)
    return bool(SCRIPT_NAME.fullmatch(path)) and not is_other


def text_of(tree: Tree, path: str) -> str:
    """Empty unless the path is an ordinary file of a modest size."""
    entry = tree.entry(path)
    if not entry or entry.mode not in (REGULAR, EXECUTABLE) or entry.size > MAX_BYTES:
        return ""
    return as_text(tree.read(path)).removeprefix("\ufeff")


def own_name(tree: Tree, path: str) -> str | None:
    """The name by which others depend on the package that this manifest describes."""
    text = text_of(tree, path)
    if path.endswith("go.mod"):
        module = re.search(r"(?m)^module +(\S+)", text)
        return module[1] if module else None
    data = parse(path, text) if not is_lock_file(path) else {}
    places = (data, table(data, "project"), table(data, "package"), table(data, "tool", "poetry"))
    return next((place["name"] for place in places if isinstance(place.get("name"), str)), None)


def own_version(tree: Tree, path: str) -> object:
    """The version that a `pyproject.toml` gives its project. None if it is computed."""
    data = parse(path, text_of(tree, path))
    return table(data, "project").get("version") or table(data, "tool", "poetry").get("version")


def dependencies(path: str, text: str) -> set[str]:
    """Empty for an installed package, whose own list is not the project's."""
    if "node_modules" in path.split("/"):
        return set()
    return {requirement.name for requirement in read_manifest(path, text).requirements}


def parse(path: str, text: str) -> dict[str, Any]:
    """A JSON or TOML file's top table. Empty if it is broken, which may be what gpte must mend."""
    try:
        return table(json.loads(text) if path.endswith(".json") else tomllib.loads(text))
    except UNREADABLE:
        return {}


MANIFEST_NAMES = " ".join(READERS)


def _reader(path: str) -> Callable[[str], Manifest] | None:
    if is_requirements_file(path):
        return requirements_txt
    return next((read for names, read in READERS.items() if _named(path, names)), None)


def _named(path: str, patterns: str) -> bool:
    return bool(_compiled(patterns).match(path.rpartition("/")[2]))


@cache
def _compiled(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())))
