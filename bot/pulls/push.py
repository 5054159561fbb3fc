"""Puts a run's patch on its branch as one commit. Never by force, and never unchecked."""

import re
from collections.abc import Callable
from dataclasses import replace

from bot import report
from bot.agent import Start, Tools, verify
from bot.agent.guard import WORKFLOWS, hold_back
from bot.errors import ForgeError, GitError
from bot.pulls.branches import Branch
from bot.pulls.connection import Host
from bot.run import Held, Run
from bot.sandbox import NoSandbox
from bot.text.outbound import code
from bot.tree import File
from bot.workspace import GitTree, PushRejected, Remote

TRIES = 4
NO_CHECKS = NoSandbox(
    "The change was adjusted after it was tested, and gpte could not test it again here.",
    "Comment `/gpte fix` to run the checks.",
)


def push(host: Host, run: Run, find: Callable[[], Branch], tools: Tools) -> Branch:
    """Sets `run.delivery.commit` once the remote has it. Returns the branch as it was before."""
    if host.stage == "publish" or run.cancelled:
        tools = replace(tools, sandbox=NO_CHECKS)
    branch = find()
    for tries_left in reversed(range(TRIES)):
        if run.patch and (ending := _ended(run, branch)):
            run.notes.append(f"The pull request was {ending} during the run.")
            break
        if not (run.patch and (remote := branch.remote)):
            break
        branch = _pinned(host, run, branch)
        tree = _fit(host, run, branch.start, tools)
        try:
            commit = _commit(host, run, branch, remote, tree, tools)
        except PushRejected as rejection:
            before, branch = branch, find()
            if not tries_left:
                raise
            if branch.tip == before.tip and not _hold_workflows(run, before, rejection, tools):
                raise
        else:
            run.note_delivery(branch=branch.name, commit=commit)
            break
    return branch


def _ended(run: Run, branch: Branch) -> str | None:
    """How the pull request that the run builds on ended, if that leaves the change no place."""
    if branch.pull and branch.pull.state != "open":
        return branch.pull.state
    return (
        "closed" if branch.finished and branch.finished == run.base and not branch.merged else None
    )


def _pinned(host: Host, run: Run, branch: Branch) -> Branch:
    """A new branch starts where the tests ran, even if the base branch has moved on since."""
    remote, base = host.link.remote, run.base or ""
    if branch.tip or base == branch.base_tip or not _is_id(base) or not remote.obtain(base):
        return branch
    if remote.fork_point({base: base, f"refs/heads/{branch.base}": branch.base_tip}) != base:
        return branch
    return replace(branch, start=Start(base), parents=(base,))


def _fit(host: Host, run: Run, start: Start, tools: Tools) -> GitTree:
    """The tree to commit. The record may be another job's, so its paths are checked again."""
    workspace = tools.workspace
    if not _is_id(run.base or ""):
        raise GitError("The run record names no base commit.", "Run the solve stage again.")
    if run.base != start.base:
        host.link.remote.obtain(run.base or "")
    base, onto = workspace.tree(run.base), workspace.tree(start.base)
    tree = workspace.apply(base, run.patch)
    if onto.id != base.id:
        tree, conflicts = workspace.merge(base, onto, tree)
        if conflicts:
            raise GitError(
                f"The branch moved during the run, and now conflicts in {code(conflicts[0])}.",
                "Apply the patch by hand with `git apply --3way`, or ask again.",
            )
        if tree.id == onto.id:
            return tree  # An earlier try has pushed it.
        run.notes.append("The branch moved during the run, so the change was rebased.")
    if tree.id != run.tree or hold_back(tools, onto, tree)[1]:
        verify(run, replace(start, draft=tree.id), tools)
        return workspace.apply(onto, run.patch)
    return tree


def _commit(
    host: Host, run: Run, branch: Branch, remote: Remote, tree: GitTree, tools: Tools
) -> str | None:
    workspace = tools.workspace
    if tree.id == workspace.tree(branch.tip or branch.start.base).id:
        return branch.tip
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
        commit = link.github.create_commit(branch.parents, parent.id, changes, message)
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
    run.held += [Held(path=p, reason=reason, patch=workspace.diff(base, tree, [p])) for p in paths]
    verify(run, replace(branch.start, draft=workspace.take(tree, base, paths).id), tools)
    return True


def _is_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40,64}", text))
