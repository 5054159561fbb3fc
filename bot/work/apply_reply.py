"""Applies a reply to a folder, with no model and no checks."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from bot.edits import apply, parse, without_half_moves
from bot.errors import ConfigError
from bot.project.paths import is_secret, matcher
from bot.run import Verdict
from bot.work.checkout import Checkout, config_in_checkout
from bot.workspace.folder import Folder
from bot.workspace.git import GitCommand

SKIPPED = "The sparse checkout leaves this file out. Add its folder with `git sparse-checkout add`."


def apply_reply(
    directory: Path,
    reply: str,
    *,
    check: bool = False,
    refuse: Callable[[str], str | None] = lambda path: None,
) -> list[Verdict]:
    """Apply a model's reply to a folder. With `check`, only say what would happen.

    A path is left alone if `files.protect` lists it, or if `refuse` gives a reason.
    """
    folder = Folder(Path(directory))
    if not folder.root.is_dir():
        raise ConfigError(f"{directory} is not a folder.", "Check the path.")
    protected = _protection(folder.root.resolve())
    checkout = Checkout(folder.root)

    def why_not(path: str) -> str | None:
        return protected(path) or refuse(path) or (SKIPPED if checkout.is_skipped(path) else None)

    attempt = partial(
        apply,
        folder,
        refuse=why_not,
        personal=lambda path: is_secret(path) or _is_ignored(folder.root, path),
        uncommitted=partial(_is_uncommitted, folder),
    )
    parsed = parse(reply, folder)
    applied = attempt(parsed)
    if (careful := without_half_moves(folder, parsed, applied)) is not parsed:
        applied = attempt(careful)
    if not check:
        moved = [one for one in applied.verdicts if one.source and one.status == "placed"]
        folder.write(applied.changes, {one.path: one.source for one in moved})
    return list(applied.verdicts)


def _is_ignored(root: Path, path: str) -> bool:
    """In a folder that git ignores as a whole, no file stands out."""
    said = GitCommand(root).attempt("check-ignore", "-z", "--stdin", stdin=f".\0./{path}".encode())
    return said.stdout == f"./{path}\0".encode()


def _is_uncommitted(folder: Folder, path: str) -> bool:
    """Whether git has files of the folder, but could not bring the file back as it is."""
    git = GitCommand(folder.root)
    if not folder.entry(path):
        return False
    mine = folder.read(path).replace(b"\r\n", b"\n")
    for form in ("blob", "--filters"):
        stored = git.attempt("cat-file", form, f":./{path}")
        if not stored.returncode and stored.stdout.replace(b"\r\n", b"\n") == mine:
            return False
    return bool(git.attempt("ls-files").stdout)


def _protection(here: Path) -> Callable[[str], str | None]:
    """`files.protect` holds from the folder's own config, and from the repository's around it."""
    top = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    rules = {root: matcher(config_in_checkout(root).files.protect) for root in {top, here}}

    def reason(path: str) -> str | None:
        for root, protected in rules.items():
            if protected((here.relative_to(root) / path).as_posix()):
                return "It is protected by `files.protect`."
        return None

    return reason
