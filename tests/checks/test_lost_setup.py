"""A run with nonsense in the source says nothing if the command can no longer run at all."""

import pytest

from tests.checks.projects import UNITTEST, checking

TEST = "import unittest, cart\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
# Like tox, it drops what was installed for other settings, and cannot install it again.
RUN = "cmp -s tox.ini .tox/ini || { rm -f .tox/ini; exit 1; }\n"


@pytest.mark.parametrize(("folder", "verdict"), [("build", "untested"), ("src", "passed")])
def test_the_copy_is_set_up_again_if_the_run_for_proof_has_undone_that(repo, folder, verdict):
    files = {
        ".gitignore": "build/\n.tox/\n",
        "src/cart.py": "A = 1\n",
        "test_cart.py": TEST,
        "tox.ini": "[testenv]\n",
        "run.sh": f"{RUN}PYTHONPATH={folder}:$PYTHONPATH {UNITTEST}\n",
    }
    change = {
        "src/cart.py": "A = 2\n",
        "test_cart.py": f"{TEST}    def test_b(self): pass\n",
        "tox.ini": "[testenv]\nsetenv = A=1\n",
    }
    setup = "mkdir -p build .tox && cp src/cart.py build && cp tox.ini .tox/ini"
    with checking(repo, files, setup=setup, test="sh run.sh") as subject:
        evidence = subject.check(change)
    assert evidence.verdict == verdict
    assert ("does not read all the source" in evidence.reason) == (verdict == "untested")
