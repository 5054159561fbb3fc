"""Finds the files that make a database's tables, and the projects that keep those in a service."""

import re
from collections.abc import Iterable

from bot.project.command_words import paths_named
from bot.project.file_kinds import kind_of, suffix_of
from bot.project.manifests import text_of
from bot.tree import Tree

MIGRATION = re.compile(r"(?i)(^|/)(migrations?|migrate|alembic|drizzle)/")
SCHEMA = re.compile(r"(?i)(^|/)(schemas?|structure)\b.*\.sql$|(^|/)db/schema\.rb$")
WAY_BACK = re.compile(r"(?i)\bdown\.sql$")
DJANGO = re.compile(r"(?m)^(from|import) django\b")
MIGRATES = re.compile(
    r"(?<!manage\.py )\bmigrat(e|ions?)\b|\b(alembic|db)\b.* upgrade\b"
    r"|\bdb[: ](push|setup|prepare|reset|schema:load)\b|\b(dbmate|goose)\b.* up\b"
    r"|\b(psql|mysql|mariadb)\b.*\.sql\b"
)
"""A command that makes tables. Django's tests make their own."""
SERVICES = re.compile(r"(?m)^ +services:")


def schema_files(tree: Tree, paths: Iterable[str], folder: str, commands: str) -> list[str]:
    """Migrations, schemas, and the SQL that these commands name when they run in `folder`.

    Not Django's. Its tests make a database of their own, which a broken migration leaves behind.
    """
    named = paths_named(folder, commands) | paths_named("", commands)

    def makes_tables(path: str) -> bool:
        if path in named and suffix_of(path) == "sql":
            return True
        return kind_of(path) == "source" and bool(MIGRATION.search(path) or SCHEMA.search(path))

    found = [path for path in paths if makes_tables(path) and not WAY_BACK.search(path)]
    return [path for path in found if not _is_djangos(tree, path)]


def _is_djangos(tree: Tree, path: str) -> bool:
    """A new app's `migrations` folder also gets an empty `__init__.py`."""
    return path.endswith("/__init__.py") or bool(DJANGO.search(text_of(tree, path)))


def starts_services(tree: Tree) -> bool:
    workflows = (path for path in tree.paths() if path.startswith(".github/workflows/"))
    return any(SERVICES.search(text_of(tree, path)) for path in workflows)
