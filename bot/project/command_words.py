"""What a shell command of the project's names: programs, files and folders."""

import posixpath
import re

from bot.project.manifests import text_of
from bot.tree import Tree

PROGRAMS = {
    "python": {"python", "python3", "pytest", "uv", "poetry"},
    "node": {"node", "npm", "npx", "pnpm", "yarn"},
    "go": {"go"},
    "rust": {"cargo"},
    "maven": {"mvn", "mvnw"},
    "gradle": {"gradle", "gradlew"},
}
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
RECIPES = {"make": MAKEFILES, "just": ("justfile", "Justfile"), "task": ("Taskfile.yml",)}


def paths_named(folder: str, command: str) -> set[str]:
    """Each word as a path from the repository's root, for a command that runs in `folder`."""
    words = re.findall(r"[\w./-]+", command)
    return {posixpath.normpath(posixpath.join(folder, word)) for word in words}


def words_reached(tree: Tree, folder: str, command: str) -> set[str]:
    """The words of a command, and of the shell scripts and Makefile that it runs."""
    words = _words(command)
    recipes = _recipes(command)
    for path in paths_named(folder, " ".join([command, *recipes])):
        text = text_of(tree, path)
        is_script = path.endswith(".sh") or re.match(r"#!.*sh\b", text)
        if is_script or posixpath.basename(path) in recipes:
            words |= _words(re.sub(r"(?m)^\s*#.*", "", text))
    return words


def files_reached(tree: Tree, folder: str, command: str) -> set[str]:
    """The shell scripts and Makefiles that a command runs, and those that these name in turn."""
    found: set[str] = set()
    due = [command]
    while due:
        text = due.pop()
        for path in paths_named(folder, " ".join([text, *_recipes(text)])) - found:
            content = text_of(tree, path)
            is_recipe = any(posixpath.basename(path) in names for names in RECIPES.values())
            if is_recipe or path.endswith((".sh", ".mk")) or re.match(r"#!.*sh\b", content):
                found.add(path)
                due.append(content)
    return found


def ecosystems_named(words: set[str]) -> list[str]:
    return [name for name, programs in PROGRAMS.items() if programs & words]


def _recipes(command: str) -> list[str]:
    return [name for program in _words(command) & RECIPES.keys() for name in RECIPES[program]]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w.-]+", text))
