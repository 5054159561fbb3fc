"""Undoes each hunk of the source in turn, to find those that no test misses."""

import io
import re
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Literal

from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Punctuation, String
from pygments.util import ClassNotFound

from bot.checks.change import FileChange, Hunk, file_changes, renames, split_tests
from bot.project.file_kinds import is_noise, is_noise_name, kind_of
from bot.project.package_managers import upwards
from bot.run import Hunks
from bot.tree import EXECUTABLE, REGULAR, File
from bot.workspace import GitTree, Workspace

SECONDS = 120
"""For all hunks together."""
_LAYOUT_MATTERS = (".py", ".pyi", ".pyx", ".hs", ".elm", ".nim", ".fs", ".sass")
_DIRECTIVES = (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)

Finding = Literal["held", "loose", "needed", "untried"]
"""What became of the tests without a hunk. Each is a field of `Hunks`."""


def undo_each(
    workspace: Workspace,
    before: GitTree,
    after: GitTree,
    folder: str,
    try_tests: Callable[[GitTree, float], Finding],
    seconds: float,
) -> Hunks | None:
    """`try_tests` runs the tests on a tree in the seconds left."""
    deadline = time.monotonic() + seconds
    before = _with_new_names(workspace, before, after)
    places: dict[Finding, list[str]] = defaultdict(list)

    def undo(path: str, old: File | None, new: File | None, hunks: list[Hunk]) -> Finding | None:
        if (left := deadline - time.monotonic()) <= 0:
            return "untried"
        undone = _undo(path, old, new, hunks)
        if _code(path, undone) == _code(path, new):
            return None
        return try_tests(workspace.change(after, {path: undone}), left)

    for file in file_changes(workspace, before, after):
        # A suite answers for its own folder. Another suite's tests may hold the rest.
        if folder not in upwards(file.path):
            continue
        old, new = _source(before, file.path), _source(after, file.path)
        if not old and not new:
            continue
        found = [(hunks, undo(file.path, old, new, hunks)) for hunks in _changes(file)]
        # Such as a `try` and its `except`, which are one change.
        halves = [hunks for hunks, finding in found if finding == "needed"]
        if len(halves) > 1:
            whole = [hunk for hunks in halves for hunk in hunks]
            found = [pair for pair in found if pair[1] != "needed"]
            found.append((whole, undo(file.path, old, new, whole)))
        for ((_, put), *_), finding in found:
            if finding:
                places[finding].append(f"{file.path}:{put.start + 1}")
    if not places:
        return None
    return Hunks(
        held=len(places["held"]),
        loose=tuple(places["loose"]),
        needed=tuple(places["needed"]),
        untried=len(places["untried"]),
    )


def _with_new_names(workspace: Workspace, before: GitTree, after: GitTree) -> GitTree:
    """`before`, with its source where the change moves it, so that only edits are left to undo."""
    moved = {
        (was, now): file
        for was, now in renames(workspace, before, after)
        if (file := _source(before, was)) and _source(after, now)
    }
    gone: dict[str, File | None] = {was: None for was, _ in moved}
    placed = {now: file for (_, now), file in moved.items()}
    return workspace.change(before, gone | placed) if moved else before


def _changes(file: FileChange) -> list[list[Hunk]]:
    """Each hunk by itself. But one that only takes lines away goes with the one they move to."""
    old, new = ((text or "").split("\n") for text in (file.old, file.new))
    adding = [[(taken, put)] for taken, put in file.hunks if put]
    removing = []
    for taken, put in (hunk for hunk in file.hunks if not hunk[1]):
        for change in adding:
            _, place = change[0]
            if _move(old[taken.start : taken.stop], put.start, place, new):
                change.append((taken, put))
                break
        else:
            removing.append([(taken, put)])
    return sorted(adding + removing, key=lambda change: change[0][1].start)


def _move(taken: list[str], gap: int, place: range, new: list[str]) -> bool:
    """Whether the lines that leave a `gap` in `new` turn up at `place`, still in the same block.

    A `return None` that one function loses and another gains is two changes, and a test of the one
    says nothing of the other.
    """
    lines = {line.strip() for line in taken} - {""}
    found = [number for number in place if new[number].strip() in lines]
    if not lines or lines != {new[number].strip() for number in found}:
        return False
    way = new[min(gap, found[0]) : max(gap, found[-1] + 1)]
    return _depth(way) >= _depth([*taken, *(new[number] for number in found)])


def _depth(lines: list[str]) -> int:
    return min(len(line) - len(line.lstrip()) for line in lines if line.strip())


def _source(tree: GitTree, path: str) -> File | None:
    """None unless the tree has this file, and it is source code that a person wrote."""
    entry = tree.entry(path)
    if not entry or entry.mode not in (REGULAR, EXECUTABLE):
        return None
    kind = kind_of(path)
    if kind not in ("source", "config") or is_noise_name(path):
        return None
    data = tree.read(path)
    is_source = kind == "source" or data.startswith(b"#!")  # A script needs no suffix.
    return File(data, entry.mode) if is_source and not is_noise(path, data) else None


def _undo(path: str, old: File | None, new: File | None, hunks: list[Hunk]) -> File | None:
    if not old or not new:
        return old
    was, lines = io.BytesIO(old.data).readlines(), io.BytesIO(new.data).readlines()
    for taken, put in sorted(hunks, key=lambda hunk: -hunk[1].start):
        lines[put.start : put.stop] = was[taken.start : taken.stop]
    # Rust's tests stand in the same file, and must stay. Latin-1 keeps every byte as it is.
    code, _ = split_tests(path, b"".join(lines).decode("latin-1"))
    _, tests = split_tests(path, new.data.decode("latin-1"))
    return File((code + tests).encode("latin-1"), new.mode)


def _code(path: str, file: File | None) -> list[str]:
    """Its lines without tests, comments, docstrings and the white space that means nothing."""
    text, _ = split_tests(path, file.data.decode(errors="replace") if file else "")
    if text.startswith("#!") and kind_of(path) != "source":
        # Its name gives no language. These are the comments of nearly all that run so.
        lines = (line.rstrip() for line in text.split("\n")[1:])
        return [line for line in lines if line and not line.lstrip().startswith(("#", "//"))]
    try:
        tokens = get_lexer_for_filename(path).get_tokens(text)
    except ClassNotFound:
        return text.split()
    kept, depth = "", 0
    in_cgo_preamble = path.endswith(".go") and 'import "C"' in text
    is_python = path.endswith((".py", ".pyi", ".pyx"))
    for kind, value in tokens:
        in_cgo_preamble = in_cgo_preamble and value != '"C"'
        if is_python and kind in Punctuation:
            depth += sum(map(value.count, "([{")) - sum(map(value.count, ")]}"))
        # The lexer takes any long string that opens a line for a docstring, even an argument.
        is_doc = kind in String.Doc and not (is_python and (depth or _continues(kept)))
        if is_doc or (not in_cgo_preamble and _is_remark(kind, value, kept)):
            kept += "\n" * value.endswith("\n")
        elif kind in String:
            kept += repr(value)[1:-1].replace(" ", "\\s")
        else:
            kept += value
    if path.endswith(_LAYOUT_MATTERS):
        return [line.rstrip() for line in kept.split("\n") if line.strip()]
    return kept.split()


def _is_remark(kind: tuple[str, ...], value: str, before: str) -> bool:
    """Whether a token is a comment that no tool reads."""
    if kind not in Comment or kind in _DIRECTIVES or value.startswith(("//go:", "//export ")):
        return False
    # The lexers know no text in JSX, where slashes that go on a word are a URL's or a path's.
    return not (value.startswith("/") and re.match(r"[\w:.]", before[-1:]))


def _continues(code: str) -> bool:
    """Whether a backslash joins its last line to the one before."""
    return code.rpartition("\n")[0].endswith("\\")
