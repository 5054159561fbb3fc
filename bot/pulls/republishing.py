"""A saved run can be published any number of times, but its change is pushed only once."""

from collections.abc import Container
from itertools import takewhile

from bot.pulls.branches import Branch
from bot.run import Run, Trailer
from bot.work.tested_tree import recorded_tree
from bot.workspace import Workspace

PUSHED_BEFORE = (
    "This change was pushed before, and has since been reverted, altered or taken off the branch, "
    "so gpte did not push it again. To have it back, apply the patch or ask again."
)


def is_taken_back(run: Run, branch: Branch, workspace: Workspace, pushed: Container[str]) -> bool:
    """`pushed` has the ids of the runs that the ledger knows of, which outlasts their commits."""
    later = takewhile(lambda commit: commit.id != run.base, branch.commits)
    is_redone = run.task.name and branch.only_refreshes  # Each of those replaces the one before.
    own = [] if is_redone else [commit.id for commit in later if commit.trailer(Trailer.OUTCOME)]
    if not own and run.id not in pushed:
        return False
    tree, base = recorded_tree(run, workspace), workspace.tree(run.base)

    def has_change(commit: str) -> bool:
        there = workspace.tree(commit)
        merged, conflicts = workspace.merge(base, there, tree)
        return merged.id == there.id and not conflicts

    if branch.tip and has_change(branch.tip):
        return False
    return run.id in pushed or any(map(has_change, own))
