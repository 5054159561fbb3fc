"""Files that say what a project depends on."""

import json
import re
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

MANIFEST_NAMES = {
    "python": "pyproject.toml setup.py setup.cfg Pipfile uv.toml pixi.toml environment.y*ml "
    "*requirements*.txt *requirements*.in *constraints*.txt *constraints*.in",
    "node": "package.json pnpm-workspace.yaml deno.json deno.jsonc",
    "go": "go.mod go.work",
    "rust": "Cargo.toml",
    "java": "pom.xml *.gradle *.gradle.kts libs.versions.toml",
    "others": "Gemfile *.gemspec *.csproj composer.json mix.exs pubspec.yaml",
}
LOCK_NAMES = "*.lock *.lockb package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.sum"
_TABLE = re.compile(r"(?i).*dependenc.*|requires?(-dev)?|(dev-)?packages|libraries")
_REQUIREMENT = r"""(?m)^[ \t"'-]*(?:e +)?([A-Za-z0-9][\w.+:/-]*)"""
_BY_NAME = {
    r"go\.mod": r"(?m)^(?:require +|[ \t]+)([\w.-]+\.\w+/\S+) +v",
    r"pom\.xml": r"(?s)<dependency>.{0,500}?<artifactId>([^<]+)",
    r".*\.gradle(\.kts)?": r"""["']([\w.-]+:[\w.-]+)(?::[^"'\n]*)?["']""",
    r"Gemfile|.*\.gemspec": r"""(?:\bgem|_dependency)[ (]+["']([\w.-]+)""",
    r".*\.csproj": r'PackageReference +Include="([^"]+)',
    r"mix\.exs": r"\{:(\w+),",
    r".*\.(txt|in)": r"(?m)^(?:-e +)?([A-Za-z0-9][\w.+:/-]*)",
    r"environment\.ya?ml": r"(?m)^ *- +([\w.-]+)",
}


def is_manifest(path: str) -> bool:
    """Lock files count too."""
    *folders, name = path.split("/")
    if folders[-1:] == ["requirements"] and name.endswith((".txt", ".in")):
        return True
    return is_lock_file(path) or any(_named(name, names) for names in MANIFEST_NAMES.values())


def is_lock_file(path: str) -> bool:
    return _named(path.rpartition("/")[2], LOCK_NAMES)


def _named(name: str, patterns: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns.split())


def dependencies(path: str, text: str) -> set[str]:
    """The names that a manifest asks for. A lock file only records them, so it gives none."""
    name = path.rpartition("/")[2]
    if not is_manifest(path) or is_lock_file(path):
        return set()
    if name.startswith("setup."):
        lists = re.findall(r"_requires?\]? *=? *([\[{][^)]*?[\]}],?$|(?:\n[ \t]+.*)+)", text, re.M)
        items = re.sub(r"""[\[{,] *(?=["'])""", "\n", "\n".join(lists))
        return {found.lower() for found in re.findall(_REQUIREMENT, items)}
    for pattern, finder in _BY_NAME.items():
        if re.fullmatch(pattern, name):
            return {found.lower() for found in re.findall(finder, text)}
    return {found.lower() for found in _names(parse(path, text), listed=False)}


def parse(path: str, text: str) -> dict[str, Any]:
    """A JSON or TOML file's top table. Empty if it has none."""
    try:
        data = json.loads(text) if path.endswith(".json") else tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}
    return data if isinstance(data, dict) else {}


def _names(value: Any, *, listed: bool, depth: int = 0) -> Iterator[str]:
    if isinstance(value, list) and listed:
        texts = (item for item in value if isinstance(item, str))
        yield from (name for item in texts for name in re.findall(_REQUIREMENT, item)[:1])
    elif isinstance(value, dict) and depth < 8:
        for key, item in value.items():
            if listed and not isinstance(item, list):
                yield key
            elif key != "setuptools":
                yield from _names(
                    item, listed=listed or bool(_TABLE.fullmatch(key)), depth=depth + 1
                )
