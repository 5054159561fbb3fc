"""What the model may see. Every file's content reaches a prompt through `Scope.read`."""

import copy
from collections.abc import Iterable, Iterator

from bot.config import Files
from bot.context.gitignore import Ignored
from bot.project.paths import is_secret, matcher
from bot.text.secrets import holds_credential
from bot.tree import SUBMODULE, SYMLINK, Tree

LARGEST = 10_000_000
"""Bytes. A larger file is never opened."""


class Scope:
    def __init__(self, tree: Tree, files: Files) -> None:
        self.tree = tree
        self.files = files
        self._included = matcher(files.include)
        self._excluded = matcher(files.exclude)
        self._ignored = Ignored(tree)
        self._allowed: dict[str, bool] = {}

    def at(self, tree: Tree) -> "Scope":
        """The same rules on a changed tree, so that editing `.gitignore` uncovers nothing."""
        scope = copy.copy(self)
        scope.tree = tree
        return scope

    def forbidden(self, path: str) -> str | None:
        """Why the path is excluded, secret or ignored, as words that follow "it is"."""
        if reason := self._forbidden_name(path):
            return reason
        if self.is_file(path) and holds_credential(self.tree.read(path)):
            return "a file that holds a credential"
        return None

    def hidden(self, path: str) -> str | None:
        """Why the path is never shown: it is forbidden, or outside `files.include`."""
        if reason := self.forbidden(path):
            return reason
        return None if self._included(path) else "outside files.include"

    def includes_nothing(self) -> bool:
        """There are files, and the config's patterns leave none of them."""
        left = (self._included(path) and not self._excluded(path) for path in self.tree.paths())
        return any(self.tree.paths()) and not any(left)

    def paths(self) -> list[str]:
        """The paths that their names do not hide. `read` may still withhold some."""
        return [path for path in self.tree.paths() if self._allowed_name(path)]

    def is_file(self, path: str) -> bool:
        """It exists, is neither a link nor a submodule, and is small enough to open."""
        entry = self.tree.entry(path)
        return bool(entry and entry.mode not in (SYMLINK, SUBMODULE) and entry.size <= LARGEST)

    def size(self, path: str) -> int:
        entry = self.tree.entry(path)
        return entry.size if entry else 0

    def read(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Streams those of the paths that are files and are not hidden."""
        wanted = [path for path in paths if self.is_file(path) and self._allowed_name(path)]
        for path, data in zip(wanted, self.tree.read_many(wanted), strict=True):
            if not holds_credential(data):
                yield path, data

    def _allowed_name(self, path: str) -> bool:
        if path not in self._allowed:
            self._allowed[path] = self._included(path) and not self._forbidden_name(path)
        return self._allowed[path]

    def _forbidden_name(self, path: str) -> str | None:
        # A `.rej` file holds lines of the file it is named for, and is ignored only as litter.
        subject = path.removesuffix(".rej")
        if self._excluded(path) or (subject != path and self._excluded(subject)):
            return "in files.exclude"
        if is_secret(subject):
            return "a secret file"
        return "ignored by .gitignore" if self._ignored(subject) else None
