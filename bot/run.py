"""The task, and the record of solving it: the audit log, and enough to publish from."""

import base64
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from bot.disk import write_whole
from bot.errors import Cancelled, ConfigError, OverBudget, explain

RECORD_VERSION = 1

Outcome = Literal[
    "ignored", "refused", "unchanged", "answered", "planned", "passed", "untested", "asked",
    "partial", "failing", "over-budget", "error",
]  # fmt: skip
"""From what needs a person least to what needs one most."""

FINISHED: tuple[Outcome, ...] = ("passed", "untested", "unchanged")
"""After these, the request needs no further run."""

EXIT_CODES: dict[Outcome, int] = {"partial": 1, "failing": 1, "over-budget": 1, "error": 2}

Mode = Literal["edit", "fix", "ask", "clarify", "plan", "review", "undo"]


def _to_json(data: bytes) -> str | dict[str, str]:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def _from_json(value: Any) -> Any:
    return base64.b64decode(value.get("base64", "")) if isinstance(value, dict) else value


Patch = Annotated[bytes, BeforeValidator(_from_json), PlainSerializer(_to_json, when_used="json")]
"""A diff that git wrote. In JSON it is a string, or `{"base64": ...}` if it is not UTF-8."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Image(Frozen):
    media_type: str
    data: bytes


class Person(Frozen):
    name: str
    email: str


class ReviewThread(Frozen):
    id: int
    """Of the thread's first comment."""
    path: str
    line: int | None = None
    text: str
    """The lines that it is about, and its comments."""
    remarks: tuple[str, ...] = ()
    """A digest of each comment by a reviewer that `text` has."""


class Task(Frozen):
    """What is asked for, whatever the way in."""

    prompt: str
    title: str = ""
    mode: Mode = "edit"
    background: str = ""
    """What the request came with: the issue, the thread, a plan, failed logs."""
    files: tuple[str, ...] = ()
    """Shown first, like a pull request's own files."""
    threads: tuple[ReviewThread, ...] = ()
    """The open review threads that wait for an answer."""
    offers_merge: bool = False
    """The pull request conflicts with its base, and the model may ask to merge that in first."""
    template: str = ""
    """The repository's pull request template, for the model to fill in."""
    earlier_summary: str = ""
    """What the pull request's description says of the change so far."""
    images: tuple[Image, ...] = Field(default=(), exclude=True)
    lite: bool = False
    command: str | None = None
    """A scaffolding command, whose changes are the starting point."""
    offline: bool = False
    """The code is a stranger's, so no command gets the network."""
    private: bool = False
    """The source must not leave, so `setup` gets no network once the model edits a manifest."""
    issue: int | None = None
    pull: int | None = None
    name: str | None = None
    """The key under `tasks`, for a refresh."""
    requester: Person | None = None


class Usage(Frozen):
    """Tokens. `input` includes both cache figures, and `output` includes `reasoning`."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0
    estimated: bool = False


class Call(Frozen):
    """One request to a model, failed ones included."""

    role: str
    model: str
    usage: Usage
    cost: float | None
    """US dollars; None if the model has no known price."""
    seconds: float = 0
    stop: Literal["done", "length", "cut", "refused", "failed"] = "done"
    replayed: bool = False
    price_estimated: bool = False
    prompt: str = ""
    """What this call added to the conversation."""
    reply: str = ""


class Spend(Frozen):
    """Money over several calls or runs. With `unpriced` set, `dollars` is only the known part."""

    dollars: float = 0
    unpriced: bool = False
    estimated: bool = False

    @classmethod
    def total(cls, parts: Iterable["Spend"]) -> "Spend":
        parts = list(parts)
        return cls(
            dollars=sum(part.dollars for part in parts),
            unpriced=any(part.unpriced for part in parts),
            estimated=any(part.estimated for part in parts),
        )

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else self.dollars


HunkKind = Literal["edit", "create", "whole", "delete", "rename", "copy", "mode"]
"""`create` says that the file is new. `whole` is a code block under a path line."""
HunkCause = Literal["not-found", "already-applied", "duplicate", "no-change", "withdrawn", "other"]
"""A verdict's reason, as far as code needs to tell reasons apart."""


class Verdict(Frozen):
    """What became of one hunk. Asking again can mend a `rejected` one, not a `refused` one."""

    path: str
    status: Literal["placed", "harmless", "rejected", "refused"]
    reason: str = ""
    line: int | None = None
    hunk: str = ""
    closest: str = ""
    """The real lines most like a rejected hunk."""
    attempt: int = 1
    kind: HunkKind = "edit"
    source: str = ""
    """The earlier path of a renamed or copied file."""
    cause: HunkCause = "other"


class Held(Frozen):
    """A change to one file that was kept out of the commit. `patch` is empty for a credential."""

    path: str
    reason: str
    patch: Patch = b""

    def with_conflicts(self) -> "Held":
        reason = f"{self.reason}, and its conflicts are not resolved"
        return self.model_copy(update={"reason": reason})


class Shown(Frozen):
    path: str
    tokens: int
    lines: tuple[tuple[int, int], ...] | None = None
    """Inclusive ranges, counted from 1; None for the whole file."""


class Check(Frozen):
    """One command's result. Counts are None where the output gave none."""

    command: str
    status: Literal["passed", "failed", "timeout", "not-run"]
    """`not-run`: the command is missing, or it found no tests."""
    exit_code: int | None = None
    seconds: float = 0
    output: str = ""
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    failures: tuple[str, ...] = ()
    """The tests that failed. For `lint` and `format`, the problems that the base lacks."""


Step = Literal["setup", "format", "lint", "test"]


class Hunks(Frozen):
    """What the change's own tests made of undoing each hunk of its source in turn."""

    held: int = 0
    """Hunks without which a test fails."""
    loose: tuple[str, ...] = ()
    """The `path:line` of each hunk that no test misses."""
    needed: tuple[str, ...] = ()
    """Likewise of those without which the tests cannot start, which shows nothing."""
    untried: int = 0
    """Hunks for which the time ran out."""


class Evidence(Frozen):
    """What gpte measured on one tree."""

    verdict: Literal["passed", "failing", "untested"]
    reason: str = ""
    """A sentence that says why, unless the verdict is `passed`."""
    blamed: tuple[Step, ...] = ()
    """The commands that make the verdict `failing`."""
    tree: str = ""
    chosen_by: Literal["config", "detection", "model"] = "config"
    setup: Check | None = None
    format: Check | None = None
    lint: Check | None = None
    before: Check | None = None
    partial_before: bool = False
    """The tree before the change may have tests that no run of it reported."""
    alone: Check | None = None
    """The changed tests without the rest of the change."""
    after: Check | None = None
    quick: bool = False
    """`after` ran only the failed and the changed tests. A run never ends on such evidence."""
    proving: tuple[str, ...] = ()
    """New or changed tests that pass with the change, and fail in `alone`."""
    proven: bool | None = None
    """Whether the changed tests fail without the rest; None if that was not measured."""
    edited: bool = False
    """Not all the tests that `proven` speaks of are new: the change edits an old one."""
    only_some: bool = False
    """The change has more new or changed tests than those in `proving`."""
    unstarted: bool = False
    """`proven` says only that the tests need the change to build or load. None was seen to fail."""
    failures: tuple[str, ...] = ()
    """Failures that count against the change."""
    excused: tuple[str, ...] = ()
    """Unrelated failures that the base branch has too."""
    lost: tuple[str, ...] = ()
    """Tests that vanished or became skipped. They count against the change."""
    removed: tuple[str, ...] = ()
    """Tests that the diff openly removes or renames."""
    removed_count: int = 0
    """Each list of tests is cut at 1,000, to keep the record small."""
    mended: tuple[str, ...] = ()
    """Tests that failed before the change, and pass with it."""
    flaky: tuple[str, ...] = ()
    """Tests that both failed and passed on the same tree."""
    hunks: Hunks | None = None
    flags: tuple[str, ...] = ()
    """What a reviewer should look at, each a phrase in Markdown."""
    suite: str = ""
    """The name of the suite that was measured. The top-level commands have none."""
    suites: tuple["Evidence", ...] = ()
    """Where the config has suites, each one's own. The fields above then sum them up."""
    left_out: tuple[str, ...] = ()
    """The suites that the change cannot affect, which were not run."""

    @property
    def parts(self) -> tuple["Evidence", ...]:
        """The evidence that holds the commands' results, whether or not there are suites."""
        return self.suites or (self,)


CommandKind = Literal["plain", "keep", "both"]


class ModelCommand(Frozen):
    """One `run` block. An exit code is None if the time ran out."""

    script: str
    kind: CommandKind
    role: str
    """Who asked. It is `gpte` for the last comparison, made again on the final tree."""
    tree: str
    exit_code: int | None
    base_exit_code: int | None = None
    """For `both`."""
    seconds: float = 0
    output: str = ""
    """As the model got it. For `both`, only the lines that differ."""
    same_ending: str = ""
    """For `both`, if nothing differs: how the output ends, which may be in an error."""
    misses_change: bool = False
    """For `both`: it printed the same again with nonsense in the changed source."""
    install_failed: bool = False
    """The copy may have held another tree's dependencies, or none."""


class Delivery(Frozen):
    """Where the work went."""

    branch: str | None = None
    commit: str | None = None
    """Set once the branch is known to hold the patch. Otherwise the patch is handed over."""
    written: bool = False
    """The patch went into a person's work tree, which has no commit."""
    solved_as: Outcome | None = None
    """How the run stood before a delivery that failed."""
    pr_number: int | None = None
    pr_url: str | None = None
    open_url: str | None = None
    """A prefilled form, when gpte may not open the pull request itself."""
    total: Spend | None = None
    """All runs on this pull request, this one included."""
    log_url: str | None = None


class Trailer(StrEnum):
    """The keys at the end of gpte's commit messages, from which later runs learn what was done."""

    OUTCOME = "Gpte-Outcome"
    STEP = "Gpte-Step"
    TASK = "Gpte-Task"
    UNDO = "Gpte-Undo"
    COMMENT = "Gpte-Comment"
    MISSING = "Gpte-Never-Landed"
    HELD = "Gpte-Held-Back"
    CUT_SHORT = "Gpte-Cut-Short"
    MENDS = "Gpte-Mends"


class Marks(Frozen):
    """What a run's delivery must know about it."""

    step: str | None = None
    """The key of the plan's step that the run worked on."""
    task: str | None = None
    """The name of the refresh."""
    undo: str | None = None
    """The commit that the run reverts."""
    comment: str | None = None
    """The comment that asked for the revert."""
    pull: str | None = None
    """The open pull request that the run builds on."""
    fingerprint: str | None = None
    """Of the refresh's inputs."""
    help: Literal["1"] | None = None
    """The answer is the list of commands."""
    merge: str | None = None
    """The base branch's commit that the run merges into its pull request."""
    rival: str | None = None
    """The number of a person's pull request for the same issue, which the run asks about."""


_STORED_AS = {
    "step": Trailer.STEP,
    "task": Trailer.TASK,
    "undo": Trailer.UNDO,
    "comment": Trailer.COMMENT,
    "pull": "pull",
    "fingerprint": "fingerprint",
    "help": "help",
    "merge": "merge",
    "rival": "rival",
}
"""Each mark's key in `Run.state`."""


class Run(BaseModel):
    """The record of one task: what was asked, tried, measured, paid and delivered."""

    model_config = ConfigDict(defer_build=True)

    version: int = RECORD_VERSION
    id: str = Field(default_factory=lambda: os.urandom(6).hex())
    task: Task
    outcome: Outcome = "unchanged"
    problem: str = ""
    """The cause and the next step, when something stopped the run."""
    cancelled: bool = False
    cut_short: bool = False
    """The model was stopped or left part undone, so edits may be lacking even if the tests pass."""
    budget: float | None = None
    base: str | None = None
    """The commit that `patch` applies to; a tree's id for uncommitted work."""
    tree: str | None = None
    patch: Patch = b""
    """Never redacted: it must give `tree` exactly."""
    secret_in_patch: bool = False
    """A patch has lines of a file that holds a secret, so no page may show it."""
    title: str = ""
    summary: str = ""
    """The model's prose: what changed, or its question, answer, plan or review."""
    answers: dict[int, str] = {}
    """The model's short answer to each review thread, by the thread's id."""
    wants_merge: bool = False
    """The model took up `Task.offers_merge`, and made no edit."""
    filled_template: str = ""
    description: str = ""
    """A title line and a summary of the whole pull request, where this run is only a part of it."""
    shown: list[Shown] = []
    looked_up: list[str] = []
    commands: list[ModelCommand] = []
    left_out: list[Shown] = []
    calls: list[Call] = []
    verdicts: list[Verdict] = []
    missing: list[Verdict] = []
    """Hunks that never landed."""
    held: list[Held] = []
    mends: list[str] = []
    """The failing tests that the model said the change would mend."""
    evidence: Evidence | None = None
    diagnosis: str = ""
    """The model's last words, if not the summary: a late question, or why it made no repair."""
    objections: list[str] = []
    """What a reviewer still objects to."""
    notes: list[str] = []
    """gpte's own remarks, each a sentence in Markdown."""
    state: dict[str, str] = {}
    """The stored form of `marks`."""
    delivery: Delivery = Field(default_factory=Delivery)
    others: list["Run"] = []
    """The job's other runs: more tasks, or the earlier steps of a plan."""

    @property
    def spend(self) -> Spend:
        return Spend.total(
            Spend(
                dollars=c.cost or 0,
                unpriced=c.cost is None,
                estimated=c.usage.estimated or c.price_estimated,
            )
            for c in self.calls
        )

    @property
    def marks(self) -> Marks:
        return Marks.model_validate({name: self.state.get(key) for name, key in _STORED_AS.items()})

    def mark(self, marks: Marks) -> None:
        for name, value in marks.model_dump(exclude_none=True).items():
            self.state[str(_STORED_AS[name])] = value

    @property
    def trailers(self) -> dict[Trailer, str]:
        values = self.state | {Trailer.OUTCOME: self.outcome}
        return {key: values[key] for key in Trailer if key in values}

    @property
    def undelivered(self) -> bool:
        """The run has a change that reached neither a branch nor the work tree."""
        return bool(self.patch) and not (self.delivery.commit or self.delivery.written)

    @property
    def done(self) -> bool:
        """It finished, and its change has arrived."""
        return self.outcome in FINISHED and not self.undelivered

    def note_delivery(self, **facts: object) -> None:
        self.delivery = self.delivery.model_copy(update=facts)

    def save(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(indent=1).encode())

    @classmethod
    def load(cls, path: Path) -> "Run":
        try:
            data = json.loads(path.read_bytes())
            if data["version"] > RECORD_VERSION:
                raise ConfigError(f"{path} was written by a newer gpte.", "Upgrade gpte.")
            return cls.model_validate(data)
        except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
            cause = f"{path} cannot be read as a run record ({str(error).splitlines()[0]})."
            raise ConfigError(cause, "Pass the `run-file` that the solve stage wrote.") from error


@contextmanager
def recorded(run: Run) -> Iterator[None]:
    """Whatever stops the work becomes part of the record. The first cause is the one shown."""
    try:
        yield
    except (Exception, Cancelled) as error:
        if run.outcome != "error":
            run.outcome = "over-budget" if isinstance(error, OverBudget) else "error"
            run.problem = explain(error)
        run.cancelled |= isinstance(error, Cancelled)
