"""The destinations on a person's own machine: a branch, the work tree, or just the record."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from bot import report
from bot.agent import Start, Tools
from bot.errors import ConfigError, GitError
from bot.report.layout import names
from bot.run import Person, Run, Task, Trailer
from bot.text import checklist
from bot.work import branch_names
from bot.workspace import GPTE, Commit, Workspace

LEFT_OUT = "The checks ran without these uncommitted files, which look secret:"


@dataclass
class WorkTree:
    workspace: Workspace
    fork: str | None = None
    """The tree that this work's first change was made on."""
    mends: tuple[str, ...] = ()
    """The failing tests that this work is meant to mend, as no commit says so."""

    def start(self) -> Start:
        before = _if_kept(self.workspace, self.fork)
        return Start(self.workspace.snapshot().id, before=before, mends=self.mends)

    def prepare(self, task: Task, tools: Tools) -> tuple[Task, Tools]:
        return task, tools

    def check_reachable(self) -> None:
        return None

    def deliver(self, run: Run, tools: Tools) -> None:
        self._note_left_out(run, tools)
        if not run.patch:
            return
        workspace = self.workspace
        written = workspace.write(workspace.tree(run.base), workspace.tree(run.tree))
        if written.id != run.tree:
            run.notes.append("Your files changed during the run. No check ran with those changes.")
        self.fork, self.mends = self.fork or run.base, tuple(run.mends)
        run.note_delivery(written=True)

    def commits(self) -> Sequence[Commit]:
        return ()

    def merged(self, plan: str) -> bool:
        """A work tree has no commits to check a tick against, so every tick stands."""
        return True

    def _note_left_out(self, run: Run, tools: Tools) -> None:
        """One of them may be a test, which then fails in the work tree and nowhere else."""
        if not run.evidence:
            return
        root = self.workspace.root
        let_in = [root / Path(path).expanduser() for path in tools.config.sandbox.paths]
        paths = sorted(
            path
            for path in self.workspace.left_out
            if not any(map((root / path).is_relative_to, let_in))
        )
        if paths:
            note = f"{LEFT_OUT} {names(paths)}."
            run.notes = [*dict.fromkeys([*run.notes, note])]


class RecordOnly(WorkTree):
    """Starts from the work tree and leaves it alone. The caller takes the patch from the run."""

    def deliver(self, run: Run, tools: Tools) -> None:
        self._note_left_out(run, tools)


@dataclass
class LocalBranch:
    workspace: Workspace
    name: str
    exists: bool = False
    fork: str | None = None
    """The commit that the branch was made from."""

    def start(self) -> Start:
        if not self.exists:
            return Start(self.workspace.resolve("HEAD"))
        return Start(tip(self.workspace, self.name), before=_if_kept(self.workspace, self.fork))

    def prepare(self, task: Task, tools: Tools) -> tuple[Task, Tools]:
        return task, tools

    def check_reachable(self) -> None:
        blocker = branch_names.FOLDER
        if tip(self.workspace, blocker):
            cause = f"git cannot make {self.name} beside a branch that is named `{blocker}`."
            raise ConfigError(cause, f"Rename that one with `git branch -m {blocker} NAME`.")
        self._check_not_rebasing()
        folder = self._checked_out_in() if self.exists else None
        if folder and folder != self.workspace.root.resolve():
            raise ConfigError(f"{self.name} is checked out in {folder}.", "Leave the branch there.")

    def deliver(self, run: Run, tools: Tools) -> None:
        if not run.patch:
            return
        self._check_not_rebasing()
        workspace = self.workspace
        parents = [run.base] if run.base else []
        message = report.commit_message(run)
        commit = workspace.commit(workspace.tree(run.tree), parents, message, self._author())
        if not self.exists:
            self.name = free_name(workspace, self.name)  # Another run may have taken it meanwhile.
            workspace.move_branch(self.name, commit, None)
            self.exists, self.fork = True, run.base or workspace.tree(None).id
        elif self._checked_out_in() == workspace.root.resolve():
            self._fast_forward(run, commit)
        else:
            workspace.move_branch(self.name, commit, run.base)
        run.note_delivery(branch=self.name, commit=commit)

    def commits(self) -> Sequence[Commit]:
        """Once the branch is deleted, HEAD has those of its commits that were merged."""
        head = self.start().base
        if not (head and self.fork):
            return ()
        return self.workspace.log(head, since=self.workspace.resolve(self.fork))

    def merged(self, plan: str) -> bool:
        """A squash merge leaves no trace, so a finished plan with no branch is taken as merged."""
        if self.exists:
            return False
        steps = checklist.steps(plan)
        in_head = {commit.trailer(Trailer.STEP) for commit in self.commits()}
        finished = all(step.ticked for step in steps)
        return finished or all(step.key in in_head for step in steps if step.commit)

    def _fast_forward(self, run: Run, commit: str) -> None:
        """Moves the files and the index along with the branch.

        `git merge` would write each file anew, without the lines that a clean filter hides.
        """
        workspace = self.workspace
        if tip(workspace, self.name) != run.base:
            raise GitError(f"{self.name} moved during the run.", "Run `gpte run --continue`.")
        old, new = workspace.tree(run.base), workspace.tree(commit)
        update_index = ("read-tree", "-m", "-i", old.id, new.id)
        workspace.git(*update_index, "--dry-run")
        workspace.write(old, new)
        workspace.git(*update_index)
        workspace.move_branch(self.name, commit, run.base)

    def _check_not_rebasing(self) -> None:
        """A rebase ends by setting the branch, and an aborted one would drop gpte's commit."""
        if not self.exists:
            return
        words = ("rev-parse", "--path-format=absolute", "--git-common-dir")
        common = Path(self.workspace.git.text(*words))
        for folder in (common, *common.glob("worktrees/*")):
            for head in folder.glob("rebase-*/head-name"):
                if head.read_bytes().strip() == f"refs/heads/{self.name}".encode():
                    remedy = "Finish or abort the rebase, then run `gpte run --continue`."
                    raise GitError(f"{self.name} is being rebased.", remedy)

    def _author(self) -> Person:
        name, email = self.workspace.setting("user.name"), self.workspace.setting("user.email")
        return Person(name=name, email=email) if name and email else GPTE

    def _checked_out_in(self) -> Path | None:
        ref = f"refs/heads/{self.name}"
        folder = self.workspace.git.text("for-each-ref", "--format=%(worktreepath)", ref)
        return Path(folder).resolve() if folder else None


def free_name(workspace: Workspace, name: str, reserved: str | None = None) -> str:
    """The name itself, or else the first of NAME-2, NAME-3… that no branch has."""
    numbers, free = count(2), name
    while free == reserved or workspace.git("for-each-ref", f"refs/heads/{free}"):
        free = f"{name}-{next(numbers)}"
    return free


def tip(workspace: Workspace, branch: str | None) -> str | None:
    return workspace.resolve(f"refs/heads/{branch}") if branch else None


def _if_kept(workspace: Workspace, fork: str | None) -> str | None:
    """A snapshot of the work tree is on no branch, so git may have pruned it."""
    if fork and workspace.git.attempt("cat-file", "-e", fork).returncode == 0:
        return fork
    return None
