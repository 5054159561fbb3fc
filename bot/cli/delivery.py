"""Where local work starts from and where it goes: the work tree, or a branch."""

import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Protocol

from bot import report
from bot.agent import Start
from bot.errors import ConfigError
from bot.run import Delivery, Person, Run
from bot.workspace import GPTE, Workspace


class Destination(Protocol):
    def start(self, fork: str | None) -> Start:
        """`fork` is where the earlier runs of this work began, if there were any."""
        ...

    def deliver(self, run: Run) -> None: ...


@dataclass(frozen=True)
class WorkTree:
    workspace: Workspace

    def start(self, fork: str | None) -> Start:
        return Start(self.workspace.snapshot().id, before=fork)

    def deliver(self, run: Run) -> None:
        if run.patch:
            self.workspace.write(run.patch)


@dataclass
class LocalBranch:
    workspace: Workspace
    name: str
    exists: bool = False

    def start(self, fork: str | None) -> Start:
        if not self.exists:
            return Start(self.workspace.resolve("HEAD"))
        if (folder := self._checked_out()) and folder != self.workspace.root.resolve():
            raise ConfigError(f"{self.name} is checked out in {folder}.", "Leave the branch there.")
        return Start(tip(self.workspace, self.name), before=fork)

    def deliver(self, run: Run) -> None:
        if not run.patch:
            return
        workspace = self.workspace
        name, email = workspace.setting("user.name"), workspace.setting("user.email")
        commit = workspace.commit(
            workspace.tree(run.tree),
            [run.base] if run.base else [],
            report.commit_message(run, run.state),
            Person(name=name, email=email) if name and email else GPTE,
        )
        if not self.exists:  # Another run may have taken the name in the meantime.
            self.name = free_name(workspace, self.name)
            workspace.move_branch(self.name, commit, None)
        elif self._checked_out() == workspace.root.resolve():
            # Moving only the ref would make the work tree look like a revert of the commit.
            careful = ("--ff-only", "--no-autostash", "--no-overwrite-ignore")
            workspace.git("merge", "-q", *careful, commit)
        else:
            workspace.move_branch(self.name, commit, run.base)
        self.exists, run.delivery = True, Delivery(branch=self.name, commit=commit)

    def _checked_out(self) -> Path | None:
        ref = f"refs/heads/{self.name}"
        folder = self.workspace.git.text("for-each-ref", "--format=%(worktreepath)", ref)
        return Path(folder).resolve() if folder else None


def branch_for(topic: str) -> str:
    words = re.findall("[a-z0-9]+", topic.lower())[:6]
    return f"gpte/{'-'.join(words)[:48].strip('-') or 'change'}"


def free_name(workspace: Workspace, name: str, reserved: str | None = None) -> str:
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    unreserved = (one for one in names if one != reserved)
    return next(one for one in unreserved if not workspace.git("for-each-ref", f"refs/heads/{one}"))


def tip(workspace: Workspace, branch: str | None) -> str | None:
    return workspace.resolve(f"refs/heads/{branch}") if branch else None
