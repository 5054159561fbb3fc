"""A throwaway copy of the project, in which commands run.

Once one has run, the copy is hostile. So git on the host works from a repository of its own beside
the copy, the copy's `.git` is only ever replaced, and no link in the copy is followed.
"""

import filecmp
import math
import os
import re
import shutil
import stat
import subprocess
import tempfile
import threading
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from bot.disk import copy_words, erase, temporary_folder
from bot.text.secrets import without_bundler_logins
from bot.tree import SUBMODULE
from bot.workspace import lfs
from bot.workspace.git import GitTree
from bot.workspace.repository import Workspace
from bot.workspace.scratch_repository import ScratchRepository
from bot.workspace.untracked import (
    OFTEN_COMMITTED,
    find_untracked,
    is_dependency_folder,
)

MAX_FILE_BYTES = 100 << 20
"""GitHub takes no larger file."""
WROTE_TOO_MUCH = f"wrote more than GitHub's limit of {MAX_FILE_BYTES >> 20} MiB"
MAX_DEPTH = 64
MAX_EXPLAINED = 5
REPORT_FOLDERS = ("surefire-reports", "failsafe-reports", "test-reports", "nextest")
"""Where, inside `target`, runners leave their reports."""


class Scratch:
    def __init__(
        self,
        workspace: Workspace,
        base: GitTree,
        stop: threading.Event,
        hide: Callable[[str], bool] = lambda path: False,
    ) -> None:
        """`base` is the tree that the checkout's submodules and LFS files belong to.

        `hide` keeps out more of the checkout's untracked files. Git's objects in the copy are
        those of the trees that were laid, and no others.
        """
        self._workspace, self._base, self._stop, self._hide = workspace, base, stop, hide
        self._root = temporary_folder("gpte-scratch-")
        self.directory = self._root / "copy" / (workspace.root.name or "project")
        self._tracked: dict[str, str] = {}
        """Each path of the laid tree, with its mode and object."""
        self._often_committed: tuple[str, ...] = OFTEN_COMMITTED
        """With `node_modules`, if the laid tree has files in one."""
        self._offered: set[str] = set()
        """New files that `changed` has put in a tree since then."""
        self._extras: dict[str, Path] = {}
        """Files that are not in the tree, each with a copy that no command can reach."""
        self._installed: set[str] = set()
        """The dependency folders that came from the checkout."""
        self._left_out: dict[str, str] = {}
        self._large: dict[str, str] = {}
        """For an LFS pointer's mode and object, the path of its contents in the checkout."""
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._laid_at = 0

    def lay(self, tree: GitTree) -> None:
        """Make the copy hold this tree, committed, and undo what the last command did.

        Dependency folders are left as they are. A file that is put right gets the present time,
        so build tools notice it.
        """
        if not self._laid_at:
            self._bring_untracked()
        earlier, self._tracked = self._tracked, self._list(tree)
        folders = _parents(self._tracked)
        own = {"node_modules"} & {folder.rpartition("/")[2] for folder in folders}
        self._often_committed = (*OFTEN_COMMITTED, *own)
        loose = {p for p in self._extras if p not in folders and self._is_free(p)}
        loose -= _parents(loose)
        wanted = loose | self._tracked.keys()
        # An earlier tree's files must go, even from a folder that is named like dependencies.
        stale, self._offered = (earlier.keys() | self._offered) - wanted, set()
        emptied = {p for p in _parents(stale) - folders if self._is_dependency_folder(p)}
        found = dict(self._walk(folders | _parents(loose) | emptied))
        intact = {
            path
            for path in wanted & found.keys()
            if _stamp(found[path]) == self._stamps.get(path)
            and earlier.get(path) == self._tracked.get(path)
        }
        erase(*(self.directory / path for path in found.keys() - intact))
        self._repository.check_out(tree, self._tracked.keys() - intact)
        large = {p: self._large[row] for p, row in self._tracked.items() if row in self._large}
        for path in (loose | large.keys()) - intact:
            source = self._workspace.root / large[path] if path in large else self._extras[path]
            if not _copy(source, self.directory / path):
                wanted.discard(path)
        self._repository.assume_unchanged(set(large))
        self._stamps = {path: self._stamps[path] for path in intact}
        self._stamps |= {p: _stamp(os.lstat(f"{self.directory}/{p}")) for p in wanted - intact}
        # `sandbox.paths` can show a file that was left out, which leaves an empty one in its place.
        left_out = [*self._workspace.left_out, *self._left_out]
        untracked = [*self._extras, *self._installed, *left_out]
        self._repository.commit(tree, untracked, {"node_modules", ".venv"} - own)
        self._laid_at = (self.directory / ".git").stat().st_ctime_ns

    def keep(self, only: Container[str] | None = None) -> None:
        """Let the untracked files that the last command wrote outlast `lay`."""
        if only is None:  # Those in dependency folders too, which stay without a copy.
            self._offered = set()
        self._extras = {p: self._extras[p] for p, _ in self._walk() if p in self._extras}
        for path, facts in self._written():
            is_wanted = "__pycache__" not in path if only is None else path in only
            if is_wanted and path not in self._tracked:
                self._extras[path] = self._private_file()
                _copy(self.directory / path, self._extras[path])
                self._stamps[path] = _stamp(facts)

    def forget(self, paths: Container[str]) -> None:
        """The next `lay` removes these untracked files."""
        self._extras = {path: copy for path, copy in self._extras.items() if path not in paths}

    def untracked(self) -> list[str]:
        """The files that `lay` put beside the tree, outside dependency folders."""
        return [path for path in self._stamps if path not in self._tracked]

    def take_out(self, paths: Iterable[str]) -> None:
        """Removes these untracked files until the next `lay`."""
        erase(*(self.directory / path for path in set(self.untracked()).intersection(paths)))

    def is_as_kept(self, path: str) -> bool:
        """Whether the untracked file that a command wrote here equals the one that `lay` puts."""
        file, kept = self.directory / path, self._extras.get(path)
        with suppress(OSError):
            if kept and not file.is_symlink():
                return filecmp.cmp(file, kept, shallow=False)
        return False

    def dirty(self) -> bool:
        """Whether the last command rewrote a file of the tree."""
        return any(path in self._tracked for path, _ in self._written())

    def rewritten(self, tree: GitTree, paths: Iterable[str]) -> GitTree:
        """The laid tree, with what the last command made of these of its files."""
        files = {path for path, facts in self._written() if stat.S_ISREG(facts.st_mode)}
        return self._repository.record(tree, files & self._tracked.keys() & set(paths), set())

    def changed(self, tree: GitTree) -> GitTree:
        """The laid tree with all that the last command changed, except ignored files.

        A `.rej` file counts even if it is ignored: it holds a change that has yet to be made.
        """
        written, gone = self.touched()
        written = {path for path in written if not is_too_large(self.directory / path)}
        self._offered |= written - self._tracked.keys()
        return self._repository.record(tree, written, gone)

    def touched(self) -> tuple[set[str], set[str]]:
        """The paths that the last command wrote, except ignored ones, and those that it deleted."""
        written = {path for path, _ in self._written(self._often_committed, limit=math.inf)}
        gone = self._tracked.keys() - dict(self._walk()).keys()
        gone -= {path for path, row in self._tracked.items() if row.startswith(SUBMODULE)}
        new = {path for path in written - self._tracked.keys() if not path.endswith(".rej")}
        if new:
            written -= new - self._repository.unignored(new)
        return written, gone

    def new_files(self) -> list[str]:
        """Those that the last command wrote outside dependency folders, ignored or not."""
        return sorted(path for path, _ in self._written() if path not in self._tracked)

    def written_anywhere(self) -> Iterator[str]:
        """The files that the last command wrote, even in dependency folders."""
        for path, facts in _scan(self.directory, lambda folder: True):
            if facts.st_ctime_ns > self._laid_at and not stat.S_ISDIR(facts.st_mode):
                yield path

    def explain(self, output: str) -> dict[str, str]:
        """A sentence for each of the checkout's files that `output` names and the copy lacks."""
        left_out = self._workspace.left_out | self._left_out
        words = {word.rstrip(".") for word in re.findall(r"[\w.@+-]+", output)}
        named = [path for path in left_out if Path(path).name in words and not self._hide(path)]
        return {
            path: f"gpte kept {path} out of the sandbox, because it {left_out[path]}. "
            "To let it in, list it in `sandbox.paths`."
            for path in sorted(set(named) - self._tracked.keys())[:MAX_EXPLAINED]
        }

    def reports(self, limit: int) -> Iterator[bytes]:
        """The XML files of at most `limit` bytes that the last command wrote."""

        tracked = _parents(self._tracked)

        def enter(folder: str) -> bool:
            if folder in tracked:
                return True
            path = self.directory / folder
            if path.parent.name == "target":
                return path.name in REPORT_FOLDERS
            return path.name == "target" or not self._is_dependency_folder(folder)

        for path, facts in _scan(self.directory, enter):
            fresh = facts.st_ctime_ns > self._laid_at and facts.st_size <= limit
            if path.endswith(".xml") and fresh and stat.S_ISREG(facts.st_mode):
                with suppress(OSError):
                    yield (self.directory / path).read_bytes()

    def remove(self) -> None:
        erase(self._root)

    @cached_property
    def _repository(self) -> ScratchRepository:
        return ScratchRepository(self._workspace, self._root / "git", self.directory)

    def _bring_untracked(self) -> None:
        workspace = self._workspace
        self.directory.mkdir(parents=True, exist_ok=True)
        if large := list(lfs.checked_out(workspace, self._base)):
            rows = self._list(self._base)
            self._large = {rows[path]: path for path in filterfalse(self._hide, large)}
        found = find_untracked(workspace, self._base)
        self._left_out = found.left_out
        self._extras = {path: workspace.root / path for path in found.files if not self._hide(path)}
        for path in filterfalse(self._hide, found.bundler_settings):
            settings = (workspace.root / path).read_bytes()
            self._extras[path] = self._private_file()
            self._extras[path].write_bytes(without_bundler_logins(settings))
        for folder in found.dependency_folders:
            if not self._hide(folder) and not self._hide(f"{folder}/"):
                self._bring_dependencies(folder)

    def _bring_dependencies(self, folder: str) -> None:
        target = self.directory / folder
        target.mkdir(parents=True, exist_ok=True)
        words = copy_words(self._workspace.root / folder, target)
        with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not self._stop.is_set():
                self._stop.wait(0.02)
            process.kill()
        self._installed.add(folder)
        erase(target / ".git")
        for path, facts in _scan(target, lambda path: True):
            # Of what is not entered, only a package's own repository has settings.
            name = f"{path}/config" if stat.S_ISDIR(facts.st_mode) else path
            if stat.S_ISLNK(facts.st_mode):
                continue
            if reason := self._workspace.secret_files.reason_among_dependencies(folder, name):
                self._left_out[f"{folder}/{name}"] = reason
                erase(target / name)

    def _private_file(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._root), "file")

    def _is_dependency_folder(self, folder: str) -> bool:
        return folder in self._installed or is_dependency_folder(self.directory / folder)

    def _list(self, tree: GitTree) -> dict[str, str]:
        """Each path's mode and object. Unlike the tree's own list, it has non-UTF-8 names too."""
        rows = os.fsdecode(self._workspace.git("ls-tree", "-rz", tree.id)).split("\0")[:-1]
        return {path: facts for facts, path in (row.split("\t", 1) for row in rows)}

    def _is_free(self, path: str) -> bool:
        rows = (self._tracked.get(name) for name in (path, *_parents([path])))
        return all(row is None or row.startswith(SUBMODULE) for row in rows)

    def _walk(
        self, needed: set[str] | None = None, also_in: tuple[str, ...] = ()
    ) -> Iterator[tuple[str, os.stat_result]]:
        """All but what is in dependency folders, unless their name is in `also_in`.

        Given the folders that are needed, any other is listed whole instead of entered.
        """
        known = _parents(self._tracked) if needed is None else needed

        def enter(folder: str) -> bool:
            if folder in known:
                return True
            if self._is_dependency_folder(folder):
                return folder.rpartition("/")[2] in also_in
            return needed is None or self._holds_dependencies(folder)

        for path, facts in _scan(self.directory, enter):
            if not (stat.S_ISDIR(facts.st_mode) and self._is_dependency_folder(path)):
                yield path, facts

    def _holds_dependencies(self, folder: str) -> bool:
        def enter(path: str) -> bool:
            return not self._is_dependency_folder(f"{folder}/{path}")

        found = _scan(self.directory / folder, enter)
        return any(stat.S_ISDIR(facts.st_mode) and not p.endswith(".git") for p, facts in found)

    def _written(
        self, also_in: tuple[str, ...] = (), limit: float = MAX_FILE_BYTES
    ) -> Iterator[tuple[str, os.stat_result]]:
        for path, facts in self._walk(also_in=also_in):
            if stat.S_IFMT(facts.st_mode) not in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR):
                erase(self.directory / path)  # Reading a pipe named `.gitignore` would hang git.
            elif stat.S_ISDIR(facts.st_mode) or ".git" in path.lower().split("/"):
                continue
            elif facts.st_size <= limit and not self._is_as_laid(path, facts):
                yield path, facts

    def _is_as_laid(self, path: str, facts: os.stat_result) -> bool:
        if path not in self._stamps:
            # A renamed folder's files keep their times, so time counts only among dependencies.
            is_older = facts.st_ctime_ns < self._laid_at and path not in self._tracked
            return is_older and not set(path.split("/")).isdisjoint(self._often_committed)
        if _stamp(facts) == self._stamps[path]:
            return True
        # To git, a large file that was written again unchanged would differ from its pointer.
        source = self._large.get(self._tracked.get(path, ""))
        if source and stat.S_ISREG(facts.st_mode):
            return filecmp.cmp(self._workspace.root / source, self.directory / path, shallow=False)
        return False


def is_too_large(file: Path) -> bool:
    """Whether no tree may take it. `Scratch.touched` names such a file, and `changed` omits it."""
    try:
        return file.lstat().st_size > MAX_FILE_BYTES
    except OSError:
        return False


def _scan(root: Path, enter: Callable[[str], bool]) -> Iterator[tuple[str, os.stat_result]]:
    """Files, links and the folders that were not entered. Nothing named `.git` is entered."""
    pending = [""]
    while pending:
        folder = pending.pop()
        place = f"{root}/{folder}"
        if not os.access(place, os.R_OK | os.W_OK | os.X_OK):
            Path(place).chmod(0o755)
        for entry in list(os.scandir(place)):
            path, facts = folder + entry.name, entry.stat(follow_symlinks=False)
            sane = entry.name != ".git" and path.count("/") < MAX_DEPTH and len(path) < 2048
            if stat.S_ISDIR(facts.st_mode) and sane and enter(path):
                pending.append(path + "/")
            else:
                yield path, facts


def _parents(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def _stamp(facts: os.stat_result) -> tuple[int, ...]:
    """No command can set `ctime`, so any change shows."""
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def _copy(source: Path, target: Path) -> bool:
    """An ignored file may be gone or unreadable by now, which is no reason to stop."""
    with suppress(FileNotFoundError, PermissionError, IsADirectoryError):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.copy2(source, target, follow_symlinks=False)
        return True
    return False
