"""Spots a placeholder that stands for a docstring or a comment. No test would show that loss."""

import re
from collections.abc import Iterator, Sequence

from bot.edits.remarks import MAX_REMARK, Remark, remarks_in

MUCH_LOST = 4
"""Words. Where fewer go, a placeholder would have saved no writing."""

_QUOTES = re.compile("\"{3}|'{3}")
_DOCSTRING = re.compile(rf"[rRuU]?(?:{_QUOTES.pattern})")
_LAST_ASIDE = re.compile(r"(?:[(\[<]|\.\.\. )([\w\s.,'-]+)[)\]>]?\W*$")
_TRAILS_OFF = re.compile(r"\.\.\.\W*$")


def abridgements(gone: Sequence[str], added: Sequence[str], path: str) -> Iterator[str]:
    """The added lines of documentation that only point at the removed ones."""
    old = [word for _, remark in _documentation(gone, path) for word in remark.words]
    new = list(_documentation(added, path))
    if len(old) - sum(len(remark.words) for _, remark in new) < MUCH_LOST:
        return
    for key, remark in new:
        was_there = "..." in key and any(line.startswith(key) for line in gone)
        if len(key) <= MAX_REMARK and not (key in gone or was_there) and _points_at(remark, old):
            yield key


def _points_at(remark: Remark, old: list[str]) -> bool:
    if _TRAILS_OFF.search(remark.text) and remark.words == old[: len(remark.words)]:
        return True
    aside = _LAST_ASIDE.search(remark.text)
    if aside and Remark(aside[1]).only_points_back:
        return f" {' '.join(Remark(aside[1]).words)} " not in f" {' '.join(old)} "
    return remark.only_points_back


def _documentation(keys: Sequence[str], path: str) -> Iterator[tuple[str, Remark]]:
    inside = False
    for key, remark in zip(keys, remarks_in(keys, path), strict=True):
        if inside or _DOCSTRING.match(key):
            inside ^= len(_QUOTES.findall(key)) % 2 == 1
            yield key, Remark(_DOCSTRING.sub("", key, count=1) if _DOCSTRING.match(key) else key)
        elif remark and remark.is_comment:
            yield key, remark
