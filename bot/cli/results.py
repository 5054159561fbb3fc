"""What a local command prints when it ends."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

from bot import report
from bot.cli.terminal import Terminal
from bot.run import EXIT_CODES, Run
from bot.work.journal import Journal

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


@dataclass
class Results:
    """What the command has to show, however it ends."""

    directory: Path = Path()
    journal: Journal = field(default_factory=Journal)
    branch: str | None = None
    """The branch that earlier work is on."""
    written: Path | None = None
    files: dict[str, Path] = field(default_factory=dict)
    """What was saved besides the record, by its key in the JSON output."""

    @property
    def saved(self) -> dict[str, Path]:
        if self.journal.saved and self.journal.path:
            return self.files | {"run_file": self.journal.path}
        return self.files


def show(results: Results, terminal: Terminal) -> int:
    """Returns the exit code."""
    journal = results.journal
    journal.save()
    result = journal.result
    if terminal.as_json:
        terminal.data(_data(results, result))
    else:
        for run in journal.runs:
            _tell(run, terminal)
        if len(journal.runs) > 1:
            terminal.plain(f"In all: {report.money(journal.spend)}")
        if lines := _whereabouts(results, result):
            terminal.plain("\n".join(lines))
    if result.outcome == "error":
        terminal.say(f"error: {result.problem}")
    return EXIT_CODES.get(result.outcome, 0)


def _tell(run: Run, terminal: Terminal) -> None:
    if run.patch and run.secret_in_patch:
        terminal.plain("No diff is shown, because a changed file holds a secret.\n")
    elif run.patch:
        terminal.diff(run.patch)
    if run.outcome == "error":
        if not (run.patch or run.calls):
            return
        run = run.model_copy(update={"problem": ""})  # The cause comes last, on stderr.
    terminal.markdown(report.overview(run))
    terminal.plain("")


def _whereabouts(results: Results, result: Run) -> list[str]:
    delivery, saved = results.journal.delivery, results.saved
    places = {
        "Branch": delivery.branch or results.branch,
        "Written into": results.written,
        "Pull request": delivery.pr_url or delivery.open_url,
        **{label: saved.get(key) for key, label in SAVED.items()},
    }
    lines = [f"{label}: {place}" for label, place in places.items() if place]

    began = any(run.base or run.calls for run in results.journal.runs) and not result.task.name
    if result.outcome in NEXT_STEPS and (began or result.outcome == "asked"):
        folder = f" -C {shlex.quote(str(results.directory))}" if results.directory != Path() else ""
        lines.append(NEXT_STEPS[result.outcome].format(again=f"gpte run{folder} --continue"))
    return lines


def _data(results: Results, result: Run) -> dict[str, object]:
    delivery = results.journal.delivery
    commits = [run.delivery.commit for run in results.journal.runs if run.delivery.commit]
    return {
        "outcome": result.outcome,
        "branch": delivery.branch or results.branch,
        "cost": results.journal.spend.cost,
        "commit": commits[-1] if commits else None,
        "pr_url": delivery.pr_url,
        "summary": result.summary,
        "problem": result.problem,
        "reason": result.evidence.reason if result.evidence else "",
        "notes": result.notes,
        **{key: str(path) for key, path in results.saved.items()},
    }
