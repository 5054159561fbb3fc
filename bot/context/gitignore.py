"""Which paths a tree's own `.gitignore` files match. Git still tracks such files if forced.

Git reads ignore rules only from a checkout, and pathspec alone lets `!folder/` uncover the ignored
files in that folder. So pathspec translates each rule, and they are applied here level by level.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from pathspec import GitIgnoreSpec

from bot.tree import SYMLINK, Tree

_NOTHING = "(?!)"


@dataclass(frozen=True)
class IgnoreRule:
    line: str
    regex: re.Pattern[str]
    ignores: bool
    anchored: bool
    """It holds a slash, so it is matched against the path and not just the name."""

    def matches(self, path: str, name: str) -> bool:
        text = path if self.anchored else name
        found = self.regex.search(text)
        # pathspec also matches all that is in a matching folder, which git decides level by level.
        return bool(found and not (found.lastgroup and found.end() < len(text)))


def rules(data: bytes) -> Iterator[IgnoreRule]:
    # As git reads it, which knows no encoding but UTF-8.
    for line in data.decode("utf-8-sig", "replace").splitlines():
        with suppress(ValueError, re.error):  # Git skips a broken line too.
            (pattern,) = GitIgnoreSpec.from_lines([re.sub(r"/\*\*$", "/**/*", line)]).patterns
            if pattern.regex and pattern.include is not None:
                anchored = "/" in line.rstrip().rstrip("/")
                yield IgnoreRule(line.rstrip(), pattern.regex, pattern.include, anchored)


class IgnoreFile:
    def __init__(self, data: bytes) -> None:
        self._rules = list(rules(data))
        # Most paths match no rule, and one expression finds that out far sooner than hundreds.
        self._any_name = cache(self._joined(anchored=False).match)
        self._any_path = self._joined(anchored=True).match

    def verdict(self, path: str, name: str) -> bool | None:
        if not (self._any_name(name) or self._any_path(path)):
            return None
        return next((r.ignores for r in reversed(self._rules) if r.matches(path, name)), None)

    def _joined(self, *, anchored: bool) -> re.Pattern[str]:
        sources = (rule.regex.pattern for rule in self._rules if rule.anchored == anchored)
        unnamed = (re.sub(r"\(\?P<\w+>", "(?:", source) for source in sources)
        from_start = [source if source[0] == "^" else f".*?{source}" for source in unnamed]
        return re.compile("|".join(from_start) or _NOTHING)


class Ignored:
    def __init__(self, tree: Tree) -> None:
        paths = [
            path
            for path in tree.paths()
            if path.rpartition("/")[2] == ".gitignore"
            and (entry := tree.entry(path))
            and entry.mode != SYMLINK
            and entry.size
        ]
        self._files = {
            path.removesuffix(".gitignore"): IgnoreFile(data)
            for path, data in zip(paths, tree.read_many(paths), strict=True)
        }
        self._folders = {"": False}

    def __call__(self, path: str) -> bool:
        if not self._files:
            return False
        folders = ["", *(path[: slash.end()] for slash in re.finditer("/", path))]
        for depth, folder in enumerate(folders):
            if folder not in self._folders:
                self._folders[folder] = self._matched(folder, folders[:depth])
            if self._folders[folder]:
                return True
        return self._matched(path, folders)

    def _matched(self, path: str, folders: list[str]) -> bool:
        name = path[len(folders[-1]) :]
        for folder in reversed(folders):
            file = self._files.get(folder)
            if file and (verdict := file.verdict(path[len(folder) :], name)) is not None:
                return verdict
        return False
