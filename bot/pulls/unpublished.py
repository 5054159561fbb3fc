"""What solve stages may have spent that no publish stage has booked.

Their token cannot write to the month's ledger, so GitHub's list of workflow runs stands in for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.forge.types import WorkflowRun
from bot.pulls.connection import Host

UNDER_WAY = ("in_progress", "queued", "pending")
HALTED = ("waiting", "failure", "cancelled", "timed_out")
"""A run that waits for approval, was refused it, or was killed."""
WITH_TASKS = ("schedule", "workflow_dispatch")


@dataclass(frozen=True)
class Attempt:
    """One attempt at a workflow run. A re-run is another."""

    workflow: str
    """The path of the workflow's file."""
    run: int
    number: int

    @property
    def key(self) -> str:
        return attempt_key(self.run, self.number)


def attempt_key(run: int | str, number: int) -> str:
    """The ledger has this key once the attempt is accounted for."""
    return f"workflow-{run}-{number}"


def earlier_attempts(host: Host, own: Attempt) -> dict[str, float]:
    return {attempt_key(own.run, number): _budget(host, "") for number in range(1, own.number)}


def unpublished(host: Host, own: Attempt, since: str) -> dict[str, float]:
    """The most that each other attempt since that date can have spent, by its key."""
    most = earlier_attempts(host, own)
    for run in _runs(host, own, since):
        for number in range(1, run.attempts + 1):
            most[attempt_key(run.id, number)] = _budget(host, run.event)
    most.pop(own.key, None)
    return most


def _runs(host: Host, own: Attempt, since: str) -> Iterator[WorkflowRun]:
    """Of two runs that are under way, the later one makes room for the earlier."""
    for status in (*UNDER_WAY, *HALTED):
        for run in host.link.github.workflow_runs(own.workflow, status, since):
            if status in HALTED or run.id <= own.run:
                yield run


def _budget(host: Host, event: str) -> float:
    tasks = host.config.tasks if event in WITH_TASKS else ()
    return max(host.settings().budget, sum(host.settings(name).budget for name in tasks))
