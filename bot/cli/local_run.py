"""What `gpte run` does: builds the task and the destination, and calls the orchestrator."""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING, Any, cast

from bot.agent import Tools
from bot.agent.prompts import join, tagged
from bot.cli.api_keys import environment
from bot.cli.bookmark import Bookmark, read_bookmarks, remember
from bot.cli.consent import agree_on_checks, offer_script, terminal_tools
from bot.cli.flags import Flags, configured, image_paths, read_image, requested
from bot.cli.project import apply_command, open_project
from bot.cli.results import Results
from bot.cli.terminal import Terminal
from bot.disk import write_whole
from bot.errors import Cancelled, ConfigError, GitError
from bot.forge.types import PULLS_SETTING
from bot.run import FINISHED, Outcome, Run, Task
from bot.text.outbound import prose
from bot.work import branch_names, orchestrator
from bot.work.destination import Destination
from bot.work.equip import project_config
from bot.work.journal import load_runs
from bot.work.local_destinations import LocalBranch, WorkTree, free_name, tip
from bot.work.orchestrator import Session
from bot.work.plans import PlanFile, current_plan, next_step
from bot.work.refresh import task_named
from bot.workspace import Workspace

if TYPE_CHECKING:
    from bot.pulls.pull_request import PullRequest

NO_ANSWER = "Use your own judgement, and ask nothing more."
STAY_ON_GITHUB = "Leave out --write, or fetch the work's branch and merge it with git."
KEPT_OF_A_TASK = {"title", "background", "issue", "private"}
"""What the bookmark holds for `--continue`, besides the prompt."""


def run_locally(flags: Flags, terminal: Terminal, results: Results) -> None:
    flags.check()
    task = requested(flags, terminal)
    workspace = open_project(flags)
    earlier = _bookmark_to_continue(workspace, flags, task) if flags.resume else None
    if earlier:
        flags = replace(flags, model=flags.model or earlier.model, test=flags.test or earlier.test)
        task = _with_earlier_images(task, earlier, terminal)

    env = environment([flags.directory, workspace.root, Path()], terminal.say)
    config = project_config(workspace)
    name = earlier.task if earlier else flags.task
    settings = config.for_task(name) if name and name in config.tasks else config
    tools = terminal_tools(workspace, configured(settings, flags), env, terminal, cache=flags.cache)
    if task.prompt:
        tools.model("edit")  # A missing key is better heard of before any question.
    record = f"{time.strftime('%Y%m%d-%H%M%S')}-{token_hex(3)}.json"
    results.journal.redact, results.journal.path = tools.redact, workspace.store / "runs" / record

    if flags.task or flags.issue or flags.pr:
        from bot.cli import github_flags  # GitHub's client is slow to load.
    if flags.task:
        if not flags.write and github_flags.refreshed(flags, tools, env, terminal, results.journal):
            return
        # With no word from GitHub, the repository is taken to be private.
        task = task_named(config, flags.task, private=True)
    elif flags.issue and not flags.resume:
        task = github_flags.with_issue(task, flags.issue, tools, env, terminal)
    elif flags.pr:
        task = task.model_copy(update={"private": github_flags.is_private(tools, env)})

    bookmark = earlier or _new_bookmark(tools, flags, task)
    images = tuple(image_paths(flags)) or bookmark.images
    kept_flags = {"model": flags.model, "test": flags.test, "images": images}
    private = bookmark.private or task.private
    bookmark = bookmark.model_copy(update={**kept_flags, "private": private})
    destination = _destination(bookmark, tools, env)
    if flags.resume and tip(workspace, bookmark.branch):
        results.branch = bookmark.branch
    if bookmark.branch and workspace.is_dirty():
        terminal.say("Uncommitted changes are left alone and not used. --write works with them.")
    unasked = tools  # A yes to testing without a sandbox does not cover `run.sh`.
    if not flags.plan:
        tree = workspace.tree(destination.start().base)
        tools = agree_on_checks(tools, tree, env, terminal, also=task.command)

    work = LocalWork(bookmark, destination, tools, terminal, results)
    if flags.resume:
        work.resume(task)
    else:
        work.begin(task)

    runs = results.journal.runs
    if runs[-1].outcome in FINISHED and runs[0].tree and not (flags.improve or flags.task):
        with suppress(Cancelled):  # That is how a server is stopped.
            offer_script(runs, unasked, terminal)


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
        open_step = next_step(current_plan(session.plan, self.destination))
        last: Outcome | None = None if more else earlier.outcome
        if more and (earlier.question or open_step):
            task = orchestrator.with_answer(task, earlier.question, more)
        elif more:
            background = join(earlier.background, tagged("earlier-request", earlier.prompt))
            task = task.model_copy(update={"prompt": more, "background": background})
        if earlier.wants_plan and not earlier.plan:
            task = task.model_copy(update={"mode": "plan"})
        elif more and not open_step:  # The plan is finished, and this request outlives it.
            session = replace(session, plan=None)
            self._update(plan=None, wants_plan=False)

        self._update(prompt=task.prompt, background=task.background, question="")
        if last not in FINISHED:
            self._update(outcome=last if last == "failing" else None)
        orchestrator.resume(task, session, last)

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
        return self.terminal.ask("Your answer (Enter leaves it to the model):") or NO_ANSWER

    def _answer(self, question: str) -> str:
        if answer := self._ask(question):
            exchange = join(tagged("questions", question), tagged("answers", answer))
            self._update(background=join(self.bookmark.background, exchange))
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
            "undelivered": record.name if _awaits_delivery(run) else None,
            "question": run.summary if run.outcome == "asked" else "",
            "branch": run.delivery.branch or self.bookmark.branch,
        }
        if run.outcome == "planned":
            facts["plan"] = f"plans/{record.stem}.md"
            self._save("plan_file", store / facts["plan"], f"{run.summary}\n".encode())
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


def _destination(bookmark: Bookmark, tools: Tools, env: dict[str, str]) -> Destination:
    workspace = tools.workspace
    if not bookmark.branch:
        return WorkTree(workspace, bookmark.fork)
    if bookmark.pr:
        from bot.cli import github_flags

        pull = github_flags.pull_request(bookmark.branch, tools, env)
        return replace(pull, unbooked=dict(bookmark.unbooked), fork=bookmark.pushed_from)
    exists = tip(workspace, bookmark.branch) is not None
    return LocalBranch(workspace, bookmark.branch, exists, bookmark.fork)


def _new_bookmark(tools: Tools, flags: Flags, task: Task) -> Bookmark:
    asked_for = task.model_dump(include=KEPT_OF_A_TASK)
    prompt = tools.redact(task.prompt)  # Its first words name the branch, which may be pushed.
    bookmark = Bookmark(**asked_for, prompt=prompt, wants_plan=flags.plan, task=flags.task)
    return _with_branch(bookmark, tools.workspace, flags)


def _bookmark_to_continue(workspace: Workspace, flags: Flags, task: Task) -> Bookmark:
    """The last work, or the latest plan if that work is finished."""
    stored = read_bookmarks(workspace.store)
    found = [b for b in (stored.last, stored.planned) if b and flags.issue in (None, b.issue)]
    if not found:
        raise ConfigError("There is nothing to continue here.", "Start with `gpte run`.")
    bookmark = found[0]
    if bookmark.outcome in FINISHED and not (task.prompt or bookmark.undelivered):
        bookmark = found[-1]

    redirected = (flags.pr and not bookmark.pr) or (flags.write and bookmark.branch)
    if not redirected:
        return bookmark
    _check_nothing_stays_behind(bookmark, workspace)
    return _with_branch(bookmark, workspace, flags)


def _check_nothing_stays_behind(bookmark: Bookmark, workspace: Workspace) -> None:
    """In another destination, the rest of the work would lack the part that is done."""
    if tip(workspace, bookmark.branch):
        remedy = "Leave out --pr and --write, and push or merge it with git."
        raise ConfigError(f"This work has begun on the local branch {bookmark.branch}.", remedy)
    if bookmark.outcome in FINISHED and not bookmark.plan:
        return
    if bookmark.fork and not bookmark.branch:
        remedy = "Leave out --pr, and commit and push the result with git."
        raise ConfigError("This work has begun in the work tree.", remedy)
    if bookmark.pr and bookmark.pushed_from and not bookmark.undelivered:
        raise ConfigError(f"This work has begun on {bookmark.branch} on GitHub.", STAY_ON_GITHUB)


def _with_branch(bookmark: Bookmark, workspace: Workspace, flags: Flags) -> Bookmark:
    if flags.write or (workspace.adopted and not flags.pr):
        return bookmark.model_copy(update={"branch": None, "pr": False})
    if bookmark.issue:
        branch = branch_names.for_issue(bookmark.issue)
    else:
        branch = branch_names.for_topic(f"task {flags.task}" if flags.task else bookmark.prompt)

    if not flags.pr:
        planned = read_bookmarks(workspace.store).planned
        branch = free_name(workspace, branch, reserved=planned.branch if planned else None)
    elif not bookmark.issue:  # The same request finds its pull request again, and no other does.
        branch += f"-{hashlib.sha256(bookmark.prompt.encode()).hexdigest()[:6]}"
    return bookmark.model_copy(update={"branch": branch, "pr": flags.pr})


def _with_earlier_images(task: Task, earlier: Bookmark, terminal: Terminal) -> Task:
    if task.images:
        return task
    for path in earlier.images:
        if not path.exists():
            terminal.say(f"The image {path} is gone, so the model will not see it.")
    images = tuple(read_image(path) for path in earlier.images if path.exists())
    return task.model_copy(update={"images": images})
