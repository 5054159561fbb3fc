"""Which work `gpte run` takes up, and where it goes: the work tree, a branch or a pull request."""

import hashlib
from dataclasses import replace

from bot.agent import Tools
from bot.cli.bookmark import KEPT_OF_A_TASK, Bookmark, read_bookmarks
from bot.cli.flags import Flags
from bot.errors import ConfigError
from bot.run import FINISHED, Task
from bot.work import branch_names
from bot.work.destination import Destination
from bot.work.local_destinations import LocalBranch, WorkTree, free_name, tip
from bot.workspace import Workspace

STAY_ON_GITHUB = "Leave out --write, or fetch the work's branch and merge it with git."


def destination_of(bookmark: Bookmark, tools: Tools, env: dict[str, str]) -> Destination:
    workspace = tools.workspace
    if not bookmark.branch:
        return WorkTree(workspace, bookmark.fork, bookmark.mends)
    if bookmark.pr:
        from bot.cli import github_flags

        pull = github_flags.pull_request(bookmark.branch, tools, env)
        return replace(pull, unbooked=dict(bookmark.unbooked), fork=bookmark.pushed_from)
    exists = tip(workspace, bookmark.branch) is not None
    return LocalBranch(workspace, bookmark.branch, exists, bookmark.fork)


def new_bookmark(tools: Tools, flags: Flags, task: Task) -> Bookmark:
    asked_for = task.model_dump(include=KEPT_OF_A_TASK)
    prompt = tools.redact(task.prompt)  # Its first words name the branch, which may be pushed.
    bookmark = Bookmark(**asked_for, prompt=prompt, wants_plan=flags.plan, task=flags.task)
    return _with_branch(bookmark, tools.workspace, flags)


def bookmark_to_continue(workspace: Workspace, flags: Flags, task: Task) -> Bookmark:
    """The last work, or the latest plan if that work is finished."""
    stored = read_bookmarks(workspace.store)
    found = [b for b in (stored.last, stored.planned) if b and flags.issue in (None, b.issue)]
    if not found:
        raise ConfigError("There is nothing to continue here.", "Start with `gpte run`.")
    bookmark = found[0]
    if bookmark.outcome in FINISHED and not (task.prompt or bookmark.undelivered):
        bookmark = found[-1]

    redirected = (flags.pr and not bookmark.pr) or (flags.write and bookmark.branch)
    if not redirected:
        return bookmark
    _check_nothing_stays_behind(bookmark, workspace)
    return _with_branch(bookmark, workspace, flags)


def _check_nothing_stays_behind(bookmark: Bookmark, workspace: Workspace) -> None:
    """In another destination, the rest of the work would lack the part that is done."""
    if tip(workspace, bookmark.branch):
        remedy = "Leave out --pr and --write, and push or merge it with git."
        raise ConfigError(f"This work has begun on the local branch {bookmark.branch}.", remedy)
    anew = "If the earlier change is there by now, ask without --continue."
    if bookmark.fork and not bookmark.branch:
        remedy = f"Leave out --pr, and commit and push the result with git. {anew}"
        raise ConfigError("This work has begun in the work tree.", remedy)
    if bookmark.pr and bookmark.pushed_from and not bookmark.undelivered:
        remedy = f"{STAY_ON_GITHUB} {anew}"
        raise ConfigError(f"This work has begun on {bookmark.branch} on GitHub.", remedy)


def _with_branch(bookmark: Bookmark, workspace: Workspace, flags: Flags) -> Bookmark:
    if flags.write or (workspace.adopted and not flags.pr):
        return bookmark.model_copy(update={"branch": None, "pr": False})
    if bookmark.issue:
        branch = branch_names.for_issue(bookmark.issue)
    else:
        branch = branch_names.for_topic(f"task {flags.task}" if flags.task else bookmark.prompt)

    if not flags.pr:
        planned = read_bookmarks(workspace.store).planned
        branch = free_name(workspace, branch, reserved=planned.branch if planned else None)
    elif not bookmark.issue:  # The same request finds its pull request again, and no other does.
        branch += f"-{hashlib.sha256(bookmark.prompt.encode()).hexdigest()[:6]}"
    return bookmark.model_copy(update={"branch": branch, "pr": flags.pr})
