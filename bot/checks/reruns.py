"""Compares two runs of the same tests: which pass in both, and which are flaky."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

from bot.checks.cases import Case
from bot.checks.suite_run import SuiteRun
from bot.run import Check


def passing(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if case.status == "passed"]


def passes_in(run: SuiteRun) -> set[Hashable]:
    """The cases that pass, and the functions of which none fails."""
    passed = passing(run.cases)
    functions = {case.function for case in passed} - {case.function for case in run.failures}
    return {*functions, *(case.key for case in passed)}


def mark_of(test: Case, passes: set[Hashable]) -> Hashable:
    """What stands for it among `passes`, if anything. Its function first, as names may vary."""
    return next((mark for mark in (test.function, test.key) if mark in passes), None)


def fails_more(check: Check, control: Check) -> bool:
    """Tests may pass and still fail their run, as by a leak or by an error that nothing handles."""
    turned_red = control.exit_code == 0 and check.exit_code != 0
    return turned_red or (check.failed or 0) > (control.failed or 0)


def may_be_flaky(suspects: Sequence[Case], alone: SuiteRun) -> bool:
    """Whether one passes when they run `alone`, or cannot be picked out, as a hook or a subtest."""
    passes, seen = passes_in(alone), {case.function for case in alone.cases}
    return any(mark_of(case, passes) or case.function not in seen for case in suspects)


def reconcile(
    run: SuiteRun, again: SuiteRun, suspects: Sequence[Case], own: Sequence[Case]
) -> SuiteRun:
    """Of two whole runs of one tree, the one that stands, with its flaky tests."""
    if again.exit_code is None:
        return run
    passed_first = {case.key for case in passing(run.cases)}
    passed_again = {case.key for case in passing(again.cases)}
    failing_again = {case.function for case in again.failures}
    flaky = [case for case in again.failures if case.key in passed_first]
    for case in run.failures:
        if case.key in passed_again or case.function not in failing_again:
            flaky.append(case)
    flaky += [case for case in suspects if not case.fails and case.key in passed_again]
    keys = {case.key for case in own}
    flaky = [case for case in flaky if case.key not in keys]
    if any(case.key in keys for case in run.failures):
        cleared = passed_again.intersection(case.key for case in run.failures)
        return replace(run, flaky=tuple(case for case in flaky if case.key in cleared))
    unsteady = run.exit_code != 0 and not run.failures and again.exit_code == 0
    return replace(again, flaky=tuple(flaky), unsteady=unsteady)


def failure_moves(run: SuiteRun, again: SuiteRun, base: SuiteRun) -> bool:
    """Whether each run has new failures that the other lacks, and more than move on the base.

    One fault can strike another test each time: the tests are shuffled, a table is made from a set,
    or two runners of the same tests end in either order.
    """
    old = Counter(case.function for case in base.failures)

    def only_in(one: SuiteRun, other: SuiteRun) -> int:
        shared = {case.key for case in other.failures}
        new = Counter(case.function for case in one.failures) - old
        return (new & Counter(c.function for c in one.failures if c.key not in shared)).total()

    # Its sessions still have the failures that were taken for flaky.
    usual = sum(case.fails for session in base.sessions for case in session.cases) - old.total()
    return min(only_in(run, again), only_in(again, run)) > usual


def with_flakes_of(run: SuiteRun, earlier: SuiteRun | None) -> SuiteRun:
    """The whole run stands, and names its passes that failed in an earlier run of its tree."""
    passed = {case.key for case in passing(run.cases)}
    flaky = [case for case in earlier.failures if case.key in passed] if earlier else []
    return replace(run, flaky=(*run.flaky, *flaky))
