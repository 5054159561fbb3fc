"""Reverts gpte's last commit, with the checks but no model."""

from dataclasses import replace

from bot.errors import GitError
from bot.run import Marks, Run, Task, Trailer
from bot.text.outbound import code
from bot.work.orchestrator import Session, deliver, solve
from bot.workspace import Commit, GitTree, Workspace, standing


def undo(task: Task, session: Session, comment: str) -> Run:
    """Each new `comment` goes one commit further back. A rerun of the same one does not."""
    tools, commits = session.tools, session.destination.commits()
    workspace = tools.workspace

    def nothing_to_do(why: str) -> Run:
        return session.journal.add(Run(task=task, notes=[why]))

    if any(commit.trailer(Trailer.COMMENT) == comment for commit in commits):
        return nothing_to_do("The revert that this comment asks for is on the branch.")
    last = next((commit for commit in standing(commits) if commit.by_gpte), None)
    if not last:
        return nothing_to_do("gpte has no commit here to undo.")

    start = session.destination.start()
    tip = workspace.tree(start.base)
    tree, conflicts = workspace.merge(workspace.tree(last.id), tip, _without(last, workspace))
    if conflicts:
        raise GitError(
            f"A later commit changed the same lines of {code(conflicts[0])}.",
            f"Revert it by hand with `git revert {last.id[:12]}`.",
        )
    if tree.id == tip.id:
        return nothing_to_do(f"Nothing is left of commit {last.id[:12]} to undo.")

    unformatted = replace(tools, config=tools.config.model_copy(update={"format": None}))
    run = solve(task, replace(session, tools=unformatted), replace(start, draft=tree.id))
    run.title = f'Revert "{last.message.splitlines()[0]}"'
    run.summary = f"This reverts commit {last.id}."
    return deliver(run, session, Marks(undo=last.id, comment=comment))


def _without(commit: Commit, workspace: Workspace) -> GitTree:
    """The tree without the commit's own work. A refresh may be a merge, and both sides stay."""
    if len(commit.parents) == 1:
        return workspace.tree(commit.parents[0])
    fork = workspace.merge_base(*commit.parents)
    tree, conflicts = workspace.merge(*map(workspace.tree, (fork, *commit.parents)))
    if conflicts:
        raise GitError(
            f"The earlier state of {code(conflicts[0])} conflicts with the base branch.",
            "Edit the branch by hand, or close the pull request.",
        )
    return tree
