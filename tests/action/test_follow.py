"""When gpte acts unasked. `test_story` shows what it then does."""

from dataclasses import replace

import pytest

from bot.action.dispatch import NO_LOGS, Dispatcher
from bot.action.follow import follow_ups
from bot.forge.types import User
from bot.pulls.comments import Status
from bot.pulls.slash_commands import Command
from bot.pulls.trigger import Trigger
from bot.run import Call, Run, Task, Usage
from bot.work.journal import Journal
from bot.workspace.repository import GPTE
from tests.servers.github import faults

BRANCH = "gpte/issue-1"


@pytest.fixture
def followed(world):
    world.configure(pull_request={"follow": ["ci", "reviews", "conflicts"]})
    world.open_own_pull({"README.md": "Ours.\n"})
    return world


def decide(world, event):
    """The trigger, or the reason why there is none."""
    [found] = follow_ups(world.host(), event)
    return found.notes[0] if isinstance(found, Run) else found


def red(world, branch=BRANCH, name="tests", **job):
    world.github.add_job(world.tip(branch), name, "red", **job)
    return Trigger("commit", unasked="ci", branch=branch, commit=world.tip(branch))


def test_nothing_is_followed_unless_the_config_lists_it(followed):
    followed.configure(pull_request={"follow": ["reviews"]})
    assert "does not list `ci`" in decide(followed, red(followed))


def test_only_checks_that_the_base_does_not_fail_are_mended(followed):
    red(followed, "main")
    assert "`main` fails `tests` too" in decide(followed, red(followed))
    assert [job.name for job in decide(followed, red(followed, name="lint")).failed] == ["lint"]


def test_gptes_own_failed_job_is_not_red_ci(followed):
    event = red(followed, event="pull_request_review")
    assert "none of its CI jobs is red" in decide(followed, event)


def test_a_persons_commit_ends_it(followed):
    followed.push(BRANCH, {"NOTES": "mine\n"})
    assert "a person's commit" in decide(followed, red(followed))


def test_a_persons_pull_request_is_left_alone_whatever_its_branch_is_called(followed):
    followed.open_pull("gpte/mine", {"NOTES": "mine\n"})
    assert "no open pull request of gpte's own" in decide(followed, red(followed, "gpte/mine"))


def test_a_run_for_an_earlier_commit_is_stale(followed):
    assert "earlier commit" in decide(followed, replace(red(followed), commit="0" * 40))


def test_a_push_concerns_only_pull_requests_that_it_made_conflict(followed):
    followed.open_own_pull({"NOTES": "1\n"}, "gpte/issue-9")
    followed.push("main", {"README.md": "Theirs.\n"})
    calm, conflicting = follow_ups(
        followed.host(), Trigger("commit", unasked="conflicts", branch="main")
    )
    assert (calm.outcome, conflicting.number) == ("ignored", 2)


def test_a_review_counts_if_it_is_a_writers_and_has_no_command(followed):
    review = followed.github.review(2, "No.", state="CHANGES_REQUESTED")["id"]
    event = Trigger("review", number=2, unasked="reviews", review=review)
    by = {name: replace(event, actor=User(name, 1, False)) for name in ("writer", "stranger")}

    assert decide(followed, by["writer"]).cause == f"review-{review}"
    assert "not a writer's" in decide(followed, by["stranger"])
    followed.github.inline(2, "/gpte mend it", "cart.py", 1, review=review)
    assert "a run of its own" in decide(followed, by["writer"])


def test_it_tries_each_thing_once_and_three_things_until_a_writer_takes_a_hand(followed):
    link, event = followed.host().link, red(followed)
    Status(link, 2, "1", cause=f"ci-{event.commit}").show("Failing.", outcome="failing")
    assert "tried this already" in decide(followed, event)

    followed.github.comments.clear()
    for key in "123":
        Status(link, 2, key, cause=f"ci-{key}").show("Killed while working.")
    assert all("3 tries" in decide(followed, event) for _ in range(2))
    assert ["stops here" in body for body in followed.comments(2)] == [False, False, False, True]

    paid = Run(task=Task(prompt=""), calls=[Call(role="edit", model="m", usage=Usage(), cost=1)])
    Status(link, 2, "asked").show("Done.", [paid], "passed")
    assert decide(followed, event).number == 2


def test_a_conflict_that_needs_a_person_is_told_once_and_is_no_try(followed):
    link, push = followed.host().link, Trigger("commit", unasked="conflicts", branch="main")
    followed.push("main", {"README.md": b"\0"})
    cause = decide(followed, push).cause
    for key in "123":
        Status(link, 2, key, cause=cause).show("Merge it by hand.", outcome="unchanged")
    followed.push("main", {"NOTES": "more\n"})

    assert "tried this already" in decide(followed, push)
    assert decide(followed, red(followed)).number == 2


def test_what_a_writer_undid_is_not_done_again_to_mend_ci(followed):
    message = f"Revert\n\nGpte-Undo: {followed.tip(BRANCH)}\nGpte-Outcome: passed\n"
    followed.github.git.commit(BRANCH, {"NOTES": "1\n"}, message, "gpte", "main", email=GPTE.email)
    assert "is an undo" in decide(followed, red(followed))


@pytest.mark.parametrize("refused", ["/logs", "/actions/runs", "nothing"])
def test_a_fix_says_when_it_could_not_read_why_ci_is_red(followed, refused):
    host = followed.host()
    subject = host.link.github.issue(2)
    trigger = replace(
        red(followed), number=2, unasked=None, subject=subject, command=Command("fix")
    )
    followed.github.fail(faults.Status(403), refused, forever=True)

    task, notes = Dispatcher(host, trigger, [], Journal(), None)._task(trigger)

    assert (NO_LOGS in notes) == (not task.prompt) == (refused != "nothing")


@pytest.mark.parametrize("outcome", ["error", "over-budget", None, "passed"])
def test_continue_does_not_call_a_stopped_follow_up_finished(followed, outcome):
    link = followed.host().link
    paid = Run(task=Task(prompt=""), calls=[Call(role="edit", model="m", usage=Usage(), cost=1)])
    Status(link, 1, "1-label").show("Done.", [paid], "passed")
    Status(link, 2, "2-commit", cause="ci-1").show("Unasked.", [paid], outcome)

    followed.say(2, "/gpte continue")

    assert ("A later run stopped early" in followed.comments(2)[-1]) == (outcome != "passed")
    assert "last run had finished" not in followed.comments(2)[-1]
