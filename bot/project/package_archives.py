"""Finds committed packages, such as wheels, that change in a way that no install follows."""

import fnmatch
import posixpath
import re
from collections.abc import Collection, Iterator

from bot.project.dependency_changes import dependency_changes, is_foreign
from bot.project.manifests import (
    holds_requirements,
    is_lock_file,
    is_manifest,
    manifest_in,
    text_of,
)
from bot.tree import Tree

ARCHIVES = (".whl", ".tgz", ".tar.gz", ".tar", ".zip")
FIND_LINKS = re.compile(
    r"""(?:(?<!\S)-f|--find-links|_FIND_LINKS:?)[ =]+(\S+)|"find-links": \[(.*?)\]"""
)
PATH = re.compile(r"[\w.+*/-]+")


def uninstalled_archives(old: Tree, new: Tree, changed: Collection[str]) -> list[str]:
    """An install starts only for a manifest or a lock, and keeps a package of the same version."""
    archives = [path for path in changed if path.endswith(ARCHIVES)]
    if not archives:
        return []
    installs = any(change.needs_install for change in dependency_changes(old, new, changed))
    locks = "\n".join(text_of(new, path) for path in changed if is_lock_file(path))
    patterns = set(_patterns("\n".join(_requests(new))))

    def is_followed(path: str) -> bool:
        is_replaced = old.entry(path) and new.entry(path)
        return posixpath.basename(path) in locks if is_replaced else installs

    return [
        path
        for path in archives
        if not is_followed(path) and any(fnmatch.fnmatch(f"/{path}", one) for one in patterns)
    ]


def _requests(tree: Tree) -> Iterator[str]:
    """What the manifests ask for, and the installs in workflows and in gpte's config."""
    for path in tree.paths():
        if path.startswith((".github/workflows/", ".github/gpte.")):
            lines = text_of(tree, path).replace("\\\n", " ").split("\n")
            yield from (line for line in lines if re.search(r"\binstall\b|FIND_LINKS", line))
        elif (is_manifest(path) or holds_requirements(tree, path)) and not is_foreign(tree, path):
            manifest = manifest_in(tree, path)
            yield from (manifest.steering, *(item.text for item in manifest.requirements))


def _patterns(text: str) -> Iterator[str]:
    """Only the end of a path counts, since it may start at any folder."""
    for path in PATH.findall(text):
        if path.endswith(ARCHIVES):
            steps = [step for step in path.split("/") if step.strip(".")]
            yield posixpath.join("*", *steps[-2:])
    for folder in PATH.findall(" ".join(map(" ".join, FIND_LINKS.findall(text)))):
        yield posixpath.join("*", posixpath.basename(folder.rstrip("/.")), "*")
