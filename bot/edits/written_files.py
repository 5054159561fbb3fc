"""Holds the files that a model's command wrote to the rules that bind its hunks."""

import difflib
from collections.abc import Callable, Iterable

from bot.edits import target_files
from bot.edits.apply_edits import Applied
from bot.edits.hunks import Refused
from bot.run import HunkKind, Verdict
from bot.tree import EXECUTABLE, REGULAR, Changes, File, Tree

MAX_QUOTED_BYTES = 100_000
"""A larger file's verdict has no hunk."""


def admit(tree: Tree, changes: Changes, *, refuse: Callable[[str], str | None]) -> Applied:
    """One verdict for each file. `refuse` is as for `apply`."""
    admitted: dict[str, File | None] = {}
    verdicts: list[Verdict] = []
    unwritten: list[str] = []
    # Deletions come last, since half of a move would only delete the file.
    for path, file in sorted(changes.items(), key=lambda change: change[1] is None):
        kind = _kind(tree, path, file)
        try:
            old = _checked(tree, path, file, refuse)
            if unwritten and old and not file:
                new = (f.data for name, f in admitted.items() if f and not tree.entry(name))
                if not has_moved(old.data, new, (f.data for n in unwritten if (f := changes[n]))):
                    raise Refused(f"It may have moved to `{unwritten[0]}`, which was refused.")
        except Refused as error:
            if file:
                unwritten.append(path)
            verdicts.append(Verdict(path=path, status="refused", reason=error.reason, kind=kind))
        else:
            admitted[path] = file
            verdicts.append(Verdict(path=path, status="placed", hunk=_hunk(old, file), kind=kind))
    return Applied(admitted, tuple(verdicts), final=False)


def has_moved(old: bytes, kept: Iterable[bytes], lost: Iterable[bytes]) -> bool:
    """Whether a deleted file is mostly in one kept file, and its rest in no lost one."""
    lines = _lines(old)
    for data in kept:
        rest = lines - _lines(data)
        if data == old or 2 * len(rest) < len(lines):
            return all(rest.isdisjoint(_lines(other)) for other in lost)
    return False


def _lines(data: bytes) -> set[bytes]:
    return {line.strip() for line in data.splitlines()} - {b""}


def _kind(tree: Tree, path: str, file: File | None) -> HunkKind:
    if not file:
        return "delete"
    return "edit" if tree.entry(path) else "create"


def _checked(
    tree: Tree, path: str, file: File | None, refuse: Callable[[str], str | None]
) -> File | None:
    """The file as it was, if it may change so."""
    target_files.check_name(path)
    target_files.check_place(tree, path)
    if reason := refuse(path):
        raise Refused(reason)
    if not file and not tree.entry(path):
        raise Refused("The path is not UTF-8.")
    if file and file.mode not in (REGULAR, EXECUTABLE):
        raise Refused("It makes a symbolic link or a submodule.")
    if file and b"\0" in file.data:
        raise Refused("The change is binary.")
    if file and len(file.data) > target_files.MAX_FILE_BYTES:
        raise Refused(f"The file is larger than {target_files.MAX_FILE_BYTES // 10**6} MB.")
    if tree.entry(path):
        return target_files.Overlay(tree, lambda path: False).text(path)
    if file and (obstacle := _in_the_way(tree, path)):
        raise Refused(f"It would take the place of `{obstacle}`.")
    return None


def _in_the_way(tree: Tree, path: str) -> str | None:
    """A file where the path needs a folder, or a folder where it needs a file."""
    files = (parent for parent in target_files.parents(path) if tree.entry(parent))
    is_folder = any(other.startswith(f"{path}/") for other in tree.paths())
    return f"{path}/" if is_folder else next(files, None)


def _hunk(old: File | None, new: File | None) -> str:
    """By its lines, a rejected hunk is known to have been made good."""
    sides = [file.data if file else b"" for file in (old, new)]
    if max(map(len, sides)) > MAX_QUOTED_BYTES:
        return ""
    before, after = (side.decode(errors="replace").splitlines() for side in sides)
    return "\n".join(list(difflib.unified_diff(before, after, n=1, lineterm=""))[2:])
