"""What the orchestrator needs from a way in: a place for the work, and a place for its plan."""

from collections.abc import Sequence
from typing import Protocol

from bot.agent import Start, Tools
from bot.run import Run, Task
from bot.workspace import Commit


class Destination(Protocol):
    """A pull request, a local branch or a work tree."""

    def start(self) -> Start:
        """Where the next run begins."""
        ...

    def check_reachable(self) -> None:
        """Raises, before any money is spent, if a change could not be delivered."""
        ...

    def prepare(self, task: Task, tools: Tools) -> tuple[Task, Tools]:
        """The next run's task and tools, with what this place asks of it and lets it spend."""
        ...

    def deliver(self, run: Run, tools: Tools) -> None:
        """Fills in `run.delivery` as it goes, so that a failure halfway hides nothing."""
        ...

    def commits(self) -> Sequence[Commit]:
        """The commits of this work so far, newest first."""
        ...

    def merged(self, plan: str) -> bool:
        """Whether the commits of the plan's ticked steps have left through a merge."""
        ...


class RefreshDestination(Destination, Protocol):
    """A destination that remembers the inputs of the last refresh that it was handed."""

    def base(self) -> str:
        """The commit that the refresh is about."""
        ...

    def last_fingerprint(self) -> str | None: ...


class PlanStore(Protocol):
    """A comment or a file, which a person may edit at any time."""

    def read(self) -> str:
        """The plan as it stands at this moment. Empty if there is none."""
        ...

    def write(self, plan: str) -> None: ...
