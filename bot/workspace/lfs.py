"""Git LFS. A tree holds pointers, and the contents are in the checkout or on another server."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from rapidfuzz import fuzz, process

from bot.tree import LFS_POINTER
from bot.workspace.filters import LFS, files_among, filters_in
from bot.workspace.git import GitTree
from bot.workspace.repository import Workspace

POINTER = re.compile(rb"version https://git-lfs\S+\n(?:ext-.+\n)*oid sha256:(\w{64})\nsize \d+\n")
OBJECT_ID = re.compile(rb"(?i)oid\W{1,9}sha256\W{1,9}(\w{40,})")
"""A pointer's id, also after a command has quoted or split its line as if it were data."""
EDITED_ID = 70
"""An id and its edit are at least so alike, in percent. Those of two objects are about 40."""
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


def moving_across(
    workspace: Workspace, base: GitTree, tree: GitTree, paths: Sequence[str]
) -> set[str]:
    """Those of the changed paths that take a file out of LFS or into it, with its blob as it was.

    A checkout would then have the pointer for the file, or contents where LFS expects a pointer.
    """
    rules = {path for path in paths if path.endswith(".gitattributes")}
    new = [p for p in files_among(tree, paths) if not base.entry(p) and _is_small(tree, p)]
    contents = tree.read_many(new) if new else ()
    new = [path for path, data in zip(new, contents, strict=True) if POINTER.fullmatch(data)]
    if not rules and not new:
        return set()
    before, after = (set(_in_lfs(workspace, side, list(side.paths()))) for side in (base, tree))
    pointers = {base.blob_id(path) for path in before}
    moved = {path for path in new if path not in after and tree.blob_id(path) in pointers}
    entering, leaving = after - before - set(paths), before - after - set(paths)
    is_stranded = any(_is_pointer(tree, path) for path in leaving)
    return moved | rules if is_stranded or lacking_pointers(workspace, tree, [*entering]) else moved


def damaged_pointers(
    workspace: Workspace, base: GitTree, tree: GitTree, paths: Sequence[str]
) -> set[str]:
    """Those of the changed paths that hold what is left of one of the base's pointers.

    What is left may still look like a pointer, though no server has an object of that id.
    """
    files, shown, without_id = files_among(tree, paths), {}, []
    for path, data in zip(files, tree.read_many(files), strict=True):
        if b"\0" in data:  # A binary file, such as an archive, is no edit.
            continue
        if ids := _ids_in(data):
            shown[path] = ids
        elif LFS_POINTER in data and _is_pointer(base, path):
            without_id.append(path)
    gutted = set(_in_lfs(workspace, base, without_id)) if without_id else set()
    if not shown:
        return gutted
    pointers = [p for p in _in_lfs(workspace, base, list(base.paths())) if _is_small(base, p)]
    intact = {base.blob_id(path) for path in pointers}
    known = [one for data in base.read_many(pointers) for one in _ids_in(data)]
    for path in files_among(base, [path for path in shown if path not in pointers]):
        shown[path] -= _ids_in(base.read(path))  # A page may have quoted a pointer all along.
    return gutted | {
        path
        for path, ids in shown.items()
        if tree.blob_id(path) not in intact and any(_is_among(one, known) for one in ids)
    }


def invented_pointers(
    workspace: Workspace, sources: Sequence[GitTree], tree: GitTree, paths: Sequence[str]
) -> set[str]:
    """Those of the changed paths that are pointers in LFS, but come from none of the sources.

    gpte uploads no contents, so a checkout would ask the server for an object that it lacks.
    """
    pointers = [path for path in _in_lfs(workspace, tree, paths) if _is_pointer(tree, path)]
    if not pointers:
        return set()
    known = {source.blob_id(path) for source in sources for path in source.paths()}
    return {path for path in pointers if tree.blob_id(path) not in known}


def _is_among(object_id: bytes, known: Sequence[bytes]) -> bool:
    return bool(process.extractOne(object_id, known, scorer=fuzz.ratio, score_cutoff=EDITED_ID))


def _ids_in(data: bytes) -> set[bytes]:
    return {found.lower() for found in OBJECT_ID.findall(data)}


def _is_pointer(tree: GitTree, path: str) -> bool:
    return _is_small(tree, path) and bool(POINTER.fullmatch(tree.read(path)))


def _in_lfs(workspace: Workspace, tree: GitTree, paths: Sequence[str]) -> list[str]:
    """The files of this tree for which git's attributes name the LFS filter."""
    named = filters_in(workspace, tree, files_among(tree, paths))
    return [path for path, name in named.items() if name == LFS]


def _is_small(tree: GitTree, path: str) -> bool:
    entry = tree.entry(path)
    return entry is not None and entry.size < LARGEST_POINTER
