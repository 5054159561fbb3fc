"""Finds the ordinary files from which a Python project's build computes its dependencies."""

import posixpath
import re
from collections.abc import Iterable
from functools import cache, partial

from bot.project.manifest_formats import table
from bot.project.manifests import holds_requirements, is_manifest, manifest_in, parse, text_of
from bot.project.package_managers import upwards
from bot.tree import Tree

SUFFIXES = (".py", ".json", ".toml", ".yml", ".yaml", ".cfg", ".ini", ".txt")
BUILD_HOOKS = ("hatch_build.py", "pdm_build.py")
"""Their backends run these without being told to."""
LISTS_PACKAGES = re.compile(
    r"""(?im)(["']|^[ \t-]*)[a-z][\w.-]*(\[[\w, -]*\])?(?:[=~<>]=)[\d%{]"""
    r"""|^[ \t{]*["']?\w*(requires|required|requirements|dependencies|deps)["']? *[:=] *[\[({]"""
)
"""A package with a version, or the start of a list that is named like one of packages."""


def computed_from(old: Tree, new: Tree, changed: Iterable[str]) -> dict[str, str]:
    """The changed files that a build loads and that seem to list packages, each with its manifest.

    A build also loads files for a version or a description, and those need no install.
    """
    build_in = cache(partial(_computing_build, new))
    found = {}
    for path in changed:
        if not path.endswith(SUFFIXES) or is_manifest(path):
            continue
        for manifest, text in filter(None, map(build_in, upwards(posixpath.dirname(path)))):
            if _loads(manifest, text, path) and not holds_requirements(new, path):
                if any(LISTS_PACKAGES.search(text_of(tree, path)) for tree in (old, new)):
                    found[path] = manifest
                break
    return found


def _computing_build(tree: Tree, folder: str) -> tuple[str, str] | None:
    """The manifest that does not list its own dependencies, and the text that computes them."""
    script, project = (posixpath.join(folder, name) for name in ("setup.py", "pyproject.toml"))
    code, data = text_of(tree, script), parse(project, text_of(tree, project))
    if manifest_in(tree, script).steering or re.search(r"[(,]\s*\*\*\w", code):
        return script, code
    if "dependencies" not in str(table(data, "project").get("dynamic")):
        return None
    hooks = (text_of(tree, posixpath.join(folder, name)) for name in BUILD_HOOKS)
    return project, "\n".join([str(table(data, "tool", "hatch", "metadata")), *hooks])


def _loads(manifest: str, text: str, path: str) -> bool:
    """Whether this is the build's hook, or the build names the file or imports it."""
    folder, name = posixpath.split(path)
    if name in BUILD_HOOKS and folder == posixpath.dirname(manifest):
        return True
    if re.search(rf"""["'/]{re.escape(name)}["']""", text):
        return True
    module = posixpath.basename(path.removesuffix("/__init__.py").removesuffix(".py"))
    imported = rf"(?m)^[ \t]*(from|import) [\w., ]*\b{re.escape(module)}\b"
    return path.endswith(".py") and bool(re.search(imported, text))
