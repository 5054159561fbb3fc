"""Gathers the evidence for one run."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

from bot.checks import undoing
from bot.checks.change import file_changes, renames
from bot.checks.examiner import Examiner
from bot.checks.lint import judge_style
from bot.checks.measurement import Measured
from bot.checks.preparation import blame_surroundings, judge_surroundings, packages_had, prepare
from bot.checks.prepared import Prepared
from bot.checks.remembered_runs import RememberedRuns
from bot.checks.review_flags import flags
from bot.checks.suite_run import labels
from bot.checks.tree_runner import TreeRunner
from bot.checks.verdict import Judgement, combine
from bot.config import Settings
from bot.errors import Cancelled, SandboxError
from bot.report.layout import name, names
from bot.run import Check, Evidence, Step, Task
from bot.sandbox import NoSandbox, Sandbox
from bot.workspace import GitTree, Workspace
from bot.workspace.scratch import is_too_large

PATIENCE = 2.0
"""Seconds to wait, on closing, for a baseline that the sandbox cannot end."""
NO_COMMAND = Judgement("untested", "No test command is set. Set `test` in `.github/gpte.yml`.")


@dataclass(frozen=True)
class _Settled:
    tree: GitTree
    prepared: Prepared
    format: Measured | None = None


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
        base: GitTree | None = None,
        scaffolded: GitTree | None = None,
        chosen_by: Literal["config", "detection", "model"] = "config",
        progress: Callable[[str], None] = lambda text: None,
        folder: str = "",
        needs_test: bool = True,
    ) -> None:
        """`origin` is the base branch, if `before` is not: only its failures are excused.

        `base` is where this run starts, if earlier runs have added to `before`.
        `scaffolded` is what a task's `run` made. No model wrote its manifests.
        """
        self._workspace, self._sandbox, self._config, self._task = workspace, sandbox, config, task
        self._before, self._origin, self._scaffolded = before, origin or before, scaffolded
        self._base, self._chosen_by, self._progress = base or before, chosen_by, progress
        self._runner: TreeRunner | None = None
        self._thread: threading.Thread | None = None
        self._started = False
        self._folder, self._needs_test = folder, needs_test
        self._examiner: Examiner | None = None
        self._settled: dict[str, _Settled] = {}
        self._mends: dict[str, Sequence[str]] = {}
        self._had: dict[str, set[str] | None] = {}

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
            self._chosen_by, self._examiner, self._started = "model", None, True
            self._settled.clear()
            if not isinstance(self._sandbox, NoSandbox):
                self._open().distrust(self._config)

    def scaffold(self, command: str, tree: GitTree) -> tuple[GitTree, Check]:
        """Run a task's `run`, with the network, and take all that it changes."""
        self._wait()
        self._open().set_up(tree)  # It may be what installs the tool.
        self._progress(f"Running {command}")
        changed, measured = self._open().scaffold(command, tree)
        return changed, measured.check

    def too_large(self) -> list[str]:
        """What the last command wrote, and no tree can take."""
        runner = self._open()
        return [path for path in runner.touched() if is_too_large(runner.directory / path)]

    def settle(self, tree: GitTree) -> GitTree:
        """The tree that `check` would test: prepared, and with `format`'s changes."""
        with suppress(SandboxError):
            if self._has_commands:
                return self._settle(tree).tree
        return tree

    def check(self, tree: GitTree, mends: Sequence[str] = ()) -> tuple[GitTree, Evidence]:
        """The settled tree, and what the checks say of it.

        `mends` are the failing tests that the change is meant to mend, which are never excused.
        """
        tree, evidence = self._check(tree, mends, whole=False)
        self._mends[tree.id] = mends
        return tree, evidence

    def prove(self, tree: GitTree, evidence: Evidence) -> Evidence:
        """The last word on a tree: a whole run, the flags, and for a passing change its proof."""
        if evidence.quick:
            _, evidence = self._check(tree, self._mends[tree.id], whole=True)
        change = file_changes(self._workspace, self._before, tree)
        commands = " ".join(filter(None, (self._config.test, self._config.lint)))
        moved = dict(renames(self._workspace, self._before, tree))
        evidence = evidence.model_copy(update={"flags": flags(change, commands, moved)})
        if evidence.verdict != "passed" or not evidence.after or not self._examiner:
            return evidence
        proof = self._examiner.prover.prove(tree)
        hunks = self._examiner.prover.undo_hunks(tree, min(undoing.SECONDS, self._config.timeout))
        proving = labels(self._examiner.whole_run(tree).distinct(proof.proving))
        facts = {"alone": proof.alone, "proven": proof.proven, "proving": proving}
        facts |= {"edited": proof.edited, "only_some": proof.only_some}
        facts["unstarted"] = proof.unstarted
        notes = list(evidence.flags)
        if proof.skipped:
            skipped = names(labels(proof.skipped), 3)
            notes.append(f"new or edited tests were skipped, so they show nothing ({skipped})")
        if proof.unrun:
            command, unrun = name(evidence.after.command), names(proof.unrun, 3)
            notes.append(f"{command} did not run some new or edited tests ({unrun})")
        return evidence.model_copy(update=facts | {"hunks": hunks, "flags": tuple(notes)})

    def dropped(self, tree: GitTree) -> dict[str, str]:
        """The files that a command changed and that were not kept, each with the command."""
        return self._runner.dropped(tree) if self._runner else {}

    def python_packages(self, tree: GitTree) -> set[str] | None:
        """Those that this tree's tests had. None if they may have had others."""
        return self._had.get(tree.id) if self._config.test else set()

    @property
    def ignored_output(self) -> set[str]:
        """The files that `generate` wrote and git ignores, which only this copy has."""
        return self._runner.ignored_output if self._runner else set()

    @property
    def _has_commands(self) -> bool:
        config = self._config
        return bool(config.test or config.lint or config.format or config.generate)

    def _open(self) -> TreeRunner:
        if isinstance(self._sandbox, NoSandbox):
            raise SandboxError(self._sandbox.cause, self._sandbox.remedy)
        if not self._runner:
            # A branch may hold a model's edits from an earlier run. That matters only in private.
            trusted = [self._origin] if self._task.private else [self._before, self._origin]
            trusted += [self._scaffolded] if self._scaffolded else []
            self._runner = TreeRunner(
                self._workspace,
                self._sandbox,
                self._config,
                self._task,
                trusted,
                folder=self._folder,
                progress=self._progress,
            )
        return self._runner

    def _wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _examine_with(self, command: str) -> Examiner:
        if not self._examiner:
            runs = RememberedRuns(
                self._workspace, self._open(), command, self._before, self._progress
            )
            self._examiner = Examiner(runs, self._origin)
        return self._examiner

    def _measure_before(self) -> None:
        runner, config = self._open(), self._config
        if self._task.private:  # While nothing of a model's has run, this has the network.
            runner.set_up(self._origin)
            runner.set_up(self._scaffolded or self._origin)
        if runner.make_ready(self._before):
            if config.test:
                self._examine_with(config.test).measure_before()
            if config.lint:
                runner.lint(config.lint, self._before)
        self._started = True

    def _settle(self, tree: GitTree) -> _Settled:
        runner, config = self._open(), self._config
        self._wait()
        if not self._started:
            self._measure_before()
        if known := self._settled.get(tree.id):
            if known.prepared.ready:
                runner.make_ready(known.tree)  # Another tree may have been set up since.
            return known
        by_model = self._chosen_by == "model"
        prepared = prepare(
            runner, tree, self._before, self._origin, base=self._base, by_model=by_model
        )
        settled = _Settled(prepared.tree, prepared)
        touched = self._workspace.changed(self._before, prepared.tree)
        if prepared.ready and config.format:
            self._progress(f"Running {config.format}")
            formatted, measured = runner.format(config.format, prepared.tree, touched)
            settled = _Settled(formatted, prepared, measured)
        self._settled[tree.id] = self._settled[settled.tree.id] = settled
        return settled

    def _check(
        self, tree: GitTree, mends: Sequence[str], *, whole: bool
    ) -> tuple[GitTree, Evidence]:
        facts: dict[str, object] = {"chosen_by": self._chosen_by}
        judgements = [NO_COMMAND] if self._needs_test and not self._config.test else []
        try:
            if self._has_commands:
                settled = self._settle(tree)
                tree, facts["setup"] = settled.tree, settled.prepared.setup
                if settled.prepared.ready:
                    judgements += self._test(tree, mends, facts, whole=whole)
                    judgements += self._style(settled, facts)
                judgements.append(settled.prepared.judgement)
        except SandboxError as missing:
            judgements = [Judgement("untested", str(missing))]
        if self._examiner and self._examiner.baseline:
            facts["before"] = self._examiner.baseline.check
        verdict = vars(combine([Judgement(), *judgements]))
        return tree, Evidence.model_validate(verdict | facts | {"tree": tree.id})

    def _test(
        self, tree: GitTree, mends: Sequence[str], facts: dict[str, object], *, whole: bool
    ) -> list[Judgement]:
        """Puts what it measures in `facts`."""
        if not self._config.test:
            return []
        examiner = self._examine_with(self._config.test)
        strict = self._task.mode == "fix" or self._chosen_by == "model"
        found = examiner.examine(tree, mends, strict=strict, whole=whole)
        unsteady = (*found.after.flaky, *(examiner.baseline.flaky if examiner.baseline else ()))
        flaky = labels(case for case in unsteady if case.label not in found.judgement.failures)
        facts |= {
            "after": found.after.check,
            "quick": found.quick,
            "partial_before": examiner.is_base_partial,
            "removed": labels(found.account.removed),
            "removed_count": len(found.account.removed),
            "mended": labels(found.account.mended),
            "flaky": (self._config.test,) if found.after.unsteady else tuple(dict.fromkeys(flaky)),
        }
        prepared = self._settled[tree.id].prepared
        self._had[tree.id] = packages_had(self._open(), tree, found.after)
        return [
            blame_surroundings(self._open(), prepared, found.after, found.judgement),
            judge_surroundings(self._open(), prepared, found.after),
        ]

    def _style(self, settled: _Settled, facts: dict[str, object]) -> list[Judgement]:
        """Puts what it measures in `facts`."""
        tree = settled.tree
        results: dict[Step, Measured] = {"format": settled.format} if settled.format else {}
        if self._config.lint:
            self._progress(f"Running {self._config.lint}")
            self._open().make_ready(tree)  # The base branch may have been set up since.
            results["lint"] = self._open().lint(self._config.lint, tree)
        judgements = []
        for step, measured in results.items():
            base = partial(self._on_origin, measured.check.command)
            strict = self._task.mode == "fix"
            moved = [] if measured.green else renames(self._workspace, self._origin, tree)
            judgement = judge_style(
                step, measured, base, tree, strict=strict, folder=self._folder, renames=moved
            )
            facts[step] = measured.check.model_copy(update={"failures": judgement.problems})
            judgements.append(judgement)
        return judgements

    def _on_origin(self, command: str) -> Measured | None:
        runner = self._open()
        if known := runner.known(command, self._origin):
            return known
        self._progress(f"Running {command} on the base branch")
        return runner.lint(command, self._origin) if runner.make_ready(self._origin) else None
