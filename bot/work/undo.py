"""Reverts gpte's last commit, with the checks but no model."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile

from bot.agent import Start
from bot.errors import GitError
from bot.run import Marks, Run, Task, Trailer
from bot.text.outbound import code
from bot.work.orchestrator import Session, deliver, solve
from bot.workspace import Commit, GitTree, Workspace, standing

BOTH_SIDES = re.compile(rb"(?ms)^<{7} \w+(.*?)^>{7} ")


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
    own = [commit for commit in standing(commits) if commit.began_as_gptes]
    merges = list(takewhile(lambda commit: commit.only_merges, own))
    last = next((commit for commit in own if not commit.only_merges), None)
    if merges and not (last and merges[0].id in past):
        return session.journal.add(_about_the_merge(task, merges[0], last))
    if not last:
        return nothing_to_do("gpte has no commit here to undo.")

    start = session.destination.start()
    tip = workspace.tree(start.base)
    later = list(takewhile(lambda commit: commit != last, standing(commits)))
    tree, conflicts = _reverted(last, later, start, workspace)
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
    if not last.by_gpte:
        run.notes.append(
            f"A person had rebased or amended {last.id[:12]}. Whatever they added to it is "
            "reverted too."
        )
    return deliver(run, session, Marks(undo=last.id, comment=comment))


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


def _reverted(
    commit: Commit, later: Sequence[Commit], start: Start, workspace: Workspace
) -> tuple[GitTree, list[str]]:
    """The tip without the commit, and the paths in which that conflicts.

    Where a later merge ended a conflict of this commit's, a plain revert would put back lines that
    the base branch has replaced. So those files are merged again, without the commit.
    """
    own, without = workspace.tree(commit.id), _without(commit, workspace)
    tree, conflicts = workspace.merge(own, workspace.tree(start.base), without)
    base = start.before or start.origin
    fork = workspace.merge_base(commit.id, base) if base else None
    if not fork or fork == base:
        return tree, conflicts
    forked, theirs = workspace.tree(fork), workspace.tree(base)
    merged, contested = workspace.merge(forked, own, theirs)
    again, left = workspace.merge(forked, without, theirs)
    settled = set(contested) - set(left)
    in_the_way = {path for path in left if _sides(merged, path) != _sides(again, path)}
    for other in later:
        if len(other.parents) == 1:
            edited = workspace.changed(workspace.tree(other.parents[0]), workspace.tree(other.id))
            in_the_way |= settled.intersection(edited)
    tree = workspace.take(tree, again, sorted(settled))
    return tree, sorted(in_the_way | (set(conflicts) - settled))


def _sides(merged: GitTree, path: str) -> list[bytes]:
    return BOTH_SIDES.findall(merged.read(path)) if merged.entry(path) else []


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
