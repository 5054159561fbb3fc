"""The config, prompts and house rules of a person's own checkout.

They count as soon as they are saved. One that the person has deleted does not count, but one that
a sparse checkout leaves out does, and comes from git's index.
"""

import os
from functools import cached_property
from pathlib import Path

from bot.config import Config
from bot.config.loading import CONFIG_PATHS, config_in_folder, config_in_tree
from bot.project.paths import is_secret
from bot.tree import SUBMODULE, Entry
from bot.workspace.folder import Folder
from bot.workspace.git import GitCommand

SKIPPED = "S"


class Checkout(Folder):
    """For looking files up by name.

    A link is read as its target, if that is inside the folder and not named like a secret.
    """

    def __init__(self, root: Path) -> None:
        super().__init__(root.resolve())

    def entry(self, path: str) -> Entry | None:
        name = self._target(path)
        if name and self.is_skipped(name):
            return Entry(self._skipped[name], len(self.read(path)))
        return super().entry(name) if name else None

    def read(self, path: str) -> bytes:
        name = self._target(path)
        if name and self.is_skipped(name):
            return GitCommand(self.root)("cat-file", "blob", f":./{name}")
        return (self.root / path).read_bytes()

    def _target(self, path: str) -> str | None:
        file = Path(os.path.realpath(self.root / path))
        if not file.is_relative_to(self.root):
            return None
        name = file.relative_to(self.root).as_posix()
        return None if name != path and is_secret(name) else name

    def is_skipped(self, path: str) -> bool:
        """Whether git has the file, and a sparse checkout leaves it out."""
        return not os.path.lexists(self.root / path) and path in self._skipped

    @cached_property
    def _skipped(self) -> dict[str, str]:
        """Each such file's mode. A folder that is in no repository has none."""
        listed = GitCommand(self.root).attempt("ls-files", "-t", "--stage", "-z").stdout
        modes = {}
        for row in filter(None, os.fsdecode(listed).split("\0")):
            facts, _, path = row.partition("\t")
            tag, mode, *_ = facts.split()
            if tag == SKIPPED and mode != SUBMODULE:
                modes[path] = mode
        return modes


def config_in_checkout(root: Path) -> Config:
    if any((root / path).is_file() for path in CONFIG_PATHS):
        return config_in_folder(root)  # It may be a link to a file anywhere.
    return config_in_tree(Checkout(root))
