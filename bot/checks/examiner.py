"""Decides which tests to run on which tree, so that the whole suite runs as seldom as it can."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot.checks.accounting import Account, account, surely_removed
from bot.checks.cases import Case
from bot.checks.counting import with_old_tests
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.mending import is_named, left_out, left_skipped, set_aside
from bot.checks.probing import Selection
from bot.checks.proof import unrun_tests
from bot.checks.prover import Prover
from bot.checks.remembered_runs import RememberedRuns
from bot.checks.review_flags import adds_a_skip, settings_of_tests
from bot.checks.stale_build import (
    NONSENSE,
    judge_build,
    judge_untried_build,
    possibly_stale,
    same_results,
    sources,
    used_by_suite,
)
from bot.checks.straying import judge_place
from bot.checks.suite_run import SuiteRun
from bot.checks.tables import (
    doubtful_failures,
    doubtful_removals,
    edited_rows,
    with_lost_rows,
    with_old_tables,
    without_rows,
    without_stand_ins,
)
from bot.checks.unreached import (
    judge_hidden,
    judge_settings,
    judge_skips,
    judge_stand_in,
    leaves_tests_out,
    stand_in,
)
from bot.checks.verdict import (
    Judgement,
    blame,
    combine,
    judge_old_tests,
    judge_set_aside,
    judge_skipped_mends,
    judge_tests,
    judge_timeout,
)
from bot.workspace import GitTree


@dataclass(frozen=True)
class Examination:
    after: SuiteRun
    judgement: Judgement
    account: Account
    quick: bool = False


class Examiner:
    """Judges trees by one test command."""

    def __init__(self, runs: RememberedRuns, origin: GitTree) -> None:
        self._runs, self._workspace, self._runner = runs, runs.workspace, runs.runner
        self._before, self._progress = runs.before, runs.progress
        self._origin = origin
        self.prover = Prover(runs)
        self._quick_runs: dict[str, SuiteRun] = {}
        self._last_failures: Sequence[Case] = ()
        self._attempts: dict[str, Examination] = {}

    def measure_before(self) -> None:
        self._runs.measure_before()

    @property
    def baseline(self) -> SuiteRun | None:
        return self._runs.baseline

    @property
    def is_base_partial(self) -> bool:
        return leaves_tests_out(self.baseline, self._before)

    def whole_run(self, tree: GitTree) -> SuiteRun:
        return self._runs.whole[tree.id]

    def examine(
        self, tree: GitTree, mends: Sequence[str], *, strict: bool, whole: bool
    ) -> Examination:
        """`mends` are the failing tests that the change is meant to mend. With `strict`, all are.

        Unless `whole` is set, a repair whose last failures still fail is judged by those alone.
        """
        diff = self._runs.diff(self._before, tree)
        if tree.id not in self._runs.whole:
            if not whole and (quick := self._quick(tree, diff)):
                self._quick_runs[tree.id] = quick.after
                self._attempts[tree.id] = quick
                return quick
            self._progress(f"Running {self._runs.command}")
            self._runs.measure_change(tree, diff, self._quick_runs.get(tree.id))
        after = self._runs.whole[tree.id]
        found = self._follow_failing_rows(self._account(self.baseline, tree, diff), tree, diff)
        found = self._follow_removed_rows(found, tree, diff)
        tests = [*after.cases, *found.removed]

        def is_to_mend(case: Case) -> bool:
            return strict or is_named(case, mends, diff, tests)

        judgement = judge_tests(
            self.baseline,
            after,
            found,
            [] if strict else self._old_failures(tree, after, found, is_to_mend),
            strict=strict,
            is_to_mend=is_to_mend,
            is_proven=lambda: bool(self.prover.prove(tree).proven),
        )
        if judgement.verdict == "passed":
            place = judge_place(after, tree, self._runner.directory, self._workspace.root)
            skipped = left_skipped(mends, after.cases, self._runs.passed_before(), diff)
            aside = judge_set_aside(self._set_aside(after, diff))
            judgement = combine([judgement, place, judge_skipped_mends(skipped), aside])
        if after.check.status == "timeout" and judgement.verdict == "untested":
            # As with a failure, only the base branch can excuse it. A bot's bump may be what hangs.
            if self._origin.id != self._before.id and (base := self._on_origin()):
                judgement = judge_timeout("test", after.check, base.check)
        elif judgement.verdict == "passed":
            unreached = self._try_unreached(tree, found, diff)
            old_tests = self._count_old_tests(tree)
            judgement = combine([judgement, unreached, old_tests, self._try_build(tree)])
        counted = set(judgement.failures)
        failed = [case for case in after.failures if case.label in counted]
        self._last_failures = failed if after.can_select else ()
        removed = (self.baseline or after).distinct(surely_removed(found, after, diff))
        examination = Examination(after, judgement, replace(found, removed=tuple(removed)))
        self._attempts[tree.id] = examination
        return examination

    def _set_aside(self, after: SuiteRun, diff: DiffOfTests) -> list[Case]:
        """The base does not have the change's own tests, so only earlier attempts show them run."""
        base = self.baseline.cases if self.baseline else ()
        found = []
        for attempt in self._attempts.values():
            run, counted = attempt.after, set(attempt.judgement.failures)
            if failed := [case for case in run.failures if case.label in counted]:
                found += set_aside(failed, [*base, *run.cases], after.cases)
                found += left_out(failed, unrun_tests(after, diff), after.cases)
        return found

    def _account(self, before: SuiteRun | None, tree: GitTree, diff: DiffOfTests) -> Account:
        after = self._runs.whole[tree.id]
        found = account(before, after, diff)
        if not before or not (rows := edited_rows(found, before, after, diff)):
            return found
        self._progress("Running the edited tables of tests as they were")
        self._runner.make_ready(tree)
        files = frozenset(map(diff.file_of, rows))
        subject = self._workspace.take(tree, self._before, sorted(files))
        only = replace(Selection.of(rows), files=files) if after.can_select else None
        return without_rows(found, rows, self._runs.picked(subject, only))

    def _follow_failing_rows(self, found: Account, tree: GitTree, diff: DiffOfTests) -> Account:
        """A row that only takes the number of an old failure is not that failure."""
        before, after = self.baseline, self._runs.whole[tree.id]
        if not before or not (rows := doubtful_failures(found, before, after, diff)):
            return found
        subject = with_old_tables(self._workspace, self._before, tree, diff)
        if subject.id == tree.id:
            return found
        self._progress("Running the failing tables of tests as they were")
        self._runner.make_ready(tree)
        files = frozenset(map(diff.file_of, rows))
        only = replace(Selection.of(rows), files=files) if after.can_select else None
        return without_stand_ins(found, rows, before, self._runs.picked(subject, only))

    def _follow_removed_rows(self, found: Account, tree: GitTree, diff: DiffOfTests) -> Account:
        """A table may come from the source, and then an edit to its test removes none of it."""
        before, after = self.baseline, self._runs.whole[tree.id]
        if not before or not (rows := doubtful_removals(found, after, diff)):
            return found
        subject = with_old_tables(self._workspace, self._before, tree, diff)
        if subject.id in (tree.id, self._before.id):
            return found
        self._progress("Running the shorter tables of tests as they were")
        self._runner.make_ready(tree)
        files = frozenset(map(diff.file_of, rows))
        only = replace(Selection.of(rows), files=files) if after.can_select else None
        return with_lost_rows(found, rows, before, self._runs.picked(subject, only))

    def _try_unreached(self, tree: GitTree, found: Account, diff: DiffOfTests) -> Judgement:
        """A base that hangs or crashes halfway does not say which tests it has, or skips."""
        if not self.is_base_partial:
            return Judgement()
        after, base = self._runs.whole[tree.id], self.baseline
        judgement = judge_hidden([after, base] if base else [after], diff)
        old_tests = base
        if subject := stand_in(self._workspace, self._before, tree, diff, self._runs.command):
            self._progress("Running the old tests with the change")
            self._runner.make_ready(tree)
            old_tests = self._runs.picked(subject, None)
            since = self._account(old_tests, tree, diff)
            judgement = combine([judgement, judge_stand_in(since)])
        if judgement.verdict == "passed" and old_tests:
            judgement = self._try_settings(tree, diff, old_tests)
        skipped = [case for case in found.unreached if case.status == "skipped"]
        if judgement.verdict != "passed" or not skipped or not base:
            return judgement
        if after.can_select:
            self._progress("Running the skipped tests without the change")
            self._runner.make_ready(self._before)
            base = self._runs.picked(self._before, Selection.of(skipped))
        is_edited = any(diff.writes(case, is_new=False) for case in skipped)
        is_suspect = is_edited or any(map(adds_a_skip, diff.change))
        return judge_skips(skipped, base, adds_a_skip=is_suspect)

    def _try_settings(self, tree: GitTree, diff: DiffOfTests, old_tests: SuiteRun) -> Judgement:
        """If only new settings get the run to its end, they may just leave out what hangs."""
        settings = settings_of_tests(diff.change, self._runs.command)
        if not settings or not (old_tests.unfinished or old_tests.exit_code is None):
            return Judgement()
        base = self._on_origin() if self._origin.id != self._before.id else None
        if not base or not base.tried_all:
            return judge_settings(settings, None)
        after = self._runs.whole[tree.id]
        return judge_settings(settings, account(base, after, self._runs.diff(self._origin, tree)))

    def _count_old_tests(self, tree: GitTree) -> Judgement:
        """Where passes are only counted, a new test with many cases could hide ones that vanish."""
        if not self.baseline or not self.baseline.unnamed.passed:
            return Judgement()
        subject = with_old_tests(self._workspace, self._before, tree)
        if subject.id in (tree.id, self._before.id):
            return Judgement()
        self._progress("Counting the old tests with the change")
        self._runner.make_ready(tree)
        return judge_old_tests(self.baseline, self._runs.picked(subject, None))

    def _try_build(self, tree: GitTree) -> Judgement:
        """`setup` does not run again for a change to source, so what it built may be stale."""
        paths = used_by_suite(self._runner, tree, sources(self._workspace, self._before, tree))
        if not paths:
            return Judgement()
        self._runner.make_ready(tree)
        self._runner.lay(tree)  # This clears away what the tests built for themselves.
        run = self._runs.whole[tree.id]
        found = possibly_stale(
            self._runner, tree, paths, run, lambda: bool(self.prover.prove(tree).proven)
        )
        return combine([Judgement(), *(self._spoil(tree, *suspect) for suspect in found)])

    def _spoil(self, tree: GitTree, paths: Sequence[str], build: str) -> Judgement:
        self._progress(f"Seeing whether the tests read the source or {build}")
        spoilt = self._workspace.change(tree, dict.fromkeys(paths, NONSENSE))
        after = self._runs.whole[tree.id]
        for nth in (1, 2):
            run = self._runs.picked(spoilt, None, nth=nth)
            if run.failures or same_results(after, run) or not self._lost_its_setup(tree, nth):
                return judge_build(build, after, run)
            self._runner.forget_setup()
            self._runner.make_ready(tree)
        return judge_untried_build(build, after)

    def _lost_its_setup(self, tree: GitTree, nth: int) -> bool:
        """A run with the old manifests, as for proof, makes tox throw its environments away."""
        settings = settings_of_tests(self._runs.diff(self._before, tree).change, self._runs.command)
        if not settings and not self._runner.dependency_changes(self._before, tree):
            return False
        return not same_results(self._runs.whole[tree.id], self._runs.picked(tree, None, nth=nth))

    def _quick(self, tree: GitTree, diff: DiffOfTests) -> Examination | None:
        if not self._last_failures:
            return None
        self._progress("Running the failed and the changed tests")
        failed, changed = Selection.of(self._last_failures), diff.selection
        only = Selection(failed.tests | changed.tests, failed.files | changed.files)
        run = self._runs.picked(tree, only)
        last = {case.key for case in self._last_failures}
        if not any(case.key in last for case in run.failures):
            return None
        old = {case.key for case in self.baseline.failures} - last if self.baseline else set()
        failures = [case for case in run.failures if case.key not in old]
        if self._need_other_tests(failures, only, tree):
            return None
        excused = tuple(case.label for case in run.failures if case.key in old)
        return Examination(run, replace(blame(failures), excused=excused), Account(), quick=True)

    def _need_other_tests(self, failures: Sequence[Case], only: Selection, tree: GitTree) -> bool:
        """Whether one that passes on the base fails there too, once it is picked out like this."""
        passed = self._runs.passed_before()
        suspects = passed.intersection(case.key for case in failures)
        if not suspects:
            return False
        self._runner.make_ready(self._before)
        control = self._runs.picked(self._before, only)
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
        if not (base := self._on_origin()):
            return []
        there = account(base, after, self._runs.diff(self._origin, tree))
        keys = {case.key for case in there.still_failing}
        return [case for case in unrelated if case.key in keys]

    def _on_origin(self) -> SuiteRun | None:
        """The base branch's run. None if that branch cannot be set up."""
        if self._origin.id not in self._runs.whole:
            self._progress(f"Running {self._runs.command} on the base branch")
            if not self._runner.make_ready(self._origin):
                return None
        return self._runs.measure_base(self._origin)
