"""One job, from its trigger to its outputs."""

from decimal import Decimal
from pathlib import Path
from uuid import uuid4

from bot import report
from bot.action import workflow_io
from bot.action.follow import follow_ups
from bot.action.respond import respond
from bot.action.workflow_io import Env, action_input
from bot.errors import Cancelled, ConfigError, GpteError
from bot.pulls.connection import Host, connect
from bot.pulls.monthly_budget import MonthlyBudget
from bot.pulls.refresh_pull import RefreshPull
from bot.pulls.trigger import Trigger
from bot.pulls.unpublished import Attempt
from bot.run import EXIT_CODES, Run, Task
from bot.text.outbound import code
from bot.work.equip import redactor
from bot.work.journal import Journal, load_runs
from bot.work.orchestrator import Session, deliver
from bot.work.refresh import refresh, task_named
from bot.work.signals import cancel_on_signals, shielded
from bot.workspace import Workspace

NO_COPY = (
    "The change was neither delivered nor saved, and is not logged, as a changed file holds a "
    "secret. Free some space in RUNNER_TEMP, and run the job again."
)


def run_job(trigger: Trigger, env: Env) -> int:
    journal = Journal(redactor(env), workflow_io.record_path(env, uuid4().hex[:8]))
    cancel_on_signals()
    with journal.catching(Task(prompt="")):
        host = _host(trigger, env, journal)
        month = MonthlyBudget(host, journal, _attempt(env))
        host.grant = month.grant
        with journal.catching(Task(prompt="")):
            solved = _solved(env) if host.stage == "publish" else None
            month.solved = solved or ()
            _serve(host, trigger, journal, solved)
        _settle(month, journal)
    with shielded(journal.runs[-1]):
        return _report(env, journal)


def _serve(host: Host, trigger: Trigger, journal: Journal, solved: list[Run] | None) -> None:
    if trigger.kind == "tasks":
        _refresh_all(host, trigger.task, journal, solved)
    elif trigger.unasked:
        _follow_all(host, trigger, journal, solved)
    else:
        respond(host, trigger, journal, solved)


def _settle(month: MonthlyBudget, journal: Journal) -> None:
    with shielded(run := journal.runs[-1]):
        try:
            month.settle()
        except GpteError as error:
            run.notes.append(str(error))
            workflow_io.log_error(journal.redact(str(error)))


def _follow_all(host: Host, event: Trigger, journal: Journal, solved: list[Run] | None) -> None:
    for found in follow_ups(host, event):
        if isinstance(found, Run):
            workflow_io.log(journal.add(found).notes[0])
        elif solved is None:
            respond(host, found, journal, None)
        elif own := [run for run in solved if run.task.pull == found.number]:
            respond(host, found, journal, own)
        if any(run.cancelled for run in journal.runs):
            return
    if not journal.runs:
        journal.add(Run(task=Task(prompt=""), outcome="ignored"))


def _host(trigger: Trigger, env: Env, journal: Journal) -> Host:
    stage = (action_input(env, "stage") or "all").lower()
    if stage not in ("all", "solve", "publish"):
        raise ConfigError(f"The `stage` input is `{stage}`.", "Use all, solve or publish.")
    checkout = Path(env.get("GITHUB_WORKSPACE") or ".")
    # In a `container:` job, the steps run as root and the checkout is the host's user's.
    workspace = Workspace.find(checkout, any_owner=True)
    if not workspace:
        workflow_io.log(
            "There is no checkout, so gpte fetches the repository with all its history."
        )
        workspace = Workspace.adopt(checkout)
    return Host(
        connect(workspace, env),
        env,
        progress=lambda text: workflow_io.log(journal.redact(text)),
        overrides={name: action_input(env, name) for name in ("model", "budget")},
        stage=stage,
        log_url=workflow_io.log_url(env),
        known=trigger.repository,
    )


def _attempt(env: Env) -> Attempt | None:
    workflow, run = workflow_io.own_workflow(env), env.get("GITHUB_RUN_ID")
    if not (workflow and run):
        return None
    return Attempt(workflow, int(run), int(env.get("GITHUB_RUN_ATTEMPT") or 1))


def _solved(env: Env) -> list[Run]:
    """The solve stage's runs."""
    path = action_input(env, "run-file")
    if not path:
        raise ConfigError("`stage: publish` has no `run-file`.", "Pass the solve stage's record.")
    return load_runs(Path(path))


def _refresh_all(host: Host, only: str | None, journal: Journal, solved: list[Run] | None) -> None:
    """`solved` is the solve stage's work, when this job only publishes."""
    for name in [only] if only else host.config.tasks:
        task = task_named(host.config, name, private=host.repository.private)
        with journal.catching(task):
            if any(run.cancelled for run in journal.runs):
                raise Cancelled
            tools = host.tools(host.settings(name))
            destination = RefreshPull(host, name, tools.config)
            if solved is None:
                refresh(task, tools, destination, journal)
            elif (run := _run_of(name, solved)).marks.fingerprint:
                deliver(run, Session(tools, destination, journal))
            else:
                journal.add(run)
    if not journal.runs:
        nothing = Run(task=Task(prompt=""), outcome="ignored", notes=["The config has no tasks."])
        journal.add(nothing)


def _run_of(name: str, solved: list[Run]) -> Run:
    for run in solved:
        if run.task.name == name:
            return run
    raise ConfigError(f"The run record has no task {code(name)}.", "Run the solve stage again.")


def _report(env: Env, journal: Journal) -> int:
    journal.save()
    run, cost = journal.result, journal.spend.cost
    delivered = journal.delivery
    outputs = {
        "outcome": run.outcome,
        "pr-url": delivered.pr_url or "",
        "pr-number": str(delivered.pr_number or ""),
        "branch": delivered.branch or "",
        "cost": "" if cost is None else format(Decimal(repr(cost)), "f"),
        "run-file": str(journal.path) if journal.saved else "",
    }
    workflow_io.set_outputs(env, outputs)
    workflow_io.add_summary(env, report.summary(run))
    if not journal.saved and run.undelivered:
        patch = journal.redact(run.patch.decode(errors="replace"))
        workflow_io.log(NO_COPY if run.secret_in_patch else patch)
    for one in (*run.others, run):
        if one.problem:
            workflow_io.log_error(one.problem)
    workflow_io.log(f"{run.outcome}: cost {report.money(journal.spend)}. {outputs['pr-url']}")
    return EXIT_CODES.get(run.outcome, 0)
