import pytest

from bot.checks.change import FileChange
from bot.checks.relevance import asks_for_green, concerned
from bot.run import Task

CODE = "def add(a, b):\n    return a - b\n\ndef total(prices):\n    return 1\n"
FIX_TOTAL = FileChange("cart.py", CODE, CODE.replace("1", "2"), (), ())
APPEND = FileChange("cart.py", CODE, CODE + "\ndef times(a, b):\n    return a * b\n", (), ())
TEST = "def test_old():\n    assert 1 == 2\n"
EDIT_TEST = FileChange("tests/test_x.py", TEST, TEST.replace("2", "3"), (), ())


@pytest.mark.parametrize(
    ("prompt", "failure", "edit", "expected"),
    [
        ("See test_old.", "tests/test_x.py::test_old[1]", APPEND, True),
        ("See test_older.", "tests/test_x.py::test_old", APPEND, False),
        ("tests/test_x.py is wrong", "test_x.Case.test_old", APPEND, True),
        ("TestParse panics", "example.com/m.TestParse/empty", APPEND, True),
        ("It works badly.", "a.test.js > works", APPEND, False),
        ("Add times(). test_old is unrelated.", "t.py::test_old", APPEND, False),
        ("Totals are a cent off", "t.py::test_total_is_rounded", FIX_TOTAL, True),
        ("Totals are a cent off", "t.py::test_add", FIX_TOTAL, False),
        ("Add a times function", "t.py::test_add", APPEND, False),
        ("Tidy up", "tests/test_x.py::test_old", EDIT_TEST, True),
        ("Tidy up", "tests/test_x.py::test_other", EDIT_TEST, False),
        ("Tidy up", "tests/test_x.py", EDIT_TEST, True),
    ],
)
def test_an_old_failure_is_the_requests_only_on_clear_signs(prompt, failure, edit, expected):
    assert bool(concerned([failure], Task(prompt=prompt), [edit])) is expected


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Fix the failing tests", True),
        ("Please make the tests pass.", True),
        ("CI is red since the upgrade", True),
        ("`make check` fails on Tuesdays", True),
        ("Add times(). Make sure the tests pass.", False),
        ("Add times(), then run `make check`.", False),
        ("Write a test that fails without it.", False),
        ("Add times(). Some tests are failing for unrelated reasons.", False),
    ],
)
def test_only_a_plain_request_for_green_makes_every_failure_count(prompt, expected):
    assert asks_for_green(Task(prompt=prompt), "make check") is expected
