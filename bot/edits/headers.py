"""Reads the lines that say which file a diff is about: git's, diff's and `*** Begin Patch`'s."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.edits.hunks import Hunk, Kind
from bot.edits.labels import NO_FILE, Exists, header_path, without_prefixes

ENVELOPE = re.compile(r"\*\*\* (Add|Update|Delete) File: *(.*)", re.IGNORECASE)
BINARY = "binary"
"""Stands for the mode of a file whose diff is not text."""

_GIT_LINE = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|index"
    r"|(?:dis)?similarity index|Binary files|GIT binary patch) ?(.*)"
)
_BINARY_FILES = re.compile(r"Binary files (.{1,999}) and (.{1,999}) differ$")
_BACKUP = re.compile(r"[._](?:orig|original|old|bak|new|fixed|modified|updated)\b|~$")


def is_name_pair(lines: Sequence[str], at: int, exists: Exists) -> bool:
    """Whether `---` and `+++` here name files. They may be a removed `--` and an added `++`."""
    if at + 1 >= len(lines) or not (lines[at][:4] == "--- " and lines[at + 1][:4] == "+++ "):
        return False
    old, new = without_prefixes(header_path(lines[at][4:]), header_path(lines[at + 1][4:]), exists)
    same = old == new and re.search(r"\w[./]\w", old) is not None
    return same or NO_FILE in (old, new) or exists(old) or exists(new)


def starts_file(lines: Sequence[str], at: int, exists: Exists) -> bool:
    line = lines[at]
    if line.startswith("diff --git ") or ENVELOPE.match(line) or _BINARY_FILES.match(line):
        return True
    if not line.startswith(("--- ", "+++ ")):
        return False
    ahead = [following[:3] for following in lines[at + 1 : at + 3]]
    if line[0] == "-" and ahead == ["+++", "@@ "]:
        return True
    alone = ahead[:1] == ["@@ "] and (line[4:6] in ("a/", "b/") or exists(line[4:].strip()))
    return alone or is_name_pair(lines, at, exists)


def read_header(lines: Sequence[str], at: int, exists: Exists) -> tuple[Hunk, int]:
    """What the header says, as a hunk without lines, and the index after it."""
    if envelope := ENVELOPE.match(lines[at]):
        return _envelope(envelope[1].lower(), header_path(envelope[2]), lines, at + 1)
    if binary := _BINARY_FILES.match(lines[at]):
        old, new = without_prefixes(binary[1], binary[2], exists)
        return Hunk(old if new == NO_FILE else new, mode=BINARY), at + 1
    facts: dict[str, str] = {}
    old = new = ""
    if lines[at].startswith("diff --git "):
        old, new = _git_names(lines[at].removeprefix("diff --git ").strip())
        at += 1
        while at < len(lines) and (fact := _GIT_LINE.match(lines[at])):
            facts[fact[1]] = fact[2].strip()
            at += 1
    named = False
    if at < len(lines) and lines[at].startswith("--- "):
        old, at, named = header_path(lines[at][4:]), at + 1, True
    if at < len(lines) and lines[at].startswith("+++ "):
        new, at, named = header_path(lines[at][4:]), at + 1, True
    old, new = without_prefixes(old or new, new or old, exists)
    blob, _, mode = facts.get("index", "").partition(" ")
    if "Binary files" in facts or "GIT binary patch" in facts:
        mode = BINARY
    elif not mode.startswith(("12", "16")):
        mode = facts.get("new mode") or facts.get("new file mode") or ""
    hunk = Hunk(new, blob=blob.partition("..")[0], mode=mode or None)
    if new == NO_FILE or "deleted file mode" in facts:
        return replace(hunk, path=old, kind="delete", mode=None), at
    if old == NO_FILE or "new file mode" in facts:
        return replace(hunk, kind="create"), at
    kind: Kind
    for kind in ("rename", "copy"):
        if f"{kind} from" in facts and f"{kind} to" in facts:
            source, path = (header_path(facts[f"{kind} {end}"]) for end in ("from", "to"))
            return replace(hunk, path=path, source=source, kind=kind), at
    if old == new or not exists(old):
        return hunk, at
    if named and _BACKUP.sub("", new) == old and not exists(new):
        return replace(hunk, path=old), at
    if _BACKUP.sub("", old) == new:
        return hunk, at
    return replace(hunk, source=old, kind="rename"), at


def _envelope(verb: str, path: str, lines: Sequence[str], at: int) -> tuple[Hunk, int]:
    if verb != "update":
        return Hunk(path, kind="create" if verb == "add" else "delete"), at
    if at < len(lines) and lines[at].startswith("*** Move to:"):
        target = header_path(lines[at].removeprefix("*** Move to:"))
        return Hunk(target, kind="rename", source=path), at + 1
    return Hunk(path), at


def _git_names(text: str) -> tuple[str, str]:
    """The two names of a `diff --git` line, which does not quote spaces."""
    half = len(text) // 2
    if text[half : half + 1] == " " and text[3:half] == text[half + 4 :]:
        cut = half
    else:
        second = re.search(r' "?b/', text) or re.search(" ", text)
        cut = second.start() if second else len(text)
    return header_path(text[:cut]), header_path(text[cut:])
