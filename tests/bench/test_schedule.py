import signal
import threading
from dataclasses import dataclass, field

import pytest

from bot.bench.datasets import Exercise
from bot.bench.schedule import Schedule
from bot.bench.score_log import Score
from bot.bench.trial import Agent, Trial
from bot.config import Config
from bot.models.protocol import Reply, Request
from bot.run import Usage

PROBLEMS = [Exercise(str(number), "", None) for number in range(10)]


@dataclass
class Priced:
    """A trial that needs one dollar, and notes the most that could have been spent at once."""

    config: Config = field(default_factory=lambda: Config(budget=3))
    promised: float = 0
    most: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, exercise, share):
        paid = share >= 1
        with self.lock:
            self.promised += share
            self.most = max(self.most, self.promised)
        threading.Event().wait(0.005)
        with self.lock:
            self.promised -= share - paid
        outcome = "passed" if paid else "over-budget"
        return Score(
            id=exercise.id, solved=paid, cost=paid, seconds=0, outcome=outcome, finished=paid
        )


@pytest.mark.parametrize("jobs", [1, 3, 16])
@pytest.mark.parametrize(("budget", "solved"), [(0, 0), (2.5, 2), (7.5, 7), (100, 10)])
def test_the_total_holds_and_is_used_up_whatever_the_jobs(jobs, budget, solved):
    trial, scores = Priced(), []
    ending = Schedule(trial, budget, jobs, scores.append).run(PROBLEMS)
    assert trial.most <= budget + 1e-9
    assert sum(score.solved for score in scores) == solved
    assert ending == ("done" if solved == 10 else "over-budget")


def test_an_outage_stops_the_bench_early():
    class Down(Priced):
        def __call__(self, exercise, share):
            return Score(id=exercise.id, solved=None, cost=0, seconds=0, finished=False)

    scores = []
    assert Schedule(Down(), 5, 1, scores.append).run(PROBLEMS) == "errors"
    assert len(scores) == 3


def test_a_task_that_does_not_stop_in_time_still_counts_what_it_spent(monkeypatch):
    class Paid:
        name = "openai/own"

        def complete(self, request, on_text):
            return Reply("Done.", Usage(input=1000, output=500))

    def stuck(prompt, directory, model):
        model.complete(Request("", (), 100), print)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        released.wait()

    monkeypatch.setattr("bot.bench.schedule.GRACE_SECONDS", 0)
    released, scores = threading.Event(), []
    config = Config().override(prices={"openai/own": {"input": 1000, "output": 2000}})
    trial = Trial(Agent(stuck, frozenset({"model"})), Paid, config, {})
    usual = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        assert Schedule(trial, 5, 1, scores.append).run(PROBLEMS) == "interrupted"
    finally:
        signal.signal(signal.SIGUSR1, usual)
        released.set()
    assert [(score.cost, score.calls, score.finished) for score in scores] == [(2, 1, False)]
