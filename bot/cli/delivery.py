"""Where local work starts from and where it goes: a branch, or the work tree."""

import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from bot import report
from bot.errors import ConfigError
from bot.run import Delivery, Person, Run
from bot.workspace import GPTE, Workspace


def new_branch(workspace: Workspace, topic: str) -> str:
    words = re.findall("[a-z0-9]+", topic.lower())[:6]
    return free_name(workspace, f"gpte/{'-'.join(words)[:48].strip('-') or 'change'}")


def free_name(workspace: Workspace, name: str) -> str:
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(one for one in names if not workspace.git("for-each-ref", f"refs/heads/{one}"))


def tip(workspace: Workspace, branch: str | None) -> str | None:
    return workspace.resolve(f"refs/heads/{branch}") if branch else None


def starting_point(workspace: Workspace, branch: str | None) -> str | None:
    """The branch if it exists, else HEAD. Without a branch, the work tree as it stands."""
    if branch is None:
        return workspace.snapshot().id
    if (folder := _checked_out(workspace, branch)) and folder != workspace.root.resolve():
        raise ConfigError(f"{branch} is checked out in {folder}.", "Switch that to another branch.")
    return tip(workspace, branch) or workspace.resolve("HEAD")


def commit(
    workspace: Workspace, run: Run, branch: str, *, new: bool, trailers: Mapping[str, str]
) -> None:
    name, email = workspace.setting("user.name"), workspace.setting("user.email")
    made = workspace.commit(
        workspace.tree(run.tree),
        [run.base] if run.base else [],
        report.commit_message(run, trailers),
        Person(name=name, email=email) if name and email else GPTE,
    )
    if new:  # Another run may have taken the name in the meantime.
        workspace.move_branch(branch := free_name(workspace, branch), made, None)
    elif _checked_out(workspace, branch) == workspace.root.resolve():
        # Moving only the ref would make the work tree look like a revert of the commit.
        workspace.git("merge", "-q", "--ff-only", "--no-autostash", "--no-overwrite-ignore", made)
    else:
        workspace.move_branch(branch, made, run.base)
    run.delivery = Delivery(branch=branch, commit=made)


def _checked_out(workspace: Workspace, branch: str) -> Path | None:
    folder = workspace.git.text("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
    return Path(folder).resolve() if folder else None
