"""Tells whether a file still has the marks that git leaves in a conflict."""

import re

OPENING = re.compile(rb"(?m)^<{7} ")
MARKER = re.compile(rb"(?m)^(?:<{7}|\|{7}|>{7}) ")
DIVIDER = re.compile(rb"(?m)^={7}\r?$")


def has_marks(data: bytes) -> bool:
    return bool(MARKER.search(data) or DIVIDER.search(data))


def has_conflict(data: bytes, *, before: bytes, marked: bytes = b"") -> bool:
    """`before` is the file without the conflict, and `marked` is the file as git left it.

    A file may be about conflicts, and have had markers all along. A divider may also underline a
    heading, so it counts only where there are more than the two sides had.
    """
    if len(MARKER.findall(data)) > len(MARKER.findall(before)):
        return True
    conflicts = len(OPENING.findall(marked)) - len(OPENING.findall(before))
    return conflicts > 0 and len(DIVIDER.findall(data)) > len(DIVIDER.findall(marked)) - conflicts
