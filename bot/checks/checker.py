"""Gathers the evidence for one run."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Literal, Self

from bot.checks.change import file_changes
from bot.checks.measurement import Measured, read_tests
from bot.checks.preparation import prepare
from bot.checks.proof import proof, tests_alone
from bot.checks.relevance import asks_for_green, concerned
from bot.checks.review_flags import flags
from bot.checks.tally import MAX_REPORT_BYTES, read_reports
from bot.checks.tree_runner import TreeRunner
from bot.checks.verdict import Judgement, combine, judge_style, judge_tests
from bot.config import Settings
from bot.errors import Cancelled, SandboxError
from bot.run import Check, Evidence, Step, Task
from bot.sandbox import NoSandbox, Sandbox
from bot.workspace import GitTree, Workspace

PATIENCE = 2.0
"""Seconds to wait, on closing, for a baseline that the sandbox cannot end."""
STYLE: tuple[Step, ...] = ("format", "lint")
NO_COMMAND = Judgement("untested", "No test command is set. Set `test` in `.github/gpte.yml`.")


class Checker:
    def __init__(
        self,
        workspace: Workspace,
        sandbox: Sandbox | NoSandbox,
        config: Settings,
        task: Task,
        *,
        before: GitTree,
        origin: GitTree | None = None,
        scaffolded: GitTree | None = None,
        chosen_by: Literal["config", "detection", "model"] = "config",
        progress: Callable[[str], None] = lambda text: None,
    ) -> None:
        """`origin` is the base branch, if `before` is not: only its failures are excused.

        `scaffolded` is what a task's `run` made. No model wrote its manifests.
        """
        self._workspace, self._sandbox, self._config, self._task = workspace, sandbox, config, task
        self._before, self._origin, self._scaffolded = before, origin or before, scaffolded
        self._chosen_by, self._progress = chosen_by, progress
        self._runner: TreeRunner | None = None
        self._thread: threading.Thread | None = None
        self._started = False
        self._mends: Sequence[str] = ()
        self._tested: dict[tuple[str, str], Measured] = {}
        self._baseline: Check | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if runner := self._runner:
            deadline = time.monotonic() + PATIENCE
            # More than once, because the baseline may be just about to start a command.
            while self._thread and self._thread.is_alive() and time.monotonic() < deadline:
                runner.stop()
                self._thread.join(0.05)
            runner.stop()
            runner.remove()

    def start(self) -> None:
        """Begin measuring `before`, in the background."""

        def background() -> None:
            # `check` does whatever is left undone, and so meets any error again.
            with suppress(Exception, Cancelled):
                self._measure_before()

        if self._has_commands and not self._thread and not isinstance(self._sandbox, NoSandbox):
            self._open()
            self._thread = threading.Thread(target=background, name="baseline", daemon=True)
            self._thread.start()

    def use(self, *, setup: str | None, test: str) -> None:
        """Take the commands that the model proposed for a new project."""
        if (setup, test) != (self._config.setup, self._config.test):
            self._wait()
            self._config = self._config.model_copy(update={"setup": setup, "test": test})
            self._chosen_by, self._baseline, self._started = "model", None, True
            if not isinstance(self._sandbox, NoSandbox):
                self._open().distrust(self._config)

    def scaffold(self, command: str, tree: GitTree) -> tuple[GitTree, Check]:
        """Run a task's `run`, with the network, and take all that it changes."""
        self._wait()
        self._open().set_up(tree)  # It may be what installs the tool.
        self._progress(f"Running {command}")
        changed, measured = self._open().scaffold(command, tree)
        return changed, measured.check

    def check(self, tree: GitTree, mends: Sequence[str] = ()) -> tuple[GitTree, Evidence]:
        """The tree with `format`'s changes to touched files, and what the checks say of that."""
        self._mends = mends
        checks: dict[str, Check | None] = {}
        try:
            tree, finding = self._check(tree, checks) if self._has_commands else (tree, NO_COMMAND)
        except SandboxError as missing:
            finding = Judgement("untested", str(missing))
        facts = {"tree": tree.id, "chosen_by": self._chosen_by, "before": self._baseline}
        return tree, Evidence.model_validate(vars(finding) | facts | checks)

    def prove(self, tree: GitTree, evidence: Evidence) -> Evidence:
        """Adds the flags, and for a passing change, whether its tests fail without the rest."""
        config = self._config
        change = file_changes(self._workspace, self._before, tree)
        commands = " ".join(filter(None, (config.test, config.lint)))
        evidence = evidence.model_copy(update={"flags": flags(change, commands)})
        if evidence.verdict != "passed" or not evidence.after:
            return evidence
        subject = tests_alone(self._workspace, self._before, tree, change)
        if not subject:
            return evidence
        self._progress("Running the changed tests without the change")
        self._open().set_up(tree)  # The new tests may need a dependency that the change adds.
        alone = self._test(evidence.after.command, subject).check
        proven, proving = proof(evidence.before, alone, evidence.after)
        return evidence.model_copy(update={"alone": alone, "proven": proven, "proving": proving})

    @property
    def _has_commands(self) -> bool:
        return bool(self._config.test or self._config.lint or self._config.format)

    def _open(self) -> TreeRunner:
        if isinstance(self._sandbox, NoSandbox):
            raise SandboxError(self._sandbox.cause, self._sandbox.remedy)
        if not self._runner:
            # A branch may hold a model's edits from an earlier run. That matters only in private.
            trusted = [self._origin] if self._task.private else [self._before, self._origin]
            trusted += [self._scaffolded] if self._scaffolded else []
            self._runner = TreeRunner(
                self._workspace, self._sandbox, self._config, self._task, trusted
            )
        return self._runner

    def _test(self, command: str, tree: GitTree) -> Measured:
        runner = self._open()
        if (command, tree.id) not in self._tested:
            runner.lay(tree)
            # Otherwise one old failure would keep cargo from the remaining test programs.
            whole = re.sub(r"^cargo test\b(?!.*fail-fast)", "cargo test --no-fail-fast", command)
            self._tested[command, tree.id] = read_tests(
                runner.run(whole), lambda: read_reports(runner.reports(MAX_REPORT_BYTES))
            )
        return self._tested[command, tree.id]

    def _wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _measure_before(self) -> None:
        runner, config = self._open(), self._config
        if self._task.private:  # While nothing of a model's has run, this has the network.
            self._open().set_up(self._origin)
            self._open().set_up(self._scaffolded or self._origin)
        if self._open().make_ready(self._before):
            if config.test:
                self._baseline = self._test(config.test, self._before).check
            if config.lint:
                runner.lint(config.lint, self._before)
        self._started = True

    def _check(self, tree: GitTree, checks: dict[str, Check | None]) -> tuple[GitTree, Judgement]:
        runner, config = self._open(), self._config
        self._wait()
        if not self._started:
            self._measure_before()
        prepared = prepare(
            runner, tree, self._before, self._origin, by_model=self._chosen_by == "model"
        )
        tree, checks["setup"] = prepared.tree, prepared.setup
        if not prepared.ready:
            return tree, prepared.judgement
        results: dict[str, Measured] = {}
        if config.format and (touched := self._workspace.changed(self._before, tree)):
            self._progress(f"Running {config.format}")
            tree, results["format"] = runner.format(config.format, tree, touched)
        if config.lint:
            self._progress(f"Running {config.lint}")
            results["lint"] = runner.lint(config.lint, tree)
        if config.test:
            self._progress(f"Running {config.test}")
            results["after"] = self._test(config.test, tree)
        checks |= {key: measured.check for key, measured in results.items()}
        judgements = self._judge(tree, results)
        for step in STYLE:
            if step in results:
                problems = {"failures": judgements[step].problems}
                checks[step] = results[step].check.model_copy(update=problems)
        return tree, combine([prepared.judgement, *judgements.values()])

    def _judge(self, tree: GitTree, results: dict[str, Measured]) -> dict[Step, Judgement]:
        runner, task = self._open(), self._task
        change = cache(partial(file_changes, self._workspace, self._before, tree))
        findings: dict[Step, Judgement] = {"test": NO_COMMAND}
        if after := results.get("after"):
            findings["test"] = judge_tests(
                after,
                self._baseline,
                partial(self._on_origin, self._test, after),
                lambda failures: (
                    concerned(failures, task, change()) | (set(failures) & set(self._mends))
                ),
                strict=asks_for_green(task, after.check.command) or self._chosen_by == "model",
            )
        for key in STYLE:
            if key in results:
                base = partial(self._on_origin, runner.lint, results[key])
                findings[key] = judge_style(key, results[key], base, strict=task.mode == "fix")
        return findings

    def _on_origin(
        self, run: Callable[[str, GitTree], Measured], like: Measured
    ) -> Measured | None:
        command = like.check.command
        if known := self._open().known(command, self._origin):
            return known
        self._progress(f"Running {command} on the base branch")
        return run(command, self._origin) if self._open().make_ready(self._origin) else None
