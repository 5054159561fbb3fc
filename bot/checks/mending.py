"""Says whether a failure is one to mend, and whether it was mended or only taken out of the run."""

import re
from collections.abc import Collection, Hashable, Sequence

from bot.checks.cases import Case
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.edited_file import fixed_parts

_ROOT_HOOK = re.compile(r'"(before|after) (all|each)" hook')
"""Mocha's hooks outside any group run around the tests of every file."""


def is_named(
    case: Case, mends: Sequence[str], diff: DiffOfTests, tests: Sequence[Case] = ()
) -> bool:
    """A model may give a test's name, its file or both, joined as any runner would join them.

    It may say more, such as a line or the error. A claim that fits none of the `tests` as it stands
    means those that fit it best, of the ones whose title it has. It may hold several names, so a
    better fit rules a test out only if it also accounts for that test's title and row in the claim.
    """

    def is_meant(claim: str) -> bool:
        words = _words(claim)
        if words and words <= _known_by(case, claim, diff):
            return True

        def fit(test: Case) -> int:
            title = _title_words(test)
            return len(words & _known_by(test, claim, diff)) if title and title <= words else 0

        def is_closer(test: Case) -> bool:
            if words <= _words(f"{test.file} {test.name}"):
                return True
            return fit(test) > best and given <= _known_by(test, claim, diff)

        best, given = fit(case), _title_words(case) | _given_row(case, words)
        return best > 0 and not any(map(is_closer, tests))

    return any(map(is_meant, mends))


def left_skipped(
    mends: Sequence[str],
    tests: Sequence[Case],
    passed_before: Collection[Hashable],
    diff: DiffOfTests,
) -> list[Case]:
    """The skipped tests that a claim gives by title, unless one of that title newly passes.

    A row that the claim gives has to pass itself.
    """
    left = []
    for claim in mends:
        words = _words(claim)
        titled = [test for test in tests if test.title and _words(test.title) <= words]
        meant = [test for test in titled if is_named(test, [claim], diff, titled)]
        mended = {t.title for t in meant if t.status == "passed" and t.key not in passed_before}
        rest = (test for test in meant if test.title not in mended or _given_row(test, words))
        left += [test for test in rest if test.status == "skipped" and not test.only_compiled]
    return left


def set_aside(failed: Sequence[Case], seen: Sequence[Case], now: Sequence[Case]) -> list[Case]:
    """Those that `failed` in an earlier attempt, and have given way to a skip.

    `seen` are that attempt's tests and the base's. A skip need not bear the failure's name: it may
    be of its group or file, or come with a new title. So any new one in its file will do.
    """
    old = {case.key for case in seen if case.status == "skipped"}
    skips = [case for case in now if case.status == "skipped" and case.key not in old]
    passed = {case.key for case in now if case.status == "passed"}
    passed_whole = {case.function for case in now if case.status == "passed"}
    passed_whole -= {case.function for case in skips}

    def is_skipped(case: Case) -> bool:
        if case.key in passed or case.only_compiled or case.function in passed_whole:
            return False
        # What could not start never showed which of its tests are meant to be skipped.
        is_blocked = case.status == "blocked"
        near = (skip for skip in skips if skip.file == case.file)
        return any(not is_blocked or skip.titles in ((), case.titles) for skip in near)

    return list(filter(is_skipped, failed))


def left_out(failed: Sequence[Case], unrun: Sequence[str], now: Sequence[Case]) -> list[Case]:
    """Those that `failed` in an earlier attempt, and are written still, among the `unrun` titles.

    A marker, a build tag or a move takes a test out of the run without any word of a skip.
    """
    running = {case.function for case in now}

    def is_unrun(case: Case) -> bool:
        forms = (".*".join(map(re.escape, fixed_parts(title))) for title in unrun)
        return any(re.fullmatch(form, title) for form in forms for title in case.titles)

    return [case for case in failed if case.function not in running and is_unrun(case)]


def _known_by(case: Case, claim: str, diff: DiffOfTests) -> set[str]:
    """Go, Cargo and JUnit XML report no file, so there a claim's file is one that has the title."""
    files = [case.file]
    if case.title and not diff.is_file(case.file):
        paths = re.findall(r"[\w./-]+\.\w+", claim)
        files += [path for path in paths if diff.mentions(path, case.title)]
    # Go writes a subtest's spaces as underscores.
    return _words(" ".join([*files, case.name, case.variant.replace("_", " ")]))


def _given_row(case: Case, claim: set[str]) -> set[str]:
    """The words of its parameters, if the claim has them all."""
    row = _words(case.variant)
    return row if row <= claim else set()


def _title_words(case: Case) -> set[str]:
    return _words(case.title if case.titles else case.name)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def is_unblocked(
    blocked: Case, after: Sequence[Case], fresh: Sequence[Case], diff: DiffOfTests
) -> bool:
    """Whether a test that this file, group or hook stood for now passes.

    A test that was blocked by itself stands for no other. It has to pass under its own name.
    """
    if diff.removed_titles:  # A new test must not stand in for the ones that could not start.
        after = [case for case in after if case.title not in diff.added_titles]
    passing = [case for case in after if case.status == "passed"]
    if len(blocked.titles) == 1 and _ROOT_HOOK.match(blocked.title):
        return any(case.title not in diff.added_titles for case in passing)
    if not blocked.file:
        return _is_found_again(blocked, passing, fresh, diff)
    near = [case for case in after if case.file == blocked.file]
    if blocked.title in diff.removed_titles or any(c.titles == blocked.titles != () for c in near):
        return False
    group = blocked.titles
    if not any(_is_under(case, group) for case in near):
        if diff.is_file(blocked.file) and not diff.is_generated(blocked):
            return False
        group = group[:-1]  # A runner names a hook as it would a test of the hook's group.
    return any(
        case.status == "passed"
        and _is_under(case, group)
        and not (blocked.titles and case.title in diff.added_titles)
        for case in near
    )


def _is_under(case: Case, group: tuple[str, ...]) -> bool:
    return case.titles[: len(group)] == group


def _is_found_again(
    blocked: Case, passing: Sequence[Case], fresh: Sequence[Case], diff: DiffOfTests
) -> bool:
    """unittest names no file, only the module or class, as in `setUpClass (test_cart.Cart)`."""
    place = "".join(re.findall(r"[\w.]+", blocked.name)[-1:]).rpartition("_FailedTest.")[2]
    if any(f".{place}." in f".{case.name}" for case in passing):
        return True
    if diff.removed_titles or diff.removes(blocked):
        return False
    # A module may load tests that are named after another, as doctests are.
    old = (case for case in fresh if case.title not in diff.added_titles)
    return any(case.status == "passed" for case in old)
