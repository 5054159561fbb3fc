"""A new Python test that has the name of an old one."""

import pytest

from tests.checks.projects import CART, FIXED, UNITTEST, checking

OLD = CART["test_cart.py"]
TWIN = "    def test_label(self):\n        assert total([1]) == 1\n"
HEAD = "class T(unittest.TestCase):\n"


@pytest.mark.parametrize("command", [UNITTEST, "python -m pytest"])
@pytest.mark.parametrize("tests", [OLD + TWIN, OLD + HEAD + TWIN], ids=["method", "class"])
def test_a_namesake_does_not_pass_for_the_test_that_it_hides(repo, command, tests):
    with checking(repo, CART, test=command) as subject:
        evidence = subject.check({"cart.py": FIXED.replace("'cart'", "0"), "test_cart.py": tests})
    assert evidence.verdict == "failing"
    assert evidence.lost[0].endswith("test_label (defined twice)")


def test_a_new_test_that_the_old_one_hides_says_nothing_of_the_bug(repo):
    with checking(repo, CART) as subject:
        evidence = subject.prove({"cart.py": FIXED, "test_cart.py": OLD.replace(HEAD, HEAD + TWIN)})
    assert (evidence.verdict, evidence.proven) == ("passed", None)


def test_a_namesake_in_another_class_hides_nothing(repo):
    tests = OLD + HEAD.replace("T(", "U(") + TWIN
    with checking(repo, CART) as subject:
        evidence = subject.prove({"cart.py": FIXED, "test_cart.py": tests})
    assert (evidence.verdict, evidence.proven) == ("passed", True)


MIXIN = "from cart import *\n\nclass Labelled:\n    def test_label(self):\n        assert label()\n"
HEIR = "import unittest\nfrom tests import *\n\nclass T(Labelled, unittest.TestCase):\n    n = 1\n"
INHERITS = {"cart.py": CART["cart.py"], "tests/__init__.py": MIXIN, "tests/test_cart.py": HEIR}


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"cart.py": FIXED.replace("'cart'", "0")}, "failing"),
        ({"tests/test_cart.py": HEIR + TWIN + "        super().test_label()\n"}, "passed"),
        ({"tests/__init__.py": "from cart import *\n\nclass Labelled:\n    pass\n"}, "passed"),
    ],
    ids=["hidden", "extended", "moved"],
)
def test_a_new_method_does_not_pass_for_the_inherited_test(repo, change, verdict):
    with checking(repo, INHERITS | {"tests/test_cart.py": HEIR + "# See test_label.\n"}) as subject:
        evidence = subject.check({"cart.py": FIXED, "tests/test_cart.py": HEIR + TWIN} | change)
    assert evidence.verdict == verdict


BETWEEN = MIXIN + "\nclass Child(Labelled):\n    n = 2\n"
GRANDCHILD = HEIR.replace("*", "Child as C").replace("Labelled", "C")


@pytest.mark.parametrize(
    ("old", "heir", "lost"),
    [
        (MIXIN, HEIR, 1),
        (BETWEEN, GRANDCHILD, 1),
        (BETWEEN, HEIR, 0),
    ],
    ids=["doubled", "overridden", "in a class that it does not inherit from"],
)
def test_a_namesake_in_a_parent_does_not_pass_for_the_inherited_test(repo, old, heir, lost):
    with checking(
        repo, INHERITS | {"tests/__init__.py": old, "tests/test_cart.py": heir}
    ) as subject:
        evidence = subject.check({"cart.py": FIXED, "tests/__init__.py": old + TWIN})
    assert (evidence.verdict, len(evidence.lost)) == ("failing" if lost else "passed", lost)


LABEL = "from cart import *\n\ndef test_label():\n    assert label() == 'cart'\n"
IMPORT = "from more import *\n"


@pytest.mark.parametrize(
    ("tests", "more", "lost"),
    [
        (LABEL + IMPORT, "def test_label():\n    pass\n", 1),
        (IMPORT, LABEL, 0),
    ],
    ids=["hidden", "moved"],
)
def test_an_imported_namesake_does_not_pass_for_the_test_that_it_hides(repo, tests, more, lost):
    with checking(repo, CART | {"test_cart.py": LABEL}, test="python -m pytest") as subject:
        evidence = subject.check({"cart.py": FIXED, "test_cart.py": tests, "more.py": more})
    assert (evidence.verdict, len(evidence.lost)) == ("failing" if lost else "passed", lost)
