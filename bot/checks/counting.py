"""Accounts for passes that a runner only counts, where a new test can make up for a lost one."""

from dataclasses import dataclass

from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.suite_run import SuiteRun
from bot.project.paths import is_test
from bot.workspace import GitTree, Workspace


@dataclass(frozen=True)
class Balance:
    missing: int = 0
    """How many fewer pass than before."""
    in_doubt: int = 0
    """How many fewer pass than the diff's added and removed tests lead one to expect."""
    surplus: int = 0
    """How many more pass than that."""
    blurred: bool = False
    """The diff may take tests out of the run, and adds an unknown number that would hide it."""


def balance(before: SuiteRun | None, after: SuiteRun, diff: DiffOfTests) -> Balance:
    if not before or not (before.unnamed.passed or after.unnamed.passed):
        return Balance()
    named = {case.title for case in (*before.cases, *after.cases) if not case.part}
    added, removed = (
        sum(number for title, number in titles.items() if title not in named)
        for titles in (diff.added_titles, diff.removed_titles)
    )
    gain = after.unnamed.passed - before.unnamed.passed
    surplus = gain - added + removed
    # A removed test may have had many cases, and an added one may not be for this command.
    missing = max(0 if removed else -gain, 0)
    skips = after.unnamed.skipped - before.unnamed.skipped
    if surplus < 0 and not added:
        missing = max(missing, skips)
    blurred = bool(added) and diff.rearranges and (surplus > 0 or diff.adds_a_table)
    # The rows of one added test can make up for the passes that became skips.
    return Balance(missing, max(-surplus, skips, 0), surplus, blurred or diff.skips_a_test)


def with_old_tests(workspace: Workspace, before: GitTree, after: GitTree) -> GitTree:
    """The change with the tests as they were. A `conftest.py` stays, as it can leave tests out."""
    changed = workspace.changed(before, after)
    paths = [path for path in changed if is_test(path) and not path.endswith("conftest.py")]
    return workspace.take(after, before, paths)


def shortfall(before: SuiteRun, old_tests: SuiteRun) -> int:
    """How many of the same tests no longer run. One that fails has run: the change may edit it."""
    earlier, later = ((run.check.passed or 0) + _failed(run) for run in (before, old_tests))
    return max(earlier - later, 0)


def _failed(run: SuiteRun) -> int:
    return run.unnamed.failed + sum(case.status == "failed" for case in run.failures)
