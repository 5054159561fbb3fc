"""Marks a run whose patches no page may show."""

from bot.agent import Tools
from bot.project.paths import is_secret
from bot.run import Run
from bot.text.secrets import holds_credential
from bot.tree import SUBMODULE


def mark_secret_patches(run: Run, tools: Tools) -> None:
    """Judges the old files whole, since a patch may show too little of a secret to know it by.

    Its context may be a few lines of a private key.
    """
    paths = [change.path for change in run.held if change.patch]
    if not (paths or run.patch):
        return
    workspace = tools.workspace
    base = workspace.tree(run.base)
    paths += workspace.changed(base, workspace.tree(run.tree))
    run.secret_in_patch |= any(map(is_secret, paths))
    files = (base.read(p) for p in paths if (entry := base.entry(p)) and entry.mode != SUBMODULE)
    run.secret_in_patch |= any(tools.redact.found_in(old) or holds_credential(old) for old in files)
