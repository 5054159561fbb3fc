"""Puts back the line ends that a script changed in passing, as Python's `read_text` does.

The model cannot see line ends, so it would never notice that whole files were rewritten.
"""

import re
from collections import defaultdict, deque
from dataclasses import replace

from bot.tree import EXECUTABLE, REGULAR, Changes, File, Tree

CRLF, LF = b"\r\n", b"\n"
NAMES_LINE_ENDS = re.compile(r"\\r|(?i:dos2unix|unix2dos|crlf)")


def keep_line_ends(tree: Tree, changes: Changes, script: str) -> tuple[Changes, str]:
    """The changes to keep, and what to tell the model.

    A script means it only if it names line ends and changes nothing else in the tree's files.
    The second alone is also true of a codemod that matches nothing, or that has run before.
    """
    restored: dict[str, File | None] = {}
    unchanged: set[str] = set()
    for path, file in changes.items():
        entry = tree.entry(path)
        if file and entry and {entry.mode, file.mode} <= {REGULAR, EXECUTABLE}:
            old = tree.read(path)
            if (data := _with_ends_of(old, file.data)) != file.data:
                restored[path] = replace(file, data=data)
                if (data, file.mode) == (old, entry.mode):
                    unchanged.add(path)
    if not restored:
        return changes, ""
    only_converts = all(path in unchanged for path in changes if tree.entry(path))
    if only_converts and NAMES_LINE_ENDS.search(script):
        return changes, "In the files that were there before, only the line ends changed."
    kept = {path: file for path, file in {**changes, **restored}.items() if path not in unchanged}
    return kept, (
        "The script also converted line ends (CRLF or LF), and those are put back. "
        "If that was meant, convert them in a script that names `\\r` and does nothing else."
    )


def _with_ends_of(old: bytes, new: bytes) -> bytes:
    """Old lines get the ends that they had, and new ones the usual."""
    was, now = _counts(old), _counts(new)
    converted = len(now) == 1 and not was.keys() <= now.keys()
    mixed = was.keys() == {CRLF} and LF in now  # As by `echo >>`.
    if not (converted or mixed) or b"\0" in new:
        return new
    ends: defaultdict[bytes, deque[bytes]] = defaultdict(deque)
    for line in old.split(LF)[:-1]:
        ends[line.removesuffix(b"\r")].append(CRLF if line.endswith(b"\r") else LF)
    usual = max(was, key=was.__getitem__)
    *lines, last = new.replace(CRLF, LF).split(LF)
    return b"".join(line + (ends[line].popleft() if ends[line] else usual) for line in lines) + last


def _counts(data: bytes) -> dict[bytes, int]:
    """Of the kinds of end that it has."""
    counts = {CRLF: data.count(CRLF), LF: data.count(LF) - data.count(CRLF)}
    return {end: count for end, count in counts.items() if count}
