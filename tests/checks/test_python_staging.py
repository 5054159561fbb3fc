"""setuptools puts whatever an earlier build left in `build/lib` into the next wheel."""

import pytest

from tests.checks.projects import checking

BUILD = "mkdir -p build/lib && cp src/* build/lib"
TEST = "PYTHONPATH=build/lib python -m unittest"
FILES = {
    ".gitignore": "build/\n",
    "setup.cfg": "",
    "src/cart.py": "",
    "src/old.py": "",
    "tox": BUILD,
    "test_a.py": "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): import old\n",
}


@pytest.mark.parametrize(
    ("test", "change", "verdict"),
    [
        (f"sh tox && {TEST}", {"src/old.py": None}, "failing"),
        (TEST, {"README.md": "A cart."}, "passed"),
    ],
)
def test_a_check_that_builds_the_project_starts_without_the_old_build(repo, test, change, verdict):
    with checking(repo, FILES, setup=BUILD, test=test) as subject:
        assert subject.check(change).verdict == verdict
