"""Applies a reply to a folder, with no model and no checks."""

from collections.abc import Callable
from pathlib import Path

from bot.edits import apply
from bot.errors import ConfigError
from bot.run import Verdict
from bot.workspace.folder import Folder


def apply_reply(
    directory: Path,
    reply: str,
    *,
    check: bool = False,
    refuse: Callable[[str], str | None] = lambda path: None,
) -> list[Verdict]:
    """Apply a model's reply to a folder. With `check`, only say what would happen."""
    folder = Folder(Path(directory))
    if not folder.root.is_dir():
        raise ConfigError(f"{directory} is not a folder.", "Check the path.")
    applied = apply(folder, reply, refuse=refuse)
    if not check:
        folder.write(applied.changes)
    return list(applied.verdicts)
