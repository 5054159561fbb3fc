"""A refresh's one draft pull request, which is kept current and is otherwise silent."""

import json
from dataclasses import replace
from functools import partial

from bot.agent import Start, Tools
from bot.config import Config
from bot.errors import GitError
from bot.pulls.branches import Branch, own_branch
from bot.pulls.connection import Host
from bot.pulls.monthly_budget import explain_the_month, stopped_by_the_month
from bot.pulls.pull_request import PullRequest
from bot.run import Run
from bot.text.outbound import code
from bot.work import branch_names

FINGERPRINT_VERSION = 1


class RefreshPull(PullRequest):
    def __init__(self, host: Host, name: str, config: Config) -> None:
        super().__init__(host, partial(_refresh_branch, host, name, config))
        self._base = config.pull_request.base or host.repository.default_branch
        self._memory = f"refs/gpte/tasks/{name}"

    def base(self) -> str:
        return self.host.tip_of(self._base)

    def last_fingerprint(self) -> str | None:
        link = self.host.link
        commit = link.remote.fetch(self._memory)
        if not commit:
            return None
        try:
            return str(json.loads(link.workspace.log(commit, limit=1)[0].message)["fingerprint"])
        except (ValueError, LookupError, TypeError):
            return None

    def deliver(self, run: Run, tools: Tools) -> None:
        explain_the_month(run, tools.config)
        if self.host.stage == "solve":
            return
        before = self.find()
        self.publish(run, tools)
        closed = self._close_if_needless(run, before)
        updated = before.pull is not None and run.delivery.commit not in (None, before.tip)
        if run.calls or closed or updated:
            self.comment_on(run, tools)
        worth_repeating = run.outcome == "error" or stopped_by_the_month(run, tools.config)
        if run.marks.fingerprint and not worth_repeating:
            self._remember(run.marks.fingerprint)

    def _close_if_needless(self, run: Run, branch: Branch) -> bool:
        if not (branch.pull and run.outcome == "unchanged" and branch.only_refreshes):
            return False
        self.host.link.github.edit_pull(branch.pull.number, state="closed")
        run.notes.append(f"`{branch.base}` no longer needs this refresh, so gpte closed it.")
        return True

    def _remember(self, fingerprint: str) -> None:
        """Each value is a commit on the one before, so the ref only moves forward."""
        remote, workspace = self.host.link.remote, self.host.link.workspace
        previous = remote.fetch(self._memory)
        message = json.dumps({"version": FINGERPRINT_VERSION, "fingerprint": fingerprint})
        commit = workspace.commit(workspace.tree(None), [previous] if previous else [], message)
        remote.push(commit, self._memory)


def _refresh_branch(host: Host, name: str, config: Config) -> Branch:
    """A refresh is redone from the base branch, as a merge, so that no push is ever forced.

    Once a person has added to the branch, the work goes on top of theirs instead.
    """
    branch, workspace = own_branch(host, branch_names.for_task(name), config), host.link.workspace
    if not branch.tip:
        return branch
    behind = branch.start.before != branch.base_tip
    parents = (branch.tip, branch.base_tip) if behind else (branch.tip,)
    if branch.only_refreshes:
        return replace(branch, start=Start(branch.base_tip), parents=parents)

    sides = map(workspace.tree, (branch.start.before, branch.tip, branch.base_tip))
    merged, conflicts = workspace.merge(*sides)
    if conflicts:
        raise GitError(
            f"`{branch.name}` has further commits, and conflicts in {code(conflicts[0])}.",
            f"Merge `{branch.base}` into it by hand, or delete it to start afresh.",
        )
    start = Start(merged.id if behind else branch.tip, before=branch.base_tip)
    return replace(branch, start=start, parents=parents)
