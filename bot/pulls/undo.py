"""`/gpte undo`: reverts gpte's last commit, with the checks but no model."""

from dataclasses import replace

from bot.agent import Tools, solve
from bot.errors import GitError
from bot.pulls.branches import Branch
from bot.run import Marks, Run, Task, Trailer
from bot.text.outbound import code
from bot.workspace import Commit, GitTree, Workspace, standing


def undo(task: Task, branch: Branch, tools: Tools, comment: str) -> Run:
    """Each new `comment` goes one commit further back. A rerun of the same one does not."""
    workspace = tools.workspace
    if any(commit.trailer(Trailer.COMMENT) == comment for commit in branch.commits):
        return Run(task=task, notes=["The revert that this comment asks for is on the branch."])
    last = next((commit for commit in standing(branch.commits) if commit.by_gpte), None)
    if not last:
        return Run(task=task, notes=["gpte has no commit here to undo."])

    before = _without(last, workspace)
    tree, conflicts = workspace.merge(workspace.tree(last.id), workspace.tree(branch.tip), before)
    if conflicts:
        raise GitError(
            f"A later commit changed the same lines of {code(conflicts[0])}.",
            f"Revert it by hand with `git revert {last.id[:12]}`.",
        )
    if tree.id == workspace.tree(branch.tip).id:
        return Run(task=task, notes=[f"Nothing is left of commit {last.id[:12]} to undo."])
    unformatted = replace(tools, config=tools.config.model_copy(update={"format": None}))
    run = solve(task, replace(branch.start, draft=tree.id), unformatted)
    run.title = f'Revert "{last.message.splitlines()[0]}"'
    run.summary = f"This reverts commit {last.id}."
    run.mark(Marks(undo=last.id, comment=comment))
    return run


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
