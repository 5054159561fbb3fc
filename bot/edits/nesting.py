"""Which block a line belongs to, where equal words in another block mean something else."""

import re
from collections.abc import Sequence
from itertools import pairwise

from bot.edits.document import Document, Splice, indent_of, is_comment, is_prose_file
from bot.edits.hunks import Hunk, Rejected
from bot.edits.matching import Match
from bot.edits.titles import is_section, title

SPLITS = (
    "It adds a new block inside another, which goes on below the hunk. Add it after that "
    "block's end or, to split the block, show the lines below as context."
)
UNDECORATES = (
    "A decorator, attribute or doc comment stands above the hunk, and would pass to another "
    "definition. Include it in the hunk."
)

CLOSERS = ("}", ")", "]")
_DECORATOR = re.compile(r"@[\w.]+(?:\(.*\))?|#\[.*\]|/// .*|\*/")
"""A line that belongs to the definition below it. In Go, any comment does."""


def depth(text: str) -> int:
    return len(indent_of(text).expandtabs(4))


def nests_alike(document: Document, hunk: Hunk, result: Match) -> bool:
    """Whether the hunk's new lines, which stand at `result`, are in the blocks that it shows."""
    lines = [line for line in hunk.lines if line.op != "-" and document.key(line.text)]
    rows = [row for row in result.rows if document.keys[row]]
    pairs = [(line, document.lines[row]) for line, row in zip(lines, rows, strict=True)]
    context = [depth(line.text) == depth(real) for line, real in pairs if line.op == " "]
    depths = [(depth(line.text), depth(real)) for line, real in pairs]
    # One column is only a lost or doubled marker.
    if context and all(context) and {indent_of(line.text) for line in lines} <= document.indents:
        return all(abs(shown - real) <= 1 for shown, real in depths)
    steps = ((b[0] - a[0], b[1] - a[1]) for a, b in pairwise(depths))
    return all(shown * real > 0 or abs(shown - real) <= 1 for shown, real in steps)


def check_edges(document: Document, match: Match, splices: Sequence[Splice]) -> None:
    """Rejects a change at a hunk's edge that takes unshown lines from their block."""
    if not splices or is_prose_file(document.path):
        return
    first, last = splices[0], splices[-1]
    if not any(document.keys[last.end : match.end]) and _splits_block(document, last):
        raise Rejected(SPLITS, document.quote(match.start, last.end + 20))
    if not any(document.keys[match.start : first.start]) and _takes_decorator(document, first):
        raise Rejected(UNDECORATES, document.quote(first.start - 5, first.start + 5))


def _splits_block(document: Document, splice: Splice) -> bool:
    """Whether a new definition with a body of its own comes before the rest of an old one."""
    rows = range(splice.end, len(document.lines))
    below = next((document.lines[r] for r in rows if _is_code(document, document.lines[r])), None)
    added = [text for text, _ in splice.rows if _is_code(document, text)]
    titled = [at for at, text in enumerate(added) if title(document.key(text), document.path)]
    if below is None or not titled or added[-1].rstrip().endswith((":", "{", '"""')):
        return False
    head = min(titled, key=lambda at: depth(added[at]))
    if any(is_section(text, document.path) for text in added[:-1]):
        # No indentation ends a section: all below it is its own, up to the next one.
        others = (below, added[-1], *document.lines[splice.start : splice.end])
        return not any(is_section(text, document.path) for text in others)
    level = depth(added[head])
    ending = [text for text in added[:head] if text.lstrip().startswith(CLOSERS)]
    ending += [text for text in document.lines[splice.start : splice.end] if text.strip()]
    only_opens = head == len(added) - 1 and not added[head].lstrip().startswith("- ")
    if only_opens or any(depth(text) <= level for text in ending):
        return False  # It takes the place of the old block's head, or closes that block itself.
    if depth(below) == level and below.lstrip().startswith(CLOSERS):
        above = document.filled_before(splice.start)
        return above > 0 and depth(document.lines[document.filled[above - 1]]) > level
    return depth(below) > level


def _takes_decorator(document: Document, splice: Splice) -> bool:
    """Whether it only adds, or only removes, a definition right under a decorator."""
    row = splice.start
    above = document.keys[row - 1] if 0 < row < len(document.lines) else ""
    if not (_DECORATOR.fullmatch(above) or (document.path.endswith(".go") and above[:2] == "//")):
        return False
    added, removed = [text for text, _ in splice.rows], document.lines[row : splice.end]
    if document.keys_of(added) and removed:
        return False
    level = depth(document.lines[row])
    peers = document.keys_of(text for text in added + removed if depth(text) == level)
    is_attached = bool(document.keys[row]) and abs(depth(document.lines[row - 1]) - level) <= 1
    return is_attached and any(title(key, document.path) for key in peers)


def _is_code(document: Document, text: str) -> bool:
    key = document.key(text)
    return bool(key) and not is_comment(key, document.path)
