"""Says who took a row out of a table of tests: an edit to the test's own file, or something else.

A row's name is made as it runs, so the diff may not show that it goes. A run can: if the row is
back once that file is as it was, the edit removed or renamed it, and did so openly.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from bot.checks.accounting import Account
from bot.checks.cases import Case
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.suite_run import SuiteRun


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
