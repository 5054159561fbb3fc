"""Runs the pipeline for one piece of local work, and keeps what comes of it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bot import agent
from bot.agent import Start, Tools
from bot.agent.prompts import join, tagged
from bot.cli.delivery import Destination, tip
from bot.cli.journal import Work, remember, save
from bot.cli.terminal import Terminal
from bot.errors import Cancelled, ConfigError
from bot.run import Run, Task, recorded
from bot.text import checklist
from bot.text.decoding import decode
from bot.text.outbound import prose
from bot.work import plans
from bot.work.signals import shielded

QUESTION_ROUNDS = 5
NO_ANSWER = "Use your own judgement, and ask nothing more."


@dataclass
class Results:
    """What the command has to show, however it ends."""

    runs: list[Run] = field(default_factory=list)
    directory: Path = Path()
    branch: str | None = None
    written: Path | None = None
    files: dict[str, Path] = field(default_factory=dict)
    """What was saved, by its key in the JSON output."""


@dataclass
class Driver:
    work: Work
    destination: Destination
    tools: Tools
    terminal: Terminal
    results: Results

    def start(self) -> Start:
        fork = self.work.fork  # A snapshot is on no branch, so git may have pruned it.
        known = fork and not self.tools.workspace.git.attempt("cat-file", "-e", fork).returncode
        return self.destination.start(fork if known else None)

    def begin(self, task: Task) -> None:
        run = self._solve(task, self.tools, {})
        if run.outcome == "planned":
            name = f"plans/{self.results.files['run_file'].stem}.md"
            save(self.tools.workspace.store / name, f"{run.summary}\n")
            self.results.files["plan_file"] = self.tools.workspace.store / name
            self._update(plan=name)

    def resume(self, task: Task) -> None:
        """Go on with the plan's open steps, or else with the request. `task.prompt` adds to it."""
        work, more = self.work, task.prompt
        facts = {"prompt": work.prompt, "background": work.background}
        task = task.model_copy(update={**facts, "issue": work.issue, "title": work.title})
        if work.question and not more:
            more = self._answer(work.question)
            if not more:
                self.results.runs.append(Run(task=task, outcome="asked", summary=work.question))
                return
        plan = self._plan()
        unfinished = not all(step.ticked for step in checklist.steps(plan))
        if more and (work.question or unfinished):
            task = self._answered(task, work.question, more)
        elif more:
            background = join(work.background, tagged("earlier-request", work.prompt))
            task = task.model_copy(update={"prompt": more, "background": background})
            self._update(prompt=more, background=background)
        elif not unfinished and (plan or work.outcome in plans.FINISHED):
            note = "Every step of the plan is done." if plan else "The last run had finished."
            self.results.runs.append(Run(task=task, notes=[note]))
            return
        if unfinished:
            self._follow(plan, task)
        elif work.wants_plan and not work.plan:
            self.begin(task.model_copy(update={"mode": "plan"}))
        elif work.outcome == "failing" and not more:
            self.begin(task.model_copy(update={"mode": "fix"}))
        else:
            self.begin(task)

    def _plan(self) -> str:
        """The plan as its file has it now, ticked as far as the branch has come."""
        if not self.work.plan:
            return ""
        path = self.results.files["plan_file"] = self.tools.workspace.store / self.work.plan
        plan = decode(path.read_bytes(), str(path)) if path.is_file() else ""
        if not checklist.steps(plan):
            raise ConfigError(f"{path} has no steps.", "Add `- [ ]` lines, or use --plan again.")
        workspace = self.tools.workspace
        deleted = not self.work.pr and not tip(workspace, self.work.branch)
        merged = deleted and all(step.ticked for step in checklist.steps(plan))
        if self.work.branch and not merged:
            start = self.start()
            fork = start.before or self.work.fork
            since = workspace.resolve(fork) if fork else None
            commits = workspace.log(start.base, since=since) if start.base else []
            plan = plans.reconcile(plan, commits)
            save(path, plan)
        return plan

    def _follow(self, plan: str, task: Task) -> None:
        def deliver(one: Task, step: checklist.PlanStep, tools: Tools) -> Run:
            self.terminal.say(f"Step: {step.text}")
            return self._solve(one, tools, {plans.TRAILER: step.key})

        for _, ticked in plans.work_through(plan, task, self.tools, deliver):
            save(self.results.files["plan_file"], ticked)

    def _solve(self, task: Task, tools: Tools, trailers: Mapping[str, str]) -> Run:
        """One run, delivered. On a terminal the model's questions are answered on the way."""
        start = self.start()
        fork = start.before or start.base or tools.workspace.tree(None).id
        self._update(fork=fork, outcome=None, question="")
        if task.command:
            scaffolded = agent.scaffold(task, tools.workspace.tree(start.base), tools)
            start = replace(start, draft=scaffolded.id)
        run = agent.solve(task, start, tools)
        self.results.runs.append(run)
        with recorded(run):
            for _ in range(QUESTION_ROUNDS):
                if run.outcome != "asked" or not (answer := self._answer(run.summary)):
                    break
                task = self._answered(task, run.summary, answer)
                again = agent.solve(task, start, tools.after([run]))
                again.calls, again.budget = run.calls + again.calls, run.budget
                self.results.runs[-1] = run = again
        run.state |= trailers
        with shielded(run):
            self._deliver(run)
        if trailers and run.cancelled and not run.problem:
            raise Cancelled
        return run

    def _answer(self, question: str) -> str:
        if not self.terminal.interactive or self.terminal.yes:
            return ""
        self.terminal.markdown(prose(question))
        return self.terminal.ask("Your answer (Enter leaves it to the model):") or NO_ANSWER

    def _answered(self, task: Task, question: str, answer: str) -> Task:
        exchange = join(tagged("questions", question), tagged("answers", answer))
        self._update(background=join(self.work.background, exchange))
        mode = "edit" if task.mode == "clarify" else task.mode
        return task.model_copy(update={"mode": mode, "background": join(task.background, exchange)})

    def _deliver(self, run: Run) -> None:
        workspace, results = self.tools.workspace, self.results
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{run.id[:6]}.json"
        record = results.files["run_file"] = workspace.store / "runs" / name
        run.save(record)
        written = False
        with recorded(run):
            self.destination.deliver(run)
            written = not self.work.branch
        if run.delivery.branch:
            results.branch = run.delivery.branch
            self._update(branch=run.delivery.branch)
        if run.patch and written:
            results.written = workspace.root
        elif run.patch and not run.delivery.commit:
            path = self._keep("patch_file", record.with_suffix(".patch"), run.patch)
            run.problem += f" The change is kept in {path}, for `git apply`."
        if held := b"".join(change.patch for change in run.held):
            self._keep("held_file", record.with_suffix(".held.patch"), held)
        run.save(record)
        self._update(outcome=run.outcome, question=run.summary if run.outcome == "asked" else "")

    def _keep(self, key: str, path: Path, patch: bytes) -> Path:
        path.write_bytes(patch)
        self.results.files[key] = path
        return path

    def _update(self, **fields: Any) -> None:
        self.work = self.work.model_copy(update=fields)
        told = self.work.model_dump(include={"prompt", "background", "test"}, exclude_none=True)
        texts = {key: self.tools.redact(text) for key, text in told.items()}
        remember(self.tools.workspace.store, self.work.model_copy(update=texts))
