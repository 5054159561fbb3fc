"""One job, from its trigger to its outputs."""

from decimal import Decimal
from pathlib import Path
from uuid import uuid4

from bot import report
from bot.action import runner
from bot.action.journal import Journal
from bot.action.refresh import refresh_all
from bot.action.request import serve
from bot.action.runner import Env, action_input
from bot.errors import ConfigError
from bot.pulls.connection import connect
from bot.pulls.host import Host
from bot.pulls.trigger import Trigger
from bot.run import EXIT_CODES, Run, Task
from bot.work.equip import redactor
from bot.work.signals import cancel_on_signals, shielded
from bot.workspace import Workspace


def run_job(trigger: Trigger, env: Env) -> int:
    journal = Journal(runner.record_path(env, uuid4().hex[:8]), redactor(env))
    cancel_on_signals()
    with journal.catching(Task(prompt="")):
        host = _host(trigger, env, journal)
        solved = _solved(env) if host.stage == "publish" else None
        if trigger.kind == "tasks":
            refresh_all(host, trigger.task, journal, solved)
        else:
            serve(host, trigger, journal, solved)
    with shielded(journal.runs[-1]):
        return _report(env, journal)


def _host(trigger: Trigger, env: Env, journal: Journal) -> Host:
    stage = (action_input(env, "stage") or "all").lower()
    if stage not in ("all", "solve", "publish"):
        raise ConfigError(f"The `stage` input is `{stage}`.", "Use all, solve or publish.")
    checkout = Path(env.get("GITHUB_WORKSPACE") or ".")
    workspace = Workspace.find(checkout)
    if not workspace:
        runner.log("There is no checkout, so gpte fetches the repository with all its history.")
        workspace = Workspace.adopt(checkout)
    return Host(
        connect(workspace, env),
        env,
        progress=lambda text: runner.log(journal.redact(text)),
        overrides={name: action_input(env, name) for name in ("model", "budget")},
        stage=stage,
        log_url=runner.log_url(env),
        known=trigger.repository,
    )


def _solved(env: Env) -> list[Run]:
    """The solve stage's runs."""
    path = action_input(env, "run-file")
    if not path:
        raise ConfigError("`stage: publish` has no `run-file`.", "Pass the solve stage's record.")
    run = Run.load(Path(path))
    others, run.others = run.others, []
    return [*others, run]


def _report(env: Env, journal: Journal) -> int:
    journal.save()
    run, cost = journal.result, journal.spend.cost
    delivered = next((r for r in (run, *reversed(run.others)) if r.delivery.branch), run).delivery
    outputs = {
        "outcome": run.outcome,
        "pr-url": delivered.pr_url or "",
        "pr-number": str(delivered.pr_number or ""),
        "branch": delivered.branch or "",
        "cost": "" if cost is None else format(Decimal(repr(cost)), "f"),
        "run-file": str(journal.path) if journal.saved else "",
    }
    runner.set_outputs(env, outputs)
    runner.add_summary(env, report.summary(run))
    if not journal.saved and run.patch and not run.delivery.commit:
        runner.log(journal.redact(run.patch.decode(errors="replace")))
    for one in (*run.others, run):
        if one.problem:
            runner.log_error(one.problem)
    runner.log(f"{run.outcome}: cost {report.money(journal.spend)}. {outputs['pr-url']}")
    return EXIT_CODES.get(run.outcome, 0)
