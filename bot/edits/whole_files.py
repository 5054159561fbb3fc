"""Judges replies that give, or delete, a file as a whole."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, takewhile

from rapidfuzz import fuzz, process

from bot.edits.document import Document, fold, indent_of, is_comment, weight
from bot.edits.hunks import AlreadyApplied, Hunk, Rejected, compare
from bot.edits.matching import MAX_LINE, Match
from bot.edits.new_lines import splices_for
from bot.edits.placeholders import is_elision, reject_placeholder
from bot.edits.titles import title
from bot.project.definitions import definitions, extent, split_lines
from bot.text.decoding import as_text

UNSEEN = "The file exists and was not shown in full, so it cannot be replaced. Send a diff."
EXISTS = "The file already exists. Send a diff against it."
EXCERPT = "It lacks lines that the file has, so it may be an excerpt or an addition. Send a diff."
OTHER_CONTENT = "The lines to delete are not the whole file. To delete it, send only the header."

EDITED, BARELY_EDITED = 60, 85
"""How alike, in percent, a line and its edit are: between kept lines, and in other comments."""
MAX_COMPARED = 200
FRAME = 8
"""So few kept lines may be only the frame that an excerpt shows around an addition."""

_SETTING = re.compile(
    r"""("[^"]{1,80}"(?=: )|[\w"'$@.][\w"'$@./\[\] -]{0,79}?) ?(?:[=<>~:?]?=|[<>]|: )"""
)
"""A name that is given a value, which a file does once. A call or a `+=` may come many times."""
_RETURN = re.compile(r"\s*(?:return|raise|throw)\b")
_VERSION = re.compile(r"v?\d+(?:\.\d+){0,2}")
_WORD = re.compile(r"""[^ ,;()\[\]{}"']*\w[^ ,;()\[\]{}"']*""")


def new_file(hunk: Hunk) -> bytes:
    reject_placeholder(hunk.lines, hunk.path)
    text = "".join(line.text + ("\r\n" if line.crlf else "\n") for line in hunk.lines)
    if hunk.final_newline is False:
        text = text.removesuffix("\n")
    return text.encode(errors="surrogateescape")


def rewritten(document: Document, hunk: Hunk, *, seen: bool | None, deleted: bool) -> Document:
    """The file with the hunk's text.

    `seen` is None if nobody knows what the model saw. `deleted` says that the reply deletes the
    file before it gives this text, and so means it to be all.
    """
    if hunk.new == document.lines:
        raise AlreadyApplied
    meant_as_all = deleted and seen
    if document.filled and hunk.kind == "create" and not meant_as_all:
        raise Rejected(EXISTS, document.quote(0, 60) if seen else "")
    if document.filled and seen is False:
        raise Rejected(UNSEEN)
    change = replace(hunk, lines=compare(document.lines, _as_in_file(document, hunk.new)), blob="")
    reject_placeholder(change.lines, hunk.path)
    if not meant_as_all and not is_complete(document, hunk):
        raise Rejected(EXCERPT)
    splices = splices_for(document, change, Match.run(0, len(document.lines)))
    return document.spliced(splices, hunk.final_newline)


def is_complete(document: Document, hunk: Hunk) -> bool:
    """Whether the hunk's text accounts for every line of the file, by keeping it or editing it.

    A line that is simply not there may be deleted or only not shown, and nothing tells which.
    """
    old, new = document.filled_keys, document.keys_of(hunk.new)
    if not old or not new:
        return not old
    lines = compare(old, new)
    moved = Counter(line.text for line in lines if line.op == "+")
    conflicted, in_function = _conflicted(document), _in_functions(document)
    texts = [text for text in hunk.new if document.key(text)]
    is_short = sum(line.op == " " and len(line.text) > 3 for line in lines) < FRAME
    old_end = new_end = 0
    for kept, group in groupby(lines, lambda line: line.op == " "):
        ops = [line.op for line in group]
        places = range(old_end, old_end + len(ops) - ops.count("+"))
        added = texts[new_end : new_end + len(ops) - ops.count("-")]
        old_end, new_end = places.stop, new_end + len(added)
        if kept:
            continue
        # The same statement in another function is not this one, moved.
        gone = [n for n in places if n in in_function or not _take(moved, old[n])]
        gone = [n for n in gone if n not in conflicted]
        strict = is_short or places.start == 0 or places.stop == len(old)
        lost = _without_successor(document, gone, document.keys_of(added), strict=strict)
        if not lost:
            continue
        if not in_function.issuperset(lost) or not _is_new_body(document, places, added):
            return False
        # Nothing can be added after a `return`, so one that takes its place is an edit.
        if is_short and not (_RETURN.match(old[lost[-1]]) and any(map(_RETURN.match, added))):
            return False
    return True


def resembles(document: Document, hunk: Hunk) -> bool:
    """Whether the hunk's text is a version, or a part, of this file."""
    keys = document.keys_of(hunk.new)
    return 2 * weight(key for key in keys if key in document.loose) > weight(keys)


def lists_all(document: Document, hunk: Hunk) -> bool:
    return document.keys_of(hunk.old) == document.filled_keys


def check_deletion(document: Document, hunk: Hunk) -> None:
    """A deletion lists nothing, or the whole file, or some of it with an ellipsis."""
    listed = document.keys_of(hunk.texts("-"))
    if document.keys_of(hunk.texts("+")):
        raise Rejected(OTHER_CONTENT)
    if not document.keys_of(hunk.old) or lists_all(document, hunk):
        return
    elisions = {key for key in document.keys_of(hunk.old) if is_elision(key, hunk.path)}
    if not elisions or not all(key in document.loose or key in elisions for key in listed):
        raise Rejected(OTHER_CONTENT, document.quote(0, 20))


def name_set(key: str, path: str) -> str | None:
    """The name to which a folded line gives a value, if any."""
    setting = _SETTING.match(key)
    return setting[1] if setting and not is_comment(key, path) else None


def _as_in_file(document: Document, texts: list[str]) -> list[str]:
    """Lines that the model copied as it saw them, though not byte for byte, count as unchanged."""
    if not document.legacy:
        return texts
    shown = as_text(document.encode()).split("\n")
    meanings = defaultdict(set)
    for line, as_shown in zip(document.lines, shown, strict=False):
        meanings[as_shown].add(line)
        meanings[line.encode(errors="surrogateescape").decode(errors="replace")].add(line)
    real = {text: lines.pop() for text, lines in meanings.items() if len(lines) == 1}
    return [real.get(text, text) for text in texts]


def _take(counts: Counter[str], key: str) -> bool:
    counts[key] -= 1
    return counts[key] >= 0


def _without_successor(
    document: Document, gone: list[int], added: list[str], *, strict: bool
) -> list[int]:
    """Those of the old lines that no added line is an edit of."""
    if len(gone) > MAX_COMPARED:
        return gone
    spare, lost = [key[:MAX_LINE] for key in added[: 5 * MAX_COMPARED]], []
    for at in gone:
        key = document.filled_keys[at][:MAX_LINE]
        likely = (match[0] for match in process.extract(key, spare, scorer=fuzz.ratio))
        successor = next((new for new in likely if _is_edit(key, new, document.path, strict)), None)
        if successor is None:
            lost.append(at)
        else:
            spare.remove(successor)
    return lost


def _is_edit(old: str, new: str, path: str, strict: bool) -> bool:
    """Whether a new line is a version of an old one, and not a neighbour of the same build.

    It is `strict` where the new line may be meant to join the old: at an edge, or in a short file.
    """
    if title(old, path) or title(new, path):
        return title(old, path) == title(new, path)
    if (one := name_set(old, path)) and (other := name_set(new, path)):
        return one == other
    if _VERSION.fullmatch(old) and _VERSION.fullmatch(new):
        return True
    if not re.search(r"\w", old + new):  # Brackets and a comma.
        return old[0] == new[0]
    if strict and not is_comment(old, path):
        # The next entry or call looks much like the last, so only a line that grew is an edit.
        return set(_WORD.findall(old.rstrip("."))) <= set(_WORD.findall(new.rstrip(".")))
    return fuzz.ratio(old, new) >= (BARELY_EDITED if strict else EDITED)


def _is_new_body(document: Document, places: range, added: Sequence[str]) -> bool:
    """Whether a change inside a function gives a new line for each one that it takes."""
    # A line at the margin, or one that opens a definition, starts something else.
    body = list(
        takewhile(lambda text: indent_of(text) and not title(fold(text), document.path), added)
    )
    return len(body) >= len(places)


def _in_functions(document: Document) -> set[int]:
    """The places in `filled_keys` that are statements in a function's body."""
    data = document.encode()
    lines, places = split_lines(data), set[int]()
    found = definitions(document.path, data)
    for definition in found:
        if definition.defines in ("function", "test"):
            last = extent(lines, definition)[1]
            places.update(range(*map(document.filled_before, (definition.line, last))))
    return places - {document.filled_before(definition.line - 1) for definition in found}


def _conflicted(document: Document) -> set[int]:
    """The places in `filled_keys` inside merge conflicts, which a resolution is free to drop."""
    places: set[int] = set()
    start = None
    for at, key in enumerate(document.filled_keys):
        if key.startswith("<<<<<<< "):
            start = at
        elif key.startswith(">>>>>>> ") and start is not None:
            places.update(range(start, at + 1))
            start = None
    return places
