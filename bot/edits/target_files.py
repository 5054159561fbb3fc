"""The files that a reply is aimed at: which it may touch, and what they hold so far."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property

from bot.edits.hunks import Doubtful, Refused, Rejected
from bot.tree import SUBMODULE, SYMLINK, Changes, File, Tree

MAX_NAME, MAX_PATH = 255, 1024

MAX_FILE_BYTES, MAX_FILE_LINES = 50_000_000, 1_000_000
UNLISTED = "An untracked or ignored file has this path and must stay as it is. Use another name."
MISSING = "The file does not exist."
NOTHING_TO_DELETE = "There is no such file to delete. If another is meant, correct the path."
MANY_FILES = "A diff deletes one file, not a folder or a pattern. Name each file."


def normal(path: str) -> str:
    """The path with forward slashes and no empty or `.` parts. An absolute path stays absolute."""
    path = path.replace("\\", "/")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    return "/" * path.startswith("/") + "/".join(parts)


def check_name(path: str) -> None:
    parts = path.split("/")
    if re.match(r"/|~/|[A-Za-z]:/", path) or ".." in parts:
        raise Refused("The path is outside the repository.")
    if any(map(_is_git_folder, parts)):
        raise Refused("The path is inside `.git`.")
    if any(unicodedata.category(char) in ("Cc", "Cs") for char in path):
        raise Refused("The path has control characters.")
    if len(path.encode()) > MAX_PATH or any(len(part.encode()) > MAX_NAME for part in parts):
        raise Refused("The path is too long.")


def is_file(tree: Tree, name: str) -> bool:
    path = normal(name[: 2 * MAX_PATH])
    try:
        check_name(path)
    except Refused:
        return False
    return bool(path) and tree.entry(path) is not None


def check_place(tree: Tree, path: str) -> None:
    for step in (*parents(path), path):
        entry = tree.entry(step)
        if entry and entry.mode == SYMLINK:
            raise Refused(f"`{step}` is a symbolic link.")
        if entry and entry.mode == SUBMODULE:
            raise Refused(f"`{step}` is a submodule.")


def parents(path: str) -> list[str]:
    return [path[:at] for at, char in enumerate(path) if char == "/"]


def completions(path: str, known: Iterable[str]) -> list[str]:
    """The files whose paths end so. Accents may be composed in one and not in the other."""
    ending = "/" + unicodedata.normalize("NFC", path)
    return sorted(k for k in known if unicodedata.normalize("NFC", "/" + k).endswith(ending))


def covers(path: str, known: Iterable[str]) -> bool:
    """Whether the path, as a folder or a pattern, stands for any of these files."""
    if "*" in path:
        return any(fnmatchcase(name, path) for name in known)
    return any(name.startswith(path + "/") for name in known)


def only(candidates: list[str]) -> str:
    if len(candidates) > 1:
        names = ", ".join(f"`{name}`" for name in candidates[:5])
        raise Rejected(f"The path is ambiguous: it could be {names}. Give it in full.")
    return candidates[0]


def _is_git_folder(name: str) -> bool:
    """Also by the spellings that macOS and Windows treat as the same name."""
    visible = "".join(char for char in name if unicodedata.category(char) != "Cf")
    return visible.partition(":")[0].rstrip(". ").lower() in (".git", "git~1")


class Overlay:
    def __init__(
        self,
        tree: Tree,
        unlisted: Callable[[str], bool],
        existed: Callable[[str], bool] = lambda path: False,
    ) -> None:
        self.tree = tree
        self._unlisted, self._existed = unlisted, existed
        self._originals: dict[str, File | None] = {}
        self._files: dict[str, File | None] = {}
        self._new_folders: set[str] = set()
        self._editable: set[str] = set()

    def changes(self) -> Changes:
        return {path: file for path, file in self._files.items() if file != self.original(path)}

    def knows(self, path: str) -> bool:
        """Whether there is, or was, such a file."""
        return path in self._files or self.tree.entry(path) is not None

    def original(self, path: str) -> File | None:
        if path not in self._originals:
            entry = self.tree.entry(path)
            if entry and entry.size > MAX_FILE_BYTES:
                raise Refused(f"The file is larger than {MAX_FILE_BYTES // 10**6} MB.")
            self._originals[path] = File(self.tree.read(path), entry.mode) if entry else None
        return self._originals[path]

    def current(self, path: str) -> File | None:
        return self._files[path] if path in self._files else self.original(path)

    def text(self, path: str) -> File:
        """The file, which must exist and be text."""
        file = self.current(path)
        if file is None:
            self.check_listed(path)
            raise Rejected(MISSING)
        if path not in self._editable:
            if b"\0" in file.data:
                raise Refused("The file is binary.")
            if file.data.count(b"\n") > MAX_FILE_LINES:
                raise Refused(f"The file has more than {MAX_FILE_LINES:,} lines.")
            self._editable.add(path)
        return file

    def put(self, path: str, file: File | None) -> None:
        self._files[path] = file
        self._new_folders.update(parents(path))

    def completions(self, path: str) -> list[str]:
        return completions(path, {*self._paths, *self._files})

    def check_is_deleted(self, path: str) -> None:
        """For a path that has no file. If it never had one, it may be misspelt."""
        self.check_listed(path)
        is_many = ("*" in path or path in self._folders) and covers(path, self._paths)
        if is_many and covers(path, (name for name in self._paths if self._files.get(name, True))):
            raise Rejected(MANY_FILES)
        if not (is_many or self.knows(path) or self._existed(path)):
            raise Doubtful(NOTHING_TO_DELETE)

    def check_listed(self, path: str) -> None:
        if not self.knows(path) and self._unlisted(path):
            raise Rejected(UNLISTED)

    def check_room(self, path: str, leaving: str = "") -> None:
        """A name is a file or a folder, never both. The file at `leaving` is about to go."""
        self.check_listed(path)
        for parent in parents(path):
            is_file = self._files[parent] if parent in self._files else self.tree.entry(parent)
            if is_file and parent != leaving:
                raise Rejected(f"`{parent}` is a file, not a folder.")
        if path in self._folders or path in self._new_folders:
            inside = (name for name in (*self._paths, *self._files) if name.startswith(path + "/"))
            if any(name != leaving and self._files.get(name, True) for name in inside):
                raise Rejected("The path is a folder.")

    @cached_property
    def _paths(self) -> list[str]:
        return list(self.tree.paths())

    @cached_property
    def _folders(self) -> set[str]:
        deepest = {path[: path.rfind("/") + 1] for path in self._paths}
        return {folder for path in deepest for folder in parents(path)}
