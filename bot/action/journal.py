"""The runs of one job, on disk as soon as they exist."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from bot.run import Outcome, Run, Spend, Task, recorded
from bot.text.secrets import Redactor, redact_run


class Journal:
    def __init__(self, path: Path, redact: Redactor) -> None:
        self.path = path
        self.redact = redact
        self.runs: list[Run] = []
        self.saved = False

    def add(self, run: Run) -> Run:
        self.runs.append(run)
        self.save()
        return run

    @contextmanager
    def catching(self, task: Task) -> Iterator[None]:
        """A failure goes on the run that was under way, or on a new one for this task."""
        count = len(self.runs)
        try:
            yield
        except BaseException:
            with recorded(self.runs[-1] if len(self.runs) > count else self.add(Run(task=task))):
                raise

    @property
    def spend(self) -> Spend:
        return Spend.total(run.spend for run in self.runs)

    @property
    def result(self) -> Run:
        """The worst run, and of those the last, with the others attached."""
        worst = max(reversed(self.runs), key=lambda run: get_args(Outcome).index(run.outcome))
        others = [run for run in self.runs if run is not worst]
        return redact_run(worst.model_copy(update={"others": others}), self.redact)

    def save(self) -> None:
        """With a full disk, the comment still has the patch and the cost."""
        try:
            self.result.save(self.path)
            self.saved = True
        except OSError as error:
            note = f"The run record could not be saved: {error.strerror}."
            self.runs[-1].notes += [note] if note not in self.runs[-1].notes else []
