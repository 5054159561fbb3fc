"""Judges replies that give, or delete, a file as a whole."""

import re
from dataclasses import replace

from rapidfuzz import fuzz

from bot.edits.document import Document, indent_of, weight
from bot.edits.hunks import AlreadyApplied, Hunk, Rejected, compare
from bot.edits.matching import Match
from bot.edits.new_lines import splices_for
from bot.edits.placeholders import is_elision
from bot.edits.placement import reject_placeholder
from bot.project.definitions import name_defined

UNSEEN = "The file exists and was not shown in full, so it cannot be replaced. Send a diff."
EXISTS = "The file already exists. Send a diff against it."
SNIPPET = "This looks like a part of the file, not all of it. Send a diff."
OTHER_CONTENT = "The lines to delete are not the whole file. To delete it, send only the header."

_CONFLICT = re.compile(r"(?m)^<{7} .*\n(?:(?![<>]{7} ).*\n)*>{7} .*")


def new_file(hunk: Hunk) -> bytes:
    reject_placeholder(hunk.lines, hunk.path)
    text = "".join(line.text + ("\r\n" if line.crlf else "\n") for line in hunk.lines)
    if hunk.final_newline is False:
        text = text.removesuffix("\n")
    return text.encode(errors="surrogateescape")


def rewritten(document: Document, hunk: Hunk, seen: bool | None) -> Document:
    """The file with the hunk's text. `seen` is None if nobody knows what the model saw."""
    if hunk.new == document.lines:
        raise AlreadyApplied()
    if document.filled:
        if seen is False:
            raise Rejected(UNSEEN)
        if seen is None and hunk.kind == "create":
            raise Rejected(EXISTS)
    # Lines that the model could not have copied byte for byte count as unchanged.
    real = {document.key(line): line for line in document.lines if not line.isascii()}
    twins = ((text, real.get(document.key(text), text)) for text in hunk.new)
    new = [
        twin if document.legacy and indent_of(twin) == indent_of(text) else text
        for text, twin in twins
    ]
    change = replace(hunk, lines=compare(document.lines, new), blob="")
    reject_placeholder(change.lines, hunk.path)
    if document.filled and not _is_complete(document, change, sure=bool(seen)):
        raise Rejected(SNIPPET)
    splices = splices_for(document, change, Match.run(0, len(document.lines)))
    return document.spliced(splices, hunk.final_newline)


def resembles(document: Document, hunk: Hunk) -> bool:
    """Whether the hunk's text is a version, or a part, of this file."""
    keys = document.keys_of(hunk.new)
    return 2 * weight(key for key in keys if key in document.loose) > weight(keys)


def quotes(document: Document, hunk: Hunk) -> bool:
    return any(
        True for _ in document.loose.find(document.keys_of(hunk.new), 0, len(document.lines))
    )


def check_deletion(document: Document, hunk: Hunk) -> None:
    """A deletion lists nothing, or the whole file, or some of it with an ellipsis."""
    listed = document.keys_of(hunk.texts("-"))
    if document.keys_of(hunk.texts("+")):
        raise Rejected(OTHER_CONTENT)
    if not document.keys_of(hunk.old) or document.keys_of(hunk.old) == document.filled_keys:
        return
    shortened = any(map(is_elision, hunk.old))
    if not shortened or not all(key in document.loose or is_elision(key) for key in listed):
        raise Rejected(OTHER_CONTENT, document.quote(0, 20))


def _is_complete(document: Document, change: Hunk, *, sure: bool) -> bool:
    old, new = document.filled_keys, document.keys_of(change.new)
    if not new:
        return False
    if sure and _CONFLICT.search(marked := "\n".join(document.lines)):
        # A resolution is shorter by the markers and one side, but keeps what stood around them.
        around = document.keys_of(_CONFLICT.sub("", marked).split("\n"))
        return 10 * weight(set(around) - set(new)) <= weight(set(around))
    first = next(text for text in change.new if document.key(text))
    if indent_of(first) and not indent_of(document.lines[document.filled[0]]):
        return False
    names, kept = (set(filter(None, map(name_defined, keys))) for keys in (old, new))
    starts_inside = new[0] != old[0] and new[0] in document.loose and old[0] not in new
    if starts_inside and (names - kept or len(new) < 0.8 * len(old)):
        return False
    lost = weight(document.keys_of(change.texts("-")))
    likeness = fuzz.ratio("\n".join(old)[:5000], "\n".join(new)[:5000])
    alike = 2 * lost <= weight(old) or likeness > 60
    if sure and (change.kind == "create" or len(old) == 1):
        return True
    if sure:
        # New functions alone, however like the old ones, are meant to be added to the file.
        renamed = alike and (not names or 2 * lost <= weight(old) or likeness > 85)
        related = renamed or (bool(names) and 2 * len(names & kept) >= len(names))
        gone = names - kept
        displaced = not names & kept and (len(gone) > 1 or any("test" in name for name in gone))
        return related and not displaced and 2 * weight(new) > weight(old)
    ops = [line.op for line in change.lines if document.key(line.text)]
    clipped = ops[-1] == "-" or (ops[:2] == ["-", "-"] and len(new) < len(old))
    return alike and names <= kept and not clipped and weight(new) >= 0.7 * weight(old)
