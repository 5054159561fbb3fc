"""What fails a change on reading alone, and what is left to the project's tests."""

import pytest

from bot.agent.check import conflicts_in
from bot.tree import File
from tests.agent.scripted import MemoryWorkspace, play
from tests.shop import FIX, create

MARKS = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs"


@pytest.mark.parametrize("name", ["merged.txt", "merged.txt.rej"])
@pytest.mark.parametrize(("folder", "outcome"), [("tests/data", "passed"), ("src", "failing")])
def test_a_model_may_write_a_conflict_only_as_test_data(name, folder, outcome):
    run, _ = play(FIX + create(f"{folder}/{name}", MARKS), attempts=1)

    assert run.outcome == outcome


@pytest.mark.parametrize("path", ["tests/a.txt", "tests/a.txt.rej"])
def test_a_conflict_that_a_merge_left_among_the_tests_counts(path):
    workspace = MemoryWorkspace()
    base, marked = workspace.store({}), workspace.store({path: File(MARKS.encode())})

    assert conflicts_in(workspace, base, marked, marked) == [path]
