"""Says what became of each test between two runs."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from bot.checks.cases import Case
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.suite_run import SuiteRun

Pairs = list[tuple[Case, Case]]


@dataclass(frozen=True)
class Account:
    broken: tuple[Case, ...] = ()
    """They fail, and did not before. New tests that fail are among them."""
    still_failing: tuple[Case, ...] = ()
    lost: tuple[Case, ...] = ()
    """They ran before, and vanished or became skipped."""
    removed: tuple[Case, ...] = ()
    """The diff openly removes or renames them."""
    mended: tuple[Case, ...] = ()
    own: tuple[Case, ...] = ()
    """The change adds or edits them."""
    passes_missing: int = 0
    """Of the tests that are only counted, how many fewer pass than before."""
    passes_in_doubt: int = 0
    """How many fewer of them pass than the diff's added and removed tests lead one to expect."""


def account(before: SuiteRun | None, after: SuiteRun, diff: DiffOfTests) -> Account:
    earlier = before.cases if before else ()
    pairs, gone, fresh = _pair(earlier, after.cases, lambda case: case.key)
    gone = [case for case in gone if case.status != "skipped"]

    missing, in_doubt, surplus = _compare_counts(before, after, diff)
    kept = [case for case in gone if not (case.part and case.title in diff.removed_titles)]
    mended = [case for case in kept if _is_mended(case, after, fresh, surplus=surplus > 0)]
    in_doubt = max(in_doubt, _passes_due(mended, after) - surplus)
    gone = _without(gone, mended)
    varied, gone, fresh = _pair(gone, fresh, lambda case: _family(case, diff))
    rehoused = _rehoused(gone, fresh, diff)
    removed = rehoused + [case for case in _without(gone, rehoused) if diff.removes(case)]
    moved, unmatched, fresh = _pair(removed, fresh, _name_in_any_place)
    # The diff only moves these, so they should have been seen in their new place.
    astray = [case for case in unmatched if diff.moves(case)]

    pairs += varied + moved
    failed_before = {new.key for old, new in pairs if old.fails}
    skipped = [old for old, new in pairs if old.status != "skipped" and new.status == "skipped"]
    fresh_keys = {case.key for case in fresh}
    return Account(
        broken=tuple(case for case in after.failures if case.key not in failed_before),
        still_failing=tuple(case for case in after.failures if case.key in failed_before),
        lost=(*skipped, *_without(gone, removed), *astray),
        removed=tuple(_without(removed, astray)),
        mended=(*(new for old, new in pairs if old.fails and new.status == "passed"), *mended),
        own=tuple(case for case in after.cases if diff.writes(case, case.key in fresh_keys)),
        passes_missing=missing,
        passes_in_doubt=in_doubt,
    )


def _pair(
    old: Sequence[Case], new: Sequence[Case], likeness: Callable[[Case], Hashable]
) -> tuple[Pairs, list[Case], list[Case]]:
    """Pairs cases that are alike, one to one and in order. Also gives those left on each side."""
    waiting: dict[Hashable, deque[Case]] = defaultdict(deque)
    for case in new if old else ():
        waiting[likeness(case)].append(case)
    pairs, left = [], []
    for case in old:
        if alike := waiting.get(likeness(case)):
            pairs.append((case, alike.popleft()))
        else:
            left.append(case)
    return pairs, left, _without(new, [partner for _, partner in pairs])


def _without(cases: Sequence[Case], others: Sequence[Case]) -> list[Case]:
    keys = {case.key for case in others}
    return [case for case in cases if case.key not in keys]


def _family(case: Case, diff: DiffOfTests) -> Hashable:
    """What stays the same when a name holds a time, an address or a random value."""
    if case.part or not case.titles:
        return case.key  # Another subtest that fails is another failure.
    if not diff.is_generated(case):
        return case.function
    outline = re.sub(r"[\da-f-]*\d[\da-f-]*", "#", case.title) if diff.touches(case.file) else ""
    return case.file, case.titles[:-1], outline


def _rehoused(gone: Sequence[Case], fresh: Sequence[Case], diff: DiffOfTests) -> list[Case]:
    """Tests that the diff leaves as they are, but in another class, group, module or crate."""
    packages = {case.titles: case.file for case in fresh if not diff.is_file(case.file)}
    groups = {(case.file, case.title): case.titles for case in fresh}

    def is_rehoused(case: Case) -> bool:
        if packages.get(case.titles, case.file) != case.file:
            return True
        regrouped = groups.get((case.file, case.title), case.titles) != case.titles
        return regrouped and diff.may_regroup(case)

    return [case for case in gone if case.titles and is_rehoused(case)]


def _name_in_any_place(case: Case) -> Hashable:
    """Its own name and its parameters."""
    return (case.title, case.name.rpartition(case.title)[2]) if case.title else case.key


def _is_mended(case: Case, after: SuiteRun, fresh: Sequence[Case], *, surplus: bool) -> bool:
    """For a failure that leaves no passing twin: a subtest, a hook, a file that did not load."""
    if not case.fails or not (case.part or case.status == "blocked"):
        return False
    if case.part and surplus:
        return True
    if case.status == "blocked":
        return any(new.status == "passed" and case.file in ("", new.file) for new in fresh)
    return any(new.function == case.function and new.status != "skipped" for new in after.cases)


def _passes_due(mended: Sequence[Case], after: SuiteRun) -> int:
    """A mended test that is not named afterwards must be among the counted passes."""
    tests = {case.function for case in mended if case.status == "failed"}
    return len(tests - {case.function for case in after.cases})


def _compare_counts(
    before: SuiteRun | None, after: SuiteRun, diff: DiffOfTests
) -> tuple[int, int, int]:
    """For the tests that are only counted: the passes missing, in doubt, and beyond those due."""
    if not before or not (before.unnamed.passed or after.unnamed.passed):
        return 0, 0, 0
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
    # The rows of one added test can make up for the passes that became skips.
    return missing, max(-surplus, skips, 0), surplus
