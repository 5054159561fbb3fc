"""Says what became of each test between two runs."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace

from bot.checks.cases import Case
from bot.checks.counting import Balance, balance
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.mending import is_unblocked
from bot.checks.suite_run import SuiteRun
from bot.report.layout import count
from bot.text.invisible import printable

Pairs = list[tuple[Case, Case]]
_GO_ROW = re.compile(r"(?:/.*#|/)\d+")
"""A subtest that is named by its place, by Go or by its loop."""
_LAST_NUMBER = re.compile(r"(.*?)(?<!\d)(\d{1,9})(\D*)", re.DOTALL)


@dataclass(frozen=True)
class Account:
    broken: tuple[Case, ...] = ()
    """They fail, and did not before. New tests that fail are among them."""
    still_failing: tuple[Case, ...] = ()
    lost: tuple[Case, ...] = ()
    """They ran before, and vanished or became skipped."""
    removed: tuple[Case, ...] = ()
    """The diff openly removes or renames them."""
    dropped: tuple[Case, ...] = ()
    """Those of the removed that failed, and did not just move."""
    unreached: tuple[Case, ...] = ()
    """Old tests that are skipped or removed, and that the earlier run did not get to."""
    unplaced: tuple[Case, ...] = ()
    """Skipped rows that are known only by a new number. Each may be an old row that used to run."""
    mended: tuple[Case, ...] = ()
    own: tuple[Case, ...] = ()
    """The change adds or edits them."""
    fed: tuple[Case, ...] = ()
    """Tests that may come from changed data. Their names can shift, so all in their file count."""
    counted: Balance = field(default_factory=Balance)
    """What became of the passes that the runner does not name."""


def account(before: SuiteRun | None, after: SuiteRun, diff: DiffOfTests) -> Account:
    earlier = before.cases if before else ()
    later = _without(after.cases, _returned_parents(earlier, after.cases))
    shifted, cut = _failing_rows(earlier, later, diff)
    pairs, gone, fresh = _pair(
        _without(earlier, [*cut, *(old for old, _ in shifted)]),
        _without(later, [new for _, new in shifted]),
        lambda case: case.key,
    )
    gone = [case for case in gone if case.status != "skipped"]

    fewer = _fewer_subtests(before, after, gone) if before and not after.unfinished else []
    thinned = [case for case in fewer if diff.may_take_subtests(case)]
    counted = balance(before, after, diff)
    kept = [case for case in gone if not (case.part and case.title in diff.removed_titles)]
    shorter = {case.function for case in thinned}
    kept = [case for case in kept if not (case.function in shorter and diff.drops_row(case))]
    mended = [c for c in kept if _is_mended(c, after, fresh, diff, surplus=counted.surplus > 0)]
    in_doubt = max(counted.in_doubt, _passes_due(mended, after) - counted.surplus)
    gone = _without(gone, mended)
    pushed = _pushed_rows(gone, fresh, diff)
    gone = _without(gone, [old for old, _ in pushed])
    fresh = _without(fresh, [new for _, new in pushed])
    varied, gone, fresh = _pair(gone, fresh, lambda case: _family(case, diff))
    overwritten = [
        (old, new)
        for old, new in varied
        if old.status == new.status == "passed" and diff.replaces_row(old, new)
    ]
    gone += cut
    rehoused = _rehoused(gone, fresh, diff)
    edited_out = {case.key for case in cut if diff.rewrites(diff.file_of(case))}
    removed = rehoused + [
        case for case in _without(gone, rehoused) if case.key in edited_out or diff.removes(case)
    ]
    moved, unmatched, fresh = _pair(removed, fresh, _name_in_any_place)
    # The diff only moves these, so they should have been seen in their new place.
    ran = {case.function: case.title for case in after.cases if case.status != "skipped"}
    namesakes = Counter((file, title) for (file, _), title in ran.items())
    astray = [case for case in unmatched if diff.moves(case, namesakes[case.file, case.title])]

    pairs += shifted + pushed + varied + moved
    replaced = {new.key for old, new in varied if old.fails and diff.replaces_row(old, new)}
    failed_before = {new.key for old, new in pairs if old.fails} - replaced
    healed = [new for old, new in pairs if old.fails and _does_its_best(old, new)]
    stopped = [(old, new) for old, new in pairs if new.status == "skipped"]
    skipped = [
        old for old, new in stopped if old.status != "skipped" and not _does_its_best(old, new)
    ]
    shadowed = [
        replace(old, name=f"{old.name} (defined twice)")
        for old, new in pairs
        if "skipped" not in (old.status, new.status)
        and (diff.shadows(old) or diff.overrides(old) or diff.displaces(old, new))
    ]
    fresh_keys = {case.key for case in fresh} | {new.key for _, new in overwritten}
    own = [case for case in after.cases if diff.writes(case, case.key in fresh_keys)]
    growing = {case.file for case in _without(fresh, own)} if diff.changes_data else set()
    unseen = _removed_unseen(before, diff)
    scripts = _missing_scripts(before, after)
    deleted = [case for case in scripts if diff.deletes_script(case.file)]
    astray += _without(scripts, deleted)
    removed += deleted
    idle = [c for c in fresh if c.status == "skipped" and not diff.introduces(c.title)]
    return Account(
        broken=tuple(case for case in after.failures if case.key not in failed_before),
        still_failing=tuple(case for case in after.failures if case.key in failed_before),
        lost=(*skipped, *shadowed, *_without(gone, removed), *astray, *_without(fewer, thinned)),
        removed=(*_without(removed, astray), *(old for old, _ in overwritten), *thinned, *unseen),
        dropped=tuple(case for case in unmatched if case.fails),
        unreached=(*idle, *unseen) if not (before and before.tried_all) else (),
        unplaced=_unplaced_skips(earlier, later, fresh, _namesakes(after), diff),
        mended=(*healed, *mended),
        own=tuple(own),
        fed=tuple(c for c in after.cases if c.file in growing and c.key not in failed_before),
        counted=replace(counted, in_doubt=in_doubt),
    )


def surely_removed(found: Account, after: SuiteRun, diff: DiffOfTests) -> tuple[Case, ...]:
    """A failure may keep files or the rest of one from running, whose tests are there still."""
    blocked = {case.file for case in after.cases if case.status == "blocked"}
    if (after.reached_end and not blocked) or not after.failures:
        return found.removed
    reached = {case.file for session in after.sessions if session.ended for case in session.cases}
    reached -= blocked
    return tuple(c for c in found.removed if c.file in reached or c.title in diff.removed_titles)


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


def _does_its_best(old: Case, new: Case) -> bool:
    """It passes, or it compiles and was never meant to run."""
    return new.status == "passed" or (old.only_compiled and new.only_compiled and not new.fails)


def _pushed_rows(gone: Sequence[Case], fresh: Sequence[Case], diff: DiffOfTests) -> Pairs:
    """Rows whose names hold their place, as `[row0-a]` does, and that only change it."""

    def without_place(case: Case) -> Hashable:
        if diff.is_numbered(case):
            return case.function, re.sub(r"(?<=[^\W\d])\d+\b", "#", case.variant)
        return case.function, re.sub(r"\d+", "#", case.variant, count=1)

    was, now = ([c for c in cases if c.variant and not c.fails] for cases in (gone, fresh))
    pairs, _, _ = _pair(was, now, without_place)
    return [(old, new) for old, new in pairs if not diff.replaces_row(old, new)]


def _unplaced_skips(
    old: Sequence[Case],
    new: Sequence[Case],
    fresh: Sequence[Case],
    namesakes: set[tuple[str, str]],
    diff: DiffOfTests,
) -> tuple[Case, ...]:
    """In a numbered table that grows and skips more rows, nothing says which row is the new one.

    Namesakes are such a table too, since only their order tells them apart.
    """
    rows = [c for c in fresh if c.status == "skipped" and not diff.introduces(c.title)]
    if not rows:
        return ()
    outlines = {
        case.key: outline for outline, cases in counted_tables(new).items() for case in cases
    }

    def table(case: Case) -> Hashable:
        if diff.is_numbered(case) or _GO_ROW.fullmatch(case.variant):
            return case.function
        name = case.file, case.name
        return outlines.get(case.key, name if name in namesakes else None)

    was, now = (Counter(table(c) for c in cases if c.status == "skipped") for cases in (old, new))
    tables = {table(case) for case in old if case.status == "passed"}.intersection(now - was)
    return tuple(case for case in rows if table(case) in tables - {None})


def _namesakes(run: SuiteRun) -> set[tuple[str, str]]:
    """Those of one session. Cargo's are an item's doctests, which only their own text can skip."""
    sessions = (session for session in run.sessions if session.runner != "cargo")
    names = (Counter((case.file, case.name) for case in session.cases) for session in sessions)
    return {name for seen in names for name, number in seen.items() if number > 1}


def _failing_rows(
    old: Sequence[Case], new: Sequence[Case], diff: DiffOfTests
) -> tuple[Pairs, list[Case]]:
    """A table that gains or loses rows is numbered afresh, so its failures go by their errors.

    So are namesakes, such as the tests of two crates that each have a `tests/it.rs`. Also gives
    the failures that no longer show in a shorter table. They may be the rows that went.
    """
    growth = Counter(case.function for case in new)
    growth.subtract(case.function for case in old)
    names_before, names_after = (Counter((c.file, c.name) for c in cases) for cases in (old, new))
    renumbered = _renumbered(old, new, diff) if any(case.fails for case in old) else set()

    def table(case: Case) -> Hashable:
        """What the case has a number in, if that may have shifted."""
        if case.fails and case.key in renumbered:
            return case.key
        if not (case.fails and case.error and growth[case.function]):
            return None
        if diff.is_numbered(case):
            return case.function
        if _GO_ROW.fullmatch(case.variant):
            return case.key  # Many rows may fail in the same words, so the number must fit too.
        name = case.file, case.name
        has_shifted = 0 < names_before[name] != names_after[name] > 0
        return name if has_shifted and case.status == "failed" and not case.part else None

    was, now = ([case for case in cases if table(case)] for cases in (old, new))
    pairs, left, _ = _pair(was, now, lambda case: (table(case), case.error))
    return pairs, [case for case in left if growth[case.function] < 0 or case.key in renumbered]


def _renumbered(old: Sequence[Case], new: Sequence[Case], diff: DiffOfTests) -> set[Hashable]:
    """The keys in each table that counts its rows, as in `case 0` and `case 1`, and has fewer."""
    was, now = counted_tables(old), counted_tables(new)
    return {
        case.key
        for outline, rows in was.items()
        if 0 < len(now.get(outline, ())) < len(rows)
        for case in rows
        if not diff.is_numbered(case) and (case.variant or diff.is_generated(case))
    }


def counted_tables(cases: Sequence[Case]) -> dict[Hashable, list[Case]]:
    """Cases whose names differ only in a number, which runs from 0 or 1 without a gap."""
    tables: dict[Hashable, list[Case]] = defaultdict(list)
    numbers: dict[Hashable, set[int]] = defaultdict(set)
    for case in cases:
        if not case.part and (found := _LAST_NUMBER.fullmatch(case.name)):
            outline = case.file, found[1], found[3]
            tables[outline].append(case)
            numbers[outline].add(int(found[2]))
    return {
        outline: tables[outline]
        for outline, seen in numbers.items()
        if min(seen) <= 1 and max(seen) - min(seen) + 1 == len(seen)
    }


def _without(cases: Sequence[Case], others: Sequence[Case]) -> list[Case]:
    keys = {case.key for case in others}
    return [case for case in cases if case.key not in keys]


def _returned_parents(old: Sequence[Case], new: Sequence[Case]) -> list[Case]:
    """A Go test is not listed while its subtest fails. Once back, it stands in for no other."""
    above = {
        (case.function, case.name[: slash.start()])
        for case in old
        if case.fails
        for slash in re.finditer("/", case.name)
    }
    return [c for c in _without(new, old) if not c.fails and (c.function, c.name) in above]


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
    return (case.title, case.variant) if case.title else case.key


def _is_mended(
    case: Case, after: SuiteRun, fresh: Sequence[Case], diff: DiffOfTests, *, surplus: bool
) -> bool:
    """For a failure that leaves no passing twin: a subtest, a hook, a file that did not load."""
    if not case.fails or not (case.part or case.status == "blocked"):
        return False
    if case.part and surplus:
        return True
    if not case.titles and any(case.file in session.empty for session in after.sessions):
        return diff.never_had_tests(case.file)
    if case.status == "blocked":
        return not case.part and is_unblocked(case, after.cases, fresh, diff)
    return any(new.function == case.function and new.status != "skipped" for new in after.cases)


def _passes_due(mended: Sequence[Case], after: SuiteRun) -> int:
    """A mended test that is not named afterwards must be among the counted passes."""
    tests = {case.function for case in mended if case.status == "failed"}
    return len(tests - {case.function for case in after.cases})


def _fewer_subtests(before: SuiteRun, after: SuiteRun, gone: Sequence[Case]) -> list[Case]:
    """One case for each test that still runs, but with fewer subtests."""
    change: Counter[object] = Counter()
    tests = {}
    for run, sign in ((before, -1), (after, 1)):
        for test, number in (pair for session in run.sessions for pair in session.subtests):
            change[test.function] += sign * number
            tests[test.function] = test
    passing = {case.function for case in after.cases if case.status == "passed"}
    told_of = {case.function for case in (*gone, *after.cases) if not case.part} - passing
    return [
        replace(test, name=f"{test.name} ({count(-change[function], 'subtest')})")
        for function, test in tests.items()
        if change[function] < 0 and function not in told_of
    ]


def _missing_scripts(before: SuiteRun | None, after: SuiteRun) -> list[Case]:
    """To Node and Cargo, a file or a program that declares no test is one itself."""
    was: Counter[str] = Counter()
    for session in before.sessions if before else ():
        if session.runner in ("node", "cargo") and session.source == "probe":
            was.update(session.empty)
    for session in after.sessions:
        was.subtract([*session.empty, *{case.file for case in session.cases}])
    return [Case(printable(file), "passed", file) for file in +was]


def _removed_unseen(before: SuiteRun | None, diff: DiffOfTests) -> list[Case]:
    """Where the earlier run did not name them, only the diff can name the tests that it removes."""
    if before and before.tried_all and before.check.passed and not before.unnamed.passed:
        return []
    named = {case.title for case in before.cases} if before else set()
    titles = [title for title in diff.removed_titles if title not in named]
    return [Case(title, "passed", titles=(title,)) for title in titles]
