import os

import pytest

from bot.bench.datasets import load
from bot.bench.trial import Agent, Trial
from bot.config import Config
from bot.run import Call, Run, Task, Usage
from tests.bench.samples import HUMANEVAL, apps, mbpp, write_rows
from tests.programs import need
from tests.repos import Repo

ADD = "def add(value):\n    return value + 3\n"
HALVE = apps(inputs=["3\n", ["8"]], outputs=["1.50000\n", ["4.0"]])
CALL = apps(fn_name="halve", inputs=[[4], [9]], outputs=[[[2, 0]], [4, 1]])


def score(suite, path, agent, **config):
    need("bwrap")
    (exercise,) = load(suite, path, clones=path, limit=None)
    return Trial(Agent(agent, frozenset()), None, Config(**config), os.environ)(exercise, 1)


def writing(files):
    return lambda prompt, directory: Repo(directory).write(files)


@pytest.mark.parametrize(
    ("suite", "row", "files"),
    [
        ("mbpp", mbpp(3), {"solution.py": ADD + "if __name__ == '__main__':\n    input()\n"}),
        ("mbpp", mbpp(3), {"main.py": "print()", "src/adder.py": ADD, "a_test.py": "add = 0"}),
        ("humaneval", HUMANEVAL, {"solution.py": "def double(x: List): return [2 * x[0]]"}),
        ("apps", HALVE, {"main.py": "print(int(input()) / 2); raise SystemExit"}),
        ("apps", CALL, {"solution.py": "class Solution:\n def halve(s, n): return divmod(n, 2)"}),
    ],
)
def test_a_right_solution_scores_wherever_it_was_put(tmp_path, suite, row, files):
    result = score(suite, write_rows(tmp_path / "rows", [row]), writing(files))
    assert (result.solved, result.detail) == (True, "")


@pytest.mark.parametrize(
    ("suite", "row", "code", "reason"),
    [
        ("mbpp", mbpp(3), "def add(value): return 703", "AssertionError"),
        ("mbpp", mbpp(3), "import sys; sys.exit(0)", "exited before"),
        ("mbpp", mbpp(3), "import os\ndef add(value): os._exit(0)", "exited before"),
        ("mbpp", mbpp(3), "", "No solution"),
        ("humaneval", HUMANEVAL, "pass", "AssertionError"),
        ("apps", HALVE, "print(1.5)", "case 2"),
        ("apps", HALVE, "import os; os._exit(0)", "case 1"),
        ("apps", CALL, "def halve(n): raise SystemExit(0)", "exited before"),
    ],
)
def test_a_wrong_solution_never_scores(tmp_path, suite, row, code, reason):
    result = score(suite, write_rows(tmp_path / "rows", [row]), writing({"solution.py": code}))
    assert (result.solved, result.finished) == (False, True)
    assert reason in result.detail


def test_an_endless_solution_times_out(tmp_path):
    rows = write_rows(tmp_path / "rows", [mbpp(3)])
    result = score("mbpp", rows, writing({"solution.py": "while True: pass"}), timeout=0.5)
    assert (result.solved, result.detail) == (False, "Timed out.")


def test_code_that_is_only_in_the_reply_counts(tmp_path):
    reply = f"Here:\n```python\n{ADD}```\nUse it so:\n```python\nadd(1)\n```"
    call = Call(role="edit", model="m", usage=Usage(), cost=0.25, reply=reply)
    run = Run(task=Task(prompt=""), calls=[call])
    result = score("mbpp", write_rows(tmp_path / "rows", [mbpp(3)]), lambda prompt, directory: run)
    assert (result.solved, result.cost) == (True, 0.25)


@pytest.fixture
def folder(tmp_path):
    test = (
        "import unittest, greet\nclass T(unittest.TestCase):\n"
        "    def test(self): self.assertEqual(greet.WORD, 'hello')\n"
    )
    task = {
        "task.yml": "prompt: Fix the typo.\nscore: python3 -m unittest checks/test_greet.py",
        "project/greet.py": "WORD = 'helo'",
        "hidden/checks/test_greet.py": test,
    }
    Repo(tmp_path / "tasks/typo").write(task)
    return tmp_path / "tasks"


@pytest.mark.parametrize(
    ("files", "solved"),
    [
        ({"greet.py": "WORD = 'hello'"}, True),
        ({"checks/test_greet.py": "print('Ran 1 test in 0s')"}, False),
        ({"greet.py": "import os; os._exit(0)"}, False),
    ],
)
def test_your_own_task_is_scored_by_files_that_the_agent_never_has(folder, files, solved):
    seen = []

    def agent(prompt, directory):
        seen.extend(path.name for path in directory.rglob("*.py"))
        Repo(directory).write(files)

    assert score("folder", folder, agent).solved is solved
    assert seen == ["greet.py"]


def test_hidden_files_are_not_written_through_a_link(folder, tmp_path):
    (tmp_path / "outside").mkdir()
    result = score("folder", folder, lambda _, at: (at / "checks").symlink_to(tmp_path / "outside"))
    assert (result.solved, list((tmp_path / "outside").iterdir())) == (False, [])
