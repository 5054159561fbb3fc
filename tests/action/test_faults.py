"""A fault at each outside call of each way in, in turn.

By default each API call and push meets one fault: an outage and the passing kinds take turns. With
ALL_FAULTS=1, every kind meets every request, which is too slow for CI.
"""

import os
import signal
from contextlib import contextmanager
from itertools import count

import pytest

from tests.servers import model
from tests.servers.github import faults
from tests.servers.github.server import GitHubServer
from tests.shop import CART, FIX, FIXED, NEW_TEST, WRONG, WRONG_FIX
from tests.world import World

EVERYTHING = bool(os.environ.get("ALL_FAULTS"))
CALLS = "" if EVERYTHING else "^(?!GIT)|GIT push"
STRIDE = 1 if EVERYTHING else 2


def by_label(world):
    return "gpte/issue-1", 1, world.label


def by_comment(world):
    number = world.open_pull("gpte/issue-1", {"NOTES": "1\n"})
    return "gpte/issue-1", number, lambda: world.say(number, "/gpte round once")


def by_schedule(world):
    world.configure(tasks={"round": {"prompt": "Round once."}})
    return "gpte/task-round", None, world.schedule


@contextmanager
def fresh_world(folder):
    with GitHubServer(folder / "github") as github, model.ModelServer() as server:
        server.default = FIX
        world = World(folder, github, server)
        world.configure(sandbox="none", test="grep -q 'round(sum' cart.py")  # Quick to run.
        yield world


def assert_truthful(world, result, branch):
    assert "Traceback" not in result.log
    assert "gpte met an unexpected" not in result.log
    assert (result.outcome, result.code) in {("passed", 0), ("error", 2)}
    assert (float(result.outputs["cost"]) > 0) == bool(world.model.requests)
    assert (FIXED.encode() in result.run.patch) == bool(world.model.requests)
    if result.outcome == "passed":
        assert FIXED in world.file(branch, "cart.py")


@pytest.mark.parametrize("way", [by_label, by_comment, by_schedule])
def test_a_passing_fault_at_any_call_is_outlasted(way, tmp_path):
    kinds = list(faults.PASSING)
    for turn, at in enumerate(count(1, STRIDE)):
        for kind in kinds if EVERYTHING else [kinds[turn % len(kinds)]]:
            with fresh_world(tmp_path / f"{at}-{kind}") as world:
                branch, number, fire = way(world)
                rule = world.github.fail(faults.PASSING[kind], CALLS, at=at)
                result = fire()
                if not rule.fired:
                    assert at > 3
                    return
                assert_truthful(world, result, branch)
                assert result.outcome == "passed", (at, kind)
                assert (len(world.pulls), len(world.comments(number or 2))) == (1, 1), (at, kind)


@pytest.mark.parametrize("way", [by_label, by_comment, by_schedule])
def test_after_an_outage_from_any_call_on_a_rerun_converges(way, tmp_path):
    # A refusal is not waited out as a 5xx is, which keeps the default run short.
    outage = faults.Status(503) if EVERYTHING else faults.Status(403, "Forbidden")
    for at in count(STRIDE, STRIDE):
        with fresh_world(tmp_path / str(at)) as world:
            branch, number, fire = way(world)
            rule = world.github.fail(outage, CALLS, at=at, forever=True)
            result = fire()
            if not rule.fired:
                assert at > 3
                return
            assert_truthful(world, result, branch)
            world.github.rules.clear()

            again = world.rerun(result, env={"GITHUB_RUN_ID": "9000", "GITHUB_RUN_ATTEMPT": "2"})

            assert again.code == 0, at
            assert sum("Gpte-Outcome" in message for message in world.commits(branch)) == 1, at
            assert [pull["state"] for pull in world.pulls] == ["open"], at
            assert number is None or len(world.comments(number)) == 1, at


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        (model.Status(529), "passed"),
        (model.Status(429), "passed"),
        (model.Overflow, "passed"),
        (model.Cut("Totals are"), "passed"),
        (model.EarlyEnd(NEW_TEST[:60]), "passed"),
        (model.StreamError(""), "passed"),
        (model.Refusal(""), "error"),
        (model.Quota, "error"),
    ],
    ids=str,
)
def test_a_providers_fault_is_outlasted_or_explained(world, fault, outcome):
    world.model.replies = [fault, FIX]
    result = world.label()

    assert (result.outcome, len(world.pulls)) == (outcome, int(outcome == "passed"))
    assert len(result.run.calls) == len(world.model.requests)
    assert "Cost: " in world.comments()[0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_cancelled_job_publishes_what_it_has(world, number):
    world.model.replies = [WRONG_FIX, model.Hang("Let me")]
    job = world.label(wait=False)
    assert world.model.hanging.wait(120)
    job.signal(number)
    result = job.wait()

    assert (result.code, result.outcome, len(result.run.calls)) == (2, "error", 2)
    assert WRONG in world.file("gpte/issue-1", "cart.py")
    assert "Cancelled" in world.comments()[0]
    assert "Traceback" not in result.log


def test_a_signal_does_not_interrupt_publishing(world):
    world.model.replies = [FIX]
    world.github.before("POST /pulls$", lambda _: world.jobs[0].signal(signal.SIGTERM))

    assert (world.label().outcome, len(world.pulls)) == ("passed", 1)


def test_a_rejected_push_hands_over_the_patch(world):
    world.github.fail(faults.Status(403, "Forbidden"), "GIT push", forever=True)
    world.model.replies = [FIX]
    result = world.label()

    assert (result.outcome, result.outputs["branch"], world.pulls) == ("error", "", [])
    assert f"+{FIXED}" in world.comments()[0]


def test_with_no_room_for_the_record_the_work_is_still_published(world):
    world.model.replies = [FIX]
    result = world.label(env={"RUNNER_TEMP": "/dev/null"})

    assert (result.outputs["run-file"], len(world.pulls)) == ("", 1)
    assert "could not be saved" in world.comments()[0]


@pytest.mark.parametrize("setting", ["", "PASSWORD = 'x7-Kq92mVw'\n"])
def test_a_change_with_no_other_copy_is_logged_unless_its_file_holds_a_secret(world, setting):
    world.push("main", {"cart.py": f"{CART}{setting}RATE = 1\n"})
    world.github.fail(faults.Status(403, "Forbidden"), "GIT push", forever=True)
    world.model.replies = [FIX]
    result = world.label(env={"RUNNER_TEMP": "/dev/null", "DB_PASSWORD": "x7-Kq92mVw"})

    assert (f"+{FIXED}" in result.log) == (not setting)
    assert ("neither delivered nor saved" in result.log) == bool(setting)
