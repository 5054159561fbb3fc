"""Writing and removing files, safely."""

import shutil
import subprocess
from pathlib import Path
from secrets import token_hex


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


def erase(*paths: Path) -> None:
    """Remove what a command left, however deep or locked it is, without following its links."""
    for path in paths:
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
            continue
        try:
            shutil.rmtree(path)
        except (OSError, RecursionError):
            for program in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
                subprocess.run([*program, "--", path], capture_output=True)
