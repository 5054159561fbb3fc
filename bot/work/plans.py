"""A plan is Markdown with a checklist. Git, not the ticks, knows which steps are done."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.disk import write_whole
from bot.errors import ConfigError
from bot.run import FINISHED, Run, Trailer
from bot.text import checklist
from bot.text.checklist import PlanStep
from bot.text.decoding import decode
from bot.work.destination import Destination, PlanStore
from bot.workspace import Commit, standing


@dataclass(frozen=True)
class PlanFile:
    path: Path

    def read(self) -> str:
        plan = decode(self.path.read_bytes(), str(self.path)) if self.path.is_file() else ""
        if not checklist.steps(plan):
            remedy = "Add `- [ ]` lines, or use --plan again."
            raise ConfigError(f"{self.path} has no steps.", remedy)
        return plan

    def write(self, plan: str) -> None:
        write_whole(self.path, plan.encode())


def current_plan(store: PlanStore | None, destination: Destination) -> str:
    """The plan as a person last left it, ticked as far as the branch has come."""
    stored = store.read() if store else ""
    if not (store and stored):
        return ""
    if destination.merged(stored):
        plan = _without_commits(stored)
    else:
        plan = _reconciled(stored, destination.commits())
    if plan != stored:
        store.write(plan)
    return plan


def next_step(plan: str) -> PlanStep | None:
    return next((step for step in checklist.steps(plan) if not step.ticked), None)


def tick_step(store: PlanStore, run: Run) -> None:
    """The plan is read again, since a person may have edited it while the step ran."""
    plan = store.read()
    for step in checklist.steps(plan):
        if step.key == run.marks.step and not step.ticked:
            store.write(checklist.tick(plan, step, run.delivery.commit))
            return


def _reconciled(plan: str, commits: Sequence[Commit]) -> str:
    """Make the ticks agree with the branch. A tick with no commit is a step to skip, and stays."""
    unclaimed = standing(commits)[::-1]
    for step in checklist.steps(plan):
        commit = next((commit for commit in unclaimed if _finishes(commit, step)), None)
        if commit:
            unclaimed.remove(commit)  # Two steps may have the same words.
            plan = checklist.tick(plan, step, commit.id)
        elif step.ticked and step.commit:
            plan = checklist.tick(plan, step, None, done=False)
    return plan


def _finishes(commit: Commit, step: PlanStep) -> bool:
    # An open step's own words may end in a commit's id.
    if step.ticked and step.commit and commit.id.startswith(step.commit):
        return True
    return commit.trailer(Trailer.STEP) == step.key and commit.trailer(Trailer.OUTCOME) in FINISHED


def _without_commits(plan: str) -> str:
    """After a merge, finished steps stay ticked though no branch has their commits."""
    for step in checklist.steps(plan):
        if step.ticked:
            plan = checklist.tick(plan, step, None)
    return plan
