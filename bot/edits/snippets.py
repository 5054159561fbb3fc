"""Code blocks that are offered for a file, but are no edits. They must not be lost unnoticed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from posixpath import basename
from typing import NamedTuple

from bot.edits.block_kinds import TERMINAL, is_terminal
from bot.edits.blocks import Fence
from bot.edits.file_names import Exists, likely_path, path_in_sentence, path_in_title, path_line
from bot.edits.hunks import Hunk, HunkLine
from bot.edits.placeholders import is_elision

NOT_AN_EDIT = "This code block does not say which lines it replaces. Send it as a diff."
ONLY_IF_MEANT = "If it is a change, send it as a diff. If it only explains, leave it out."
BESIDE_EDITS = f"This code block does not say which lines it replaces. {ONLY_IF_MEANT}"
UNDER_TITLE = f"This code block stands under the file's name. {ONLY_IF_MEANT}"

_INSTRUCTION = re.compile(
    r"(?i)\b(?:add|append|chang|creat|edit|fix|insert|modif|put|replac|sav|updat)\w*\b.*:\W*$"
)
_ORDER = re.compile(
    r"(?i)\W*(?:(?:also|and|then|next|now|finally|lastly),? )*(?:add|append|insert|put|replace)\b"
)
_NO_CHANGE = re.compile(r"(?i)(?:\bno|\bnot|n't) chang\w+")
_FOR_READER = re.compile(r"(?i)\b(?:your?|example|e\.g|would|could)\b")


class Snippet(NamedTuple):
    hunk: Hunk
    ordered: bool
    """Its sentence starts with an order, so it does not merely explain."""
    further: bool
    """It is asked for on top of the edits above it, as by "Also add:"."""


def snippet_in(
    above: Sequence[str], fence: Fence, body: list[str], exists: Exists, *, after_edits: bool
) -> Snippet | None:
    """The block as a change to the file that a comment, the sentence `above` or a title names.

    The wording only decides how firmly the model is asked.
    """
    sentence = _NO_CHANGE.sub("", above[-1][-300:]) if above else ""
    instructs = _INSTRUCTION.search(sentence)
    path, fault = path_in_sentence(sentence, exists) if instructs else None, NOT_AN_EDIT
    if body and body[0].startswith(("# ", "// ")) and (named := path_line(body[0], exists)):
        path, fault = named, UNDER_TITLE if _FOR_READER.search(sentence) else NOT_AN_EDIT
    if not path and fence.language not in ("text", *TERMINAL):
        introduces = fence.language or sentence.rstrip("*_ ").endswith((":", "\uff1a"))
        fault = UNDER_TITLE
        for path_in in (path_in_sentence, likely_path):
            path = path or (path_in(sentence, exists) if introduces else None)
            path = path or path_in_title(above, exists, path_in)
        if path and not fence.language and any(basename(path) in line for line in body):
            return None  # It runs the file, or is its output.
    if not path or is_terminal(fence, path):
        return None
    ordered = bool(_ORDER.match(sentence)) and not _FOR_READER.search(sentence)
    return Snippet(Hunk(path, _added(body), fault=fault), ordered, after_edits and ordered)


def sequel(first: Snippet, between: Sequence[str], fence: Fence, body: list[str]) -> Snippet | None:
    """The second block of a pair, as in "replace this ... with this", is for the same file."""
    if len(" ".join(between).split()) > 4 or fence.language in ("text", *TERMINAL):
        return None
    return Snippet(Hunk(first.hunk.path, _added(body), fault=UNDER_TITLE), False, False)


def unmet(snippets: Sequence[Snippet], hunks: Sequence[Hunk]) -> list[Hunk]:
    """Those with a line that no real edit of their file shows."""
    if not hunks:  # Then a title may well head a part of an answer.
        return [hunk for hunk, _, _ in snippets if hunk.fault != UNDER_TITLE]
    shown: dict[str, set[str]] = {}
    for hunk in hunks if snippets else ():
        shown.setdefault(basename(hunk.path), set()).update(_worded(hunk))
    found = []
    for hunk, ordered, further in snippets:
        edited = shown.get(basename(hunk.path))
        if edited is not None and _worded(hunk) <= edited:
            continue
        firm = ordered if edited is None else further and edited.isdisjoint(_worded(hunk))
        doubtful = hunk.fault == NOT_AN_EDIT and not firm
        found.append(replace(hunk, fault=BESIDE_EDITS) if doubtful else hunk)
    return found


def _added(body: list[str]) -> tuple[HunkLine, ...]:
    return tuple(HunkLine("+", line.removesuffix("\r")) for line in body)


def _worded(hunk: Hunk) -> set[str]:
    """Its lines, without brackets, remarks such as "rest unchanged", or its file's name."""
    texts = (line.text.strip() for line in hunk.lines)
    labels = (f"# {hunk.path}", f"// {hunk.path}")
    worded = (text for text in texts if re.search(r"\w", text) and text not in labels)
    return {text for text in worded if not is_elision(text, hunk.path)}
