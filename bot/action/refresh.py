"""Scheduled refreshes: one draft pull request for each task, kept current and otherwise silent."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot import report
from bot.action import fingerprint
from bot.action.journal import Journal
from bot.agent import Start, Tools, scaffold, solve
from bot.config import Config
from bot.errors import Cancelled, ConfigError, GitError
from bot.pulls.branches import Branch, own_branch
from bot.pulls.host import Host
from bot.pulls.publish import publish
from bot.pulls.status import Status
from bot.run import Run, Task
from bot.text.outbound import code
from bot.text.secrets import redact_run
from bot.work.signals import shielded

TRAILER = "Gpte-Task"


def refresh_all(
    host: Host, only: str | None, journal: Journal, solved: Sequence[Run] | None
) -> None:
    """`solved` is the solve stage's work, when this job only publishes."""
    for name in [only] if only else host.config.tasks:
        task = task_named(host.config, name).model_copy(update={"private": host.repository.private})
        with journal.catching(task):
            if any(run.cancelled for run in journal.runs):
                raise Cancelled
            tools = host.tools(host.settings(name))
            run = _solve(host, task, tools) if solved is None else _recorded(solved, name)
            journal.add(run)
            if host.stage != "solve" and "fingerprint" in run.state:
                _deliver(host, run, name, tools)
    if not journal.runs:
        journal.add(
            Run(task=Task(prompt=""), outcome="ignored", notes=["The config has no tasks."])
        )


def task_named(config: Config, name: str) -> Task:
    if name not in config.tasks:
        known = ", ".join(config.tasks) or "none"
        raise ConfigError(f"The config has no task {code(name)}.", f"Its tasks are: {known}.")
    entry = config.tasks[name]
    return Task(prompt=entry.prompt or "", title=f"Refresh {name}", command=entry.run, name=name)


def _solve(host: Host, task: Task, tools: Tools) -> Run:
    name, workspace = task.name or "", tools.workspace
    base_tip = host.tip_of(tools.config.pull_request.base or host.repository.default_branch)
    base = workspace.tree(base_tip)
    scaffolded = scaffold(task, base, tools)
    inputs = fingerprint.fingerprint(task, base, scaffolded, tools)
    if inputs == fingerprint.recall(host.link, name):
        return Run(task=task, notes=["The task's inputs have not changed since its last run."])

    start = _branch(host, name, tools).start
    if (onto := workspace.tree(start.base)).id != base.id:
        scaffolded = scaffold(task, onto, tools)
    run = solve(task, replace(start, draft=scaffolded.id), tools)
    run.state |= {"fingerprint": inputs, TRAILER: name}
    return run


def _recorded(solved: Sequence[Run], name: str) -> Run:
    run = next((run for run in solved if run.task.name == name), None)
    if not run:
        raise ConfigError(f"The run record has no task {code(name)}.", "Run the solve stage again.")
    return run


def _branch(host: Host, name: str, tools: Tools) -> Branch:
    """A refresh is redone from the base branch, as a merge, so that no push is ever forced.

    Once a person has added to the branch, the work goes on top of theirs instead.
    """
    branch, workspace = own_branch(host, f"gpte/task-{name}", tools.config), tools.workspace
    if not branch.tip:
        return branch
    behind = branch.start.before != branch.base_tip
    parents = (branch.tip, branch.base_tip) if behind else (branch.tip,)
    if _only_refreshes(branch):
        return replace(branch, start=Start(branch.base_tip), parents=parents)
    sides = map(workspace.tree, (branch.start.before, branch.tip, branch.base_tip))
    merged, conflicts = workspace.merge(*sides)
    if conflicts:
        raise GitError(
            f"`{branch.name}` has a person's commits, and conflicts in {code(conflicts[0])}.",
            f"Merge `{branch.base}` into it by hand, or delete it to start afresh.",
        )
    start = Start(merged.id if behind else branch.tip, before=branch.base_tip)
    return replace(branch, start=start, parents=parents)


def _only_refreshes(branch: Branch) -> bool:
    return all(commit.by_gpte and commit.trailer(TRAILER) for commit in branch.commits)


def _deliver(host: Host, run: Run, name: str, tools: Tools) -> None:
    link, find = host.link, partial(_branch, host, name, tools)
    with shielded(run):
        before = find()
        publish(host, run, find, tools)
        obsolete = before.pull and run.outcome == "unchanged" and _only_refreshes(before)
        if before.pull and obsolete:
            link.github.edit_pull(before.pull.number, state="closed")
            run.notes.append(f"`{before.base}` no longer needs this refresh, so gpte closed it.")
        # The comment is also the ledger's entry.
        updated = before.pull and run.delivery.commit not in (None, before.tip)
        if run.delivery.pr_number and (run.calls or obsolete or updated):
            text = report.comment(redact_run(run, tools.redact))
            Status(link, run.delivery.pr_number, run.id).show(text, [run], run.outcome)
        if run.outcome != "error":
            fingerprint.remember(link, name, run.state["fingerprint"])
