"""A run that gpte stops cannot clean up, and the next one meets what it left in a service."""

from dataclasses import replace

import pytest

from bot.checks import Suites
from bot.config import Config
from bot.run import Task
from bot.sandbox import choose_sandbox
from bot.tree import File
from bot.workspace import Workspace
from tests.checks.projects import host_env

STOPPED = 99
TESTS = """import os, unittest

import cart


class T(unittest.TestCase):
    def setUp(self):
        os.{make}
        self.addCleanup(os.rmdir, DATABASE)

    def test_total(self):
        if cart.STATE == "hangs":
            os._exit({stopped})
        assert cart.STATE != "wrong"


DATABASE = {database!r}
"""


class Impatient:
    """Reports a timeout without the wait."""

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def run(self, command, directory, **options):
        result = self.sandbox.run(command, directory, **options)
        return replace(result, exit_code=None) if result.exit_code == STOPPED else result


@pytest.mark.parametrize(
    ("make", "repair", "verdict"),
    [
        ("mkdir(DATABASE)", "right", "untested"),
        ("makedirs(DATABASE, exist_ok=True)", "wrong", "failing"),
    ],
)
def test_a_repair_is_not_blamed_for_what_a_stopped_run_left(repo, tmp_path, make, repair, verdict):
    tests = TESTS.format(make=make, stopped=STOPPED, database=str(tmp_path / "database"))
    config = Config(test="python3 -m unittest", setup="true", sandbox={"kind": "none"})
    workspace = Workspace.find(repo.path)
    before = workspace.tree(repo.commit({"cart.py": "STATE = 'old'", "test_cart.py": tests}))
    sandbox = Impatient(choose_sandbox(config.sandbox, workspace.root, host_env()))

    with Suites(workspace, sandbox, config, Task(prompt=""), before=before) as suites:
        for state in ("hangs", repair):
            tree = workspace.change(before, {"cart.py": File(f"STATE = {state!r}".encode())})
            _, evidence = suites.check(tree)

    assert evidence.verdict == verdict
    assert ("left something in a service" in evidence.reason) == (verdict == "untested")
