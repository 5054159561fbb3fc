"""Puts a run's patch on its branch as one commit. Never by force, and never unchecked."""

import time
from collections.abc import Callable, Container
from dataclasses import replace
from itertools import takewhile

from bot import report
from bot.agent import Start, Tools, verify
from bot.agent.check import conflicts_in
from bot.agent.guard import WORKFLOWS
from bot.errors import ForgeError, GitError
from bot.pulls.branches import Branch
from bot.pulls.connection import Host
from bot.pulls.republishing import PUSHED_BEFORE, is_taken_back
from bot.run import FINISHED, Held, Run, Trailer
from bot.sandbox import NoSandbox
from bot.tree import File
from bot.work.tested_tree import is_object_id, tree_to_deliver
from bot.workspace import GitTree, PushRejected, standing

TRIES = 4
UNDECIDED = "Unable to determine if workflow can be created or updated"
"""GitHub says this when its own check of a push runs out of time."""
UNDECIDED_SECONDS = 2
NO_CHECKS = NoSandbox(
    "The change was adjusted after it was tested, and gpte could not test it again here.",
    "Comment `/gpte fix` to run the checks.",
)


def push(
    host: Host, run: Run, find: Callable[[], Branch], tools: Tools, pushed: Container[str] = ()
) -> Branch:
    """Sets `run.delivery.commit` once the remote has it. Returns the branch as it was before."""
    if host.stage == "publish" or run.cancelled:
        tools = replace(tools, sandbox=NO_CHECKS)
    branch, may_pin = find(), True
    if not run.patch:
        if run.evidence and branch.commits and not branch.pull and run.base != branch.tip:
            # A new pull request would show this evidence for a tip that it is not about.
            verify(run, replace(branch.start, draft=tools.workspace.tree(branch.tip).id), tools)
        return branch
    for tries_left in reversed(range(TRIES)):
        if reason := _reason_not_to_push(host, run, branch):
            run.notes.append(reason)
            break
        if not branch.remote:
            break
        tried = _pinned(host, run, branch) if may_pin else branch
        if run.base and run.base != tried.start.base and is_object_id(run.base):
            host.link.remote.obtain(run.base)
        if host.stage == "publish" and is_taken_back(run, branch, tools.workspace, pushed):
            run.notes.append(PUSHED_BEFORE)
            break
        tree = tree_to_deliver(run, tried.start, tools)
        try:
            commit = tried.tip
            if tree.id != tools.workspace.tree(tried.tip or tried.start.base).id:
                commit = commit_to(host, run, tried, tree, tools)
        except PushRejected as rejection:
            pinned, branch = tried.parents != branch.parents, find()
            if not tries_left:
                raise
            if branch.tip != tried.tip:
                continue
            if UNDECIDED in rejection.cause:
                time.sleep(UNDECIDED_SECONDS)
            elif pinned:
                may_pin = False  # GitHub takes the base's older workflows for a change to them.
            elif not _hold_workflows(run, tried, rejection, tools):
                raise
        else:
            run.note_delivery(branch=tried.name, commit=commit)
            return tried
    return branch


def _reason_not_to_push(host: Host, run: Run, branch: Branch) -> str | None:
    """What happened during the run, if it leaves the change no place."""
    if branch.pull and branch.pull.state != "open":
        return f"The pull request was {branch.pull.state} during the run."
    if not branch.pull and _closed_unmerged(host, run, branch):
        return "The pull request was closed during the run."
    for commit in takewhile(lambda commit: commit.id != run.base, standing(branch.commits)):
        same_step = run.marks.step and commit.trailer(Trailer.STEP) == run.marks.step
        is_own = commit.id == run.delivery.commit
        if same_step and not is_own and commit.trailer(Trailer.OUTCOME) in FINISHED:
            return f"Another run finished this step meanwhile, in commit {commit.id[:12]}."
    return None


def _closed_unmerged(host: Host, run: Run, branch: Branch) -> bool:
    """Its branch may be gone too. A new pull request would then hold only this run's part."""
    if run.marks.pull and run.marks.pull.isdecimal():
        return host.link.github.pull(int(run.marks.pull)).state == "closed"
    return branch.finished is not None and branch.finished == run.base and not branch.merged


def _pinned(host: Host, run: Run, branch: Branch) -> Branch:
    """A new branch starts where the tests ran, even if the base branch has moved on since."""
    origin, base = host.link.remote, run.base or ""
    if branch.tip or base == branch.base_tip or not is_object_id(base) or not origin.obtain(base):
        return branch
    if origin.fork_point({base: base, f"refs/heads/{branch.base}": branch.base_tip}) != base:
        return branch
    return replace(branch, start=Start(base), parents=(base,))


def commit_to(host: Host, run: Run, branch: Branch, tree: GitTree, tools: Tools) -> str:
    """Commits the tree on the branch's `parents`, and moves the branch there."""
    workspace, remote = tools.workspace, branch.remote
    assert remote
    message = report.commit_message(run)
    if branch.finished:
        remote.delete(branch.ref, branch.finished)
    if tools.config.pull_request.verified and remote == host.link.remote:
        return _commit_by_api(host, branch, tree, message)
    commit = workspace.commit(tree, branch.parents, message)
    remote.push(commit, branch.ref)
    return commit


def _commit_by_api(host: Host, branch: Branch, tree: GitTree, message: str) -> str:
    """GitHub signs the commits that it makes for an app."""
    link = host.link
    parent = link.workspace.tree(branch.parents[-1])
    entries = {path: tree.entry(path) for path in link.workspace.changed(parent, tree)}
    changes = {p: File(tree.read(p), entry.mode) if entry else None for p, entry in entries.items()}
    try:
        if link.github.create_tree(parent.id, changes) != tree.id:
            cause = "GitHub built another tree than the one that was tested, so nothing was pushed."
            raise GitError(cause, "Turn off `pull_request.verified`, and ask again.")
        commit = link.github.create_commit(branch.parents, tree.id, message)
        link.github.move_branch(branch.name, commit, new=not branch.tip)
    except ForgeError as error:
        if error.status not in (403, 422):
            raise
        raise PushRejected(error.cause, error.remedy) from error
    if not link.remote.fetch(branch.ref):
        raise GitError(f"GitHub did not create `{branch.name}`.", "Try again.")
    return commit


def _hold_workflows(run: Run, branch: Branch, rejection: PushRejected, tools: Tools) -> bool:
    """GitHub rejects the whole push for one workflow file. Takes those out, if that was it."""
    workspace = tools.workspace
    base = workspace.tree(run.base)
    tree = workspace.apply(base, run.patch)
    paths = [path for path in workspace.changed(base, tree) if path.startswith(WORKFLOWS)]
    # The API's refusal does not name the reason.
    if not paths or not ("workflow" in rejection.cause or tools.config.pull_request.verified):
        return False
    reason = "the token may not push workflow files: that needs the `workflows` permission"
    conflicted = conflicts_in(workspace, base, tree, tree)
    for path in paths:
        held = Held(path=path, reason=reason, patch=workspace.diff(base, tree, [path]))
        run.held.append(held.with_conflicts() if path in conflicted else held)
    verify(run, replace(branch.start, draft=workspace.take(tree, base, paths).id), tools)
    return True
