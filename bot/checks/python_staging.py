"""Finds what setuptools has left of one build, and would put into the next.

It never empties `build/lib`, and it reads its old list of sources back. A wheel would then hold
files that the change deletes or stops shipping.
"""

import posixpath
import re
from collections.abc import Iterable

from bot.checks.project_pythons import OWN_ENVIRONMENTS
from bot.project.command_words import words_reached
from bot.tree import Tree

BUILDERS = OWN_ENVIRONMENTS | {"pip", "pip3", "uv"}
STAGED = re.compile(r"(.*/)?build/lib(\.[^/]+)?/.+")
PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


def staged_files(tree: Tree, untracked: Iterable[str], folder: str, checks: str) -> set[str]:
    """None, unless these checks may build the project. Others may use that build as it is."""

    def is_staged(path: str) -> bool:
        if found := STAGED.fullmatch(path):
            return any(tree.entry(posixpath.join(found[1] or "", name)) for name in PROJECT_FILES)
        return path.endswith(".egg-info/SOURCES.txt")

    staged = set(filter(is_staged, untracked))
    return staged if staged and words_reached(tree, folder, checks) & BUILDERS else set()
