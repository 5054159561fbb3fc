"""Changes that a reply shows where gpte reads no edits. They are only asked about."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from posixpath import basename, normpath

from bot.edits.file_names import Exists
from bot.edits.hunks import Hunk
from bot.edits.snippets import ONLY_IF_MEANT
from bot.edits.target_files import parents

SET_OFF = f"It is quoted, indented or inside another block, so it was not applied. {ONLY_IF_MEANT}"
COMMAND = f"A command in the text changes no file. {ONLY_IF_MEANT}"
NOT_MOVED = "The file does not exist yet: a command of this reply is to move it here. Send a diff."

_MARGIN = re.compile(r"[ \t]*(?:(?:> ?)+|(?:\d+[.)]|[-*]) )|[ \t]+(?=\S)")
_COMMAND = re.compile(
    r"(?:(?:^|&&|;)[ \t]*(?:\$ )?(?:git )?|`git )(mv|rm)((?: +[\w.@+/\"'-]+){1,50})", re.MULTILINE
)
_WRITES = re.compile(
    r"^(?:\$ )?(?:cat (?:<<\S+ )?>>? ?(\w[\w./-]*)|sed -i.* ([\w./-]+)$)", re.MULTILINE
)


def set_off(lines: Sequence[str]) -> Iterator[str]:
    """The text of each blockquote, list item and indented passage, moved one step to the left."""
    margin, passage = "", list[str]()
    for line in lines:
        if margin and (line.startswith(margin) or line.strip() in ("", margin.strip())):
            passage.append(line[len(margin) :])
            continue
        if passage:
            yield "\n".join(passage)
        found = _MARGIN.match(line)
        margin = re.sub(r"[^>\s]", " ", found[0]) if found else ""
        passage = [line[len(margin) :]] if found else []
    if passage:
        yield "\n".join(passage)


def unrepeated(shown: Sequence[Hunk], hunks: Sequence[Hunk]) -> list[Hunk]:
    """The changes among those `shown` that the reply's real edits do not make."""
    made = set().union(*map(_changes, hunks)) if shown else set()
    left = (replace(h, fault=SET_OFF, passage=0, block=0) for h in shown if _changes(h) - made)
    return list(dict.fromkeys(left))


def _changes(hunk: Hunk) -> set[tuple[str, str, str]]:
    lines = {(hunk.path, line.op, line.text.strip()) for line in hunk.lines if line.op != " "}
    return lines or (set() if hunk.kind == "edit" else {(hunk.path, hunk.kind, "")})


def with_commands(hunks: Sequence[Hunk], prose: str, scripts: str, exists: Exists) -> list[Hunk]:
    """The hunks, and one for each file that only a command in the `prose` changes.

    Even `scripts` run after the edits, so a diff cannot count on what they move.
    """
    moves = _moves(f"{prose}\n{scripts}")
    gone = {h.source if h.kind == "rename" else h.path for h in hunks if _takes_away(h)}
    found = []
    for hunk in hunks:
        awaited = moves and hunk.kind == "edit" and not exists(hunk.path)
        early = awaited and any(exists(n) and n not in gone for n in _origins(hunk.path, moves))
        found.append(replace(hunk, fault=hunk.fault or NOT_MOVED) if early else hunk)
    for verb, names in _commands(prose) if hunks else ():
        for name in filter(exists, names if verb == "rm" else names[:-1]):
            if name not in gone:
                gone.add(name)
                move = Hunk(names[-1], kind="rename", source=name, fault=COMMAND)
                found.append(move if verb == "mv" else Hunk(name, kind="delete", fault=COMMAND))
    edited = {hunk.path for hunk in hunks}
    for written, changed in dict.fromkeys(_WRITES.findall(prose)) if hunks else ():
        path = normpath(written or changed)
        if path not in edited and (written or exists(path)):
            found.append(Hunk(path, fault=COMMAND))
    return found


def _takes_away(hunk: Hunk) -> bool:
    return hunk.kind in ("rename", "delete")


def _commands(text: str) -> Iterator[tuple[str, list[str]]]:
    for verb, rest in _COMMAND.findall(text):
        words = [word.strip("\"'") for word in rest.split()]
        if names := [normpath(word) for word in words if word[:1] not in ("", "-")]:
            yield verb, names


def _moves(text: str) -> dict[str, str]:
    """For each path that a file or a folder may arrive at, where it comes from."""
    return {
        arrival: source
        for verb, (*sources, target) in _commands(text)
        for source in sources
        for arrival in (target, normpath(f"{target}/{basename(source)}"))
        if verb == "mv"
    }


def _origins(path: str, moves: Mapping[str, str]) -> list[str]:
    arrivals = (name for name in (path, *parents(path)) if name in moves)
    return [moves[arrival] + path.removeprefix(arrival) for arrival in arrivals]
