"""Spots a placeholder for code that a reply takes from one place and does not write in the other.

Each hunk looks sound by itself: one only removes lines, and the other loses none.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from posixpath import basename

from bot.edits.document import fold
from bot.edits.hunks import Hunk, compare
from bot.edits.placeholders import MUCH_LOST, STUB, left_in_place_of_code, placeholder_reason
from bot.edits.remarks import Remark, remarks_in
from bot.tree import SUBMODULE, Tree

MAX_DELETED, MAX_BYTES = 50, 200_000
"""How many of the files that earlier replies deleted are read, and up to which size."""
SHORTEST_MOVED = 8
"""Characters. A shorter line, such as `else:`, stands in two places by chance."""


def with_lazy_moves(
    hunks: Sequence[Hunk], lines_of: Callable[[str], list[str]], earlier: Sequence[Hunk]
) -> list[Hunk]:
    """The hunks, with a fault in each that has such a placeholder.

    `lines_of` gives a file's lines before the reply, or none if there is no such file.
    `earlier` has the deletions of earlier replies, since a rejected hunk is resent without them.
    """
    removal = _Removal([*earlier, *hunks], lines_of)
    if len(removal.lost) < MUCH_LOST:
        return list(hunks)
    judged = []
    for hunk in hunks:
        found = None if hunk.fault else next(removal.placeholders_in(hunk), None)
        judged.append(replace(hunk, fault=placeholder_reason(found)) if found else hunk)
    return judged


def deletions_since(first: Tree | None, tree: Tree) -> list[Hunk]:
    if first is None:
        return []
    gone = sorted(set(first.paths()).difference(tree.paths()))[:MAX_DELETED]
    entries = ((path, first.entry(path)) for path in gone)
    paths = [path for path, e in entries if e and e.mode != SUBMODULE and e.size < MAX_BYTES]
    texts = (first.read(path).decode(errors="replace") for path in paths)
    return [
        Hunk(path, compare(text.splitlines(), [])) for path, text in zip(paths, texts, strict=True)
    ]


class _Removal:
    """All that a reply removes, and how much of that it adds nowhere."""

    def __init__(self, hunks: Sequence[Hunk], lines_of: Callable[[str], list[str]]) -> None:
        self._lines_of = lines_of
        added = {fold(text) for hunk in hunks for text in hunk.texts("+")}
        self.removed: set[str] = set()
        self.lost: set[str] = set()
        self.above_lost: set[str] = set()
        """The lines that come back, without the one that followed them."""
        self.file_names: set[str] = set()
        for hunk in hunks:
            if hunk.kind != "delete" and len(hunk.texts("-")) - len(hunk.texts("+")) < MUCH_LOST:
                continue
            texts = lines_of(hunk.path) if hunk.kind == "delete" else hunk.texts("-")
            keys = [key for text in texts if (key := fold(text))]
            remarks = zip(keys, remarks_in(keys, hunk.path), strict=True)
            code = [key for key, remark in remarks if not remark]
            own = {fold(text) for text in hunk.texts("+")}
            self.removed.update(keys)
            self.lost.update(key for key in code if key not in added)
            self.above_lost.update(
                key
                for key, below in pairwise(code)
                if len(key) >= SHORTEST_MOVED and key not in own and below not in added
            )
            self.file_names.add(basename(hunk.path))

    def placeholders_in(self, hunk: Hunk) -> Iterator[str]:
        if hunk.texts("-") and not self.removed.isdisjoint(map(fold, hunk.texts("-"))):
            return  # Its remarks are held against its own lines.
        staying = [line for line in hunk.lines if line.op != "-"]
        keys = [fold(line.text) for line in staying]
        has_stubs = hunk.path.endswith(".pyi") or any(map(STUB.search, keys))
        old = set(map(fold, self._lines_of(hunk.path))) if hunk.kind != "edit" else set()
        fresh = [line.op == "+" and key not in old for line, key in zip(staying, keys, strict=True)]
        moved = {key for key, new in zip(keys, fresh, strict=True) if new and key in self.removed}
        receives = any(len(key) >= SHORTEST_MOVED for key in moved)
        remarks, above = dict(left_in_place_of_code(keys, hunk.path)), ""
        for at, key in enumerate(keys):
            remark = remarks.get(at)
            if remark and fresh[at] and key not in moved and (remark.words or not has_stubs):
                in_the_gap = above in moved and above in self.above_lost
                if self._stands_in(remark, receives=receives, in_the_gap=in_the_gap):
                    yield key
            above = key or above

    def _stands_in(self, remark: Remark, *, receives: bool, in_the_gap: bool) -> bool:
        """`receives`: its hunk has moved lines. `in_the_gap`: it stands where the lost ones did."""
        if remark.text.lstrip("#/*-;<!{([ ").startswith("..."):
            return receives or bool(remark.words)
        if remark.likely and (remark.points_back or remark.only_points_back):
            return True
        names_source = not self.file_names.isdisjoint(re.findall(r"[\w.-]*\w", remark.text))
        if remark.hints and (receives or names_source):
            return True
        is_banner = not remark.words or re.search(r"([-=#*~])\1\1", remark.text)
        return in_the_gap and not is_banner and not remark.gives_a_reason
