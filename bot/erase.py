"""Removes what a command left, however deep or locked it is, without following its links."""

import shutil
import subprocess
from pathlib import Path


def erase(*paths: Path) -> None:
    for path in paths:
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
            continue
        try:
            shutil.rmtree(path)
        except (OSError, RecursionError):
            for program in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
                subprocess.run([*program, "--", path], capture_output=True)
