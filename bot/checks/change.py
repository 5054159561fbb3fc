"""A change between two trees, file by file, as text."""

import os
import re
from dataclasses import dataclass
from itertools import groupby

from unidiff.patch import PatchSet

from bot.checks import rust_source
from bot.project.definitions import definitions, extent, split_lines
from bot.project.paths import is_test
from bot.tree import SUBMODULE
from bot.workspace import GitTree, Workspace

MAX_TEXT_BYTES = 2 << 20
_MARKED_AS_TEST = re.compile(r"(?i)(@|#\[)[\w:]*test\b(?!\.)")

Hunk = tuple[range, range]
"""The lines that it takes from the old file and puts in the new, counted from 0."""


@dataclass(frozen=True)
class FileChange:
    path: str
    old: str | None
    """None if the file is new."""
    new: str | None
    """None if the file was deleted."""
    added: tuple[str, ...]
    removed: tuple[str, ...]
    hunks: tuple[Hunk, ...] = ()


@dataclass(frozen=True)
class Function:
    name: str
    lines: tuple[str, ...]
    """Stripped, without blank ones, and with the decorators above."""
    is_test: bool


def file_changes(workspace: Workspace, before: GitTree, after: GitTree) -> list[FileChange]:
    """A rename is a deletion and an addition, since a test can be renamed out of the run."""
    paths = workspace.changed(before, after)
    old, new = _texts(before, paths), _texts(after, paths)
    # unidiff cannot split a heading whose path holds " b/". No path holds "//", so it can these.
    prefixes = ("--src-prefix=a://", "--dst-prefix=b://")
    words = ("diff-tree", "-r", "-p", "-U0", "--no-renames", *prefixes, before.id, after.id)
    patch = PatchSet(workspace.git(*words).decode(errors="replace"))
    # A file that changes type has two sections under one heading.
    files = groupby(patch, key=lambda section: str(section.patch_info).partition("\n")[0])
    found = []
    for path, (_, sections) in zip(paths, files, strict=True):
        hunks = [hunk for section in sections for hunk in section]
        lines = [line for hunk in hunks for line in hunk]
        spans = tuple(
            (_span(h.source_start, h.source_length), _span(h.target_start, h.target_length))
            for h in hunks
        )
        added = tuple(line.value.strip() for line in lines if line.is_added)
        removed = tuple(line.value.strip() for line in lines if line.is_removed)
        found.append(FileChange(path, old.get(path), new.get(path), added, removed, spans))
    return found


def renames(workspace: Workspace, before: GitTree, after: GitTree) -> list[tuple[str, str]]:
    """The old and new path of each file that git takes to have moved."""
    words = ("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status")
    fields = os.fsdecode(workspace.git(*words, before.id, after.id)).split("\0")
    return list(zip(fields[1::3], fields[2::3], strict=True))


def split_tests(path: str, text: str) -> tuple[str, str]:
    """A file's code, and its tests. Rust keeps both in one file."""
    if is_test(path):
        return "", text
    if not path.endswith(".rs"):
        return text, ""
    code, tests = rust_source.split(text)
    return code, "".join(tests)


def functions(path: str, text: str) -> dict[str, Function]:
    """By name. Namesakes, such as methods of two classes, count as one."""
    data = text.encode()
    lines = split_lines(data)
    found: dict[str, Function] = {}
    for definition in definitions(path, data):
        if definition.defines not in ("function", "test"):
            continue
        name = definition.name
        first, last = extent(lines, definition)
        body = tuple(line.decode().strip() for line in lines[first - 1 : last] if line.strip())
        marked = _MARKED_AS_TEST.search(b"".join(lines[first - 1 : definition.line - 1]).decode())
        tests = definition.defines == "test" or bool(marked) or name.lower().startswith("test")
        if namesake := found.get(name):
            body, tests = namesake.lines + body, namesake.is_test or tests
        found[name] = Function(name, body, tests)
    return found


def _span(start: int, length: int) -> range:
    """git counts from 1, and places an empty span by the line before it."""
    first = start - 1 if length else start
    return range(first, first + length)


def _texts(tree: GitTree, paths: list[str]) -> dict[str, str]:
    entries = {path: entry for path in paths if (entry := tree.entry(path))}
    small = [p for p, e in entries.items() if e.mode != SUBMODULE and e.size <= MAX_TEXT_BYTES]
    read = zip(small, tree.read_many(small), strict=True)
    return dict.fromkeys(entries, "") | {path: data.decode(errors="replace") for path, data in read}
