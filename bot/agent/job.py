"""What a run is handed, and the job that every step of it works from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from bot.agent.draft import Draft
from bot.agent.house_rules import HouseRules
from bot.agent.prompts import Prompts
from bot.agent.shell import Shell
from bot.checks import Suites
from bot.config import Config, Role
from bot.context import Scope
from bot.models.budget import unpriced_tokens
from bot.models.meter import Meter
from bot.models.protocol import Model
from bot.run import Run, Spend, Task, Trailer
from bot.sandbox import NoSandbox, Sandbox, isolates
from bot.text.secrets import Redactor
from bot.workspace import GitTree, Workspace

Step = Callable[[Run], Sequence[str]]
"""Reads a run before it is published, and returns its objections. They get one repair round."""


@dataclass(frozen=True)
class Start:
    """Where a run begins, as ids of commits or trees."""

    base: str | None
    """What the patch will apply to. None in a repository with no commit."""
    before: str | None = None
    """What the evidence compares with, if not `base`: the start of gpte's own branch."""
    origin: str | None = None
    """The base branch, if not `before`. Only failures that it has too are excused."""
    draft: str | None = None
    """Changes that are made already, by a scaffolding tool or a revert."""
    warning: str = ""
    """What a person should know of the draft."""
    recheck: bool = False
    """Check what is there before asking, so that the model is told what is red."""
    is_step: bool = False
    """Of a plan. Once it counts as finished, it is ticked and later steps build on it."""
    mends: tuple[str, ...] = ()
    """The failing tests that the work since `before` is meant to mend."""


def _quiet(news: object) -> None:
    return None


def _agreed(command: str) -> bool:
    return True


@dataclass(frozen=True)
class Tools:
    workspace: Workspace
    config: Config
    model: Callable[[Role], Model]
    sandbox: Sandbox | NoSandbox
    prompts: Prompts
    rules: HouseRules = field(default_factory=HouseRules)
    redact: Redactor = field(default_factory=lambda: Redactor(()))
    steps: Sequence[Step] = ()
    chosen_by: Literal["config", "detection"] = "config"
    """Where `config.test` came from."""
    progress: Callable[[str], None] = _quiet
    on_text: Callable[[str], None] = _quiet
    watch: Callable[[Run], None] = _quiet
    """Is handed each run as it starts, and may read it while it is filled in."""

    consent: Callable[[str], bool] | None = _agreed
    """Whether a command of the model's may run. None if nobody can be asked."""
    unpriced_tokens: int = 0
    """What earlier runs took from the token ceiling."""

    def after(self, runs: Iterable[Run]) -> "Tools":
        """With the budget that these runs have left."""
        runs = list(runs)
        spent = Spend.total(run.spend for run in runs).dollars
        config = self.config.override(budget=max(0, self.config.budget - spent))
        tokens = unpriced_tokens(call for run in runs for call in run.calls)
        return replace(self, config=config, unpriced_tokens=self.unpriced_tokens + tokens)


@dataclass(frozen=True)
class Job:
    """The trees are those of `Start`. Steps only add to `run`'s lists, as to a log."""

    run: Run
    tools: Tools
    base: GitTree
    before: GitTree
    origin: GitTree
    first: GitTree
    """The files as they are before the model's first edit."""
    recheck: bool
    is_step: bool
    mends: tuple[str, ...]
    scope: Scope
    meter: Meter
    checker: Suites
    shell: Shell | None
    """None where the model may run no command."""
    drafts: list[Draft] = field(default_factory=list)
    """Every draft so far, so that the best is delivered however the run ends."""

    @property
    def task(self) -> Task:
        return self.run.task

    @contextmanager
    def sandboxes(self) -> Iterator[None]:
        """Ends the commands and removes their copies, however the work ends."""
        with self.checker:
            try:
                yield
            finally:
                if self.shell:
                    self.shell.close()

    def keep(self, draft: Draft) -> Draft:
        self.drafts.append(draft)
        return draft

    def note(self, text: str) -> None:
        _note(self.run, self.tools, text)


def open_job(run: Run, start: Start, tools: Tools) -> Job:
    workspace, config = tools.workspace, tools.config
    base = workspace.tree(start.base)
    before = workspace.tree(start.before or last_sound_commit(workspace, start))
    origin = workspace.tree(start.origin) if start.origin else before
    first = workspace.tree(start.draft) if start.draft else base
    by_people = base.id == origin.id or (run.task.private and _is_others_work(workspace, start))
    untouched_by_models = by_people and not (run.verdicts or run.calls)
    checker = Suites(
        workspace,
        tools.sandbox,
        config,
        run.task,
        before=before,
        origin=None if origin.id == before.id else origin,
        base=base,
        first=first,
        scaffolded=first if untouched_by_models else None,
        chosen_by=tools.chosen_by,
        progress=tools.progress,
    )
    if start.warning:
        _note(run, tools, start.warning)
    scope = Scope(first, config.files)
    meter = Meter(
        config.budget,
        config.prices,
        run.calls.append,
        partial(_note, run, tools),
        tools.on_text,
        unpriced_tokens=tools.unpriced_tokens,
        redact=tools.redact,
    )
    return Job(
        run=run,
        tools=tools,
        base=base,
        before=before,
        origin=origin,
        first=first,
        recheck=start.recheck or run.task.mode == "fix",
        is_step=start.is_step,
        mends=start.mends,
        scope=scope,
        meter=meter,
        checker=checker,
        # A branch may hold a model's edits from an earlier run. That matters only in private.
        shell=_shell(run.task, tools, scope, trusted=origin if run.task.private else before),
    )


def last_sound_commit(workspace: Workspace, start: Start) -> str | None:
    """The base, without gpte's last commits to a person's branch if those did not pass.

    A test that one of them made vanish would not be missed by comparing with it.
    """
    if not (start.base and start.origin):
        return start.base
    sound = start.base
    for commit in workspace.log(start.base, since=start.origin):
        passed = commit.trailer(Trailer.OUTCOME) == "passed"
        if passed or not commit.by_gpte or len(commit.parents) != 1:
            break
        sound = commit.parents[0]
    return sound


def _is_others_work(workspace: Workspace, start: Start) -> bool:
    """Whether this is a pull request to which gpte has added nothing, such as Renovate's."""
    if not (start.base and start.origin):
        return False
    commits = workspace.log(start.base, since=start.origin)
    return not any(commit.by_gpte for commit in commits)


def _shell(task: Task, tools: Tools, scope: Scope, trusted: GitTree) -> Shell | None:
    sandbox, config = tools.sandbox, tools.config
    if isinstance(sandbox, NoSandbox) or not isolates(sandbox) or config.sandbox.kind == "none":
        return None
    if task.lite or not (config.allow.commands and tools.consent):
        return None
    return Shell(tools.workspace, sandbox, config, task, scope, trusted, tools.progress)


def _note(run: Run, tools: Tools, text: str) -> None:
    if text not in run.notes:
        run.notes.append(text)
        tools.progress(text)
