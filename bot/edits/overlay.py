"""A tree as a reply has changed it so far. Each file is read at most once."""

from functools import cached_property

from bot.edits.hunks import Refused, Rejected
from bot.edits.paths import completions, parents
from bot.tree import Changes, File, Tree

MAX_FILE_BYTES, MAX_FILE_LINES = 50_000_000, 1_000_000
MISSING = "The file does not exist."


class Overlay:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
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

    def check_room(self, path: str, leaving: str = "") -> None:
        """A name is a file or a folder, never both. The file at `leaving` is about to go."""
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
