"""A repair does not pass by skipping the new test that failed."""

import pytest

from bot.checks.cases import Case
from bot.checks.mending import set_aside
from tests.checks.projects import CART, FIXED, checking, suite


def test_a_repair_passes_by_mending_its_test_and_not_by_marking_it(repo):
    tests = suite(test_label="label() == 'cart'", test_total="total([1]) == 1")
    marked = tests.replace("def test_total", "@unittest.expectedFailure\n    def test_total")
    with checking(repo, CART) as subject:
        assert subject.check({"test_cart.py": tests}).verdict == "failing"
        evidence = subject.check({"test_cart.py": marked})
        assert evidence.verdict == "untested"
        assert "test_total" in evidence.reason
        assert subject.check({"test_cart.py": tests, "cart.py": FIXED}).verdict == "passed"


def case(titles, status, file="t.py"):
    return Case(f"{file} {titles}", status, file, tuple(titles.split()))


FAILED, UNLOADED = case("T a", "failed"), case("", "blocked")


@pytest.mark.parametrize(
    ("failed", "now", "is_aside"),
    [
        (FAILED, [case("T", "skipped")], True),
        (FAILED, [case("", "skipped")], True),
        (FAILED, [case("T renamed", "skipped")], True),
        (FAILED, [case("T a", "passed"), case("T b", "skipped")], False),
        (FAILED, [case("T old", "skipped"), case("T a", "skipped", "u.py")], False),
        (UNLOADED, [case("", "skipped")], True),
        (UNLOADED, [case("T a", "passed"), case("T b", "skipped")], False),
    ],
)
def test_a_skip_counts_if_it_takes_the_place_of_the_failure(failed, now, is_aside):
    assert bool(set_aside([failed], [failed, case("T old", "skipped")], now)) == is_aside
