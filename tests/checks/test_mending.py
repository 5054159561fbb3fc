"""A failure that goes from the report is mended only if its tests now pass."""

import pytest

from bot.checks.accounting import account
from bot.checks.cases import Case, RunnerSession
from bot.checks.mending import is_named, left_skipped
from bot.checks.suite_run import SuiteRun
from tests.checks.projects import checking
from tests.checks.test_accounting import ADDED, EUR, FILE, ONE, TEXT, USD, case, diff, run

NEW = case("B::test_new", file="test_b.py")
OTHER = case("B::test_other", file="test_b.py")
ADDS = {"test_b.py": f"class B:{ADDED}"}
DOTTED = Case("test_a.A.test_one", "passed", FILE, ("A", "test_one"))
BLOCKED = [
    case("A", "blocked"),
    case('A::"before all" hook', "blocked"),
    Case("setUpClass (test_a.A)", "blocked"),
    Case("unittest.loader._FailedTest.test_a", "blocked"),
    Case("test_a", "blocked", "", ("", "test_a")),
]
ROOT_HOOK = case('"after all" hook in "{root}"', "blocked", file="setup.js")


@pytest.mark.parametrize("blocked", [*BLOCKED, ROOT_HOOK])
@pytest.mark.parametrize("earlier", [(), (DOTTED,)], ids=["before the tests", "after them"])
def test_a_hook_is_mended_when_its_tests_pass(blocked, earlier):
    found = account(run(blocked, *earlier), run(DOTTED), diff({}))
    assert (found.mended, found.lost) == ((blocked,), ())


@pytest.mark.parametrize("blocked", BLOCKED[:4])
def test_deleting_blocked_tests_beside_a_new_one_mends_nothing(blocked):
    found = account(run(blocked, OTHER), run(OTHER, NEW), diff(ADDS | {FILE: None}))
    assert (found.mended, found.lost, found.dropped) == ((), (), (blocked,))


@pytest.mark.parametrize("blocked", BLOCKED[:2])
def test_skipping_blocked_tests_beside_a_new_one_mends_nothing(blocked):
    after = run(case("A::test_one", "skipped"), case("A::test_new"))
    found = account(run(blocked), after, diff({FILE: TEXT + ADDED}))
    assert (found.mended, found.lost) == ((), (blocked,))


def test_a_test_whose_fixture_fails_is_not_mended_by_another():
    blocked = case("A::test_one", "blocked")
    edits = {FILE: TEXT.replace("test_one", "test_new")}
    found = account(run(blocked, EUR, USD), run(case("A::test_new"), EUR, USD), diff(edits))
    assert (found.mended, found.dropped) == ((), (blocked,))
    assert account(run(blocked, EUR), run(EUR, USD), diff({})).lost == (blocked,)


@pytest.mark.parametrize(("failing", "mended"), [("usd", False), ("eur", True)])
def test_taking_out_the_subtest_that_fails_does_not_mend_it(failing, mended):
    def with_subtests(result, number):
        session = RunnerSession("pytest", "probe", (result,), subtests=((test, number),))
        return SuiteRun(run().measured, (session,))

    test, part = case("A::test_two"), case(f"A::test_two[{failing}]", "failed", part=True)
    edits = {FILE: TEXT.replace(', "usd"', "")}
    found = account(with_subtests(part, 2), with_subtests(test, 1), diff(edits))
    assert (part in found.mended, part in found.dropped) == (mended, not mended)


def test_a_hook_that_fails_leaves_tests_untried():
    assert not run(ONE, BLOCKED[1]).tried_all


@pytest.mark.parametrize(
    ("before", "after", "verdict"), [(0, 1, "failing"), (1, 1, "passed"), (1, 0, "passed")]
)
def test_an_old_failure_does_not_excuse_a_new_one_in_teardown(repo, before, after, verdict):
    tests = """import cart, pytest

@pytest.fixture(scope="module", autouse=True)
def no_leaks():
    yield
    assert not cart.LEAKS

def test_one(): pass
def test_two(): pass
def test_old(): assert False
"""
    files = {"cart.py": f"LEAKS = {before}\n", "test_cart.py": tests}
    change = {
        "cart.py": f"LEAKS = {after}\nTAX = 20\n",
        "test_tax.py": "import cart\n\ndef test_tax(): assert cart.TAX\n",
    }
    with checking(repo, files, test="python -m pytest") as subject:
        assert subject.check(change).verdict == verdict


@pytest.mark.parametrize(
    ("claim", "meant"),
    [
        ("test_a.py::A::test_one - assert 4 == 5", [ONE]),
        ("test_a.py:13 test_one", [ONE]),
        ("pytest CartTest::test_two", [EUR, USD]),
        ("FAILED test_a.py::A::test_two[eur]", [EUR]),
        ("test_a.py::A::test_three", []),
        ("test_a.py::A::test_one, test_two", [ONE, EUR, USD]),
    ],
)
def test_a_claim_may_say_more_than_the_name_of_its_test(claim, meant):
    tests = [ONE, EUR, USD, case("A::test_one", file="test_b.py")]
    assert [test for test in tests if is_named(test, [claim], diff(ADDS), tests)] == meant


@pytest.mark.parametrize(
    ("claim", "passed_before", "is_left"),
    [
        ("test_two", [EUR], True),
        ("test_two", [], False),
        ("test_two[eur], test_two[usd]", [], True),
        (FILE, [EUR], False),
    ],
)
def test_a_test_to_mend_must_not_stay_skipped(claim, passed_before, is_left):
    tests = [EUR, case("A::test_two[usd]", "skipped")]
    left = left_skipped([claim], tests, {test.key for test in passed_before}, diff({}))
    assert left == (tests[1:] if is_left else [])


def test_a_claim_may_name_several_rows_of_one_table():
    rows = [case(f"A::test_two[{row}]") for row in ("eur-net", "usd", "eur", "usd-yen")]
    claim = "test_two[eur-net], test_two[usd]"
    assert [row for row in rows if is_named(row, [claim], diff({}), rows)] == rows[:2]
