"""Reads the hunks that call a file by its old name, after the reply has renamed it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from bot.edits import whole_files
from bot.edits.document import Document
from bot.edits.file_names import TWO_NAMES
from bot.edits.hunks import Hunk, Rejected
from bot.edits.target_files import normal

UNCLEAR = (
    "The reply renames this file to `{}`. Use that name to change it, or a new-file diff to leave "
    "a file under the old name."
)


def with_new_names(hunks: Sequence[Hunk], read: Callable[[str], Document]) -> Iterator[Hunk]:
    """Such a hunk follows the file, unless it may be meant for one that stays behind."""
    edited = {normal(hunk.path) for hunk in hunks if hunk.kind == "edit"}
    renamed: dict[str, str] = {}
    sources: dict[str, str] = {}
    for hunk in hunks:
        path, meant = normal(hunk.path), hunk
        if path in sources and hunk.fault == TWO_NAMES.format(sources[path], path):
            meant = replace(hunk, source=sources[path], fault="")
        elif path in renamed and not hunk.fault:
            with suppress(Rejected):
                meant = _followed(hunk, renamed[path], read(path), renamed[path] in edited)
        if meant.kind in ("create", "whole", "rename", "copy"):
            renamed.pop(normal(meant.path), None)
        if hunk.kind == "rename" and hunk.source and not hunk.fault:
            renamed[normal(hunk.source)], sources[path] = path, normal(hunk.source)
        yield meant


def _followed(hunk: Hunk, new_name: str, document: Document, uses_both_names: bool) -> Hunk:
    unclear = replace(hunk, fault=UNCLEAR.format(new_name))
    if hunk.kind == "whole":
        return unclear if whole_files.resembles(document, hunk) else hunk
    if hunk.kind == "edit":
        if not hunk.old and hunk.span and hunk.span.start == 0:
            return replace(hunk, kind="create")
        removed = document.keys_of(hunk.texts("-"))
        if uses_both_names or not hunk.old or 2 * len(removed) > len(document.filled):
            return unclear
    follows = hunk.kind in ("edit", "mode")
    return replace(hunk, path=new_name, source=normal(hunk.path)) if follows else hunk
