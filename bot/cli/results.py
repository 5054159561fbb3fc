"""What a local command prints when it ends."""

import json
import shlex
from pathlib import Path

from bot import report
from bot.cli.driver import Results
from bot.cli.terminal import Terminal
from bot.run import EXIT_CODES, Run, Spend

SAVED = {
    "plan_file": "Plan",
    "patch_file": "The change, as a patch",
    "held_file": "What was held back, as a patch",
    "run_file": "Run record",
}
NEXT_STEPS = {
    "asked": 'To answer: {again} "YOUR ANSWER"',
    "planned": "Edit the plan if you like. To carry it out: {again}",
    "failing": "To try again from here: {again}",
    "partial": "To try again from here: {again}",
    "over-budget": "To go on: {again} --budget DOLLARS",
    "error": "To go on: {again}",
}


def show(results: Results, terminal: Terminal) -> int:
    """Returns the exit code."""
    last = results.runs[-1]
    spend = Spend.total(run.spend for run in results.runs)
    if terminal.as_json:
        print(json.dumps(_data(results, last, spend), indent=2))
    else:
        _tell(results, terminal)
        if len(results.runs) > 1:
            terminal.plain(f"In all: {report.money(spend)}")
        if lines := _whereabouts(results, last):
            terminal.plain("\n".join(lines))
    if last.outcome == "error":
        terminal.say(f"error: {last.problem}")
    return EXIT_CODES.get(last.outcome, 0)


def _tell(results: Results, terminal: Terminal) -> None:
    for run in results.runs:
        if run.patch:
            terminal.diff(run.patch)
        if run.outcome == "error" and not (run.patch or run.calls):
            continue
        # An error's cause comes last, on stderr.
        told = run.model_copy(update={"problem": ""}) if run.outcome == "error" else run
        terminal.markdown(report.overview(told))
        terminal.plain("")


def _whereabouts(results: Results, last: Run) -> list[str]:
    place = "" if results.directory == Path() else f" -C {shlex.quote(str(results.directory))}"
    resumable = last.outcome == "asked" or ("run_file" in results.files and not last.task.name)
    next_step = NEXT_STEPS.get(last.outcome, "") if resumable else ""
    lines = [
        f"Branch: {results.branch}" if results.branch else "",
        f"Written into: {results.written}" if results.written else "",
        f"Pull request: {url}" if (url := last.delivery.pr_url or last.delivery.open_url) else "",
        *(f"{label}: {results.files[key]}" for key, label in SAVED.items() if key in results.files),
        next_step.format(again=f"gpte run{place} --continue"),
    ]
    return list(filter(None, lines))


def _data(results: Results, last: Run, spend: Spend) -> dict[str, object]:
    return {
        "outcome": last.outcome,
        "branch": results.branch,
        "cost": spend.cost,
        "commit": last.delivery.commit,
        "pr_url": last.delivery.pr_url,
        "summary": last.summary,
        "problem": last.problem,
        "reason": last.evidence.reason if last.evidence else "",
        "notes": last.notes,
        **{key: str(path) for key, path in results.files.items()},
    }
