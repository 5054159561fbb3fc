"""What fails a change on reading alone, and what is left to the project's tests."""

import pytest

from bot.agent.check import conflicts_in
from bot.tree import File
from tests.agent.scripted import MemoryWorkspace, play
from tests.shop import FIX, FIXED, change, create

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


@pytest.mark.parametrize("recheck", [False, True])
@pytest.mark.parametrize(
    ("path", "outcome"),
    [("NOTES.md", "failing"), ("cart.py.rej", "failing"), ("tests/data/merged.txt", "passed")],
)
def test_a_conflict_that_an_earlier_run_left_still_counts(path, outcome, recheck):
    run, _ = play(FIX, earlier={path: f"{MARKS}\n"}, recheck=recheck, attempts=1)

    assert run.outcome == outcome
    assert FIXED.encode() in run.patch


def test_the_model_is_asked_to_resolve_what_an_earlier_run_left():
    resolved = change("NOTES.md", MARKS, "a")
    run, model = play(resolved, earlier={"NOTES.md": f"{MARKS}\n"}, recheck=True)

    assert run.outcome == "passed"
    assert "<conflicts>\nNOTES.md" in model.heard(0)
