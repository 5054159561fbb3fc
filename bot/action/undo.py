"""`/gpte undo`: reverts gpte's last commit, with the checks but no model."""

from dataclasses import replace

from bot.action.branches import Branch
from bot.agent import Tools, solve
from bot.errors import GitError
from bot.run import Run, Task
from bot.text.outbound import code

TRAILER = "Gpte-Undo"


def undo(task: Task, branch: Branch, tools: Tools) -> Run:
    """Undoing twice goes two commits back."""
    workspace = tools.workspace
    undone = {commit.trailer(TRAILER) for commit in branch.commits}
    own = (c for c in branch.commits if c.by_gpte and not c.trailer(TRAILER))
    last = next((commit for commit in own if commit.id not in undone), None)
    if not last:
        return Run(task=task, notes=["gpte has no commit here to undo."])

    # Where a refresh has two parents, the second is the base branch, whose changes stay.
    after, before = workspace.tree(last.id), workspace.tree(last.parents[-1])
    tree, conflicts = workspace.merge(after, workspace.tree(branch.tip), before)
    if conflicts:
        raise GitError(
            f"A later commit changed the same lines of {code(conflicts[0])}.",
            f"Revert it by hand with `git revert {last.id[:12]}`.",
        )
    unformatted = replace(tools, config=tools.config.model_copy(update={"format": None}))
    run = solve(task, replace(branch.start, draft=tree.id), unformatted)
    run.title = f'Revert "{last.message.splitlines()[0]}"'
    run.summary = f"This reverts commit {last.id}."
    run.state[TRAILER] = last.id
    return run
