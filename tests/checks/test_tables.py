"""Rows that an edit takes from a table of tests."""

from dataclasses import replace

import pytest

from bot.checks.accounting import account
from bot.checks.cases import Case
from bot.checks.change import FileChange
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.go_and_cargo import read_cargo
from bot.checks.junit import read_junit
from bot.checks.tables import doubtful_failures, edited_rows, without_rows, without_stand_ins
from bot.tree import File, MemoryTree
from tests.checks.projects import checking
from tests.checks.test_accounting import ADDED, EUR, FILE, TEXT, case, run
from tests.checks.test_accounting import diff as diff_of

JS = "a.test.js"
TABLES = """\
var GOOD = ['a', 'b'];
var BAD = ['c'];
GOOD.forEach((v) => it('takes ' + v, f));
BAD.forEach((v) => it('refuses ' + v, f));
"""
MOVED = TABLES.replace(", 'b'", "").replace("'c'", "'c', 'b'")
BEFORE = run(*(case(title, file=JS) for title in ("takes a", "takes b", "refuses c")))


def examine(text, titles):
    removed = tuple(set(TABLES.split("\n")) - set(text.split("\n")))
    tree = MemoryTree({JS: File(text.encode())})
    diff = DiffOfTests([FileChange(JS, TABLES, text, (), removed)], tree)
    after = run(*(case(title, file=JS) for title in titles))
    found = account(BEFORE, after, diff)
    return found, edited_rows(found, BEFORE, after, diff)


@pytest.mark.parametrize(
    ("text", "titles", "rows"),
    [
        (MOVED, ["takes a", "refuses c", "refuses b"], ["takes b"]),
        (
            TABLES.replace("takes", "takes in"),
            ["takes in a", "takes in b", "refuses c"],
            ["takes a", "takes b"],
        ),
        (TABLES.replace("GOOD.", "it('all', () => GOOD."), ["all", "refuses c"], []),
        (MOVED + "var GOOD = [];\n", ["refuses c", "refuses b"], []),
        (MOVED.replace("it('ref", "it.only('ref"), ["refuses c", "refuses b"], []),
        (TABLES + "it('more', f);\n", ["takes a", "refuses c", "more"], []),
    ],
    ids=["moved", "reworded", "nested", "shadowed", "focused", "only adds"],
)
def test_a_row_may_have_gone_openly_if_its_table_still_runs(text, titles, rows):
    assert [row.title for row in examine(text, titles)[1]] == rows


def test_a_row_stays_lost_if_its_old_file_does_not_bring_it_back():
    found, rows = examine(MOVED, ["takes a", "refuses c", "refuses b"])
    assert without_rows(found, rows, run(case("takes a", file=JS))).lost == tuple(rows)


def test_a_row_that_moves_to_another_table_is_named_as_removed(repo):
    tests = (
        "import unittest\nGOOD, BAD = {}\nclass T(unittest.TestCase): pass\n"
        "for v in GOOD: setattr(T, 'test_good_' + v, lambda self: None)\n"
        "for v in BAD: setattr(T, 'test_bad_' + v, lambda self: None)\n"
    )
    with checking(repo, {"test_a.py": tests.format("['x', 'y'], []")}) as subject:
        moved = subject.check({"test_a.py": tests.format("['x'], ['y']")})
    assert (moved.verdict, moved.removed) == ("passed", ("test_a.T.test_good_y",))


def test_a_row_of_a_go_table_is_found_in_the_file_of_its_test():
    old = "package a\nvar rows = []int{1 << 1, 4}\nfunc TestA(t *testing.T) { each(t, rows) }\n"
    new = old.replace("1 << 1, ", "")
    tree = MemoryTree({"a_test.go": File(new.encode())})
    diff = DiffOfTests([FileChange("a_test.go", old, new, (new,), (old,))], tree)
    goes, stays = (Case(f"m/a.TestA/{n}", "passed", "m/a", ("TestA",)) for n in (2, 4))
    before, after = run(goes, stays), run(stays)
    assert edited_rows(account(before, after, diff), before, after, diff) == [goes]


def test_a_row_may_have_an_empty_title():
    empty, other = (case(f"paths::{title}", file=JS) for title in ("", "/a"))
    old, new = (f"[{rows}].forEach((v) => it(v.trim(), f));" for rows in ("' ', '/a'", "'/a'"))
    tree = MemoryTree({JS: File(new.encode())})
    diff = DiffOfTests([FileChange(JS, old, new, (new,), (old,))], tree)
    assert account(run(empty, other), run(other), diff).lost == (empty,)


def test_a_row_that_is_skipped_under_a_new_name_stays_lost():
    tree = MemoryTree({JS: File(MOVED.encode())})
    diff = DiffOfTests([FileChange(JS, TABLES, MOVED, (), ("var",))], tree)
    after = run(BEFORE.cases[0], BEFORE.cases[2], case("refuses b", "skipped", JS))
    assert edited_rows(account(BEFORE, after, diff), BEFORE, after, diff) == []


@pytest.mark.parametrize(
    ("left", "is_row"),
    [(["on a::works"], True), (["on a::works", "on b::more"], False), ([], False)],
)
def test_a_row_may_be_a_whole_group(left, is_row):
    old = "['a', 'b'].forEach((v) => describe('on ' + v, () => { it('works', f); }));"
    new = old.replace(", 'b'", "")
    tree = MemoryTree({JS: File(new.encode())})
    diff = DiffOfTests([FileChange(JS, old, new, (new,), (old,))], tree)
    row = case("on b::works", file=JS)
    before, after = run(case("on a::works", file=JS), row), run(*(case(n, file=JS) for n in left))
    rows = edited_rows(account(before, after, diff), before, after, diff)
    assert rows == [row] * is_row


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_class_that_shares_its_tests_with_another_goes_openly(is_shared):
    mixin = "class M:\n    def test_x(self): pass\nclass A(M): pass\n"
    own_copy = "class B:\n    def test_x(self): pass\n"
    old = mixin + ("class B(M): pass\n" if is_shared else own_copy)
    new = mixin + ("" if is_shared else own_copy.replace("B", "Uncollected"))
    tree = MemoryTree({FILE: File(new.encode())})
    diff = DiffOfTests([FileChange(FILE, old, new, (), ())], tree)
    stays, goes = case("A::test_x"), case("B::test_x")
    found = account(run(stays, goes), run(stays), diff)
    assert (found.removed, found.lost) == (((goes,), ()) if is_shared else ((), (goes,)))


@pytest.mark.parametrize(
    ("text", "is_old"), [(TEXT.replace("usd", "gbp"), False), (TEXT + ADDED, True)]
)
def test_a_failing_row_excuses_one_whose_name_varies_but_not_one_put_in_its_place(text, is_old):
    old, new = (case(f"A::test_two[{value}]", "failed") for value in ("usd", "gbp"))
    found = account(run(EUR, old), run(EUR, new), diff_of({FILE: text}))
    assert (found.still_failing, found.broken) == (((new,), ()) if is_old else ((), (new,)))


def test_a_new_failing_row_is_not_excused_by_the_number_of_a_mended_one(repo):
    tests = (
        "import unittest\nfrom shop import price\nclass T(unittest.TestCase): pass\n"
        "for n, row in enumerate({}):\n"
        "    setattr(T, f'test_{{n}}', lambda self, row=row: self.assertEqual(price(row), row))\n"
    )
    base = {"shop.py": "def price(n): return max(n, 2)\n", "test_a.py": tests.format([1, 2, 3])}
    change = {"shop.py": "def price(n): return abs(n)\n", "test_a.py": tests.format([-1, 1, 2, 3])}
    with checking(repo, base) as subject:
        evidence = subject.check(change)
    assert (evidence.verdict, evidence.excused) == ("failing", ())


def junit_rows(*errors):
    failures = (f"<failure message='{e} Cart@{id(errors):x}'/>" if e else "" for e in errors)
    rows = (f"<testcase name='f(int)[{n}]'>{x}</testcase>" for n, x in enumerate(failures, 1))
    return run(*read_junit(f"<testsuite>{''.join(rows)}</testsuite>".encode()).cases)


def cargo_rows(*errors):
    output = "running 2 tests\n"
    output += "".join(
        f"test case_{n} ... {'FAILED' if e else 'ok'}\n" for n, e in enumerate(errors)
    )
    output += f"---- case_0 stdout ----\npanicked at it.rs:{id(errors)}:5:\n{errors[0]}\n\n"
    return run(*read_cargo(output)[0].cases)


@pytest.mark.parametrize("rows", [junit_rows, cargo_rows])
@pytest.mark.parametrize(
    ("now", "with_old_table", "is_old"),
    [
        ("new", "old", False),
        ("new", "", False),
        ("new", "new", True),
        ("new", "random", True),
        ("old", "old", True),
    ],
    ids=["replaced", "mended", "changed by the source", "varying", "unchanged"],
)
def test_a_numbered_failure_is_new_if_its_error_comes_with_the_edited_table(
    rows, now, with_old_table, is_old
):
    before, after, edit = rows("old", ""), rows(now, ""), diff_of({})
    found = account(before, after, edit)
    doubtful = doubtful_failures(found, before, after, edit)
    found = without_stand_ins(found, doubtful, before, rows(with_old_table, ""))
    assert (len(found.still_failing), len(found.broken)) == (is_old, not is_old)


@pytest.mark.parametrize(("was", "unplaced"), [("passed", [2]), ("skipped", [])])
@pytest.mark.parametrize(
    ("name", "title"),
    [("T/#0{}", "T"), ("T(int)[{}]", "T"), ("T data set #{}", "T data set #{}"), ("T", "T")],
)
def test_a_skipped_row_with_a_new_number_may_be_an_old_one(name, title, was, unplaced):
    def rows(*statuses):
        numbered = enumerate(statuses)
        return run(*(Case(name.format(n), how, "m", (title.format(n),)) for n, how in numbered))

    found = account(rows("passed", was), rows("passed", "passed", "skipped"), diff_of({}))
    assert [row.name for row in found.unplaced] == [name.format(n) for n in unplaced]


def test_a_test_that_only_a_new_environment_skips_is_not_in_doubt():
    before, added = (run(Case("T", status, "m", ("T",))) for status in ("passed", "skipped"))
    after = replace(before, sessions=before.sessions + added.sessions)
    assert account(before, after, diff_of({})).unplaced == ()


def test_an_edit_to_a_test_does_not_remove_the_rows_that_the_source_drops(repo):
    test = (
        "import pytest, cart\n\n@pytest.mark.parametrize('code', cart.CODES)\n"
        "def test_code(code):\n    assert len(code) == 3\n"
    )
    files = {"cart.py": "CODES = ['eur', 'usd']\n", "test_cart.py": test}
    change = {"cart.py": "CODES = ['eur']\n", "test_cart.py": test.replace("==", ">=")}
    with checking(repo, files, test="python -m pytest") as subject:
        evidence = subject.prove(change)
    assert (evidence.lost, evidence.removed) == (("test_cart.py::test_code[usd]",), ())
