import pytest

from tests.servers.github.state import READ_ONLY_TOKEN
from tests.servers.model import Hang, Text
from tests.shop import create

BRANCH = "gpte/issue-1"
PLAN = "## Requirements\n\nThree files.\n\n## Steps\n\n- [ ] Add a\n- [ ] Add b\n- [ ] Add c\n"
A, B, C = (create(f"{name}.py", f"{name} = 1") for name in "abc")


@pytest.fixture
def plan(world):
    """The comment that holds a three-step plan."""
    world.model.replies = [PLAN]
    assert world.say(1, "/gpte plan").outcome == "planned"
    world.model.requests.clear()
    return world.github.comments_on(1)[-1]


def requests(world):
    return [r.text.rpartition("<request>\n")[2].splitlines()[0] for r in world.model.requests]


def test_an_edited_plan_is_worked_through_with_one_commit_a_step(world, plan):
    edited = plan["body"].replace("[ ] Add b", "[x] Add b").replace("Add c", "Add c, briefly")
    world.github.edit(plan, body=edited.replace("\n", "\r\n"))
    world.model.replies = [A, C]
    result = world.say(1, "/gpte continue")

    assert requests(world) == ["Add a", "Add c, briefly"]
    assert (result.outcome, len(world.commits(BRANCH)), len(world.pulls)) == ("passed", 2, 1)
    assert plan["body"].count("[x]") == 3
    spent = result.run.spend.dollars + result.run.others[0].spend.dollars
    assert float(result.outputs["cost"]) == pytest.approx(spent)
    assert world.say(2, "/gpte continue").outcome == "unchanged"


def test_a_plan_that_is_killed_in_step_two_resumes_there(world, plan):
    world.model.replies = [A, Hang("Well"), B, C]
    job = world.say(1, "/gpte continue", wait=False)
    assert world.model.hanging.wait(120)
    job.kill()

    result = world.say(2, "/gpte continue")

    assert requests(world) == ["Add a", "Add b", "Add b", "Add c"]
    assert (result.outcome, len(world.commits(BRANCH))) == ("passed", 3)
    assert result.run.delivery.total.dollars > float(result.outputs["cost"])


def test_resetting_the_branch_resumes_from_the_earlier_step(world, plan):
    world.model.replies = [A, B, C, B, C]
    world.say(1, "/gpte continue")
    world.github.git.git("update-ref", f"refs/heads/{BRANCH}", f"{BRANCH}~2")
    world.github.follow_branches()

    world.say(1, "/gpte continue")

    assert requests(world)[3:] == ["Add b", "Add c"]
    assert len(world.commits(BRANCH)) == 3


def test_the_steps_share_one_budget(world, plan):
    world.model.replies = [Text(A, usage={"output": 9000}), B, C]

    assert world.say(1, "/gpte continue --budget 0.1").outcome == "over-budget"
    assert plan["body"].count("[x]") == 1
    assert world.say(1, "/gpte continue").outcome == "passed"
    assert requests(world) == ["Add a", "Add b", "Add c"]


def test_in_two_stages_a_plan_advances_one_step_at_a_time(world, plan):
    world.model.replies = [A]
    solved = world.say(1, "/gpte continue", stage="solve", env={"GITHUB_TOKEN": READ_ONLY_TOKEN})
    world.rerun(solved, stage="publish", run_file=solved.outputs["run-file"])

    assert (plan["body"].count("[x]"), world.file(BRANCH, "a.py")) == (1, "a = 1\n")


def test_the_solve_stage_goes_past_a_step_that_needs_no_change(world, plan):
    world.model.replies = ["No change is needed.", B]
    solved = world.say(1, "/gpte continue", stage="solve", env={"GITHUB_TOKEN": READ_ONLY_TOKEN})

    assert (requests(world), solved.outcome) == (["Add a", "Add b"], "passed")


def test_an_undone_step_is_done_again(world, plan):
    world.model.replies = [A, B, C, C]
    world.say(1, "/gpte continue")
    world.say(2, "/gpte undo")
    world.say(2, "/gpte continue")

    assert requests(world) == ["Add a", "Add b", "Add c", "Add c"]


def test_steps_that_were_merged_are_not_paid_for_again(world, plan):
    world.model.replies = [A, B, "# Questions\n\n1. Which c?", C]
    world.say(1, "/gpte continue")
    world.merge(2, squash=True)
    world.github.issues[1]["state"] = "open"
    world.say(1, "/gpte continue")

    assert requests(world) == ["Add a", "Add b", "Add c", "Add c"]
    assert plan["body"].count("[x]") == 3


def test_after_a_finished_plan_continue_takes_up_the_request_that_stopped(world):
    world.model.replies = ["- [ ] Add a\n", A, B]
    world.say(1, "/gpte plan")
    world.say(1, "/gpte continue")
    assert world.say(2, "/gpte Add b --budget 0.0001").outcome == "over-budget"

    assert world.say(2, "/gpte continue").outcome == "passed"
    assert world.file(BRANCH, "b.py") == "b = 1\n"


@pytest.mark.parametrize(("word", "outcome"), [("it", "partial"), ("[redacted]", "passed")])
def test_a_mask_in_the_plan_is_committed_only_as_a_persons_word(world, word, outcome):
    world.model.replies = ["- [ ] Log in with [redacted]\n", create("db.py", 'x = "[redacted]"')]
    world.say(1, f"/gpte plan Log in with {word}")
    assert world.say(1, "/gpte continue").outcome == outcome


def test_continue_writes_the_plan_that_a_killed_job_did_not(world):
    world.model.replies = [Hang("Well"), PLAN]
    job = world.say(1, "/gpte plan in three files", wait=False)
    assert world.model.hanging.wait(120)
    job.kill()

    assert world.say(1, "Keep it short.\n/gpte continue").outcome == "planned"
    asked = world.model.requests[-1].text
    assert "in three files" in asked and "Keep it short." in asked
