"""Accounts for the tests that the base's run did not get to, as behind a hang or a crash."""

from collections.abc import Sequence

from bot.checks.accounting import Account
from bot.checks.cases import Case
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.review_flags import settings_of_tests
from bot.checks.suite_run import SuiteRun, labels
from bot.checks.verdict import Judgement, blame, not_reached
from bot.project.paths import is_test
from bot.report.layout import count, names
from bot.workspace import GitTree, Workspace


def leaves_tests_out(base: SuiteRun | None, tree: GitTree) -> bool:
    """Whether `tree` may have tests that its run did not report. It has no run if `setup` fails."""
    if base and base.tried_all:
        return False
    return bool(base and base.sessions) or any(map(is_test, tree.paths()))


def stand_in(
    workspace: Workspace, before: GitTree, after: GitTree, diff: DiffOfTests, command: str
) -> GitTree | None:
    """The change with the tests and their settings as they were, which may get past the fault.

    None if that would be the base again, or if the change does nothing to the old tests.
    """
    edited = [file.path for file in diff.change if is_test(file.path) and file.old is not None]
    settings = settings_of_tests(diff.change, command)
    if not edited and not settings:
        return None
    tests = {file.path for file in diff.change if is_test(file.path)}
    subject = workspace.take(after, before, sorted({*tests, *settings}))
    return None if subject.id == before.id else subject


def judge_stand_in(found: Account) -> Judgement:
    """What runs in the stand-in must run with the change, unless the diff openly removes it."""
    lost = labels(case for case in found.lost if case.status != "blocked" and not case.part)
    if not (number := len(lost) or found.counted.missing):
        return Judgement()
    reason = f"The changes to the tests or their settings take {count(number, 'old test')} out of"
    return Judgement("failing", f"{reason} the run.", lost, blamed=("test",), lost=lost)


def judge_settings(settings: Sequence[str], found: Account | None) -> Judgement:
    """The run ends only with the new `settings`. `found` is against a whole run, if any."""
    if found and not found.lost and not found.counted.missing:
        return Judgement()
    lost = names(labels(found.lost), 3) if found and found.lost else "the test that does so"
    return Judgement(
        "untested",
        f"The tests hang or crash with their old settings, and {names(sorted(settings), 3)} may "
        f"only leave out {lost}. See whether that should still run.",
    )


def judge_hidden(runs: Sequence[SuiteRun], diff: DiffOfTests) -> Judgement:
    """Where a file loads only once it is edited, no run can say which tests it had. Its text can.

    `runs` are the run with the change, and then the base's if it has one.
    """
    seen = {case.title for run in runs for case in run.cases}
    unseen = [title for title in diff.titles_at_risk if title not in seen]
    hidden = [Case(name, "skipped") for name in unseen or diff.focused_files]
    return not_reached(hidden, runs[0], "may hide") if hidden else Judgement()


def judge_skips(skipped: Sequence[Case], base: SuiteRun, *, adds_a_skip: bool) -> Judgement:
    """The whole run of the base did not get to these tests. `base` was then asked for them."""
    there = {case.key: case.status for case in base.cases}
    if lost := [case for case in skipped if there.get(case.key) in ("passed", "failed")]:
        return blame((), lost)
    unknown = [case for case in skipped if there.get(case.key) != "skipped"]
    if unknown and (adds_a_skip or base.unfinished):
        return not_reached(unknown, base, "may be what skips")
    return Judgement()
