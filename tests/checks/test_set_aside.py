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


def test_a_new_test_that_the_command_leaves_out_is_named_and_repairs_nothing(repo):
    tests = suite(test_label="label() == 'cart'", test_total="total([1]) == 1")
    failing = tests + "    def test_tot(self): assert False\n"
    outside = tests + "class Later:\n    def test_tot(self):\n        def test_inner(): pass\n"
    with checking(repo, CART) as subject:
        evidence = subject.prove({"test_cart.py": outside, "cart.py": FIXED})
        assert evidence.only_some
        assert evidence.flags[-1].endswith("did not run some new or edited tests (`test_tot`)")
        assert subject.check({"test_cart.py": failing, "cart.py": FIXED}).verdict == "failing"
        assert subject.check({"test_cart.py": outside, "cart.py": FIXED}).verdict == "untested"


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
