"""Finds files that a change has stopped from parsing.

This is only a hint for the model: the project may use newer syntax than these parsers know.
"""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable
from pathlib import PurePosixPath

import yaml

from bot.tree import Changes, Tree

MAX_BYTES = 2_000_000
MAX_YAML_DEPTH = 200

ParseFailure = tuple[int | None, str]
"""A line number and a message."""

_JSON_EXTRAS = re.compile(r'("(?>(?:[^"\\\n]|\\.)*)")|//[^\n]*|/\*(?:.*?\*/|.*)', re.DOTALL)
_LENIENT_JSON = re.compile(
    r"(?:^|/)(?:[tj]sconfig[^/]*|\.?devcontainer|\.eslintrc|\.babelrc|deno|biome|tslint|typedoc"
    r"|turbo|appsettings[^/]*|\.(?:vscode|zed|devcontainer)/.*)\.json$"
)
_TEMPLATE = re.compile(r"(?<!\$)\{\{|\{%|<%")


def syntax_errors(before: Tree, changes: Changes) -> list[str]:
    """A message for each file that parsed before, or is new, and does not parse now."""
    messages = []
    for path, file in changes.items():
        check = _CHECKS.get(PurePosixPath(path).suffix.lower())
        if not check or not file or not (problem := _problem(check, path, file.data)):
            continue
        # A file that was moved is no worse than it was under its old name.
        earlier = [path] if before.entry(path) else _moved_from(before, changes, path)
        if not any(_problem(check, path, before.read(name)) for name in earlier):
            line, message = problem
            messages.append(f"{path}, line {line}: {message}" if line else f"{path}: {message}")
    return messages


def _moved_from(before: Tree, changes: Changes, path: str) -> list[str]:
    suffix = PurePosixPath(path).suffix
    return [n for n, file in changes.items() if not file and n.endswith(suffix) and before.entry(n)]


def _problem(
    check: Callable[[str, bytes], ParseFailure | None], path: str, data: bytes
) -> ParseFailure | None:
    if len(data) > MAX_BYTES or _TEMPLATE.search(path):
        return None
    try:
        return check(path, data)
    except (RecursionError, MemoryError):
        return None  # Too deep to tell.
    except ValueError as error:
        return None, str(error)


def _python(path: str, data: bytes) -> ParseFailure | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(data)
    except SyntaxError as error:
        return error.lineno or 1, error.msg
    return None


def _json(path: str, data: bytes) -> ParseFailure | None:
    text = data.decode("utf-8-sig")
    if _LENIENT_JSON.search(path):
        text = _JSON_EXTRAS.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
        text = re.sub(r",(?=\s*+[\]}])", "", text)
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return None if _is_template(path, text) else (error.lineno, error.msg)
    return None


def _toml(path: str, data: bytes) -> ParseFailure | None:
    text = data.decode("utf-8-sig")
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        where = re.search(r" \(at line (\d+), column \d+\)$", str(error))
        problem = (int(where[1]), str(error)[: where.start()]) if where else (None, str(error))
        return None if _is_template(path, text) else problem
    return None


def _yaml(path: str, data: bytes) -> ParseFailure | None:
    """Only parses. Nothing is built, so tags need no meaning and aliases are never expanded."""
    depth = 0
    try:
        for event in yaml.parse(data, Loader=yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_YAML_DEPTH:
                break
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        template = _is_template(path, data.decode(errors="replace"))
        return None if template else (line, str(error.problem))
    except yaml.YAMLError as error:
        return None, str(error).partition("\n")[0]
    return None


def _is_template(path: str, text: str) -> bool:
    """Whether template tags stand outside strings, where they are not the format's own syntax."""
    quoted = r'"[^"\n]*"' if path.endswith(".json") else r""""[^"\n]*"|'[^'\n]*'"""
    return _TEMPLATE.search(re.sub(quoted, "", text)) is not None


_CHECKS = {
    ".py": _python, ".pyi": _python, ".json": _json, ".toml": _toml, ".yml": _yaml, ".yaml": _yaml,
}  # fmt: skip
