"""What the first release left in pull requests, commits and refs carries on."""

import pytest

from tests.released.conftest import SAMPLES
from tests.shop import FIXED, create

WRITES = "^(POST|PATCH|PUT|DELETE|GIT push)"


def test_a_pull_request_keeps_its_ledger_and_its_description_is_replaced(upgraded):
    pull = upgraded.github.issues[2]
    pull["body"] = f"A person's note.\n\n{pull['body']}"
    upgraded.model.replies = [create("c.py", "c = 1")]

    run = upgraded.say(2, "/gpte add c").run

    earlier = 0.003625 + 0.0040875 + 0.0043075
    assert run.delivery.total.dollars == pytest.approx(earlier + run.spend.dollars)
    assert pull["body"].startswith("A person's note.")
    assert "8c5cfad87019" not in pull["body"]
    assert run.delivery.commit[:12] in pull["body"]


def test_undo_passes_over_the_commit_that_was_undone_already(upgraded):
    upgraded.say(2, "/gpte undo")

    assert [upgraded.file("gpte/issue-1", name) for name in ("a.py", "b.py")] == [None, None]
    assert FIXED in upgraded.file("gpte/issue-1", "cart.py")


def test_a_plan_goes_on_after_the_step_that_its_branch_has(upgraded):
    plan = upgraded.github.comments[1016]
    upgraded.model.replies = [create("two.py", "two = 2")]

    assert upgraded.say(3, "/gpte continue").outcome == "passed"
    assert (len(upgraded.model.requests), len(upgraded.commits("gpte/issue-3"))) == (1, 2)
    assert plan["body"].count("- [x]") == 2


def test_a_refresh_with_the_same_inputs_is_not_repeated(upgraded):
    assert upgraded.schedule().outcome == "unchanged"
    assert (upgraded.model.requests, upgraded.github.lines(WRITES)) == ([], [])


def test_the_solve_stages_record_is_published(upgraded):
    result = upgraded.label(7, stage="publish", run_file=SAMPLES / "run.json")

    assert result.outcome == "partial"
    assert upgraded.github.git.read("gpte/issue-7", "menu.txt") == b"caf\xe9\nprice 2\n"
    for told in ("3 passed", "$0.0036", ".github/workflows/x.yml"):
        assert told in upgraded.pulls[-1]["body"]


def test_a_record_of_two_tasks_is_published_with_its_trailers_and_fingerprints(upgraded):
    git = upgraded.github.git
    for name in ("copy", "style"):
        git.git("update-ref", "-d", f"refs/heads/gpte/task-{name}")
        git.git("update-ref", "-d", f"refs/gpte/tasks/{name}")
    upgraded.github.follow_branches()

    upgraded.schedule(stage="publish", run_file=SAMPLES / "run-of-two-tasks.json")

    for name, fingerprint in (("copy", "2fa5afcd8017"), ("style", "0aa817db611f")):
        assert f"Gpte-Task: {name}" in upgraded.commits(f"gpte/task-{name}")[0]
        assert fingerprint in git.git("log", "-1", f"refs/gpte/tasks/{name}")
