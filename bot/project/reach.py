"""Which parts of a monorepo a change can reach. In doubt, it can."""

import posixpath
import re
from collections.abc import Collection, Mapping

from bot.project.file_kinds import is_noise_name
from bot.project.manifests import is_manifest, own_name
from bot.project.package_managers import upwards
from bot.tree import SUBMODULE, Tree

UNREAD = re.compile(r"^\.github/|\.(md|rst)$|(^|/)\.gitignore$")
"""Files that name folders without making one part use another."""


def folders_affected(tree: Tree, commands: Mapping[str, str], changed: Collection[str]) -> set[str]:
    """`commands` has each part's folder, with the text of its commands.

    A part is unaffected only if every changed file lies in another part, and nothing in it or in
    the files that all parts share names that other part.
    """
    holders = [commands.keys() & set(upwards(posixpath.dirname(path))) for path in changed]
    if not holders or not all(holder - {""} for holder in holders):
        return set(commands)
    affected = set().union(*holders)
    pending = sorted(affected - {""})
    while pending and affected != commands.keys():
        source = pending.pop()
        names = _names_of(tree, source)
        for folder in sorted(commands.keys() - affected):
            nested = source in upwards(folder)
            if nested or _mentions(tree, folder, commands, names):
                affected.add(folder)
                pending.append(folder)
    return affected


def _names_of(tree: Tree, folder: str) -> re.Pattern[bytes]:
    """The folder's own name, and those of the packages in it."""
    inside = (path for path in tree.paths() if path.startswith(f"{folder}/") and is_manifest(path))
    names = {posixpath.basename(folder), *filter(None, (own_name(tree, path) for path in inside))}
    spellings = ("[-_]".join(map(re.escape, re.split("[-_]", name))) for name in sorted(names))
    return re.compile(rf"(?<!\w)({'|'.join(spellings)})(?!\w)".encode(), re.IGNORECASE)


def _mentions(
    tree: Tree, folder: str, commands: Mapping[str, str], names: re.Pattern[bytes]
) -> bool:
    def is_read(path: str) -> bool:
        holders = commands.keys() & set(upwards(posixpath.dirname(path))) - {""}
        entry = tree.entry(path)
        if not entry or entry.mode == SUBMODULE or UNREAD.search(path) or is_noise_name(path):
            return False
        return folder in holders or not holders

    if names.search(commands[folder].encode()):
        return True
    return any(map(names.search, tree.read_many(list(filter(is_read, tree.paths())))))
