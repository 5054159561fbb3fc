"""Keeps a plan in the comment that gpte wrote it in, where a writer can edit it."""

from collections.abc import Iterable
from dataclasses import dataclass

from bot.forge.types import Comment
from bot.pulls.connection import Connection
from bot.pulls.ledger import entries
from bot.pulls.markers import read_section, replace_section
from bot.run import Run
from bot.text import checklist
from bot.work import plans


@dataclass(frozen=True)
class Plan:
    comment: Comment
    text: str


def find(link: Connection, numbers: Iterable[int]) -> Plan | None:
    """The latest plan on these issues and pull requests."""
    comments = [comment for number in numbers for comment in link.github.comments(number)]
    planned = [c for c, entry in entries(link, comments) if entry.outcome == "planned"]
    for comment in sorted(planned, key=lambda comment: -comment.id):
        if text := read_section("plan", comment.body):
            return Plan(comment, text)
    return None


def update(link: Connection, plan: Plan, text: str) -> None:
    if text != plan.text:
        link.github.edit_comment(plan.comment.id, replace_section("plan", plan.comment.body, text))


def tick(link: Connection, numbers: Iterable[int], run: Run) -> None:
    """Reads the plan again, since a person may have edited it while the step ran."""
    plan = find(link, numbers)
    if not plan or (run.patch and not run.delivery.commit):
        return
    for step in checklist.steps(plan.text):
        if step.key == run.state[plans.TRAILER] and not step.ticked:
            update(link, plan, checklist.tick(plan.text, step, run.delivery.commit))
