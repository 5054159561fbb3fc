"""A throwaway copy of the project, in which commands run.

Once one has run, the copy is hostile. So git on the host works from a repository of its own beside
the copy, the copy's `.git` is only ever replaced, and no link in the copy is followed.
"""

import os
import shutil
import stat
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from bot.disk import erase
from bot.project.paths import is_secret
from bot.tree import SUBMODULE
from bot.workspace.command import GitCommand, GitTree
from bot.workspace.repository import GPTE, Workspace
from bot.workspace.untracked import extras, is_dependency_folder, large_files

MAX_FILE_BYTES = 100 << 20
"""GitHub takes no larger file."""
MAX_DEPTH = 64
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
        self._root = Path(tempfile.mkdtemp(prefix="gpte-scratch-")).resolve()
        self.directory = self._root / "copy" / (workspace.root.name or "project")
        self._repository = self._root / "git"
        self._objects = self._head = self._tag = ""
        self._tracked: dict[str, str] = {}
        self._extras: dict[str, Path] = {}
        """Files that are not in the tree, each with a copy that no command can reach."""
        self._large: dict[str, str] = {}
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._laid_at = 0

    def lay(self, tree: GitTree) -> None:
        """Make the copy hold this tree, committed, and undo what the last command did.

        Dependency folders are left as they are. A file that is put right gets the present time,
        so build tools notice it.
        """
        if not self._objects:
            self._create()
        earlier, self._tracked = self._tracked, self._list(tree)
        folders = _parents(self._tracked)
        loose = {p for p in self._extras if p not in folders and self._is_free(p)}
        loose -= _parents(loose)
        wanted = loose | self._tracked.keys()
        # An earlier tree's files must go, even from a folder that is named like dependencies.
        left = {p for p in _parents(earlier) - folders if is_dependency_folder(self.directory / p)}
        found = dict(self._walk(folders | _parents(loose) | left))
        intact = {
            path
            for path in wanted & found.keys()
            if _stamp(found[path]) == self._stamps.get(path)
            and earlier.get(path) == self._tracked.get(path)
        }
        erase(*(self.directory / path for path in found.keys() - intact))
        self._git("read-tree", "--reset", tree.id)
        self._git("checkout-index", "-fuz", "--stdin", names=self._tracked.keys() - intact)
        large = {path for path, row in self._large.items() if self._tracked.get(path) == row}
        for path in (loose | large) - intact:
            source = self._workspace.root / path if path in large else self._extras[path]
            if not _copy(source, self.directory / path):
                wanted.discard(path)
        if large:
            self._git("update-index", "--assume-unchanged", "-z", "--stdin", names=large)
        self._stamps = {path: self._stamps[path] for path in intact}
        self._stamps |= {p: _stamp(os.lstat(f"{self.directory}/{p}")) for p in wanted - intact}
        self._commit(tree)

    def keep(self) -> None:
        """Let the untracked files that the last command wrote outlast `lay`."""
        self._extras = {p: self._extras[p] for p, _ in self._walk() if p in self._extras}
        for path, facts in self._written():
            if path not in self._tracked and "__pycache__" not in path:
                self._extras[path] = Path(tempfile.mkdtemp(dir=self._root), "file")
                _copy(self.directory / path, self._extras[path])
                self._stamps[path] = _stamp(facts)

    def dirty(self) -> bool:
        """Whether the last command rewrote a file of the tree."""
        return any(path in self._tracked for path, _ in self._written())

    def rewritten(self, tree: GitTree, paths: Iterable[str]) -> GitTree:
        """The laid tree, with what the last command made of these of its files."""
        files = {path for path, facts in self._written() if stat.S_ISREG(facts.st_mode)}
        return self._record(tree, files & self._tracked.keys() & set(paths), set())

    def changed(self, tree: GitTree) -> GitTree:
        """The laid tree with all that the last command changed, except ignored files."""
        written = {path for path, _ in self._written()}
        gone = self._tracked.keys() - dict(self._walk()).keys()
        gone -= {path for path, row in self._tracked.items() if row.startswith(SUBMODULE)}
        new = {path for path in written - self._tracked.keys() if not path.endswith(".rej")}
        words = ("ls-files", "-zo", "--exclude-standard", "--exclude=__pycache__/")
        unignored = set(os.fsdecode(self._git(*words)).split("\0")) if new else set()
        return self._record(tree, written - (new - unignored), gone)

    def reports(self, limit: int) -> Iterator[bytes]:
        """The XML files of at most `limit` bytes that the last command wrote."""

        tracked = _parents(self._tracked)

        def enter(folder: str) -> bool:
            if folder in tracked:
                return True
            path = self.directory / folder
            if path.parent.name == "target":
                return path.name in REPORT_FOLDERS
            return path.name == "target" or not is_dependency_folder(path)

        for path, facts in _scan(self.directory, enter):
            fresh = facts.st_ctime_ns > self._laid_at and facts.st_size <= limit
            if path.endswith(".xml") and fresh and stat.S_ISREG(facts.st_mode):
                with suppress(OSError):
                    yield (self.directory / path).read_bytes()

    def remove(self) -> None:
        erase(self._root)

    def _create(self) -> None:
        workspace = self._workspace
        self.directory.mkdir(parents=True, exist_ok=True)
        words = ("rev-parse", "--show-object-format", "--path-format=absolute", "--git-path")
        kind, objects = os.fsdecode(workspace.git(*words, "objects")).splitlines()
        GitCommand(self._root)(
            *("init", "-q", "--bare", "--template=", "-b", "main", f"--object-format={kind}", "git")
        )
        with (self._repository / "config").open("a") as config:
            config.write(f"[core]\nbare = false\n[user]\nname = gpte\nemail = {GPTE.email}\n")
        # Tools such as setuptools-scm take the project's version from the nearest tag.
        self._tag = (
            workspace.git.attempt("describe", "--tags", "--abbrev=0").stdout.decode().strip()
        )
        rows = self._list(self._base)
        self._large = {path: rows[path] for path in large_files(workspace, self._base)}
        for path in extras(workspace, self._base):
            source = workspace.root / path
            if source.is_dir() and not source.is_symlink():
                if not self._hide(path) and not self._hide(f"{path}/"):
                    self._copy_folder(source, self.directory / path)
            elif not self._hide(path):
                self._extras[path] = source
        self._objects = objects

    def _copy_folder(self, source: Path, target: Path) -> None:
        """`cp` is several times faster than Python here, and shares blocks where it can."""
        target.mkdir(parents=True)
        parts = [
            path.name for path in source.iterdir() if path.is_dir() or not is_secret(path.name)
        ]
        words = ["cp", "-a", "--", *(name for name in parts if name != ".git"), str(target)]
        with subprocess.Popen(words, cwd=source, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not self._stop.is_set():
                self._stop.wait(0.02)
            process.kill()

    def _commit(self, tree: GitTree) -> None:
        parents = ["-p", self._head] if self._head else []
        head = self._git("commit-tree", "-m", "Snapshot", *parents, tree.id).decode().strip()
        revisions = f"{head}\n" + (f"^{self._head}\n" if self._head else "")
        pack = str(self._repository / "objects/pack/pack")
        self._git("pack-objects", "-q", "--revs", "--window=0", pack, stdin=revisions.encode())
        refs = {"heads/main": head} | ({f"tags/{self._tag}": head} if self._tag else {})
        for ref, commit in refs.items():
            (self._repository / "refs" / ref).parent.mkdir(parents=True, exist_ok=True)
            (self._repository / "refs" / ref).write_text(commit + "\n")
        self._head = head
        # The checkout may ignore these through files that the copy lacks.
        names = ["node_modules/", ".venv/", *(f"/{path}" for path in self._extras)]
        (self._repository / "info").mkdir(exist_ok=True)
        (self._repository / "info/exclude").write_bytes(os.fsencode("\n".join(names)))
        shutil.copytree(self._repository, self.directory / ".git")
        self._laid_at = (self.directory / ".git").stat().st_ctime_ns

    def _record(self, tree: GitTree, written: set[str], gone: set[str]) -> GitTree:
        if not written and not gone:
            return tree
        store = {"GIT_OBJECT_DIRECTORY": self._objects}
        self._git("update-index", "--force-remove", "-z", "--stdin", names=gone)
        self._git("update-index", "--add", "--replace", "-z", "--stdin", names=written, env=store)
        return self._workspace.tree(self._git("write-tree", env=store).decode().strip())

    def _list(self, tree: GitTree) -> dict[str, str]:
        """Each path's mode and object. Unlike the tree's own list, it has non-UTF-8 names too."""
        rows = os.fsdecode(self._workspace.git("ls-tree", "-rz", tree.id)).split("\0")[:-1]
        return {path: facts for facts, path in (row.split("\t", 1) for row in rows)}

    def _is_free(self, path: str) -> bool:
        rows = (self._tracked.get(name) for name in (path, *_parents([path])))
        return all(row is None or row.startswith(SUBMODULE) for row in rows)

    def _walk(self, needed: set[str] | None = None) -> Iterator[tuple[str, os.stat_result]]:
        """Given the folders that are needed, any other is listed whole instead of entered."""
        known = _parents(self._tracked) if needed is None else needed

        def enter(folder: str) -> bool:
            if folder in known:
                return True
            path = self.directory / folder
            return not is_dependency_folder(path) and (
                needed is None or any(_dependencies_in(path))
            )

        for path, facts in _scan(self.directory, enter):
            if not (stat.S_ISDIR(facts.st_mode) and is_dependency_folder(self.directory / path)):
                yield path, facts

    def _written(self) -> Iterator[tuple[str, os.stat_result]]:
        for path, facts in self._walk():
            if stat.S_IFMT(facts.st_mode) not in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR):
                erase(self.directory / path)  # Reading a pipe named `.gitignore` would hang git.
            elif stat.S_ISDIR(facts.st_mode) or ".git" in path.lower().split("/"):
                continue
            elif facts.st_size <= MAX_FILE_BYTES and _stamp(facts) != self._stamps.get(path):
                yield path, facts

    def _git(
        self,
        *words: str,
        names: Iterable[str] = (),
        stdin: bytes = b"",
        env: dict[str, str] | None = None,
    ) -> bytes:
        """Without the user's settings, a hostile `.gitattributes` finds no filter to run."""
        git = GitCommand(self.directory, (f"--git-dir={self._repository}", "--work-tree=."))
        plain = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        plain["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{self._objects}"'
        stdin += b"".join(os.fsencode(name) + b"\0" for name in sorted(names))
        return git(*words, stdin=stdin, env=plain | (env or {}))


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


def _dependencies_in(folder: Path) -> Iterator[str]:
    found = _scan(folder, lambda path: not is_dependency_folder(folder / path))
    return (p for p, facts in found if stat.S_ISDIR(facts.st_mode) and not p.endswith(".git"))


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
