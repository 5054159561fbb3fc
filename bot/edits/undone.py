"""Finds a change and its reverse in one reply. That may take it back, or only show how to."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping

from bot.edits.document import Document
from bot.edits.hunk_order import patch
from bot.edits.hunks import Harmless, Hunk, Rejected
from bot.edits.restated import WHOLE, Withdrawn
from bot.edits.target_files import normal

MAX_TRIED = 10


class Reverse(Harmless):
    cause = "duplicate"

    def __init__(self) -> None:
        super().__init__("It only undoes an earlier hunk, which was left out.")


def undone(hunks: Mapping[int, Hunk], files: Mapping[str, Document | None]) -> dict[int, Rejected]:
    """The hunks to leave out, and why. `files` has each path that several blocks edit."""
    standing: dict[Hashable, list[int]] = defaultdict(list)
    left_out: dict[int, Rejected] = {}
    for m, later in hunks.items():
        if not (step := _step(later, files)):
            continue
        rivals = standing[step[::-1]]
        for n in rivals[:MAX_TRIED]:
            if hunks[n].block < later.block and _cancel(files.get(later.path), hunks[n], later):
                left_out |= {n: Withdrawn("undo this hunk"), m: Reverse()}
                rivals.remove(n)
                break
        else:
            standing[step].append(m)
    return dict.fromkeys(_moved_again(hunks), Withdrawn("rename this file once more")) | left_out


def _moved_again(hunks: Mapping[int, Hunk]) -> Iterator[int]:
    """The renames whose file is given another name after some prose. It can move only once."""
    last: dict[str, int] = {}
    for n, hunk in hunks.items():
        if hunk.kind == "rename":
            source = normal(hunk.source or "")
            earlier = hunks[last[source]] if source in last else hunk
            if earlier.passage < hunk.passage and earlier.path != hunk.path:
                yield last[source]
            last[source] = n
        if hunk.kind in (*WHOLE, "rename", "copy"):
            last.pop(hunk.path, None)


def _step(hunk: Hunk, files: Mapping[str, Document | None]) -> tuple[Hashable, Hashable] | None:
    """What the hunk takes away and what it brings."""
    path = hunk.path
    if hunk.kind == "rename":
        return normal(hunk.source or ""), path
    if path not in files:
        return None
    if (document := files[path]) is None:
        if hunk.kind in WHOLE:
            return None, path
        return (path, None) if hunk.kind == "delete" else None
    old, new = (Counter(document.keys_of(texts)) for texts in (hunk.old, hunk.new))
    return (path, frozenset((old - new).items())), (path, frozenset((new - old).items()))


def _cancel(document: Document | None, earlier: Hunk, later: Hunk) -> bool:
    """Lines that go in one hunk and come back in another may have moved."""
    if document is None or later.kind == "rename":
        return earlier.kind != "delete"
    if not earlier.kind == later.kind == "edit":
        return False
    result, landings = patch(document, [earlier, later])
    return all(isinstance(at, int) for at in landings) and result.lines == document.lines
