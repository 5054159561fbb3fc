"""Does what a label or a comment asks for, on the branch where it belongs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bot.action import planning
from bot.action.journal import Journal
from bot.agent import Tools, solve
from bot.agent.prompts import tagged
from bot.config import Config
from bot.errors import Cancelled, ConfigError
from bot.forge.types import Comment
from bot.pulls.branches import Branch, issue_of, own_branch, pull_branch
from bot.pulls.commands import Command, parse_command
from bot.pulls.discussion import read_task
from bot.pulls.host import Host
from bot.pulls.publish import publish
from bot.pulls.trigger import Trigger
from bot.pulls.undo import undo
from bot.run import Run, Task
from bot.sandbox import NoSandbox
from bot.text import checklist
from bot.work import plans

NOT_FOR_FORKS = NoSandbox(
    "A fork's code is never run without a sandbox.", "Remove `sandbox: none` to have it tested."
)


@dataclass
class Work:
    host: Host
    trigger: Trigger
    comments: Sequence[Comment]
    journal: Journal
    checkpoint: Callable[[], None]

    def do(self) -> None:
        subject, command = self.trigger.subject, self.trigger.command
        assert subject
        if command.verb == "help" or (command.verb == "ask" and not command.text):
            return self._help()
        if subject.state != "open" or (self.on_pull and self._closed_since()):
            kind = "pull request" if self.on_pull else "issue"
            return self._decline(f"This {kind} is closed or merged. Reopen it, or open a new one.")
        if command.verb in ("undo", "review") and not self.branch.commits:
            return self._decline(f"There is no commit here to {command.verb}.")

        resuming = command.verb == "continue" or (command == Command() and not self.on_pull)
        plan = planning.find(self.host.link, self.numbers) if resuming else None
        if command.verb == "continue" and not plan:
            command = self._last_request()
        trigger = replace(self.trigger, command=command)
        task, notes = read_task(self.host.link, trigger, subject, self.comments)
        task = task.model_copy(update=self._circumstances(command))
        if plan and self._follow(plan, task):
            return None
        if plan and command.verb == "continue":
            return self._decline("Every step of the plan is done.")
        if not task.prompt and task.mode == "edit":
            return self._help()

        run = self._undo(task) if task.mode == "undo" else self._solve(task)
        run.notes += notes
        self._deliver(run)
        return None

    def publish_all(self, solved: Sequence[Run]) -> None:
        """The destination comes from the event. The record only has to agree with it."""
        place = place_of(self.trigger)
        for run in solved:
            if run.task.pull != place.pull or (not place.pull and run.task.issue != place.issue):
                raise ConfigError(
                    "The run record is for another issue or pull request.",
                    "Pass the record that this workflow run's solve stage wrote.",
                )
            self._deliver(run)

    @property
    def on_pull(self) -> bool:
        return place_of(self.trigger).pull is not None

    @cached_property
    def config(self) -> Config:
        options, config = self.trigger.command.options, self.host.settings()
        asked = config.override(model=options.get("model"), budget=options.get("budget"))
        return asked.override(budget=min(asked.budget, config.budget))

    @cached_property
    def tools(self) -> Tools:
        tools = self.host.tools(self.config)
        unsafe = self.from_fork and self.config.sandbox.kind == "none"
        return replace(tools, sandbox=NOT_FOR_FORKS) if unsafe else tools

    @cached_property
    def branch(self) -> Branch:
        return self._find()

    @property
    def from_fork(self) -> bool:
        pull = self.branch.pull
        return pull is not None and not pull.is_from(self.host.link.repository)

    @property
    def issue(self) -> int | None:
        return None if self.from_fork else issue_of(self.branch.name)

    @property
    def numbers(self) -> list[int]:
        """The issue and its pull request: a plan may be on either."""
        return [n for n in (self.issue, self.branch.pull and self.branch.pull.number) if n]

    def _find(self) -> Branch:
        if self.on_pull:
            return pull_branch(self.host, self.trigger.number)
        return own_branch(self.host, f"gpte/issue-{self.trigger.number}", self.config)

    def _closed_since(self) -> bool:
        return self.branch.pull is not None and self.branch.pull.state != "open"

    def _circumstances(self, command: Command) -> dict[str, object]:
        repairs = command.verb == "fix" and (self.on_pull or self.branch.tip)
        facts: dict[str, object] = {
            "mode": "edit" if command.verb == "continue" else command.verb,
            "issue": self.issue,
            "pull": place_of(self.trigger).pull,
            "offline": self.from_fork,
            "private": self.host.repository.private,
        }
        if repairs and self.trigger.kind not in ("inline", "review"):
            logs = self.host.link.github.failed_logs(self.branch.tip or "")
            facts["prompt"] = tagged("failures", logs)
        elif command.verb == "fix":
            facts["mode"] = "edit"  # There is an issue or a review comment to fix.
        return facts

    def _last_request(self) -> Command:
        """What `/gpte continue` carries on with when there is no plan."""
        for comment in reversed(self.comments):
            command = parse_command(comment.body)
            wanted = command and command.verb in ("edit", "fix") and not comment.author.is_bot
            if command and wanted and self.host.link.github.can_write(comment.author.login):
                return replace(command, options=self.trigger.command.options)
        return self.trigger.command

    def _merged(self, plan: planning.Plan) -> bool:
        """Whether the plan's commits left the branch through a merged pull request."""
        if self.branch.tip or not any(step.commit for step in checklist.steps(plan.text)):
            return False
        pull = self.host.link.github.latest_pull(self.branch.name)
        return pull is not None and pull.state == "merged"

    def _follow(self, plan: planning.Plan, task: Task) -> bool:
        """One commit for each open step. False if there was none."""
        text = plans.settle(plan.text) if self._merged(plan) else plan.text
        text = plans.reconcile(text, self.branch.commits)
        if self.host.stage != "solve":
            planning.update(self.host.link, plan, text)

        def step_by_step(task: Task, step: checklist.PlanStep, tools: Tools) -> Run:
            run = self._solve(task, tools)
            run.state[plans.TRAILER] = step.key
            steps = checklist.steps(text)
            run.notes.append(f"This is step {steps.index(step) + 1} of the plan's {len(steps)}.")
            self._deliver(run)
            return run

        for run, _ in plans.work_through(text, task, self.tools, step_by_step):
            if run.cancelled and not run.problem:
                raise Cancelled
            if run.patch and not run.delivery.commit:
                break  # The next step needs this one on the branch.
            self.checkpoint()
            self.branch = self._find()
        return bool(self.journal.runs)

    def _undo(self, task: Task) -> Run:
        assert self.trigger.comment
        return undo(task, self.branch, self.tools, str(self.trigger.comment.id))

    def _solve(self, task: Task, tools: Tools | None = None) -> Run:
        run = solve(task, self.branch.start, tools or self.tools)
        if run.patch and not self.branch.remote:
            run.notes.append("gpte may not push to this branch, so the change is a patch.")
        return run

    def _deliver(self, run: Run) -> None:
        self.journal.add(run)
        if self.host.stage == "solve" or not (run.calls or run.patch or run.evidence):
            return
        publish(self.host, run, self._find, self.tools)
        if plans.TRAILER in run.state and run.outcome in plans.FINISHED:
            planning.tick(self.host.link, self.numbers, run)

    def _help(self) -> None:
        self.journal.add(Run(task=place_of(self.trigger), outcome="answered", state={"help": "1"}))

    def _decline(self, why: str) -> None:
        self.journal.add(Run(task=place_of(self.trigger), notes=[why]))


def place_of(trigger: Trigger) -> Task:
    """A task that says only where the request was made."""
    if trigger.subject and trigger.subject.is_pull:
        return Task(prompt="", pull=trigger.number)
    return Task(prompt="", issue=trigger.number)
