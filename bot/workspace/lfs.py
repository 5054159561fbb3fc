"""Git LFS. A tree holds pointers, and the contents are in the checkout or on another server."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from bot.workspace.filters import LFS, files_among, filters_in
from bot.workspace.git import GitTree
from bot.workspace.repository import Workspace

POINTER = re.compile(rb"version https://git-lfs\S+\n(?:ext-.+\n)*oid sha256:(\w{64})\nsize \d+\n")
LARGEST_POINTER = 1024


def checked_out(workspace: Workspace, tree: GitTree) -> Iterator[str]:
    """The tree's pointers whose real contents are in the checkout."""
    paths = [path for path in _in_lfs(workspace, tree, list(tree.paths())) if _is_small(tree, path)]
    for path, data in zip(paths, tree.read_many(paths), strict=True):
        if pointer := POINTER.fullmatch(data):
            with suppress(OSError), (workspace.root / path).open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() == pointer[1].decode():
                    yield path


def lacking_pointers(workspace: Workspace, tree: GitTree, paths: Sequence[str]) -> set[str]:
    """Those of the paths that belong in LFS, but whose contents stand in the tree itself."""

    def is_stored_rightly(path: str) -> bool:
        if not _is_small(tree, path):
            return False
        data = tree.read(path)
        return not data or bool(POINTER.fullmatch(data))  # LFS leaves an empty file as it is.

    return {path for path in _in_lfs(workspace, tree, paths) if not is_stored_rightly(path)}


def _in_lfs(workspace: Workspace, tree: GitTree, paths: Sequence[str]) -> list[str]:
    """The files for which the tree's own `.gitattributes` name the LFS filter."""
    named = filters_in(workspace, tree, files_among(tree, paths))
    return [path for path, name in named.items() if name == LFS]


def _is_small(tree: GitTree, path: str) -> bool:
    entry = tree.entry(path)
    return entry is not None and entry.size < LARGEST_POINTER
