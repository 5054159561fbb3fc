"""The config of a folder on disk, even where a sparse checkout leaves its file out."""

import os
from pathlib import Path

from bot.config import Config
from bot.config.loading import CONFIG_PATHS, config_in_folder, parse_config
from bot.workspace.git import GitCommand

SKIPPED = "S"


def config_in_checkout(root: Path) -> Config:
    """A file that the person has deleted does not count, but one that git skips does."""
    if not any(os.path.lexists(root / path) for path in CONFIG_PATHS):
        git = GitCommand(root)
        listed = git.attempt("ls-files", "-t", "--", *CONFIG_PATHS).stdout.decode(errors="replace")
        for path in CONFIG_PATHS:
            if f"{SKIPPED} {path}" in listed.splitlines():
                return parse_config(git("cat-file", "blob", f":./{path}"), path)
    return config_in_folder(root)
