"""Says what an edit to a table of tests did to its rows, by running the table as it was.

A row's name is made as it runs, so the diff may not show that it goes. A run can: if the row is
back once that file is as it was, the edit removed or renamed it, and did so openly. And a row
that is named by its number may be another row now, although it fails as the old one did.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from bot.checks import rust_source
from bot.checks.accounting import Account, counted_tables
from bot.checks.cases import Case
from bot.checks.change import split_tests
from bot.checks.counting import with_old_tests
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.suite_run import SuiteRun
from bot.project.paths import is_test
from bot.tree import File
from bot.workspace import GitTree, Workspace


def edited_rows(found: Account, before: SuiteRun, after: SuiteRun, diff: DiffOfTests) -> list[Case]:
    """The rows that passed and vanished, from a table that still runs in a rewritten file."""
    earlier, later = ({case.key for case in run.cases} for run in (before, after))
    gone = [c for c in found.lost if c.status == "passed" and c.key in earlier and c.titles]
    # A row that comes back skipped under another name was not taken out, but turned off.
    idle = {diff.file_of(c) for c in after.cases if c.status == "skipped" and c.key not in earlier}
    rows = []
    for file in sorted(filter(diff.rewrites, set(map(diff.file_of, gone)) - idle)):
        was = [case for case in gone if diff.file_of(case) == file and case.key not in later]
        now = [c for c in after.cases if diff.file_of(c) == file and c.status != "skipped"]
        functions = {case.function for case in now}
        rows += [case for case in was if case.variant and case.function in functions]
        if any(case.file != file for case in (*was, *now)):  # Its runner generates no titles.
            continue
        was = [case for case in was if case.function not in functions]
        titled = [case for case in now if not diff.spells_out(file, case.title)]
        rows += _titled_rows(
            [case for case in was if not diff.spells_out(file, case.title)],
            titled,
            fresh=sum(case.key not in earlier for case in titled),
        )
        rows += _group_rows([case for case in was if diff.spells_out(file, case.title)], now, diff)
    return rows


def without_rows(found: Account, rows: Sequence[Case], restored: SuiteRun) -> Account:
    """`restored` ran on the change, with the files of `rows` as they were."""
    ran = {case.key for case in restored.cases if case.status in ("passed", "failed")}
    keys = ran & {row.key for row in rows}
    return replace(
        found,
        lost=tuple(case for case in found.lost if case.key not in keys),
        removed=(*found.removed, *(row for row in rows if row.key in keys)),
    )


def doubtful_removals(found: Account, after: SuiteRun, diff: DiffOfTests) -> list[Case]:
    """Rows that count as removed only because their test, which still runs, loses some line."""
    running, later = {case.function for case in after.cases}, {case.key for case in after.cases}
    return [
        case
        for case in found.removed
        if case.status == "passed" and case.function in running and case.key not in later
        if diff.removes(case) and not diff.removes(case, by_any_line=False)
    ]


def with_lost_rows(
    found: Account, rows: Sequence[Case], before: SuiteRun, restored: SuiteRun
) -> Account:
    """`restored` ran on the change, with the tests as they were.

    If the table runs there and is still short, it was not the edit to the tests that cut it.
    """
    was = Counter(case.function for case in before.cases)
    now = Counter(case.function for case in restored.cases)
    # A test that stops before its rows, or in the midst of them, does not show how many it has.
    started = {case.function for case in restored.cases if case.variant and not restored.unfinished}
    short = {function for function in started if now[function] < was[function]}
    back = {case.key for case in restored.cases}
    lost = [row for row in rows if row.key not in back and row.function in short]
    removed = tuple(case for case in found.removed if case not in lost)
    return replace(found, lost=(*found.lost, *lost), removed=removed)


def doubtful_failures(
    found: Account, before: SuiteRun, after: SuiteRun, diff: DiffOfTests
) -> list[Case]:
    """Rows that have the number of an old failure, and another error."""
    errors = _errors(before)
    changed = [c for c in found.still_failing if errors.get(c.key, c.error) != c.error]
    if not changed:
        return []
    tables = (rows for run in (before, after) for rows in counted_tables(run.cases).values())
    counted = {row.key for rows in tables if len(rows) > 1 for row in rows}
    return [
        case
        for case in changed
        if diff.is_numbered(case) or (case.key in counted and _may_be_a_row(case, diff))
    ]


def with_old_tables(
    workspace: Workspace, before: GitTree, after: GitTree, diff: DiffOfTests
) -> GitTree:
    """The change with the tests as they were, also those that Rust keeps among its code."""
    inline = {
        file.path: File(rust_source.with_tests_of(file.new, file.old).encode())
        for file in diff.change
        if file.old and file.new and not is_test(file.path)
        if split_tests(file.path, file.old)[1] != split_tests(file.path, file.new)[1]
    }
    return workspace.change(with_old_tests(workspace, before, after), inline)


def without_stand_ins(
    found: Account, rows: Sequence[Case], before: SuiteRun, restored: SuiteRun
) -> Account:
    """`restored` ran on the change, with the tests as they were.

    If the old row passes there, or keeps its old error, then the new error came with the edit to
    the tests. Otherwise it comes from the source, or varies from run to run.
    """
    was, now = _errors(before), _errors(restored)
    keys = {case.key for case in restored.cases if case.status == "passed"}
    keys |= {key for key in now if now[key] == was.get(key)}
    others = [row for row in rows if row.key in keys]
    old = tuple(case for case in found.still_failing if case not in others)
    return replace(found, broken=(*found.broken, *others), still_failing=old)


def _errors(run: SuiteRun) -> dict[tuple[str, str, int], str]:
    return {case.key: case.error for case in run.failures}


def _may_be_a_row(case: Case, diff: DiffOfTests) -> bool:
    """A `test_1` that is written out stays the same test."""
    return bool(case.variant) or diff.is_generated(case) or not diff.is_file(case.file)


def _titled_rows(gone: list[Case], running: Sequence[Case], *, fresh: int) -> list[Case]:
    """For tests with generated titles. A whole table may vanish by mistake, as inside a test."""
    if fresh >= len(gone):
        return gone
    rows = []
    for group in dict.fromkeys(case.titles[:-1] for case in gone):
        table = [case for case in gone if case.titles[:-1] == group]
        words = zip(*(case.title.split(" ")[:-1] for case in table), strict=False)
        shared = takewhile(lambda column: len(column) > 1 and len(set(column)) == 1, words)
        opening = " ".join(column[0] for column in shared)
        if any(case.titles[:-1] == group and case.title.startswith(opening) for case in running):
            rows += table
    return rows


def _group_rows(gone: Sequence[Case], running: Sequence[Case], diff: DiffOfTests) -> list[Case]:
    """For a table that gives each row a group with a generated title, and the same tests."""

    def outline(case: Case) -> tuple[str, ...]:
        return tuple(title if diff.spells_out(case.file, title) else "" for title in case.titles)

    outlines, groups = set(map(outline, running)), {case.titles[:-1] for case in running}
    return [case for case in gone if case.titles[:-1] not in groups and outline(case) in outlines]
