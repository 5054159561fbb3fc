"""Which requirements and constraints files pip is given for a project's tests."""

import posixpath
import re
from dataclasses import dataclass

from bot.project.ci_workflow import read_ci
from bot.project.detection import requirement_files
from bot.tree import Tree

NAMED_FILE = re.compile(r"""(?<!\S)(?:-|--)(r|c)(?:equirement|onstraint)?[ =]*["']?([\w./-]+)""")


@dataclass(frozen=True)
class PipFiles:
    """Paths from the project's root."""

    requirements: frozenset[str]
    constraints: frozenset[str]


def pip_files(tree: Tree, folder: str) -> PipFiles:
    """Requirements files with the usual names, and what CI's install in this folder names."""
    ci = read_ci(tree)
    named = [("r", name) for name in requirement_files(tree, folder)]
    for command in ci.texts("install", folder):
        named += NAMED_FILE.findall(command) if "pip" in command else []
    for variable in ("PIP_CONSTRAINT", "UV_CONSTRAINT"):
        named += [("c", name) for name in ci.variables.get(variable, "").split()]

    def given_with(flag: str) -> frozenset[str]:
        paths = (posixpath.join(folder, name) for letter, name in named if letter == flag)
        return frozenset(filter(tree.entry, map(posixpath.normpath, paths)))

    return PipFiles(given_with("r"), given_with("c"))
