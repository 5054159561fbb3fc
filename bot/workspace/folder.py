"""A plain directory as a tree. Git is not needed."""

import os
import re
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

from bot.disk import spare_name, write_whole
from bot.tree import EXECUTABLE, REGULAR, SUBMODULE, SYMLINK, Changes, Entry, File, Tree

UNLISTED = frozenset({".git", ".gpte", ".venv", "__pycache__", "node_modules"})
"""Folders that `paths` leaves out, so that a partial path never resolves into them."""


class Folder(Tree):
    """Reads the disk only when asked. Links are never followed."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def paths(self) -> Iterator[str]:
        waiting = [""]
        while waiting:
            prefix = waiting.pop()
            with suppress(PermissionError), os.scandir(self.root / prefix) as items:
                for item in items:
                    path = prefix + item.name
                    if item.name in UNLISTED:
                        continue
                    if item.is_dir(follow_symlinks=False) and not self._is_repository(path):
                        waiting.append(path + "/")
                    elif self._entry(path):
                        yield path

    def entry(self, path: str) -> Entry | None:
        parts = path.split("/")
        if not set(parts).isdisjoint(("", ".", "..")):
            return None
        if any(self._entry("/".join(parts[:depth])) for depth in range(1, len(parts))):
            return None
        return self._entry(path)

    def read(self, path: str) -> bytes:
        file = self.root / path
        return os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()

    def write(self, changes: Changes, sources: Mapping[str, str] | None = None) -> None:
        """Make all the changes, or none if one fails.

        `sources` gives the earlier path of each renamed or copied file, whose permissions it takes.
        """
        with ExitStack() as undo:
            aside = []
            drafts = {
                path: self._draft(file, (sources or {}).get(path, path), undo)
                for path, file in changes.items()
                if file
            }
            needed = {self.root, *(up for path in drafts for up in (self.root / path).parents)}
            for path in changes.keys() - drafts.keys():
                target = self.root / path
                aside.append(target.rename(spare_name(self.root)))
                undo.callback(aside[-1].rename, target)
                self._prune(target.parent, needed, undo)
            for path, draft in drafts.items():
                self._swap_in(draft, self.root / path, undo)
            undo.pop_all()
        for file in aside:
            file.unlink()

    def _draft(self, file: File, path: str, undo: ExitStack) -> Path:
        """The new contents under a spare name, with the permissions of the file at `path`."""
        draft, target = spare_name(self.root), self.root / path
        undo.callback(draft.unlink, missing_ok=True)
        if file.mode == SYMLINK:
            draft.symlink_to(os.fsdecode(file.data))
            return draft
        draft.touch(0o777 if file.mode == EXECUTABLE else 0o666, exist_ok=False)
        if (entry := self.entry(path)) and entry.mode != SYMLINK:
            facts = target.stat()
            with suppress(OSError):  # As root in a container, gpte must not take the file over.
                os.chown(draft, facts.st_uid, facts.st_gid)
            bits = stat.S_IMODE(facts.st_mode)
            if entry.mode != file.mode and file.mode == EXECUTABLE:
                bits |= (bits & 0o444) >> 2  # Whoever may read it may run it.
            elif entry.mode != file.mode:
                bits &= ~0o111
            draft.chmod(bits | stat.S_IWUSR)
            draft.write_bytes(file.data)
            draft.chmod(bits)
        else:
            draft.write_bytes(file.data)
        return draft

    def _swap_in(self, draft: Path, target: Path, undo: ExitStack) -> None:
        for folder in reversed(target.parents):
            if not folder.exists():
                folder.mkdir()
                undo.callback(folder.rmdir)
        if target.is_symlink():
            old_link = target.readlink()
            draft.replace(target)
            undo.callback(target.symlink_to, old_link)
            undo.callback(target.unlink)
        elif target.is_file():
            old_data, old_bits = target.read_bytes(), stat.S_IMODE(target.stat().st_mode)
            draft.replace(target)
            undo.callback(target.chmod, old_bits)
            undo.callback(write_whole, target, old_data)
        elif target.is_dir():
            inside = min((item.name for item in target.iterdir()), default=None)
            contents = f" that still holds {inside}" if inside else ""
            raise IsADirectoryError(f"{target.relative_to(self.root)} is a folder{contents}")
        elif target.exists():
            raise FileExistsError(f"{target} is not a regular file")
        else:
            draft.replace(target)
            undo.callback(target.unlink)

    def _prune(self, folder: Path, needed: set[Path], undo: ExitStack) -> None:
        """Git keeps no empty folders. One that is `needed` again stays, with its permissions."""
        while folder not in needed and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
            undo.callback(folder.mkdir)
            folder = folder.parent

    def _entry(self, path: str) -> Entry | None:
        try:
            facts = (self.root / path).lstat()
        except (OSError, ValueError):
            return None
        if stat.S_ISLNK(facts.st_mode):
            return Entry(SYMLINK, facts.st_size)
        if stat.S_ISDIR(facts.st_mode):
            return Entry(SUBMODULE, 0) if self._is_repository(path) else None
        if not stat.S_ISREG(facts.st_mode):
            return None
        return Entry(EXECUTABLE if facts.st_mode & stat.S_IXUSR else REGULAR, facts.st_size)

    def _is_repository(self, path: str) -> bool:
        """A nested repository, or a submodule, which is an empty folder until it is checked out."""
        return os.path.lexists(self.root / path / ".git") or path in self._submodules

    @cached_property
    def _submodules(self) -> set[str]:
        listing = self.root / ".gitmodules"
        text = listing.read_text(errors="replace") if listing.is_file() else ""
        return {path.strip().strip('"') for path in re.findall(r"(?m)^[ \t]*path *=(.*)", text)}
