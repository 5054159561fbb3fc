"""Begins or resumes the work of `gpte run`, and notes how far it got."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from bot.agent import Tools
from bot.agent.prompts import join, tagged
from bot.cli.bookmark import KEPT_OF_A_TASK, Bookmark, remember
from bot.cli.project import apply_command
from bot.cli.results import Results
from bot.cli.terminal import Terminal
from bot.cli.workplace import STAY_ON_GITHUB
from bot.disk import write_whole
from bot.errors import GitError
from bot.forge.types import PULLS_SETTING
from bot.report.layout import names
from bot.run import FINISHED, Outcome, Run, Task
from bot.text.outbound import prose
from bot.text.secrets import MASK
from bot.work import orchestrator
from bot.work.destination import Destination
from bot.work.journal import load_runs
from bot.work.local_destinations import LocalBranch, WorkTree
from bot.work.orchestrator import Session
from bot.work.plans import PlanFile, current_plan, next_step
from bot.work.shortfall import STOPPED, left_by

if TYPE_CHECKING:
    from bot.pulls.pull_request import PullRequest

NO_ANSWER = "Use your own judgement, and ask nothing more."
STILL_LACKING = "An earlier request was left `partial`, and these files have not changed since:"
STOPPED_EARLY = "The run for the earlier request stopped early, so that request may be unfinished."


@dataclass
class LocalWork:
    """Keeps the bookmark current while the orchestrator works."""

    bookmark: Bookmark
    destination: Destination
    tools: Tools
    terminal: Terminal
    results: Results

    def begin(self, task: Task) -> None:
        self._update(outcome=None, question="")
        orchestrator.carry_out(task, self._session())

    def resume(self, given: Task) -> None:
        """What the command line gives now is an answer, or a further request."""
        if self.bookmark.undelivered and not self._deliver_saved(go_on=bool(given.prompt)):
            return
        earlier, more = self.bookmark, given.prompt
        asked_for = earlier.model_dump(include={"prompt", *KEPT_OF_A_TASK})
        task = given.model_copy(update=asked_for)
        if earlier.question and not more:
            more = self._ask(earlier.question)
            if not more:
                self.results.journal.add(Run(task=task, outcome="asked", summary=earlier.question))
                return

        session = self._session()
        plan = current_plan(session.plan, self.destination)
        if earlier.masked and MASK in earlier.prompt + earlier.background + earlier.question + plan:
            self.tools.redact.inherit_mask()
        open_step = next_step(plan)
        last: Outcome | None = None if more else earlier.outcome
        notes = []
        if more and (earlier.question or open_step):
            task = orchestrator.with_answer(task, earlier.question, more)
        elif more:
            if earlier.outcome in STOPPED:
                notes = [STOPPED_EARLY]
            background = join(earlier.background, tagged("earlier-request", earlier.prompt), *notes)
            task = task.model_copy(update={"prompt": more, "background": background})
            if left := earlier.shortfall:
                self._update(shortfall=None, set_aside=(*earlier.set_aside, left))
        if earlier.wants_plan and not earlier.plan:
            task = task.model_copy(update={"mode": "plan"})
        elif more and not open_step:  # The plan is finished, and this request outlives it.
            session = replace(session, plan=None)
            self._update(plan=None, wants_plan=False)

        self._update(prompt=task.prompt, background=task.background, question="")
        if last not in FINISHED:
            self._update(outcome=last if last == "failing" else None)
        owed = [self.bookmark.shortfall] if self.bookmark.shortfall else []
        orchestrator.resume(task, replace(session, shortfalls=owed), last)
        if notes := notes + self._set_aside_notes():
            self.results.journal.runs[-1].notes += notes
            self.results.journal.save()

    def _set_aside_notes(self) -> list[str]:
        """The outcome is that of the latest request, so it says nothing of what others lack."""
        if not self.bookmark.set_aside:
            return []
        workspace, base = self.tools.workspace, self.destination.start().base
        paths = [p for left in self.bookmark.set_aside for p in left.open_paths(workspace, base)]
        lacking = [path or "?" for path in dict.fromkeys(paths)]
        return [f"{STILL_LACKING} {names(lacking)}."] if lacking else []

    def _deliver_saved(self, *, go_on: bool) -> bool:
        """Deliver the change that is paid for already. Says whether there is more to do."""
        record = self.tools.workspace.store / "runs" / (self.bookmark.undelivered or "")
        runs = load_runs(record) if record.exists() else []
        built_on = {run.base for run in runs if run.base}
        latest = (run for run in reversed(runs) if run.delivery.commit not in built_on)
        saved = next(filter(_awaits_delivery, latest), None)
        since = None if self.bookmark.pr else self.bookmark.pushed_from
        if not saved or not (saved.undelivered or since or self.destination.commits()):
            self._update(undelivered=None)  # A pushed branch may have been merged or deleted since.
            return True
        was_pushed = not saved.undelivered
        saved.notes = [note for note in saved.notes if PULLS_SETTING not in note]  # Of that try.
        try:
            run = orchestrator.deliver_again(saved, self._session(), since=since)
        except GitError as error:
            if since:
                raise GitError(error.cause, STAY_ON_GITHUB) from error
            if was_pushed:
                raise
            self._update(undelivered=None)  # A conflict must not block the rest of the work.
            command = apply_command(self.tools.workspace, three_way=True)
            remedy = (
                f"The change is in {record.with_suffix('.patch')}, for `{command}`. "
                "Another --continue goes on without it."
            )
            raise GitError(error.cause, remedy) from error
        if go_on and not run.undelivered:
            self.results.journal.superseded = run
        return not run.undelivered and (go_on or bool(run.marks.step and run.outcome in FINISHED))

    def _session(self) -> Session:
        plan = None
        if self.bookmark.plan:
            plan = PlanFile(self.tools.workspace.store / self.bookmark.plan)
            self.results.files["plan_file"] = plan.path
        journal = self.results.journal
        return Session(self.tools, self.destination, journal, plan, self._answer, self._keep)

    def _ask(self, question: str) -> str:
        if not self.terminal.interactive or self.terminal.yes:
            return ""
        self.terminal.markdown(prose(question))
        return self.terminal.ask("Your answer (Enter leaves it to the model):", default=NO_ANSWER)

    def _answer(self, question: str) -> str:
        """The question stays open until it is answered, however the run ends."""
        self._update(question=question)
        if answer := self._ask(question):
            exchange = join(tagged("questions", question), tagged("answers", answer))
            self._update(background=join(self.bookmark.background, exchange), question="")
        return answer

    def _keep(self, run: Run) -> None:
        """Save what a person may want from a delivered run, and note how it ended."""
        record, store = self.results.journal.path, self.tools.workspace.store
        assert record
        if run.delivery.written:
            self.results.written = self.tools.workspace.root
        if run.undelivered:
            path = self._save("patch_file", record.with_suffix(".patch"), run.patch)
            command = apply_command(self.tools.workspace)
            run.problem = f"{run.problem} The change is kept in {path}, for `{command}`.".strip()
        if held := b"".join(change.patch for change in run.held):
            self._save("held_file", record.with_suffix(".held.patch"), held)
        facts: dict[str, Any] = {
            "outcome": None if run.cut_short and run.outcome in FINISHED else run.outcome,
            "shortfall": left_by(run, self.bookmark.shortfall),
            "undelivered": record.name if _awaits_delivery(run) else None,
            "question": run.summary if run.outcome == "asked" else self.bookmark.question,
            "branch": run.delivery.branch or self.bookmark.branch,
        }
        if run.outcome == "planned":
            facts["plan"] = f"plans/{record.stem}.md"
            self._save("plan_file", store / facts["plan"], f"{run.summary}\n".encode())
        if isinstance(self.destination, WorkTree):
            facts["mends"] = self.destination.mends
        if isinstance(self.destination, LocalBranch | WorkTree):
            facts |= {"fork": self.destination.fork, "pushed_from": None}
        else:
            pull = cast("PullRequest", self.destination)
            facts |= {"pushed_from": pull.fork, "unbooked": dict(pull.unbooked)}
        self._update(**facts)

    def _save(self, key: str, path: Path, data: bytes) -> Path:
        write_whole(path, data)
        self.results.files[key] = path
        return path

    def _update(self, **fields: Any) -> None:
        self.bookmark = self.bookmark.model_copy(update=fields)
        remember(self.tools.workspace.store, self.bookmark, self.tools.redact)


def _awaits_delivery(run: Run) -> bool:
    """Its delivery failed, or it lacks nothing but the pull request that GitHub did not allow."""
    unopened = run.delivery.open_url and run.done and not run.cut_short
    return bool(run.delivery.solved_as or unopened)
