"""Finds the drafts in a reply: hunks that the model wrote again further down.

The sign is that a later passage changes the same place again, in any words. The later hunk is
taken, and what stood with the earlier one and was not repeated is asked about.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from rapidfuzz import fuzz

from bot.edits import whole_files
from bot.edits.document import Document, Splice, indent_of, is_data_file, is_prose_file, weight
from bot.edits.hunks import Doubtful, Harmless, Hunk, Rejected
from bot.edits.matching import matches
from bot.edits.placement import DISTINCT, Placement, place
from bot.edits.sections import MAX_LINE
from bot.edits.titles import is_section, stanza_of, title
from bot.project.file_kinds import is_code

NEAR = 3
"""Lines. The same addition this close to an earlier one is that one, moved."""
ALIKE = 80
"""Percent. An addition and a later version of it are at least so alike."""
WHOLE = ("create", "whole")


class Withdrawn(Doubtful):
    def __init__(self, how: str = "write this part of the change again, without this hunk") -> None:
        super().__init__(
            f"The reply goes on to {how}. It was left out. Send it again if it is still wanted."
        )


class Restated(Harmless):
    cause = "duplicate"

    def __init__(self) -> None:
        super().__init__("A later hunk duplicates or restates it, and is taken in its place.")


@dataclass(frozen=True)
class _Change:
    """A splice without its blank lines, so that two drafts of it compare equal."""

    start: int
    end: int
    added: tuple[str, ...]


def drafts(hunks: Mapping[int, Hunk], files: Mapping[str, Document | None]) -> dict[int, Rejected]:
    """The hunks to leave out, and why. `files` has each path that several blocks edit."""
    hunks = {n: hunk for n, hunk in hunks.items() if not _quotes(files.get(hunk.path), hunk)}
    by_path: dict[str, dict[int, Hunk]] = defaultdict(dict)
    for n, hunk in hunks.items():
        by_path[hunk.path][n] = hunk
    left_out: dict[int, Rejected] = {}
    draft_passages: set[int] = set()
    for path, own in by_path.items():
        if path not in files:
            continue
        pairs, repeated = _restatements(files[path], own)
        pairs += _faulty_tries(files[path], own)
        if not pairs:
            continue
        draft_passages.update(own[n].passage for n, m in pairs if own[n].passage < own[m].passage)
        final = max(own[later].block for _, later in pairs)
        for n, hunk in own.items():
            if hunk.block < final:
                left_out[n] = Restated() if n in repeated else Withdrawn()
    # What a draft did to other files may have been withdrawn with it.
    for n, hunk in hunks.items():
        if hunk.passage in draft_passages and n not in left_out:
            left_out[n] = Withdrawn()
    return left_out


def _quotes(document: Document | None, hunk: Hunk) -> bool:
    is_whole = hunk.kind == "whole" and not hunk.fault
    return document is not None and is_whole and document.holds(hunk.new)


def _faulty_tries(document: Document | None, hunks: dict[int, Hunk]) -> Iterator[tuple[int, int]]:
    """Each hunk with a later one that has a fault, and so cannot be trusted to show all it covers.

    That counts as a correction, unless the lines of the file that it shows are all other ones.
    """
    for m, later in hunks.items():
        if not later.fault:
            continue
        earlier = [n for n in hunks if hunks[n].passage < later.passage]
        if later.kind in WHOLE:
            yield from ((n, m) for n in earlier)
        elif later.kind == "edit" and document is not None:
            keys = document.keys_of(line.text for line in later.lines)
            shown = {key for key in keys if any(map(str.isalnum, key))}.intersection(document.keys)
            for n in earlier:
                if not shown or not shown.isdisjoint(document.keys_of(hunks[n].old)):
                    yield n, m


def _restatements(
    document: Document | None, hunks: dict[int, Hunk]
) -> tuple[list[tuple[int, int]], set[int]]:
    """Each hunk with a later one that covers the same ground, and those repeated in full."""
    pairs, repeated = [], set()
    last = max(hunks, key=lambda n: (hunks[n].kind in WHOLE, n))
    earlier = [n for n in hunks if hunks[n].passage < hunks[last].passage]
    for n in earlier:
        if hunks[last].kind in WHOLE and _replaces(document, hunks[last], hunks[n]):
            pairs.append((n, last))
            if not hunks[last].fault and _holds_result(hunks[last], hunks[n]):
                repeated.add(n)
        elif hunks[n].kind == "delete" and hunks[last].kind == "edit":
            pairs.append((n, last))
    if document is None:
        return pairs, repeated

    placements = _placements(document, hunks)
    changes = {n: [_change(document, s) for s in p.splices] for n, p in placements.items()}
    latest = {c: hunks[n].block for n, own in changes.items() if not hunks[n].fault for c in own}
    for n, own in changes.items():
        if own and all(latest.get(change, 0) > hunks[n].block for change in own):
            repeated.add(n)
    found = [*_meetings(document, changes, placements), *_echoes(document, hunks, placements)]
    found += _widenings(changes)
    meetings = (sorted(pair) for pair in found)
    return pairs + [(n, m) for n, m in meetings if _is_second_try(hunks[n], hunks[m])], repeated


def _is_second_try(earlier: Hunk, later: Hunk) -> bool:
    """With no prose between them, two hunks that meet may be neighbours, unless they are alike."""
    if earlier.passage < later.passage:
        return True
    return earlier.block < later.block and all(earlier.texts(op) == later.texts(op) for op in "+-")


def _replaces(document: Document | None, later: Hunk, earlier: Hunk) -> bool:
    """Whether a file given in full is a new version of it, and no mere quote or excerpt."""
    if document is None:
        if earlier.kind not in WHOLE:
            return False
        return later.kind == "create" or whole_files.is_complete(_text_of(earlier), later)
    changed = later.new != document.lines
    return changed and later.kind == "whole" and whole_files.is_complete(document, later)


def _holds_result(whole: Hunk, earlier: Hunk) -> bool:
    """A second text for a new file may be more of it, or be meant for another path."""
    if earlier.kind in WHOLE:
        return whole.kind == "whole" or whole_files.is_complete(_text_of(earlier), whole)
    text = _text_of(whole)
    undone = len(earlier.old) > len(earlier.new) and text.holds(earlier.old)
    return earlier.kind == "edit" and text.holds(earlier.new) and not undone


def _text_of(hunk: Hunk) -> Document:
    return Document(hunk.path, hunk.new, ["\n"] * len(hunk.new))


def _placements(document: Document, hunks: dict[int, Hunk]) -> dict[int, Placement]:
    """Where each hunk would land if it were the only one."""
    found = {}
    for n, hunk in hunks.items():
        if hunk.kind != "edit":
            continue
        try:
            found[n] = place(document, hunk, believed=hunk.counted, forgiving=False)
        except Rejected:
            # Its context may differ because it shows what an earlier hunk has done.
            with suppress(Rejected):
                placement = place(document, hunk, believed=False, forgiving=True)
                found[n] = replace(placement, shown=range(0))
    return found


def _change(document: Document, splice: Splice) -> _Change:
    added = tuple(text.rstrip() for text, _ in splice.rows if text.strip())
    return _Change(document.filled_before(splice.start), document.filled_before(splice.end), added)


def _meetings(
    document: Document, changes: dict[int, list[_Change]], placements: dict[int, Placement]
) -> Iterator[tuple[int, int]]:
    """Pairs of hunks that touch the same line or gap, or that add the same thing.

    A hunk also touches what it shows as context, if an earlier one has changed that.
    """
    claims: dict[object, list[int]] = defaultdict(list)
    for n, own in changes.items():
        shown = placements[n].shown
        lines = range(document.filled_before(shown.start), document.filled_before(shown.stop))
        for claim in (*lines, *(("gap", at) for at in lines[1:])):
            if claim in claims:
                yield claims[claim][-1], n
        for claim in {claim for change in own for claim in _claims(document, change)}:
            claims[claim].append(n)
    for rivals in claims.values():
        yield from ((n, rivals[-1]) for n in rivals[:-1])


def _widenings(changes: dict[int, list[_Change]]) -> Iterator[tuple[int, int]]:
    """Pairs where the later hunk adds the same lines again, and changes those next to them too."""
    additions: dict[int, tuple[int, tuple[str, ...]]] = {}
    for n, own in changes.items():
        for change in own:
            surplus = len(change.added) - (change.end - change.start)
            if change.start == change.end or surplus <= 0:
                continue
            edges = {change.start: change.added[:surplus], change.end: change.added[-surplus:]}
            for gap in edges.keys() & additions.keys():
                earlier, added = additions[gap]
                texts = ("".join(map(str.strip, lines)) for lines in (added, edges[gap]))
                if fuzz.partial_ratio(*(text[:MAX_LINE] for text in texts)) >= ALIKE:
                    yield earlier, n
        additions |= {c.start: (n, c.added) for c in own if c.start == c.end and c.added}


def _echoes(
    document: Document, hunks: dict[int, Hunk], placements: dict[int, Placement]
) -> Iterator[tuple[int, int]]:
    """Pairs with the same old or new lines, of which one does not land. It is a second try too."""
    first: dict[object, int] = {}
    for n, hunk in hunks.items():
        if hunk.kind != "edit" or len(matches(document, hunk.old, range(len(document.lines)))) > 1:
            continue  # Equal hunks may be for equal places.
        for side, texts in (("old", hunk.old), ("added", hunk.texts("+"))):
            keys = tuple(document.keys_of(texts))
            earlier = first.setdefault((side, keys), n)
            if weight(keys) >= DISTINCT and not (n in placements and earlier in placements):
                yield earlier, n


def _claims(document: Document, change: _Change) -> Iterator[object]:
    yield from range(change.start, change.end)
    if change.start < change.end or not change.added:
        return
    yield ("gap", change.start)
    for near in range(change.start, change.start + NEAR):
        yield (change.added, near)
    yield from _names_added(document, change)


def _names_added(document: Document, change: _Change) -> Iterator[object]:
    """The names that an addition gives to the file, or to a class or stanza, each with its owner.

    They need not come first: a comment, a decorator or another definition may stand above.
    """
    path = document.path
    added = change.added[:1] if is_prose_file(path) else change.added
    outermost = min(added, key=lambda text: len(indent_of(text)))
    indent = indent_of(outermost)
    named: list[tuple[str, str]] = []
    for text in (text for text in added if indent_of(text) == indent):
        key = document.key(text)
        opened = title(key, path)
        name = opened or whole_files.name_set(key, path)
        if name and not indent and (opened or (is_code(path) and name.split()[-1].isupper())):
            yield ("defines", name)
        if is_section(text, path):
            break  # What follows is its own.
        if name:
            named.append((name, key))
    if not named:
        return
    below = document.filled[change.start - 1] + 1 if change.start else 0
    owner = stanza_of(document, below, outermost)
    # A function may set a name many times. A class or a stanza has it once.
    in_class = owner is not None and "class" in document.keys[owner].split()[:3]
    for name, key in named:
        if in_class or (is_data_file(path) and not key.startswith(("-", "["))):
            yield ("member", owner, name)
