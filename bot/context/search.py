"""Finds lines that match, and definitions by name, in the files that the model may see."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from pydantic_core import SchemaError, SchemaValidator, core_schema

from bot.context.lookups import Grep
from bot.context.scope import Scope
from bot.project.definitions import definitions, extent, split_lines
from bot.project.file_kinds import LARGE, is_code, is_noise, is_noise_name, kind_of, not_text
from bot.text.decoding import as_text

FIRST_FROM_EACH = 8
"""A file's later matches come after those of all other files, so that it cannot fill a page."""
ORDER = ("source", "config", "test", "docs", "data")

Matcher = Callable[[str], bool]


@dataclass(frozen=True)
class Hit:
    path: str
    line: int


@dataclass(frozen=True)
class Place:
    path: str
    first: int
    last: int


def line_matcher(grep: Grep) -> Matcher:
    """A ValueError says why the pattern cannot be used.

    The pattern is a model's, and `re` can take for ever. Pydantic brings Rust's engine, whose
    time is linear in the text.
    """
    pattern = grep.pattern
    if grep.literal:
        pattern = "".join(f"\\x{{{ord(character):x}}}" for character in pattern)
    if grep.whole_word:
        # No boundary stands before `$name`, or after `empty?`.
        pattern = rf"(?:\b|^|\W)(?:{pattern})(?:\b|\W|$)"
    flags = "(?mi)" if grep.any_case else "(?m)"
    try:
        schema = core_schema.str_schema(pattern=flags + pattern, regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except (SchemaError, UnicodeError) as error:
        reason = str(error).rpartition("rror: ")[2].rstrip(".")
        raise ValueError(f"{reason}. With -F the pattern is plain text") from error


def search(scope: Scope, greps: Sequence[Grep]) -> dict[Grep, list[Hit]]:
    """One pass for all, with source code before tests and docs."""
    matchers = {grep: line_matcher(grep) for grep in greps}
    early: dict[Grep, list[Hit]] = {grep: [] for grep in matchers}
    late: dict[Grep, list[Hit]] = {grep: [] for grep in matchers}
    named = {_normal(path) for grep in greps for path in grep.paths}
    paths = [path for path in scope.paths() if any(covers(grep, path) for grep in greps)]
    for path, data, noisy in _texts(scope, paths, named):
        text = as_text(data)
        for grep, matches in matchers.items():
            wanted = path in map(_normal, grep.paths) if noisy else covers(grep, path)
            if wanted and matches(text):
                lines = enumerate(text.removesuffix("\n").split("\n"), 1)
                hits = [Hit(path, number) for number, line in lines if matches(line)]
                early[grep] += hits[:FIRST_FROM_EACH]
                late[grep] += hits[FIRST_FROM_EACH:]
    return {grep: early[grep] + late[grep] for grep in matchers}


def covers(grep: Grep, path: str) -> bool:
    filters = (globs for globs in (grep.paths, grep.names) if globs)
    return all(any(is_under(path, glob) for glob in globs) for globs in filters)


def is_under(path: str, glob: str) -> bool:
    """`glob` is a file, a folder, or a pattern such as `*.py`, in which `*` matches `/` too."""
    glob = _normal(glob)
    if glob in (".", path) or path.startswith(f"{glob}/"):
        return True
    glob = glob.replace("**/", "*")
    return any(fnmatchcase(path, pattern) for pattern in (glob, f"{glob}/*", f"*/{glob}"))


def defined(scope: Scope, names: Sequence[str]) -> dict[str, list[Place]]:
    """A name may be qualified by its class or its module, as in `Cart.total`."""
    parts = {name: re.split(r"\.prototype\.|\.|::|#", name) for name in names}
    found: dict[str, list[Place]] = {name: [] for name in parts}
    paths = [path for path in scope.paths() if is_code(path)] if names else []
    for path, data, _ in _texts(scope, paths, set()):
        for name, (*owners, own) in parts.items():
            if own.encode(errors="replace") in data:
                found[name] += _places(path, data, own, owners[-1] if owners else None)
    return found


def _places(path: str, data: bytes, name: str, owner: str | None) -> Iterator[Place]:
    lines, everything = split_lines(data), definitions(path, data)
    owners = [extent(lines, found) for found in everything if found.name == owner]
    in_module = owner in posixpath.splitext(path)[0].split("/")
    for found in everything:
        if found.name != name:
            continue
        inside = any(first <= found.line <= last for first, last in owners)
        # Go's methods stand outside their type, and name it.
        receives = f"{owner})" in as_text(lines[found.line - 1]).partition(f" {name}(")[0]
        if not owner or in_module or inside or receives:
            yield Place(path, *extent(lines, found))


def _texts(scope: Scope, paths: list[str], named: set[str]) -> Iterator[tuple[str, bytes, bool]]:
    """Each file, its content, and whether it is noise that is there only because it was named."""
    worthwhile = [
        path
        for path in paths
        if path in named or (not is_noise_name(path) and scope.size(path) <= LARGE)
    ]
    worthwhile.sort(key=lambda path: (ORDER.index(kind_of(path)), path))
    for path, data in scope.read(worthwhile):
        noisy = is_noise_name(path) or is_noise(path, data)
        if not noisy or (path in named and not not_text(data)):
            yield path, data, noisy


def _normal(path: str) -> str:
    return posixpath.normpath(path).lstrip("/") or "."
