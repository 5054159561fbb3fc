"""Finds the changed files by which tox installs.

Given the old ones, tox throws its environments away, and a check has no network to make them again.
"""

import configparser
import posixpath
from collections.abc import Collection, Sequence

from bot.checks.change import FileChange
from bot.checks.project_pythons import PYTHON_MANAGERS
from bot.project import tox_commands
from bot.project.dependency_changes import DependencyChange
from bot.project.manifests import parse

PACKAGE_KEYS = ("deps", "extras", "dependency_groups")


def package_lists(
    change: Sequence[FileChange],
    dependencies: Sequence[DependencyChange],
    settings: Collection[str],
) -> list[str]:
    """None that also changes the tests' `settings`, which may be what the old code fails on."""
    python = (found for found in dependencies if found.packages.manager in PYTHON_MANAGERS)
    manifests = {path for found in python for path in found.paths}.difference(settings)
    return [edit.path for edit in change if edit.path in manifests or _only_lists_packages(edit)]


def _only_lists_packages(edit: FileChange) -> bool:
    if posixpath.basename(edit.path) not in tox_commands.SETTINGS or not (edit.old and edit.new):
        return False
    old, new = (_read(edit.path, text) for text in (edit.old, edit.new))
    return old != new and _without_packages(old) == _without_packages(new)


def _read(path: str, text: str) -> object:
    if path.endswith(".toml"):
        return parse(path, text)
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        settings.read_string(text)
    except configparser.Error:
        return text
    return {name: dict(section) for name, section in settings.items()}


def _without_packages(settings: object) -> object:
    if not isinstance(settings, dict):
        return settings
    return {k: _without_packages(v) for k, v in settings.items() if k not in PACKAGE_KEYS}
