"""What people, other runs and GitHub do while a run is under way."""

from tests.servers.github.state import READ_ONLY_TOKEN
from tests.shop import FIX, FIXED, create

BRANCH = "gpte/issue-1"
PLAN = "## Steps\n\n- [ ] Add a\n- [ ] Add b\n"
A, B = create("a.py", "a = 1"), create("b.py", "b = 1")
WORKFLOW = ".github/workflows/ci.yml"


def meanwhile(action, reply):
    return lambda request: (action(), reply)[1]


def refuse_pushes(world, script):
    hook = world.github.git.path / "hooks/pre-receive"
    hook.write_text(f"#!/bin/sh\nread old new ref\n{script}\n")


def test_two_runs_commit_a_step_once(world):
    def other_run():
        assert world.say(1, "/gpte continue").outcome == "passed"

    world.model.replies = ["## Steps\n\n- [ ] Add a\n", meanwhile(other_run, B), A]
    world.say(1, "/gpte plan")
    slower = world.say(1, "/gpte continue")

    assert (len(world.commits(BRANCH)), world.file(BRANCH, "b.py")) == (1, None)
    assert "Another run finished this step" in slower.summary


def test_a_pull_request_closed_and_deleted_during_a_run_is_not_reopened_as_half(world):
    def close():
        world.close(2)
        world.github.git.git("update-ref", "-d", f"refs/heads/{BRANCH}")

    world.model.replies = [FIX, meanwhile(close, A)]
    world.label()
    world.label()

    assert (len(world.pulls), world.tip(BRANCH)) == (1, None)
    assert "closed during the run" in world.comments()[-1] and "+a = 1" in world.comments()[-1]


def test_a_closed_pull_request_with_a_persons_commit_is_not_reopened_either(world):
    world.model.replies = [FIX, meanwhile(lambda: world.close(2), A)]
    world.label()
    tip = world.push(BRANCH, {"NOTES": "by hand\n"})
    world.label()

    assert (len(world.pulls), world.tip(BRANCH)) == (1, tip)
    assert "closed during the run" in world.comments()[-1] and "+a = 1" in world.comments()[-1]


def test_a_push_refused_for_the_bases_older_workflow_is_rebased_and_tested_again(world):
    world.push("main", {WORKFLOW: "on: push\n"})
    refuse_pushes(
        world,
        f"case $ref in *gpte/*) git diff --quiet main $new -- {WORKFLOW} || "
        "{ echo 'refusing to allow a GitHub App to create or update workflow'; exit 1; } esac",
    )
    world.model.replies = [meanwhile(lambda: world.push("main", {WORKFLOW: "on: fork\n"}), FIX)]
    result = world.label()

    assert (result.outcome, world.file(BRANCH, WORKFLOW)) == ("passed", "on: fork\n")
    assert result.run.evidence.tree == world.tip(f"{BRANCH}^{{tree}}")


def test_a_push_that_github_could_not_decide_on_is_made_again(world):
    undecided = "Unable to determine if workflow can be created or updated due to timeout"
    refuse_pushes(world, f"[ -e tried ] || {{ touch tried; echo '{undecided}'; exit 1; }}")
    world.model.replies = [FIX]

    assert world.label().outcome == "passed"
    assert FIXED in world.file(BRANCH, "cart.py")


def test_a_branch_called_gpte_stops_a_change_before_any_call_but_not_a_question(world):
    world.push("gpte", {"NOTES": "trying the bot\n"})
    assert (world.label().outcome, world.model.requests) == ("error", [])
    assert "named `gpte`" in world.comments()[0]

    world.model.replies = ["It rounds each line."]
    assert world.say(1, "/gpte ask Why?").outcome == "answered"


def test_a_token_that_may_not_push_is_noticed_before_any_call(world):
    world.configure(tasks={"notes": {"prompt": "Keep notes."}})
    result = world.schedule(env={"GITHUB_TOKEN": READ_ONLY_TOKEN})

    assert (result.outcome, world.model.requests) == ("error", [])
    assert "contents: write" in result.run.problem
