"""Finds the files that a script moved to where no new file is looked for.

Dependency folders and tools' litter are passed over when a command's changes are read. But a
project may track such files, as `static/vendor/` or a fixture's `node_modules/`, and half of their
move would delete them.
"""

import os
import stat
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from posixpath import basename

from bot import edits
from bot.tree import Changes, File, Tree

LARGEST = 10_000_000
"""Bytes of a file that is read to be compared."""

Listing = Mapping[str, os.stat_result]


def list_copy(root: Path) -> Listing:
    """Every file and link. A command has had the copy, so no link is followed."""
    found, pending = {}, [""]
    while pending:
        folder = pending.pop()
        with suppress(OSError):
            for entry in list(os.scandir(root / folder)):
                if not entry.is_dir(follow_symlinks=False):
                    found[folder + entry.name] = entry.stat(follow_symlinks=False)
                elif entry.name != ".git":
                    pending.append(f"{folder}{entry.name}/")
    return found


def strays(
    root: Path, before: Listing, tree: Tree, changes: Changes, named: Collection[str]
) -> Changes:
    """The deleted files, at new paths that neither `changes` nor `named` has.

    `before` lists the copy as it held `tree`, when the script began.
    """
    gone: defaultdict[str, dict[str, File]] = defaultdict(dict)
    for path, file in changes.items():
        if not file and (entry := tree.entry(path)):
            gone[basename(path)][path] = File(tree.read(path), entry.mode)
    if not gone:
        return {}
    arrived = defaultdict(list)
    for path, file in changes.items():
        if file and not tree.entry(path):
            arrived[basename(path)].append(file.data)

    known = {*before, *changes, *named}
    origins = {_identity(facts): path for path, facts in before.items()}
    found: dict[str, File | None] = {}
    for path, facts in list_copy(root).items():
        name = basename(path)
        if path in known or name not in gone:
            continue
        if origin := origins.get(_identity(facts)):  # It was only renamed.
            if origin in gone[name]:
                found[path] = gone[name][origin]
        elif stat.S_ISREG(facts.st_mode) and facts.st_size <= LARGEST:
            data = (root / path).read_bytes()
            # Where all have arrived, this is a further copy, such as a build.
            missing = gone[name].values() if len(arrived[name]) < len(gone[name]) else ()
            if old := next((f for f in missing if edits.has_moved(f.data, [data], ())), None):
                found[path] = File(data, old.mode)
    return found


def _identity(facts: os.stat_result) -> tuple[int, int, int]:
    """What a rename leaves as it was. The inode alone may be used again."""
    return facts.st_ino, facts.st_size, facts.st_mtime_ns
