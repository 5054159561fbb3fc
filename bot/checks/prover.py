"""Makes the runs that show whether a change's tests need it, and each of its hunks."""

from collections.abc import Sequence
from dataclasses import replace

from bot.checks.accounting import Account, account
from bot.checks.cases import Case
from bot.checks.change import FileChange
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.probing import Selection
from bot.checks.proof import (
    Proof,
    common_proof,
    doubtful_fixtures,
    leaves_own_untried,
    outside_fixtures,
    possible_inputs,
    prove,
    prove_by_counts,
    tests_alone,
    unrun_tests,
)
from bot.checks.remembered_runs import RememberedRuns
from bot.checks.reruns import (
    fails_more,
    mark_of,
    passes_in,
    passing,
)
from bot.checks.review_flags import settings_of_tests
from bot.checks.tox_packages import package_lists
from bot.checks.undoing import Finding, undo_each
from bot.project.command_words import words_reached
from bot.project.file_kinds import kind_of
from bot.project.paths import is_test
from bot.run import Hunks
from bot.workspace import GitTree

SLOWER = 10
"""With a hunk undone, tests that take this many times as long, and 10 seconds, are hanging."""


class Prover:
    def __init__(self, runs: RememberedRuns) -> None:
        self._runs, self._workspace, self._runner = runs, runs.workspace, runs.runner
        self._before, self._progress = runs.before, runs.progress

    def prove(self, tree: GitTree) -> Proof:
        """For a tree that was examined whole."""
        after, diff = self._runs.whole[tree.id], self._runs.diff(self._before, tree)
        found = account(self._runs.baseline, after, diff)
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
        unrun = tuple(unrun_tests(after, diff)) if found.own else ()
        only_some = proof.only_some or bool(proof.proven and (skipped or unrun))
        proof = replace(proof, only_some=only_some, unrun=unrun)
        # "2 of the new tests fail" speaks of those that do not, too.
        tests = [*proof.proving, *found.own] if proof.only_some else proof.proving or own
        edited = any(map(diff.was_written, tests)) if tests else diff.edits_a_test
        return replace(proof, edited=edited or bool(found.fed and not own), skipped=skipped)

    def undo_hunks(self, tree: GitTree, seconds: float) -> Hunks | None:
        """None if the change has no tests of its own, or if the runner cannot pick them out."""
        after, diff = self._runs.whole[tree.id], self._runs.diff(self._before, tree)
        found = account(self._runs.baseline, after, diff)
        tests = passing([*found.own, *found.fed, *found.mended, *self.prove(tree).proving])
        if not tests or not after.can_select:
            return None
        tests += passing([case for case in after.cases if diff.may_edit_inline(case)])
        self._progress("Undoing each hunk, to see whether the tests notice")
        self._runner.make_ready(tree)
        only = Selection.of(tests)
        control = self._runs.picked(tree, only)
        passes = passes_in(control)
        expected = {mark: test.function for test in tests if (mark := mark_of(test, passes))}
        if not expected:
            return None
        # The control finds its build in a cache. The whole run had to make one, as these will.
        patience = max(10, SLOWER * control.check.seconds, 2 * after.check.seconds)

        def try_tests(undone: GitTree, left: float) -> Finding:
            run = self._runs.picked(undone, only, timeout=min(patience, left))
            if run.exit_code is None:
                return "untried" if left < patience else "held"
            missed = {expected[mark] for mark in expected.keys() - passes_in(run)}
            if not missed:
                return "needed" if fails_more(run.check, control.check) else "loose"
            # Code that does not compile or load stops any test, whatever that test looks at.
            started = any(missed.intersection(case.answers_for) for case in run.cases)
            return "held" if started else "needed"

        # The tests' settings stay as the change has them, even those that are written as code.
        before = self._workspace.take(self._old_code(tree), tree, self._settings(diff))
        return undo_each(self._workspace, before, tree, self._runner.folder, try_tests, seconds)

    def _package_lists(self, tree: GitTree) -> list[str]:
        """The changed files that the command itself installs by, whatever `setup` has done."""
        if "tox" not in words_reached(tree, self._runner.folder, self._runs.command):
            return []
        change = self._runs.diff(self._before, tree).change
        dependencies = self._runner.dependency_changes(self._before, tree)
        return package_lists(change, dependencies, settings_of_tests(change, self._runs.command))

    def _old_code(self, tree: GitTree) -> GitTree:
        """The tree without the change, fit to run on the packages that the change installs."""
        return self._workspace.take(self._before, tree, self._package_lists(tree))

    def _changes_packages(self, tree: GitTree) -> bool:
        changes = self._runner.dependency_changes(self._before, tree)
        return bool(changes or self._package_lists(tree))

    def _settings(self, diff: DiffOfTests) -> list[str]:
        """The changed settings of the tests. With no source beside them, they are the fix."""
        paths = [p for p in settings_of_tests(diff.change, self._runs.command) if not is_test(p)]
        others = (file.path for file in diff.change if file.path not in paths)
        return paths if any(kind_of(path) == "source" for path in others) else []

    def _may_be_reproduced(self, tree: GitTree, diff: DiffOfTests, found: Account) -> bool:
        """Whether another test may show the bug, or the fix ran along with the changed tests."""
        if found.mended or (self._runs.baseline and not self._runs.baseline.tried_all):
            return True
        if self._changes_packages(tree) or outside_fixtures(diff.change):
            return True
        after = self._runs.whole[tree.id]
        if any(map(diff.may_edit_inline, after.cases)) or leaves_own_untried(after, found, diff):
            return True
        has_source = any(kind_of(file.path) == "source" for file in diff.change)
        return diff.alters_a_fixture if has_source else diff.edits_a_helper

    def _fails_their_run(self, tree: GitTree, proof: Proof, tests: Sequence[Case]) -> bool:
        """Whether these tests, though each passes without the change, need it for a green run."""
        if not proof.alone or proof.alone.status != "failed":
            return False
        after = self._runs.whole[tree.id]
        control = self._runs.picked(tree, Selection.of(tests)) if after.can_select else after
        return fails_more(proof.alone, control.check)

    def _prove(self, tree: GitTree, diff: DiffOfTests, own: Sequence[Case]) -> Proof:
        """Data and settings may belong to either side, and then proof must hold both ways."""
        proof = self._prove_with(tree, diff, own, diff.change)
        if proof.unstarted and self._needs_old_packages(tree):
            return Proof(proof.alone)
        if proof.proven and (unsure := doubtful_fixtures(diff.change)):
            rest = [file for file in diff.change if file.path not in unsure]
            if not (other := self._prove_with(tree, diff, own, rest)).proven:
                return Proof(other.alone)
        if not proof.proven:
            return proof
        either = {*self._settings(diff), *possible_inputs(diff.change, proof.blocked)}
        if more := sorted(either.difference(self._package_lists(tree))):
            return common_proof(proof, self._prove_with(tree, diff, own, diff.change, more))
        # Any test may fail by chance. A second whole run is spent only on ones that used to pass.
        passed = self._runs.passed_before()
        all_old = all(c.key in passed and not diff.writes(c, is_new=False) for c in proof.proving)
        if proof.proving and own and (all_old or self._runs.whole[tree.id].can_select):
            again = self._prove_with(tree, diff, own, diff.change, nth=2)
            return again if all_old and not again.proven else common_proof(proof, again)
        return proof

    def _needs_old_packages(self, tree: GitTree) -> bool:
        """Whether the change's install breaks the old tree, even with none of the changed tests.

        The old code may import a package that is gone, or tox may try to fetch it again.
        """
        base = self._runs.baseline
        if not base or not self._changes_packages(tree):
            return False
        self._runner.make_ready(tree)
        control = self._runs.picked(self._old_code(tree), None)
        has_stopped = bool(base.cases) and not control.cases
        return has_stopped or fails_more(control.check, base.check)

    def _prove_with(
        self,
        tree: GitTree,
        diff: DiffOfTests,
        own: Sequence[Case],
        change: Sequence[FileChange],
        more: Sequence[str] = (),
        nth: int = 1,
    ) -> Proof:
        after = self._runs.whole[tree.id]
        subject = tests_alone(self._workspace, self._before, tree, change)
        if not subject or not (own or after.unnamed.passed):
            return Proof()
        if taken := [*more, *self._package_lists(tree)]:
            subject = self._workspace.take(subject, tree, taken)
        if subject.id == tree.id:  # The change is nothing but tests.
            return Proof(proven=False if own else None)
        if not self._runs.has_picked(subject):
            self._progress("Running the changed tests without the change")
        self._runner.make_ready(tree)  # The new tests may need a dependency that the change adds.
        only = Selection.of(own) if after.can_select else None
        alone = self._runs.picked(subject, only, nth=nth)
        if self._runs.baseline and not own:
            return prove_by_counts(self._runs.baseline, alone, after, diff)

        def passes_alike(test: Case) -> bool:
            return not only or mark_of(test, passes_in(self._runs.picked(tree, only))) is not None

        if not own:
            return Proof(alone.check)
        return prove(self._runs.baseline, alone, own, passes_alike)
