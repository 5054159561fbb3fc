import pytest

from tests.shop import FIX, FIXED, REQUEST


@pytest.mark.parametrize("cold", [False, True])
def test_a_labelled_issue_becomes_a_tested_draft_pull_request(world, cold):
    world.model.replies = [FIX]

    result = world.label(cold=cold)

    assert (result.code, result.outcome) == (0, "passed")
    [pull], [request], [status] = world.pulls, world.model.requests, world.comments()
    assert REQUEST in request.text
    assert (pull["draft"], pull["head"]["ref"]) == (True, "gpte/issue-1")
    assert FIXED in world.file("gpte/issue-1", "cart.py")
    assert len(world.commits("gpte/issue-1")) == 1
    assert "Closes #1" in pull["body"]
    assert result.outputs["pr-url"] == pull["html_url"]
    assert pull["html_url"] in status
    assert float(result.outputs["cost"]) == result.run.spend.cost > 0
    assert "Tests pass" in result.summary
    assert world.labels() == []
    assert len(world.github.api_requests) < 20


def test_a_workflow_without_a_checkout_step_still_works(world, tmp_path):
    world.model.replies = [FIX]
    (empty := tmp_path / "empty").mkdir()

    assert world.label(env={"GITHUB_WORKSPACE": str(empty)}).outcome == "passed"
    assert FIXED in world.file("gpte/issue-1", "cart.py")


def test_a_custom_label_is_recognised_without_a_checkout(world, tmp_path):
    world.configure(label="robot")
    world.model.replies = [FIX]
    (empty := tmp_path / "empty").mkdir()

    assert world.label(name="robot", env={"GITHUB_WORKSPACE": str(empty)}).outcome == "passed"


def test_a_persons_open_pull_request_is_asked_about_once_before_anything_is_spent(world):
    world.open_pull("mine", {"NOTES": "1\n"}, body="Fixes #1")
    assert (world.label().outcome, world.model.requests, world.labels()) == ("asked", [], [])
    assert "#2 is already open" in world.comments()[0]

    world.model.replies = [FIX]
    assert world.label().outcome == "passed"
