"""Without a sandbox, tests can reach the checkout, which does not have the change."""

import pytest

from tests.checks.projects import BUGGY, CART, UNITTEST, checking

SPLIT = {"src/cart.py": BUGGY, "test_cart.py": CART["test_cart.py"]}


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        (f"PYTHONPATH={{}}/src {UNITTEST}", "does not read all the source"),
        (f"cd {{}} && PYTHONPATH=src {UNITTEST}", "runs `test_cart.py` in the checkout"),
    ],
)
def test_tests_of_the_checkout_say_nothing_of_the_change(repo, test, reason):
    with checking(repo, SPLIT, test=test.format(repo.path), sandbox={"kind": "none"}) as subject:
        evidence = subject.check({"src/cart.py": BUGGY.replace("'cart'", "'bag'")})
    assert evidence.verdict == "untested"
    assert reason in evidence.reason
