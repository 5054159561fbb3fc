"""Writing, copying and removing files, safely."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from secrets import token_hex

_temporary: set[Path] = set()
"""The folders from `temporary_folder` that are not erased yet."""
_postponed = threading.Event()


def spare_name(folder: Path) -> Path:
    """A free name, for a file that is renamed into its place once it is complete."""
    return folder / f".gpte-{token_hex(8)}"


def write_whole(path: Path, data: bytes) -> None:
    """All of the data or none of it, even if the process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = spare_name(path.parent)
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def temporary_folder(prefix: str) -> Path:
    """A new folder for large copies. `/tmp` comes last, as it is often in memory, with a quota."""
    places = (os.environ.get("RUNNER_TEMP"), os.environ.get("TMPDIR"), "/var/tmp")
    folders = (Path(place) for place in places if place)
    place = next((path for path in folders if path.is_dir() and os.access(path, os.W_OK)), None)
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=place)).resolve()
    _temporary.add(folder)
    return folder


def postpone_erasing() -> None:
    """`erase` leaves whole temporary folders to `erase_temporary_folders` from now on."""
    _postponed.set()


def erase_temporary_folders() -> None:
    _postponed.clear()
    erase(*_temporary)


def copy_words(source: Path, target: Path) -> list[str]:
    """The command that copies a folder's contents. `cp` is several times faster than Python."""
    # Root would keep another user's ownership, and in a sandbox could then not write to the copy.
    options = ["-a", "--no-preserve=ownership"] if sys.platform == "linux" else ["-a"]
    return ["cp", *options, f"{source}/.", str(target)]


def erase(*paths: Path) -> None:
    """Remove what a command left, however deep or locked it is, without following its links."""
    for path in paths:
        if _postponed.is_set() and path in _temporary:
            continue
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
            continue
        try:
            shutil.rmtree(path)
        except (OSError, RecursionError):
            for program in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
                subprocess.run([*program, "--", path], capture_output=True)
        _temporary.discard(path)
