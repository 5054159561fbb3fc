"""A change between two trees, file by file, as text."""

import re
from dataclasses import dataclass

from unidiff.patch import PatchSet

from bot.project.paths import is_test
from bot.tree import SUBMODULE
from bot.workspace import GitTree, Workspace

MAX_TEXT_BYTES = 2 << 20
_RUST_TESTS = re.compile(r"(?m)^#\[cfg\(test\)\]\s*(?:pub )?mod \w+ *\{")


@dataclass(frozen=True)
class Edit:
    path: str
    old: str | None
    """None if the file is new."""
    new: str | None
    """None if the file was deleted."""
    added: tuple[str, ...]
    removed: tuple[str, ...]


def edits(workspace: Workspace, before: GitTree, after: GitTree) -> list[Edit]:
    """A rename is a deletion and an addition, since a test can be renamed out of the run."""
    paths = workspace.changed(before, after)
    old, new = _texts(before, paths), _texts(after, paths)
    diff = workspace.git("diff-tree", "-r", "-p", "-U0", "--no-renames", before.id, after.id)
    # A file that changes type has two sections under one heading.
    sections: dict[bytes, list[bytes]] = {}
    for section in re.split(rb"(?m)^(?=diff --git )", diff)[1:]:
        sections.setdefault(section.partition(b"\n")[0], []).append(section)
    found = []
    for path, parts in zip(paths, sections.values(), strict=True):
        # Plain names spare unidiff git's quoting.
        bodies = (part.partition(b"\n@@")[2].decode(errors="replace") for part in parts)
        patch = PatchSet("".join(f"--- a\n+++ b\n@@{body}" for body in bodies if body))
        lines = [line for file in patch for hunk in file for line in hunk]
        added = tuple(line.value.strip() for line in lines if line.is_added)
        removed = tuple(line.value.strip() for line in lines if line.is_removed)
        found.append(Edit(path, old.get(path), new.get(path), added, removed))
    return found


def split_tests(path: str, text: str) -> tuple[str, str]:
    """A file's code, and its tests. Rust keeps both in one file, the tests last."""
    if is_test(path):
        return "", text
    found = _RUST_TESTS.search(text) if path.endswith(".rs") else None
    return (text[: found.start()], text[found.start() :]) if found else (text, "")


def _texts(tree: GitTree, paths: list[str]) -> dict[str, str]:
    entries = {path: entry for path in paths if (entry := tree.entry(path))}
    small = [p for p, e in entries.items() if e.mode != SUBMODULE and e.size <= MAX_TEXT_BYTES]
    read = zip(small, tree.read_many(small), strict=True)
    return dict.fromkeys(entries, "") | {path: data.decode(errors="replace") for path, data in read}
