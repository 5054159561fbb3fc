"""Finds tests that keep their database between runs.

CI's service is new each time. gpte's would still have the tables of an earlier tree, on which a
migration with the same name does not run again.
"""

import posixpath
import re

from bot.project.command_words import words_reached
from bot.project.manifests import text_of
from bot.project.package_managers import upwards
from bot.tree import Tree

KEEPS_DATABASE = re.compile(r" --(keepdb|reuse-db)(?!\S)")
PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
CREATE = "--create-db"
"""pytest-django's flag, which wins over `--reuse-db`."""
ASKS_FIRST = re.compile(r"\bmanage\.py test(?![^\s;)])(?![^&;|]* --no-?input\b)")
"""Django asks before it replaces the database of a run that was stopped, and nobody can answer."""


def keeping_flag(tree: Tree, folder: str, test: str) -> str | None:
    """The flag that keeps the database, from the command or from pytest's settings."""
    if "--keepdb" in test:
        return "--keepdb"
    # Elsewhere, as in tox's commands, it may be for another run than this one.
    if CREATE in test or words_reached(tree, folder, test).isdisjoint(("pytest", "py.test")):
        return None
    paths = (posixpath.join(up, name) for up in upwards(folder) for name in PYTEST_SETTINGS)
    given = "\n".join([test, *(text_of(tree, path) for path in paths)])
    return "--reuse-db" if re.search(r"(?m)^[^#\n]*--reuse-db", given) else None


def with_new_database(tree: Tree, folder: str, test: str) -> str:
    test = ASKS_FIRST.sub(r"\g<0> --noinput", test)
    if keeping_flag(tree, folder, test) != "--reuse-db":
        return test
    direct = re.sub(r"(?<![\w.-])py\.?test(?!\S)", rf"\g<0> {CREATE}", test)
    wrapped = f'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS {CREATE}" && {test}'
    return wrapped if direct == test else direct
