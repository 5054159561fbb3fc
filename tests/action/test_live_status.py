import threading

from bot.action.live_status import pause_after
from bot.pulls.markers import read_state
from tests.shop import REPAIR, WRONG_FIX


def test_the_comment_shows_the_step_the_time_and_the_money_while_the_model_thinks(world):
    edited, seen = threading.Semaphore(0), []

    def slow_repair(request):
        world.github.fail(lambda request: edited.release(), "PATCH", forever=True)
        # By the third edit from now, one that was written during this call has been stored.
        assert all(edited.acquire(timeout=60) for _ in range(3))
        seen.extend(world.comments())
        return REPAIR

    world.model.replies = [WRONG_FIX, slow_repair]
    run = world.label(env={"STATUS_PAUSE": "0.2"}).run

    assert "Step: `Asking anthropic/" in seen[0]
    assert " s, it has spent $0.0" in seen[0]
    assert read_state(seen[0])["runs"] == {run.id: {"dollars": run.calls[0].cost}}
    assert "Tests pass" in world.comments()[0]


def test_the_longest_job_edits_its_comment_a_few_dozen_times():
    seconds = edits = 0
    while seconds < 90 * 60:
        seconds, edits = seconds + pause_after(seconds), edits + 1
    assert edits == 25
