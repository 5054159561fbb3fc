"""The runs of one job, on disk as soon as they exist."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from bot.run import Delivery, Outcome, Run, Spend, Task, recorded
from bot.text.secrets import Redactor, redact_run


@dataclass
class Journal:
    """A job is one event, one command or one call of the library. A plan gives it several runs."""

    redact: Redactor = field(default_factory=lambda: Redactor(()))
    path: Path | None = None
    """Where the record is saved. With none, it is only kept in memory."""
    runs: list[Run] = field(default_factory=list)
    saved: bool = False
    superseded: Run | None = None
    """A run that the next one is asked to improve on, so that it is not the result."""

    def add(self, run: Run, *, replacing: Run | None = None) -> Run:
        self.runs = [*(other for other in self.runs if other is not replacing), run]
        self.save()
        return run

    @contextmanager
    def catching(self, task: Task) -> Iterator[None]:
        """A failure goes on the run that was under way, or on a new one for this task.

        A plan's step that has been delivered is over, so it keeps its outcome.
        """
        count = len(self.runs)
        try:
            yield
        except BaseException:
            if len(self.runs) == count:
                self.runs.append(Run(task=task))
            elif (last := self.runs[-1]).marks.step and last.done:
                note = "The plan stopped between two steps. The finished steps are kept."
                self.runs.append(Run(task=task, notes=[note]))
            with recorded(self.runs[-1]):
                raise
            self.save()

    @property
    def spend(self) -> Spend:
        return Spend.total(run.spend for run in self.runs)

    @property
    def result(self) -> Run:
        """The worst run, and of those the last, with the others attached. It is redacted."""
        standing = [run for run in self.runs if run is not self.superseded] or self.runs
        worst = max(reversed(standing), key=lambda run: get_args(Outcome).index(run.outcome))
        others = [run for run in self.runs if run is not worst]
        return redact_run(worst.model_copy(update={"others": others}), self.redact)

    @property
    def delivery(self) -> Delivery:
        """Where the work is. A run that changed nothing does not hide an earlier one's commit."""
        for run in (self.result, *reversed(self.runs)):
            if run.delivery.branch:
                return run.delivery
        return self.runs[-1].delivery

    def save(self) -> None:
        """A full disk must not stop the delivery, so a failure is only noted."""
        if not self.path:
            return
        try:
            self.result.save(self.path)
            self.saved = True
        except OSError as error:
            note = f"The run record could not be saved: {error.strerror}."
            if note not in self.runs[-1].notes:
                self.runs[-1].notes.append(note)


def load_runs(path: Path) -> list[Run]:
    """The runs in a saved record, with the one that was its result last."""
    run = Run.load(path)
    others, run.others = run.others, []
    return [*others, run]
