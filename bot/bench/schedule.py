"""Runs tasks side by side without their total passing the budget."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Literal

from bot.bench.datasets import Exercise
from bot.bench.score_log import Score
from bot.bench.trial import Trial

ERRORS_IN_A_ROW = 3
GRACE_SECONDS = 5

Ending = Literal["done", "over-budget", "errors", "interrupted"]


@dataclass
class Schedule:
    """A task starts with a share set aside for it, and gives back what it did not spend."""

    trial: Trial
    free: float
    """Dollars neither spent nor set aside."""
    jobs: int
    record: Callable[[Score], None]

    def __post_init__(self) -> None:
        self._running: dict[str, tuple[Exercise, float, bool]] = {}
        self._done: SimpleQueue[Score] = SimpleQueue()

    def run(self, exercises: Sequence[Exercise]) -> Ending:
        try:
            return self._work_through(deque(exercises))
        except KeyboardInterrupt:
            self.trial.stop.set()
            deadline = monotonic() + GRACE_SECONDS
            with suppress(Empty, KeyboardInterrupt):
                while self._running:
                    self._collect(max(deadline - monotonic(), 0))
            for exercise, _, _ in self._running.values():
                self.record(self.trial.abandoned(exercise))
            return "interrupted"

    def _work_through(self, waiting: deque[Exercise]) -> Ending:
        ending: Ending = "done"
        errors = 0
        while self._running or (waiting and ending == "done"):
            if ending == "done":
                idle = min(self.jobs - len(self._running), len(waiting))
                for sharers in range(idle, 0, -1):
                    self._start(waiting.popleft(), max(self.free, 0) / sharers)
            exercise, alone, score = self._collect()
            if score.finished:
                errors = 0
            elif score.outcome != "over-budget":
                errors += 1
                if errors >= ERRORS_IN_A_ROW:
                    ending = "errors"
            elif not alone:
                # What is too little for several tasks may still do for one at a time.
                self.jobs = 1
                waiting.appendleft(exercise)
            else:
                ending = "over-budget"
        return ending

    def _start(self, exercise: Exercise, share: float) -> None:
        share = min(share, self.trial.config.budget)
        self.free -= share
        self._running[exercise.id] = exercise, share, self.jobs == 1
        # A daemon, so that a stream which hangs cannot keep the process from ending.
        threading.Thread(
            target=lambda: self._done.put(self.trial(exercise, share)), daemon=True
        ).start()

    def _collect(self, timeout: float | None = None) -> tuple[Exercise, bool, Score]:
        """The next task to end, and whether it had the money to itself."""
        score = self._done.get(timeout=timeout)
        exercise, share, alone = self._running.pop(score.id)
        self.free += share - (score.cost or 0)
        self.record(score)
        return exercise, alone, score
