"""Decides which tests to run on which tree, so that the whole suite runs as seldom as it can."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot.checks.accounting import Account, account, surely_removed
from bot.checks.cases import Case
from bot.checks.change import file_changes
from bot.checks.counting import with_old_tests
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.mending import is_named
from bot.checks.probing import Selection
from bot.checks.proof import Proof, leaves_own_untried, prove, prove_by_counts, tests_alone
from bot.checks.reruns import (
    fails_more,
    mark_of,
    may_be_flaky,
    passes_in,
    passing,
    reconcile,
    with_flakes_of,
)
from bot.checks.review_flags import adds_a_skip
from bot.checks.stale_build import NONSENSE, judge_build, possibly_stale, sources, within_reach
from bot.checks.suite_run import SuiteRun, run_suite
from bot.checks.tables import edited_rows, without_rows
from bot.checks.tree_runner import TreeRunner
from bot.checks.undoing import Finding, undo_each
from bot.checks.unreached import (
    judge_hidden,
    judge_skips,
    judge_stand_in,
    leaves_tests_out,
    stand_in,
)
from bot.checks.verdict import Judgement, blame, combine, judge_old_tests, judge_tests
from bot.project.file_kinds import kind_of
from bot.project.package_managers import upwards
from bot.run import Hunks
from bot.workspace import GitTree, Workspace

SLOWER = 10
"""With a hunk undone, tests that take this many times as long, and 10 seconds, are hanging."""


@dataclass(frozen=True)
class Examination:
    after: SuiteRun
    judgement: Judgement
    account: Account
    quick: bool = False


class Examiner:
    """Runs one test command, and remembers each run."""

    def __init__(
        self,
        workspace: Workspace,
        runner: TreeRunner,
        command: str,
        before: GitTree,
        origin: GitTree,
        progress: Callable[[str], None],
    ) -> None:
        self._workspace, self._runner, self._command = workspace, runner, command
        self._before, self._origin, self._progress = before, origin, progress
        self.baseline: SuiteRun | None = None
        self._whole_runs: dict[str, SuiteRun] = {}
        self._picked_runs: dict[tuple[str, Selection, int], SuiteRun] = {}
        self._quick_runs: dict[str, SuiteRun] = {}
        self._last_failures: Sequence[Case] = ()

    def measure_before(self) -> None:
        self.baseline = self._measure_base(self._before)

    @property
    def is_base_partial(self) -> bool:
        return leaves_tests_out(self.baseline, self._before)

    def examine(
        self, tree: GitTree, mends: Sequence[str], *, strict: bool, whole: bool
    ) -> Examination:
        """`mends` are the failing tests that the change is meant to mend. With `strict`, all are.

        Unless `whole` is set, a repair whose last failures still fail is judged by those alone.
        """
        diff = self._diff(self._before, tree)
        if tree.id not in self._whole_runs:
            if not whole and (quick := self._quick(tree, diff)):
                self._quick_runs[tree.id] = quick.after
                return quick
            self._progress(f"Running {self._command}")
            run = self._measure_change(tree, diff)
            self._whole_runs[tree.id] = with_flakes_of(run, self._quick_runs.get(tree.id))
        after = self._whole_runs[tree.id]
        found = self._account(self.baseline, tree, diff)

        def is_to_mend(case: Case) -> bool:
            return strict or is_named(case, mends, diff)

        judgement = judge_tests(
            self.baseline,
            after,
            found,
            [] if strict else self._old_failures(tree, after, found, is_to_mend),
            strict=strict,
            is_to_mend=is_to_mend,
            is_proven=lambda: bool(self.prove(tree).proven),
        )
        if judgement.verdict == "passed":
            unreached = self._try_unreached(tree, found, diff)
            old_tests = self._count_old_tests(tree)
            judgement = combine([judgement, unreached, old_tests, self._try_build(tree)])
        counted = set(judgement.failures)
        failed = [case for case in after.failures if case.label in counted]
        self._last_failures = failed if after.can_select else ()
        shown = replace(found, removed=surely_removed(found, after, diff))
        return Examination(after, judgement, shown)

    def prove(self, tree: GitTree) -> Proof:
        """For a tree that was examined whole."""
        after, diff = self._whole_runs[tree.id], self._diff(self._before, tree)
        found = account(self.baseline, after, diff)
        own = passing(found.own)
        tried = own or passing(found.fed)
        proof = self._prove(tree, diff, tried)
        if proof.proven is False and own and (fed := passing(found.fed)):
            # A new example may show the bug, although the tests that were written beside it do not.
            by_data = self._prove(tree, diff, fed)
            if by_data.proven:
                return replace(by_data, edited=True, only_some=True)
        if proof.proven is False and after.can_select and not found.mended:
            # A table outside any test may be what changed, and then an old test shows the bug.
            near = [case for case in passing(after.cases) if diff.is_near(case)]
            further = self._prove(tree, diff, near)
            failed = further.alone.failures if further.alone else ()
            if proving := tuple(case for case in further.proving if case.label in failed):
                return replace(further, proving=proving, edited=True)
        if proof.proven is False and (
            self._may_be_reproduced(tree, diff, found) or self._fails_their_run(tree, proof, tried)
        ):
            proof = replace(proof, proven=None)
        skipped = tuple(case for case in found.own if case.status == "skipped")
        proof = replace(proof, only_some=proof.only_some or bool(proof.proven and skipped))
        # "2 of the new tests fail" speaks of those that do not, too.
        tests = [*proof.proving, *found.own] if proof.only_some else proof.proving or own
        edited = any(map(diff.was_written, tests)) if tests else diff.edits_a_test
        return replace(proof, edited=edited or bool(found.fed and not own), skipped=skipped)

    def _may_be_reproduced(self, tree: GitTree, diff: DiffOfTests, found: Account) -> bool:
        """Whether another test may show the bug, or the fix ran along with the changed tests."""
        if found.mended or (self.baseline and not self.baseline.tried_all):
            return True
        if self._runner.dependency_changes(self._before, tree):
            return True
        after = self._whole_runs[tree.id]
        if any(map(diff.may_edit_doctest, after.cases)) or leaves_own_untried(after, found, diff):
            return True
        has_source = any(kind_of(file.path) == "source" for file in diff.change)
        return diff.alters_a_fixture if has_source else diff.edits_a_helper

    def _fails_their_run(self, tree: GitTree, proof: Proof, tests: Sequence[Case]) -> bool:
        """Whether these tests, though each passes without the change, need it for a green run."""
        if not proof.alone or proof.alone.status != "failed":
            return False
        after = self._whole_runs[tree.id]
        control = self._picked(tree, Selection.of(tests)) if after.can_select else after
        return fails_more(proof.alone, control.check)

    def _prove(self, tree: GitTree, diff: DiffOfTests, own: Sequence[Case]) -> Proof:
        after, change = self._whole_runs[tree.id], diff.change
        subject = tests_alone(self._workspace, self._before, tree, change)
        if not subject or not (own or after.unnamed.passed):
            return Proof()
        if subject.id == tree.id:  # The change is nothing but tests.
            return Proof(proven=False if own else None)
        if not any(tried == subject.id for tried, *_ in self._picked_runs):
            self._progress("Running the changed tests without the change")
        self._runner.make_ready(tree)  # The new tests may need a dependency that the change adds.
        only = Selection.of(own) if after.can_select else None
        alone = self._picked(subject, only)
        if self.baseline and not own:
            return prove_by_counts(self.baseline, alone, after, diff)

        def passes_alike(test: Case) -> bool:
            return not only or mark_of(test, passes_in(self._picked(tree, only))) is not None

        if not own:
            return Proof(alone.check)
        proof = prove(self.baseline, alone, own, passes_alike)
        # A test that passed on the base, and that the diff does not write, may fail by chance.
        passed = self._passed_before()
        old = [c for c in proof.proving if c.key in passed and not diff.writes(c, is_new=False)]
        if old and len(old) == len(proof.proving):
            self._runner.make_ready(tree)
            again = self._picked(subject, only, nth=2)
            steady = prove(self.baseline, again, own, passes_alike)
            if not set(steady.proving) & set(old):
                return replace(steady, proven=None, proving=()) if steady.proven else steady
        return proof

    def undo_hunks(self, tree: GitTree, seconds: float) -> Hunks | None:
        """None if the change has no tests of its own, or if the runner cannot pick them out."""
        after, diff = self._whole_runs[tree.id], self._diff(self._before, tree)
        found = account(self.baseline, after, diff)
        tests = passing([*found.own, *found.fed, *found.mended, *self.prove(tree).proving])
        if not tests or not after.can_select:
            return None
        tests += passing([case for case in after.cases if diff.may_edit_doctest(case)])
        self._progress("Undoing each hunk, to see whether the tests notice")
        self._runner.make_ready(tree)
        only = Selection.of(tests)
        control = self._picked(tree, only)
        passes = passes_in(control)
        expected = {mark: test.function for test in tests if (mark := mark_of(test, passes))}
        if not expected:
            return None
        # The control finds its build in a cache. The whole run had to make one, as these will.
        patience = max(10, SLOWER * control.check.seconds, 2 * after.check.seconds)

        def try_tests(undone: GitTree, left: float) -> Finding:
            run = self._picked(undone, only, timeout=min(patience, left))
            if run.exit_code is None:
                return "untried" if left < patience else "held"
            missed = {expected[mark] for mark in expected.keys() - passes_in(run)}
            if not missed:
                return "needed" if fails_more(run.check, control.check) else "loose"
            # Code that does not compile or load stops any test, whatever that test looks at.
            started = any(missed.intersection(case.answers_for) for case in run.cases)
            return "held" if started else "needed"

        # A suite answers for its own folder. Another suite's tests may hold the rest.
        own = [file for file in diff.change if self._runner.folder in upwards(file.path)]
        return undo_each(self._workspace, self._before, tree, own, try_tests, seconds)

    def _account(self, before: SuiteRun | None, tree: GitTree, diff: DiffOfTests) -> Account:
        after = self._whole_runs[tree.id]
        found = account(before, after, diff)
        if not before or not (rows := edited_rows(found, before, after, diff)):
            return found
        self._progress("Running the edited tables of tests as they were")
        self._runner.make_ready(tree)
        files = frozenset(map(diff.file_of, rows))
        subject = self._workspace.take(tree, self._before, sorted(files))
        only = replace(Selection.of(rows), files=files) if after.can_select else None
        return without_rows(found, rows, self._picked(subject, only))

    def _try_unreached(self, tree: GitTree, found: Account, diff: DiffOfTests) -> Judgement:
        """A base that hangs or crashes halfway does not say which tests it has, or skips."""
        if not self.is_base_partial:
            return Judgement()
        after, base = self._whole_runs[tree.id], self.baseline
        judgement = judge_hidden([after, base] if base else [after], diff)
        if subject := stand_in(self._workspace, self._before, tree, diff, self._command):
            self._progress("Running the old tests with the change")
            self._runner.make_ready(tree)
            since = self._account(self._picked(subject, None), tree, diff)
            judgement = combine([judgement, judge_stand_in(since)])
        skipped = [case for case in found.unreached if case.status == "skipped"]
        if judgement.verdict != "passed" or not skipped or not base:
            return judgement
        if after.can_select:
            self._progress("Running the skipped tests without the change")
            self._runner.make_ready(self._before)
            base = self._picked(self._before, Selection.of(skipped))
        is_edited = any(diff.writes(case, is_new=False) for case in skipped)
        is_suspect = is_edited or any(map(adds_a_skip, diff.change))
        return judge_skips(skipped, base, adds_a_skip=is_suspect)

    def _count_old_tests(self, tree: GitTree) -> Judgement:
        """Where passes are only counted, a new test with many cases could hide ones that vanish."""
        if not self.baseline or not self.baseline.unnamed.passed:
            return Judgement()
        subject = with_old_tests(self._workspace, self._before, tree)
        if subject.id in (tree.id, self._before.id):
            return Judgement()
        self._progress("Counting the old tests with the change")
        self._runner.make_ready(tree)
        return judge_old_tests(self.baseline, self._picked(subject, None))

    def _try_build(self, tree: GitTree) -> Judgement:
        """`setup` does not run again for a change to source, so what it built may be stale."""
        paths = within_reach(self._runner, tree, sources(self._workspace, self._before, tree))
        if not paths:
            return Judgement()
        self._runner.make_ready(tree)
        self._runner.lay(tree)  # This clears away what the tests built for themselves.
        found = possibly_stale(self._runner, tree, paths, lambda: bool(self.prove(tree).proven))
        return combine([Judgement(), *(self._spoil(tree, *suspect) for suspect in found)])

    def _spoil(self, tree: GitTree, paths: Sequence[str], build: str) -> Judgement:
        self._progress(f"Seeing whether the tests read the source or {build}")
        spoilt = self._workspace.change(tree, dict.fromkeys(paths, NONSENSE))
        return judge_build(build, self._whole_runs[tree.id], self._picked(spoilt, None))

    def _measure_base(self, tree: GitTree) -> SuiteRun:
        """It keeps going past failures, so that every suite of the command is measured."""
        if tree.id not in self._whole_runs:
            run = run_suite(self._runner, self._command, tree, keep_going=True)
            # A flaky test must not pass for an old failure, which would excuse breaking it.
            suspects = [case for case in run.failures if case.titles]
            if suspects and run.exit_code is not None:
                run = self._without_flakes(tree, run, suspects, keep_going=True)
            self._whole_runs[tree.id] = run
        return self._whole_runs[tree.id]

    def _measure_change(self, tree: GitTree, diff: DiffOfTests) -> SuiteRun:
        base = self.baseline
        # Attempts are compared by their failures, so none may stop at its first.
        keep_going = bool(base and (base.failures or base.can_select))
        run = run_suite(self._runner, self._command, tree, keep_going=keep_going)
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
        keep_going |= any(case.fails for case in suspects) and run.can_select
        return self._without_flakes(tree, run, suspects, found.own, keep_going=keep_going)

    def _without_flakes(
        self,
        tree: GitTree,
        run: SuiteRun,
        suspects: Sequence[Case],
        own: Sequence[Case] = (),
        *,
        keep_going: bool,
    ) -> SuiteRun:
        """Runs the suspects again, and then the whole suite if one of them passes.

        Passing by itself does not clear a test, since another test may be what breaks it. One of
        the change's `own` tests is never cleared: it is the change's fault even if it is flaky.
        """
        self._progress("Running the failed tests again")
        if suspects and run.can_select:
            alone = self._picked(tree, Selection.of(suspects))
            if not may_be_flaky(suspects, alone):
                return run
        again = run_suite(self._runner, self._command, tree, keep_going=keep_going)
        return reconcile(run, again, suspects, own)

    def _quick(self, tree: GitTree, diff: DiffOfTests) -> Examination | None:
        if not self._last_failures:
            return None
        self._progress("Running the failed and the changed tests")
        failed, changed = Selection.of(self._last_failures), diff.selection
        only = Selection(failed.tests | changed.tests, failed.files | changed.files)
        run = self._picked(tree, only)
        last = {case.key for case in self._last_failures}
        if not any(case.key in last for case in run.failures):
            return None
        old = {case.key for case in self.baseline.failures} - last if self.baseline else set()
        failures = [case for case in run.failures if case.key not in old]
        if self._need_other_tests(failures, only, tree):
            return None
        excused = tuple(case.label for case in run.failures if case.key in old)
        return Examination(run, replace(blame(failures), excused=excused), Account(), quick=True)

    def _passed_before(self) -> set[tuple[str, str, int]]:
        return {case.key for case in passing(self.baseline.cases)} if self.baseline else set()

    def _need_other_tests(self, failures: Sequence[Case], only: Selection, tree: GitTree) -> bool:
        """Whether one that passes on the base fails there too, once it is picked out like this."""
        passed = self._passed_before()
        suspects = passed.intersection(case.key for case in failures)
        if not suspects:
            return False
        self._runner.make_ready(self._before)
        control = self._picked(self._before, only)
        self._runner.make_ready(tree)
        return any(case.key in suspects for case in control.failures)

    def _old_failures(
        self, tree: GitTree, after: SuiteRun, found: Account, is_to_mend: Callable[[Case], bool]
    ) -> list[Case]:
        """The failures that the base branch has too, and that the change is not about."""
        own = {case.key for case in found.own}
        old = found.still_failing if self.baseline else after.failures
        unrelated = [case for case in old if case.key not in own and not is_to_mend(case)]
        if not unrelated or self._origin.id == self._before.id:
            return unrelated if self.baseline else []
        if self._origin.id not in self._whole_runs:
            self._progress(f"Running {self._command} on the base branch")
            if not self._runner.make_ready(self._origin):
                return []
        there = account(self._measure_base(self._origin), after, self._diff(self._origin, tree))
        keys = {case.key for case in there.still_failing}
        return [case for case in unrelated if case.key in keys]

    def _picked(
        self, tree: GitTree, only: Selection | None, timeout: float | None = None, nth: int = 1
    ) -> SuiteRun:
        key = tree.id, only or Selection(), nth
        if key not in self._picked_runs:
            self._picked_runs[key] = run_suite(
                self._runner, self._command, tree, keep_going=True, only=only, timeout=timeout
            )
        return self._picked_runs[key]

    def _diff(self, old: GitTree, new: GitTree) -> DiffOfTests:
        return DiffOfTests(file_changes(self._workspace, old, new), new)
