"""Finds new lines that still have the numbers of the listing that they were copied from."""

import re

from bot.edits.document import indent_of
from bot.edits.hunks import Hunk
from bot.project.file_kinds import is_code

NUMBERED_DIFF = (
    "Every added line starts with what may be its line number. Leave the numbers out. If the file "
    "is to have them, remove a line beside them and add it again in the same hunk."
)
NUMBERED_BLOCK = (
    "A line of the REPLACE half starts with what may be its line number. Leave the number out, or "
    "send a unified diff if the file is to have it."
)
_NUMBER = re.compile(r" *L?\d")
_GUTTER = re.compile(r" *L?\d+(?: *[|│→]|\t|:(?!\d))")
"""What listings put before a line: an editor's, `cat -n`'s or `grep -n`'s."""
_KEY = re.compile(r" +L?\d+:(?!  |\t)")
"""An indented key or case. `grep -n` does not indent its numbers."""


def block_is_numbered(hunk: Hunk) -> bool:
    """Whether new lines may be a listing's. A number is text where the old lines have one too.

    Indented numbers may be keys or cases, so they count only if every line has one.
    """
    if any(map(_NUMBER.match, hunk.old)):
        return False
    numbered = [text for text in hunk.texts("+") if _GUTTER.match(text)]
    has_no_others = len(numbered) == sum(bool(text.strip()) for text in hunk.new)
    return any(has_no_others or not indent_of(text) for text in numbered)


def diff_is_numbered(hunk: Hunk) -> bool:
    """Whether all its added lines have a listing's numbers, and none of its old lines has.

    With no old lines to compare, only code is in doubt: a table may number all its rows.
    """
    if any(map(_GUTTER.match, hunk.old)) or not (hunk.old or is_code(hunk.path)):
        return False
    added = [text for text in hunk.texts("+") if text.strip()]
    return all(map(_GUTTER.match, added)) and not all(map(_KEY.match, added))
