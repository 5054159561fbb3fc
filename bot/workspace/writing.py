"""Writes a change into the work tree, and keeps all that is on disk but not in git's view of it.

A clean filter, `autocrlf`, `assume-unchanged` and `skip-worktree` each let a file hold more than
its blob. `git apply` would write the file anew from the blob, so the change is merged instead.
"""

import io
import os
import tempfile
from difflib import SequenceMatcher
from pathlib import Path

from bot.errors import GitError
from bot.tree import LFS_POINTER, SUBMODULE, SYMLINK, File
from bot.workspace.folder import Folder
from bot.workspace.git import GitCommand, GitTree

ABSENT = "000000"


def write_change(git: GitCommand, old: GitTree, new: GitTree) -> None:
    """`old` is a snapshot of the work tree. All is written, or nothing."""
    fields = os.fsdecode(git("diff-tree", "-r", "-z", "--no-renames", old.id, new.id)).split("\0")
    rows = dict(zip(fields[1::2], fields[:-1:2], strict=True))
    disk = Folder(git.directory)
    changes = {path: _on_disk_after(git, disk, path, row) for path, row in rows.items()}
    _check_lfs_contents_stay(git, disk, rows)
    deleted = {path for path, file in changes.items() if file is None}
    for path in changes.keys() - deleted:
        for parent in map(str, Path(path).parents):
            if disk.entry(parent) and parent not in deleted:
                raise not_written(f"{parent} is not a folder of this project")
    sources = _renames(git, old, new) if deleted else {}
    skipped = {path for path in changes if old.entry(path) and not disk.entry(path)}
    try:
        disk.write({p: file for p, file in changes.items() if file or disk.entry(p)}, sources)
    except OSError as error:
        raise not_written(str(error)) from error
    # Where a sparse checkout leaves a file out, git goes by the index and not by the disk.
    _update_index(git, "--force-remove", skipped & deleted)
    _update_index(git, "--no-skip-worktree", skipped - deleted)


def not_written(reason: str) -> GitError:
    return GitError(
        f"The change could not be written ({reason}).",
        "Set your own version of that file aside, and run `gpte run --continue`.",
    )


def _check_lfs_contents_stay(git: GitCommand, disk: Folder, rows: dict[str, str]) -> None:
    """A patch has only a file's pointer, so it cannot bring back contents that no commit has."""
    fields = {path: row.split() for path, row in rows.items()}
    kept = {new_id for _, _, _, new_id, _ in fields.values()}
    kept |= set(git.attempt("ls-tree", "-r", "--object-only", "HEAD").stdout.decode().split())
    for path, (old_mode, _, old_id, _, _) in fields.items():
        if old_mode == f":{ABSENT}" or old_id in kept or not disk.entry(path):
            continue
        stored = git("cat-file", "blob", old_id)
        if stored.startswith(LFS_POINTER) and disk.read(path) != stored:
            raise not_written(f"{path} is in Git LFS, and its uncommitted contents would be lost")


def _update_index(git: GitCommand, option: str, paths: set[str]) -> None:
    if paths:
        git("update-index", option, "-z", "--stdin", stdin=os.fsencode("\0".join(paths)))


def _renames(git: GitCommand, old: GitTree, new: GitTree) -> dict[str, str]:
    """The earlier path of each file that git takes as renamed."""
    said = git("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", old.id, new.id)
    fields = os.fsdecode(said).split("\0")
    return dict(zip(fields[2::3], fields[1::3], strict=True))


def _on_disk_after(git: GitCommand, disk: Folder, path: str, row: str) -> File | None:
    """`row` is git's raw description of how the path changes."""
    old_mode, new_mode, old_id, new_id, _ = row.removeprefix(":").split()
    if SUBMODULE in (old_mode, new_mode):
        raise not_written(f"{path} is a submodule")

    def stored(blob: str) -> bytes:
        return git("cat-file", "blob", blob)

    def filtered(blob: str, mode: str) -> bytes:
        if mode == SYMLINK:
            return stored(blob)
        return git("cat-file", "--filters", f"--path={path}", blob)

    entry = disk.entry(path)
    if not entry:  # It is new, or a sparse checkout leaves it out.
        return None if new_mode == ABSENT else File(filtered(new_id, new_mode), new_mode)
    if old_mode == ABSENT or entry.mode == SUBMODULE:
        raise not_written(f"{path} exists, though git does not list it")

    mine, old_data = disk.read(path), stored(old_id)
    if new_mode == ABSENT:
        if mine != old_data and _with_lf(mine) != _with_lf(filtered(old_id, old_mode)):
            raise not_written(f"{path} would be deleted, and holds changes that git does not show")
        return None

    mode = entry.mode if new_mode == old_mode else new_mode
    new_data = stored(new_id)
    if mine == old_data:
        return File(new_data, mode)
    base, theirs = filtered(old_id, old_mode), filtered(new_id, new_mode)
    if mine == base:
        return File(theirs, mode)
    if b"\r\n" in old_data or b"\r\n" in new_data:  # Git stores the line endings as they are.
        return File(_merge(git, path, mine, base, theirs), mode)
    merged = _merge(git, path, _with_lf(mine), _with_lf(base), _with_lf(theirs))
    return File(_with_endings_of(mine, merged), mode)


def _merge(git: GitCommand, path: str, mine: bytes, base: bytes, theirs: bytes) -> bytes:
    with tempfile.TemporaryDirectory(prefix="gpte-") as folder:
        files = [Path(folder, name) for name in ("mine", "base", "theirs")]
        for file, data in zip(files, (mine, base, theirs), strict=True):
            file.write_bytes(data)
        done = git.attempt("merge-file", "--stdout", *map(str, files))
    if done.returncode:
        raise not_written(f"in {path}, it meets changes of yours that git does not show")
    return done.stdout


def _with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def _with_endings_of(mine: bytes, merged: bytes) -> bytes:
    """Unchanged lines keep their own ending, and others get the file's usual one."""
    own, lines = io.BytesIO(mine).readlines(), io.BytesIO(merged).readlines()
    usual = b"\r\n" if 2 * mine.count(b"\r\n") > mine.count(b"\n") else b"\n"
    result = [line.replace(b"\n", usual) for line in lines]
    matcher = SequenceMatcher(None, [_with_lf(line) for line in own], lines)
    for source, target, length in matcher.get_matching_blocks():
        result[target : target + length] = own[source : source + length]
    return b"".join(result)
