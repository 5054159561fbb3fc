"""Keeps the status comment current while a run goes on: the step, the time and the money."""

import threading
import time
from contextlib import suppress
from dataclasses import replace

from bot import report
from bot.agent import Tools
from bot.errors import ForgeError
from bot.pulls.comments import Status
from bot.report.layout import name
from bot.run import Run, Spend
from bot.work.journal import Journal

SHORTEST_PAUSE = 15.0
"""Seconds between two edits. Later, it is a quarter of the time so far: 25 edits in 90 minutes."""


class LiveStatus:
    def __init__(self, status: Status, journal: Journal, log_url: str | None) -> None:
        self._status = status
        self._journal = journal
        self._earlier = len(journal.runs)
        self._log = f" [Log]({log_url})" if log_url else ""
        self._step = ""
        self._run: Run | None = None
        self._began = time.monotonic()
        self._ended = threading.Event()
        self._writing = threading.Lock()

    def begin(self) -> None:
        self._status.show(f"gpte is working on this.{self._log}")
        threading.Thread(target=self._keep_current, daemon=True).start()

    def end(self) -> None:
        """After this, no edit can overwrite the result."""
        with self._writing:
            self._ended.set()

    def watching(self, tools: Tools) -> Tools:
        def progress(text: str) -> None:
            self._step = tools.redact(text)
            tools.progress(text)

        def watch(run: Run) -> None:
            self._run = run

        return replace(tools, progress=progress, watch=watch)

    def update(self) -> None:
        """Also books what is spent so far, in case the runner dies."""
        with self._writing, suppress(ForgeError):
            if self._ended.is_set():
                return
            under_way = [self._run] if self._run else []
            runs = {run.id: run for run in (*under_way, *self._journal.runs[self._earlier :])}
            spent = report.money(Spend.total(run.spend for run in runs.values()))
            minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
            step = f" Step: {name(self._step)}." if self._step else ""
            so_far = f"After {minutes} min {seconds} s, it has spent {spent}."
            text = f"gpte is working on this.{step} {so_far}{self._log}"
            self._status.show(text, list(runs.values()))

    def _keep_current(self) -> None:
        while not self._ended.wait(pause_after(time.monotonic() - self._began)):
            self.update()


def pause_after(seconds: float) -> float:
    return max(SHORTEST_PAUSE, seconds / 4)
