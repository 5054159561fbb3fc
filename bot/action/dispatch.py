"""Turns a label or a `/gpte` command into a task, and hands it to the orchestrator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from bot.action.live_status import LiveStatus
from bot.action.workflow_io import own_workflow
from bot.agent.prompts import join, tagged
from bot.config import Config
from bot.errors import ConfigError, ForgeError
from bot.forge.types import Comment
from bot.pulls.branches import Branch, own_branch, pull_branch
from bot.pulls.comments import PlanComment, entries
from bot.pulls.conflicts import Conflict, find_conflict, solve_merge
from bot.pulls.connection import Host
from bot.pulls.discussion import read_task
from bot.pulls.duplicates import ask_about_rival
from bot.pulls.last_request import read_history
from bot.pulls.pull_request import PullRequest
from bot.pulls.slash_commands import Command
from bot.pulls.trigger import Trigger
from bot.run import Marks, Outcome, Run, Task, Trailer
from bot.sandbox import NoSandbox
from bot.text.outbound import code
from bot.work import branch_names, orchestrator
from bot.work.journal import Journal
from bot.work.orchestrator import Session
from bot.work.plans import current_plan, next_step
from bot.work.shortfall import left_on
from bot.work.undo import undo

NOT_FOR_FORKS = NoSandbox(
    "A fork's code is never run without a sandbox.", "Remove `sandbox: none` to have it tested."
)
NO_LOGS = (
    "gpte could not read the CI logs, so it went only by its own checks. That takes "
    "`actions: read`, and logs that have not expired."
)
NOT_TAKEN_UP = (
    "A later run stopped early. `/gpte continue` takes up only a person's request for a change, so "
    "repeat that run's command, or comment `/gpte fix` if gpte acted unasked."
)


@dataclass
class Dispatcher:
    """Asks GitHub for each thing only when it is needed: `/gpte help` needs none of them."""

    host: Host
    trigger: Trigger
    comments: Sequence[Comment]
    journal: Journal
    live: LiveStatus | None

    def dispatch(self) -> None:
        command = self.trigger.command
        if command.unreadable:
            raise ConfigError(
                f"gpte cannot read the option {code(command.unreadable)}.",
                "Write `--budget 0.50` (US dollars), `--model PROVIDER/NAME` or `--lite`, first or "
                "last on the line. If it is part of the instruction, put it in backticks.",
            )
        if command.verb == "help" or (command.verb == "ask" and not command.text):
            self._help()
        elif reason := self._reason_to_decline():
            self.journal.add(Run(task=place_of(self.trigger), notes=[reason]))
        elif command.verb == "undo":
            self._undo()
        elif question := self._question():
            self.journal.add(question)
        elif command.verb == "continue":
            self._continue()
        else:
            self._solve(command)

    def publish(self, solved: Sequence[Run]) -> None:
        """The destination comes from the event. The record only has to agree with it."""
        place = place_of(self.trigger)
        statuses = entries(self.host.link, self._statuses())
        self.destination.pushed = {id for _, entry in statuses for id in entry.pushed}
        for run in solved:
            if run.task.pull != place.pull or (not place.pull and run.task.issue != place.issue):
                raise ConfigError(
                    "The run record is for another issue or pull request.",
                    "Pass the record that this workflow run's solve stage wrote.",
                )
            if run.calls or run.patch or run.evidence:
                orchestrator.deliver(run, self.session)
            else:
                self.journal.add(run)

    @cached_property
    def config(self) -> Config:
        """A comment may choose the model and lower the budget."""
        options, config = self.trigger.command.options, self.host.settings()
        asked = config.override(model=options.get("model"), budget=options.get("budget"))
        return asked.override(budget=min(asked.budget, config.budget))

    @cached_property
    def destination(self) -> PullRequest:
        number = self.trigger.number
        if self.on_pull:
            return PullRequest(self.host, partial(pull_branch, self.host, number))
        name = branch_names.for_issue(number)
        return PullRequest(self.host, partial(own_branch, self.host, name, self.config))

    @cached_property
    def session(self) -> Session:
        tools = self.host.tools(self.config)
        if self.from_fork and self.config.sandbox.kind == "none":
            tools = replace(tools, sandbox=NOT_FOR_FORKS)
        if self.live:
            tools = self.live.watching(tools)
        session = Session(
            tools, self.destination, self.journal, self.plan, checkpoint=self._checkpoint
        )
        command = replace(self.trigger.command, options={})
        if command.verb == "continue" or (command == Command() and not self.on_pull):
            return replace(session, shortfalls=left_on(self.branch.commits))
        return session

    @cached_property
    def plan(self) -> PlanComment:
        numbers = [number for number in (self.issue, self.pull) if number]
        return PlanComment(self.host.link, numbers, read_only=self.host.stage == "solve")

    @property
    def branch(self) -> Branch:
        return self.destination.branch

    @property
    def on_pull(self) -> bool:
        return place_of(self.trigger).pull is not None

    @property
    def from_fork(self) -> bool:
        pull = self.branch.pull
        return pull is not None and not pull.is_from(self.host.link.repository)

    @property
    def issue(self) -> int | None:
        return None if self.from_fork else branch_names.issue_of(self.branch.name)

    @property
    def pull(self) -> int | None:
        return self.branch.pull.number if self.branch.pull else None

    def _reason_to_decline(self) -> str | None:
        subject, verb = self.trigger.subject, self.trigger.command.verb
        assert subject
        is_open = subject.state == "open"
        if is_open and self.on_pull and self.branch.pull:
            is_open = self.branch.pull.state == "open"  # It may have closed since the event.
        if not is_open:
            kind = "pull request" if self.on_pull else "issue"
            return f"This {kind} is closed or merged. Reopen it, or open a new one."
        if verb in ("undo", "review") and not self.branch.commits:
            return f"There is no commit here to {verb}."
        return None

    def _question(self) -> Run | None:
        """Asked before the first run on an issue, if a person's pull request would close it."""
        only_talks = self.trigger.command.verb in ("ask", "review")
        if self.on_pull or only_talks or self.branch.tip:
            return None
        return ask_about_rival(self.host.link, place_of(self.trigger), self.comments)

    def _checkpoint(self, run: Run) -> None:
        if self.live and run.marks.step:
            self.live.update()

    def _solve(self, command: Command) -> None:
        task, notes = self._task(self.trigger)
        # The label, or a bare `/gpte`, takes up the issue's plan if that has an open step.
        bare = command == Command() and not self.on_pull
        plan = current_plan(self.plan, self.destination) if bare else ""
        if next_step(plan):
            orchestrator.follow_plan(plan, task, self.session)
            self.journal.runs[-1].notes += notes
        elif task.prompt or task.mode != "edit":
            run = self._solve_or_merge(task)
            run.notes += notes
            orchestrator.deliver(run, self.session)
        else:
            self._help()

    def _solve_or_merge(self, task: Task) -> Run:
        """`fix` ends a conflict. Of any other instruction, the model says whether it asks to."""
        session, conflict = self.session, self._conflict()
        if self.trigger.unasked == "conflicts":
            if not conflict or conflict.obstacle:
                why = conflict.note(self.branch.base) if conflict else "The conflict is gone."
                return self.journal.add(Run(task=task, notes=[why]))
            task = task.model_copy(update={"mode": "edit", "prompt": ""})
            return solve_merge(task, session, self.branch, conflict)
        if not conflict:
            return orchestrator.solve(task, session)

        wanted = not self.trigger.unasked or "conflicts" in self.config.pull_request.follow
        may_merge = bool(wanted and self.branch.remote and not conflict.obstacle)
        if may_merge and task.mode == "fix":
            return solve_merge(task, session, self.branch, conflict)
        told = {
            "background": join(task.background, conflict.sides(session.tools)),
            "offers_merge": may_merge and task.mode == "edit",
        }
        first = orchestrator.solve(task.model_copy(update=told), session)
        if not first.wants_merge or first.problem:
            return first
        with_money_left = replace(session, tools=session.tools.after([first]))
        run = solve_merge(task, with_money_left, self.branch, conflict)
        run.id, run.calls = first.id, first.calls + run.calls
        run.budget = first.budget
        self.journal.runs.remove(first)
        return run

    def _conflict(self) -> Conflict | None:
        branch = self.branch
        if not (branch.pull and branch.tip):
            return None
        return find_conflict(self.session.tools, branch.tip, branch.base_tip)

    def _continue(self) -> None:
        session = self.session
        plan = current_plan(self.plan, self.destination)
        request = None
        if not next_step(plan):
            history = read_history(self.host, self.issue, self.pull)
            request = history.last_request(self.trigger, plan=self.plan.comment if plan else None)
        task, notes = self._task(request.trigger if request else self.trigger)
        if task.mode == "plan":
            orchestrator.deliver(self._solve_or_merge(task), session)
        elif not next_step(plan) and (not request or request.finished) and self._lacks_its_pull():
            title = self.branch.commits[-1].message.partition("\n")[0]
            if plan and self.trigger.subject:
                title = self.trigger.subject.title  # A step's would name only a part of the work.
            task, tools = self.destination.prepare(task, session.tools)
            run = Run(task=task, title=title)
            orchestrator.deliver_as_it_stands(run, replace(session, tools=tools))
        elif not request:
            orchestrator.resume(task, session, None)
        elif self._tip_is_red():
            self._take_up(task, "failing")
        elif request.finished:
            orchestrator.resume(task, replace(session, plan=None), "passed")
            notes = ["For more, comment `/gpte` with what you want, or `/gpte fix` if CI is red."]
            if history.last_run_stopped(self.trigger):
                notes = [NOT_TAKEN_UP]
        else:
            self._take_up(task, None)
        self.journal.runs[-1].notes += notes

    def _take_up(self, task: Task, last: Outcome | None) -> None:
        if not task.prompt and task.mode == "edit":
            self._help()
        elif self._conflict():  # The request may have been for the merge.
            orchestrator.deliver(self._solve_or_merge(task), self.session)
        else:
            orchestrator.resume(task, replace(self.session, plan=None), last)

    def _lacks_its_pull(self) -> bool:
        """The work is pushed, and GitHub refused its pull request. One that was closed stays so."""
        if self.branch.pull or not self.branch.commits or self._tip_is_red():
            return False
        latest = self.host.link.github.latest_pull(self.branch.name)
        return not latest or latest.state == "merged"

    def _tip_is_red(self) -> bool:
        commits = self.branch.commits
        return bool(commits) and commits[0].trailer(Trailer.OUTCOME) == "failing"

    def _undo(self) -> None:
        assert self.trigger.comment
        comment = str(self.trigger.comment.id)
        # To repeat the command is the answer to gpte's question. A rerun of the job is none.
        statuses = [entry for _, entry in entries(self.host.link, self._statuses())]
        past = [entry.merge for entry in statuses if entry.merge and entry.trigger != comment]
        undo(self._task(self.trigger)[0], self.session, comment, past)

    def _statuses(self) -> Sequence[Comment]:
        """The comments among which gpte answered earlier commands in the same place."""
        if self.trigger.kind == "inline":
            return self.host.link.github.review_comments(self.trigger.number)
        return self.comments

    def _task(self, trigger: Trigger) -> tuple[Task, list[str]]:
        """The task, and notes on attachments that were left out."""
        assert trigger.subject
        link, command = self.host.link, trigger.command
        task, notes = read_task(
            link, self.config, trigger, trigger.subject, self.comments, self.issue, self.branch
        )
        facts: dict[str, object] = {
            "mode": command.verb,
            "issue": self.issue,
            "pull": place_of(trigger).pull,
            "offline": self.from_fork,
            "private": self.host.repository.private,
        }
        if trigger.kind == "commit":
            facts["threads"] = ()  # Red CI or a conflict is no occasion to answer a reviewer.
        has_code = self.on_pull or self.branch.tip is not None
        if command.verb == "fix" and has_code and trigger.kind not in ("inline", "review"):
            logs = self._failed_logs()
            facts["prompt"] = tagged("failures", logs or "")
            if logs is None:
                notes = [*notes, NO_LOGS]
        elif command.verb in ("fix", "continue"):
            facts["mode"] = "edit"  # There is an issue or a review comment to work on.
        return task.model_copy(update=facts), notes

    def _failed_logs(self) -> str | None:
        """Empty if no CI job is red, and None if they cannot be read."""
        github, failed = self.host.link.github, list(self.trigger.failed)
        if not self.trigger.unasked:
            try:
                failed = github.failed_jobs(self.branch.tip or "", own_workflow(self.host.env))
            except ForgeError:
                return None
        return (github.logs_of(failed) or None) if failed else ""

    def _help(self) -> None:
        run = Run(task=place_of(self.trigger), outcome="answered")
        run.mark(Marks(help="1"))
        self.journal.add(run)


def place_of(trigger: Trigger) -> Task:
    """A task that says only where the request was made."""
    if trigger.subject and trigger.subject.is_pull:
        return Task(prompt="", pull=trigger.number)
    return Task(prompt="", issue=trigger.number)
