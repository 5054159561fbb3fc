"""Works out the Go modules that a command builds."""

import posixpath
import re

from bot.project.command_folders import calls_in, joined
from bot.project.manifests import text_of
from bot.project.package_managers import nearest
from bot.tree import Tree

MANIFEST = "go.mod"
PLAIN_CALL = re.compile(
    r"\s*(\w+=\S* +)*(go +(-C[ =]\S+ +)?(test|build|vet|list|mod|tool cover)|gotestsum|grep|tee)\b"
)
BEYOND_FOLDERS = re.compile(
    r"\$(?!\(go list )|[`*]| (all|work|-m|-modfile|-overlay|--raw-command)\b|GOWORK=(?!off)"
)


def built_modules(tree: Tree, folder: str, command: str, modules: set[str]) -> set[str]:
    """Those that the command may compile. With another program than Go, that is any."""
    calls = list(calls_in(folder, command.replace(" -- ", " ")))
    if BEYOND_FOLDERS.search(command) or not all(PLAIN_CALL.match(call) for _, call in calls):
        return modules
    every = {posixpath.dirname(p) for p in tree.paths() if posixpath.basename(p) == MANIFEST}
    workspaces = [path for path in tree.paths() if posixpath.basename(path) == "go.work"]
    due = {module for call in calls for module in _picked(tree, *call, every)}
    due.update(*(_replacements(tree, path) for path in workspaces))
    built: set[str] = set()
    while due and not modules <= built:
        built |= due
        used = {one for up in due for one in _replacements(tree, posixpath.join(up, MANIFEST))}
        if workspaces and not modules <= built:  # Its members need no `require` or `replace`.
            used |= _imported(tree, due, every - built)
        due = used - built
    return modules & built


def _picked(tree: Tree, folder: str, call: str, every: set[str]) -> set[str]:
    """A pattern such as `./...` stops at each other `go.mod`. One of import paths does not."""
    if moved := re.search(r" -C[ =]+(\S+)", call):
        folder = joined(folder, moved[1])
    words = re.split(r"[\s=,]+", call)
    paths = [joined(folder, word) for word in words if word.startswith(".")]
    prefixes = tuple(word.partition("...")[0] for word in words if word.endswith("..."))
    names = {module: _name(tree, module) for module in every}
    return {nearest(tree, path, [MANIFEST]) for path in (folder, *paths)} | {
        module
        for module, name in names.items()
        if name.startswith(prefixes) or any(f"{word}/".startswith(f"{name}/") for word in words)
    }


def _replacements(tree: Tree, path: str) -> set[str]:
    found = re.findall(r'=>\s*"?(\.[^\s"]*)', text_of(tree, path))
    return {joined(posixpath.dirname(path), folder) for folder in found}


def _imported(tree: Tree, importers: set[str], modules: set[str]) -> set[str]:
    files = (p for p in tree.paths() if p.endswith(".go"))
    texts = (text_of(tree, p) for p in files if nearest(tree, p, [MANIFEST]) in importers)
    paths = {f"{path}/" for text in texts for path in re.findall(r'"([\w./~-]+)"', text)}
    names = {module: f"{_name(tree, module)}/" for module in modules}
    return {module for module, name in names.items() if any(p.startswith(name) for p in paths)}


def _name(tree: Tree, module: str) -> str:
    found = re.search(r'(?m)^module\s+"?([^\s"]+)', text_of(tree, posixpath.join(module, MANIFEST)))
    return found[1] if found else ""
