"""Which folder is the project."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from bot.cli.bookmark import last_used
from bot.errors import ConfigError
from bot.workspace import Workspace

if TYPE_CHECKING:
    from bot.cli.flags import Flags  # `gpte select` would wait for the terminal's libraries.


def open_project(flags: "Flags") -> Workspace:
    folder = flags.directory
    if not folder.exists():
        if not flags.write or flags.resume or flags.task:  # More likely a slip than a new project.
            raise ConfigError(f"{folder} does not exist.", "Check it, or add --write to make it.")
        folder.mkdir(parents=True)
    found = Workspace.find(folder)
    if found and not flags.project and not stands_alone(folder, found, resume=flags.resume):
        return found
    if Path.home().resolve().is_relative_to(folder.resolve()):
        raise ConfigError(
            f"{folder.resolve()} holds your home folder, so it is not taken for a project.",
            "Give the project a folder of its own, with -C DIR.",
        )
    return Workspace.adopt(folder)


def stands_alone(folder: Path, around: Workspace, *, resume: bool = False) -> bool:
    """Whether an earlier `gpte DIR` makes this folder the project for this run too."""
    folder = folder.resolve()
    if not (folder / ".gpte" / "HEAD").exists():
        return False
    if resume:
        return last_used(Workspace.adopt(folder).store) > last_used(around.store)
    return folder != around.root and not around.git("ls-files", f":(literal){folder}")


def apply_command(workspace: Workspace, *, three_way: bool = False) -> str:
    """Git reads a patch's paths from the repository's top, and may skip them without a word."""
    if not workspace.adopted:  # Only then does the person's git have the patch's blobs.
        return "git apply --3way" if three_way else "git apply"
    around = Workspace.find(workspace.root)
    if not around:
        return "git apply"
    folder = workspace.root.relative_to(around.root).as_posix()
    return f"git apply --directory={shlex.quote(folder)}"
