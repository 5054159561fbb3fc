"""Reverts gpte's last commit, with the checks but no model."""

from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile

from bot.errors import GitError
from bot.run import Marks, Run, Task, Trailer
from bot.text.outbound import code
from bot.work.orchestrator import Session, deliver, solve
from bot.workspace import Commit, GitTree, Workspace, standing


def undo(task: Task, session: Session, comment: str, past: Collection[str] = ()) -> Run:
    """Each new `comment` goes one commit further back. A rerun of the same one does not.

    `past` has the merge commits that a person has agreed to keep.
    """
    tools, commits = session.tools, session.destination.commits()
    workspace = tools.workspace

    def nothing_to_do(why: str) -> Run:
        return session.journal.add(Run(task=task, notes=[why]))

    if any(commit.trailer(Trailer.COMMENT) == comment for commit in commits):
        return nothing_to_do("The revert that this comment asks for is on the branch.")
    own = [commit for commit in standing(commits) if commit.by_gpte]
    merges = list(takewhile(only_merges, own))
    last = next((commit for commit in own if not only_merges(commit)), None)
    if merges and not (last and merges[0].id in past):
        return session.journal.add(_about_the_merge(task, merges[0], last))
    if not last:
        return nothing_to_do("gpte has no commit here to undo.")

    start = session.destination.start()
    tip = workspace.tree(start.base)
    tree, conflicts = workspace.merge(workspace.tree(last.id), tip, _without(last, workspace))
    if conflicts and merges and (again := _merged_without(last, merges[0], tip, workspace)):
        tree, conflicts = again, []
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


def only_merges(commit: Commit) -> bool:
    """Whether it is gpte's merge of the base branch. A refresh may merge too, but does more."""
    return commit.by_gpte and len(commit.parents) > 1 and not commit.trailer(Trailer.TASK)


def _about_the_merge(task: Task, merge: Commit, earlier: Commit | None) -> Run:
    why = (
        f"gpte's last commit, {merge.id[:12]}, merges the base branch. After a revert of it, this "
        "pull request would take the base branch's own changes back. To have its conflicts "
        "resolved another way, comment `/gpte` and say how."
    )
    if not earlier:
        return Run(task=task, notes=[why])
    question = f"Keep the merge, and undo {earlier.id[:12]} before it? If so, repeat `/gpte undo`."
    run = Run(task=task, outcome="asked", summary=f"{why}\n\n{question}")
    run.mark(Marks(undo=merge.id))
    return run


def _merged_without(
    commit: Commit, merge: Commit, tip: GitTree, workspace: Workspace
) -> GitTree | None:
    """The tip, had the commit been reverted before the merge. None if that has a conflict too."""
    ours, theirs = map(workspace.tree, merge.parents)
    fork = workspace.tree(workspace.merge_base(*merge.parents))
    reverted, first = workspace.merge(workspace.tree(commit.id), ours, _without(commit, workspace))
    merged, second = workspace.merge(fork, reverted, theirs)
    tree, third = workspace.merge(workspace.tree(merge.id), tip, merged)
    return None if first or second or third else tree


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
