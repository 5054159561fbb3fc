"""Which paths a reply may touch, and which file a partial path means."""

import re
import unicodedata
from collections.abc import Iterable

from bot.edits.hunks import Refused, Rejected
from bot.tree import SUBMODULE, SYMLINK, Tree

MAX_NAME, MAX_PATH = 255, 1024


def normal(path: str) -> str:
    """The path with forward slashes and no empty or `.` parts. An absolute path stays absolute."""
    path = path.replace("\\", "/")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    return "/" * path.startswith("/") + "/".join(parts)


def check_name(path: str) -> None:
    parts = path.split("/")
    if re.match(r"/|~/|[A-Za-z]:/", path) or ".." in parts:
        raise Refused("The path is outside the repository.")
    if any(map(_is_git_folder, parts)):
        raise Refused("The path is inside `.git`.")
    if any(unicodedata.category(char) in ("Cc", "Cs") for char in path):
        raise Refused("The path has control characters.")
    if len(path.encode()) > MAX_PATH or any(len(part.encode()) > MAX_NAME for part in parts):
        raise Refused("The path is too long.")


def is_file(tree: Tree, name: str) -> bool:
    path = normal(name[: 2 * MAX_PATH])
    try:
        check_name(path)
    except Refused:
        return False
    return bool(path) and tree.entry(path) is not None


def check_place(tree: Tree, path: str) -> None:
    for step in (*parents(path), path):
        entry = tree.entry(step)
        if entry and entry.mode == SYMLINK:
            raise Refused(f"`{step}` is a symbolic link.")
        if entry and entry.mode == SUBMODULE:
            raise Refused(f"`{step}` is a submodule.")


def parents(path: str) -> list[str]:
    return [path[:at] for at, char in enumerate(path) if char == "/"]


def completions(path: str, known: Iterable[str]) -> list[str]:
    """The files whose paths end so. Accents may be composed in one and not in the other."""
    ending = "/" + unicodedata.normalize("NFC", path)
    return sorted(k for k in known if unicodedata.normalize("NFC", "/" + k).endswith(ending))


def only(candidates: list[str]) -> str:
    if len(candidates) > 1:
        names = ", ".join(f"`{name}`" for name in candidates[:5])
        raise Rejected(f"The path is ambiguous: it could be {names}. Give it in full.")
    return candidates[0]


def _is_git_folder(name: str) -> bool:
    """Also by the spellings that macOS and Windows treat as the same name."""
    visible = "".join(char for char in name if unicodedata.category(char) != "Cf")
    return visible.partition(":")[0].rstrip(". ").lower() in (".git", "git~1")
