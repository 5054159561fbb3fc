"""Runs tasks side by side without their total passing the budget."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Literal

from bot.bench.problem import Problem, Score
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
        self._running: dict[str, tuple[Problem, float, bool]] = {}
        self._done: SimpleQueue[Score] = SimpleQueue()

    def run(self, problems: Sequence[Problem]) -> Ending:
        try:
            return self._work_through(deque(problems))
        except KeyboardInterrupt:
            self.trial.stop.set()
            deadline = monotonic() + GRACE_SECONDS
            with suppress(Empty, KeyboardInterrupt):
                while self._running:
                    self._collect(max(deadline - monotonic(), 0))
            return "interrupted"

    def _work_through(self, waiting: deque[Problem]) -> Ending:
        ending: Ending = "done"
        errors = 0
        while self._running or (waiting and ending == "done"):
            idle = min(self.jobs - len(self._running), len(waiting)) if ending == "done" else 0
            for sharers in range(idle, 0, -1):
                self._start(waiting.popleft(), max(self.free, 0) / sharers)
            problem, alone, score = self._collect()
            if score.finished:
                errors = 0
            elif score.outcome != "over-budget":
                errors += 1
                ending = "errors" if errors >= ERRORS_IN_A_ROW else ending
            elif not alone:
                # What is too little for several tasks may still do for one at a time.
                self.jobs = 1
                waiting.appendleft(problem)
            else:
                ending = "over-budget"
        return ending

    def _start(self, problem: Problem, share: float) -> None:
        share = min(share, self.trial.config.budget)
        self.free -= share
        self._running[problem.id] = problem, share, self.jobs == 1
        # A daemon, so that a stream which hangs cannot keep the process from ending.
        threading.Thread(
            target=lambda: self._done.put(self.trial(problem, share)), daemon=True
        ).start()

    def _collect(self, timeout: float | None = None) -> tuple[Problem, bool, Score]:
        """The next task to end, and whether it had the money to itself."""
        score = self._done.get(timeout=timeout)
        problem, share, alone = self._running.pop(score.id)
        self.free += share - (score.cost or 0)
        self.record(score)
        return problem, alone, score
