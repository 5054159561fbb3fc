"""Runs one test command on trees, clears the runs of flaky tests, and remembers each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bot.checks.accounting import account
from bot.checks.cases import Case
from bot.checks.change import file_changes
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.probing import Selection
from bot.checks.reruns import failure_moves, may_be_flaky, passing, reconcile, with_flakes_of
from bot.checks.suite_run import SuiteRun, run_suite
from bot.checks.tree_runner import TreeRunner
from bot.project.package_managers import upwards
from bot.workspace import GitTree, Workspace


@dataclass(eq=False)
class RememberedRuns:
    workspace: Workspace
    runner: TreeRunner
    command: str
    before: GitTree
    progress: Callable[[str], None]

    def __post_init__(self) -> None:
        self.baseline: SuiteRun | None = None
        self.whole: dict[str, SuiteRun] = {}
        """For a tree's id, the run of all its tests that stands."""
        self._picked_runs: dict[tuple[str, Selection, int, bool], SuiteRun] = {}

    def measure_before(self) -> None:
        self.baseline = self.measure_base(self.before)

    def measure_base(self, tree: GitTree) -> SuiteRun:
        """It keeps going past failures, so that every suite of the command is measured."""
        if tree.id not in self.whole:
            self.runner.clear_home()
            run = self._run_whole(tree, keep_going=True)
            # A flaky test must not pass for an old failure, which would excuse breaking it.
            suspects = [case for case in run.failures if case.titles]
            if suspects and run.exit_code is not None:
                run = self._without_flakes(tree, run, suspects, keep_going=True)
            self.whole[tree.id] = run
        return self.whole[tree.id]

    def measure_change(self, tree: GitTree, diff: DiffOfTests, short: SuiteRun | None) -> None:
        """`short` is a repair's short run of the same tree, if it had one."""
        inherited = self.runner.left_at_home
        run = self._run_change(tree, diff)
        # A test may pass thanks to a folder that only the old code makes, or fail on an old file.
        if inherited:
            self.progress("Running the tests without what earlier ones left in the home folder")
            self.runner.clear_home()
            again = self._run_change(tree, diff)
            flaky = {case.key: case for case in (*run.flaky, *again.flaky)}
            failing = {case.key for case in again.failures}
            run = replace(again, flaky=tuple(c for key, c in flaky.items() if key not in failing))
        self.whole[tree.id] = with_flakes_of(run, short)

    def has_picked(self, tree: GitTree) -> bool:
        return any(tried == tree.id for tried, *_ in self._picked_runs)

    def picked(
        self,
        tree: GitTree,
        only: Selection | None,
        timeout: float | None = None,
        nth: int = 1,
        *,
        clean: bool = True,
    ) -> SuiteRun:
        """A `clean` run finds nothing in the home folder that earlier tests left."""
        key = tree.id, only or Selection(), nth, clean or not self.runner.left_at_home
        if key not in self._picked_runs:
            if clean:
                self.runner.clear_home()
            self._picked_runs[key] = run_suite(
                self.runner, self.command, tree, keep_going=True, only=only, timeout=timeout
            )
        return self._picked_runs[key]

    def passed_before(self) -> set[tuple[str, str, int]]:
        return {case.key for case in passing(self.baseline.cases)} if self.baseline else set()

    def diff(self, old: GitTree, new: GitTree) -> DiffOfTests:
        folders = {suite.folder for suite in self.runner.config.suites.values()}
        others = sorted(folders.difference(upwards(self.runner.folder)))
        return DiffOfTests(file_changes(self.workspace, old, new), new, others)

    def _run_whole(self, tree: GitTree, *, keep_going: bool) -> SuiteRun:
        base = self.baseline
        watch = not base or any(session.source == "junit" for session in base.sessions)
        return run_suite(
            self.runner, self.command, tree, keep_going=keep_going, watch_reports=watch
        )

    def _run_change(self, tree: GitTree, diff: DiffOfTests) -> SuiteRun:
        base, inherited = self.baseline, self.runner.left_at_home
        # Attempts are compared by their failures, so none may stop at its first.
        keep_going = bool(base and (base.check.failed or base.is_probed))
        run = self._run_whole(tree, keep_going=keep_going)
        if not base or run.check.status not in ("passed", "failed"):
            return run
        found = account(base, run, diff)
        own, lost = ({case.key for case in cases} for cases in (found.own, found.lost))
        # A project may mark a flaky test as expected to fail, and then it counts as skipped.
        skipped = [case for case in run.cases if case.status == "skipped" and case.key in lost]
        suspects = [
            case for case in (*found.broken, *skipped) if case.titles and case.key not in own
        ]
        turned_red = (base.check.status, run.check.status) == ("passed", "failed")
        unexplained = turned_red and not run.failures and not lost
        if not suspects and not unexplained:
            return run
        # Keeping going would wipe out a failure that no probe has reported, and so make it flaky.
        keep_going |= any(case.fails for case in suspects) and run.is_probed
        return self._without_flakes(
            tree, run, suspects, found.own, inherited, base=base, keep_going=keep_going
        )

    def _without_flakes(
        self,
        tree: GitTree,
        run: SuiteRun,
        suspects: Sequence[Case],
        own: Sequence[Case] = (),
        keep: frozenset[Path] = frozenset(),
        *,
        base: SuiteRun | None = None,
        keep_going: bool,
    ) -> SuiteRun:
        """Runs the suspects again, and then the whole suite if one of them passes.

        Passing by itself does not clear a test, since another test may be what breaks it. One of
        the change's `own` tests is never cleared: it is the change's fault even if it is flaky.
        Nor is one that needs what its first run left at home: only `keep`, which that found, stays.
        """
        self.progress("Running the failed tests again")
        if suspects and run.can_select:
            alone = self.picked(tree, Selection.of(suspects), clean=False)
            if not may_be_flaky(suspects, alone):
                return run

        def run_whole() -> SuiteRun:
            self.runner.clear_home(keep)
            return self._run_whole(tree, keep_going=keep_going)

        again = run_whole()
        own_fails = not {case.key for case in own}.isdisjoint(case.key for case in run.failures)
        if own_fails or not base or not failure_moves(run, again, base):
            return reconcile(run, again, suspects, own)
        # Two tests may be flaky, or the change may make every run fail somewhere.
        last = run_whole()
        if failure_moves(again, last, base):
            return again
        return with_flakes_of(reconcile(again, last, suspects, own), run)
