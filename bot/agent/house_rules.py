"""The repository's own instructions for agents, read from the trusted tree."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from bot.agent.prompts import join, read_text, tagged
from bot.project.paths import matcher
from bot.tree import Entry, MemoryTree, Tree

IN_ANY_FOLDER = "AGENTS.md"
AT_THE_TOP = (IN_ANY_FOLDER, "CLAUDE.md", ".claude/CLAUDE.md", ".github/copilot-instructions.md")


@dataclass(frozen=True)
class HouseRules:
    """Files with the same text, such as a link and its target, count as one."""

    trusted: Tree = field(default_factory=lambda: MemoryTree({}))
    exclude: Sequence[str] = ()
    """The config's `files.exclude`."""

    def everywhere(self) -> str:
        return tagged("house-rules", join(*dict.fromkeys(map(self._text, AT_THE_TOP))))

    def governing(self, paths: Iterable[str]) -> list[str]:
        """The rules of each folder above these files, outer folders first."""
        folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents}
        rules = []
        for folder in sorted(folders - {"."}):
            text = self._text(f"{folder}/{IN_ANY_FOLDER}")
            if text and text not in map(self._text, AT_THE_TOP):
                rules.append(tagged("house-rules", f"For the files in {folder}/:\n\n{text}"))
        return rules

    def _text(self, path: str) -> str:
        if not self.trusted.entry(path) or matcher(self.exclude)(path):
            return ""
        return (read_text(self.trusted, path) or "").strip()


@dataclass(frozen=True)
class WithoutRules(Tree):
    """Keeps rules from being sent again as files, unless they are what the task is about."""

    tree: Tree
    request: str
    first: Sequence[str]

    def paths(self) -> Iterable[str]:
        for path in self.tree.paths():
            name = posixpath.basename(path)
            is_rules = name == IN_ANY_FOLDER or path in AT_THE_TOP
            if not is_rules or path in self.first or name in self.request:
                yield path

    def entry(self, path: str) -> Entry | None:
        return self.tree.entry(path)

    def read(self, path: str) -> bytes:
        return self.tree.read(path)

    def read_many(self, paths: Sequence[str]) -> Iterator[bytes]:
        return self.tree.read_many(paths)
