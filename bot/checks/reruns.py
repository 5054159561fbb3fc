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
    run: SuiteRun,
    again: SuiteRun,
    suspects: Sequence[Case],
    own: Sequence[Case],
    base: SuiteRun | None,
) -> SuiteRun:
    """Of two whole runs of one tree, the one that stands, with its flaky tests.

    `base` is None where the tree is itself a base.
    """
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
    moving = _moving_failures(run, again, base) if base else set()
    flaky = [case for case in flaky if case.key not in keys and case.function not in moving]
    if any(case.key in keys for case in run.failures):
        cleared = passed_again.intersection(case.key for case in run.failures)
        return replace(run, flaky=tuple(case for case in flaky if case.key in cleared))
    unsteady = run.exit_code != 0 and not run.failures and again.exit_code == 0
    return replace(again, flaky=tuple(flaky), unsteady=unsteady)


def _moving_failures(run: SuiteRun, again: SuiteRun, base: SuiteRun) -> set[Hashable]:
    """The functions that fail in both runs under other keys, and in more cases than on the base.

    A number may stand for another case in each run: a table is made from a set, or two runners of
    the same tests end in either order.
    """
    first, second = ({case.key: case.function for case in r.failures} for r in (run, again))
    left = {first[key] for key in first.keys() - second.keys()}
    came = {second[key] for key in second.keys() - first.keys()}
    # Its sessions still have the failures that were taken for flaky.
    usual = Counter(c.function for session in base.sessions for c in session.cases if c.fails)
    more = (Counter(first.values()) & Counter(second.values())) - usual
    return {function for function in left & came if more[function]}


def with_flakes_of(run: SuiteRun, short: SuiteRun | None) -> SuiteRun:
    """The whole run stands, and names its passes that failed in a short run of its tree."""
    passed = {case.key for case in passing(run.cases)}
    flaky = [case for case in short.failures if case.key in passed] if short else []
    return replace(run, flaky=(*run.flaky, *flaky))
