"""A plan is Markdown with a checklist. Git, not the ticks, knows which steps are done."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bot.agent.prompts import join
from bot.agent.tools import Tools
from bot.run import Run, Task
from bot.workspace import Commit, standing

TRAILER = "Gpte-Step"
FINISHED = ("passed", "untested", "unchanged")
ITEM = re.compile(r" ?(?:[-*+]|\d+[.)]) +\[([ xX])\] +(.+?)(?: \(([0-9a-f]{7,40})\))?\s*")


@dataclass(frozen=True)
class PlanStep:
    line: int
    text: str
    ticked: bool
    commit: str | None

    @property
    def key(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:12]

    def done_in(self, commits: Sequence[Commit]) -> str | None:
        """The commit that finished this step, if the branch still has it."""
        for commit in commits:
            named = self.commit and commit.id.startswith(self.commit)
            mine = commit.trailer(TRAILER) == self.key
            if named or (mine and commit.trailer("Gpte-Outcome") in FINISHED):
                return commit.id
        return None


def steps(plan: str) -> list[PlanStep]:
    found = ((number, ITEM.fullmatch(line)) for number, line in enumerate(plan.split("\n")))
    return [PlanStep(number, m[2], m[1] != " ", m[3]) for number, m in found if m]


def reconcile(plan: str, commits: Sequence[Commit]) -> str:
    """Make the ticks agree with the branch. A tick with no commit is a step to skip, and stays."""
    commits = standing(commits)
    for step in steps(plan):
        commit = step.done_in(commits)
        if commit or step.commit:
            plan = tick(plan, step, commit, done=bool(commit))
    return plan


def settle(plan: str) -> str:
    """After a merge, finished steps stay ticked though no branch has their commits."""
    for step in steps(plan):
        if step.ticked:
            plan = tick(plan, step, None)
    return plan


def tick(plan: str, step: PlanStep, commit: str | None, *, done: bool = True) -> str:
    lines = plan.split("\n")
    lines[step.line] = f"- [{'x' if done else ' '}] {step.text}" + (
        f" ({commit[:7]})" if commit else ""
    )
    return "\n".join(lines)


def work_through(
    plan: str, task: Task, tools: Tools, deliver: Callable[[Task, PlanStep, Tools], Run]
) -> Iterator[tuple[Run, str]]:
    """Do the open steps on one budget, up to the first that does not finish.

    `deliver` solves one step and commits it with the trailer. Yields each run, and the plan as it
    then stands.
    """
    runs: list[Run] = []
    for step in steps(plan):
        if step.ticked:
            continue
        # A step's details are the indented lines below it, which the plan in the background has.
        request = join(step.text, tools.prompts["step"])
        background = join(task.prompt, task.background, plan)
        one = task.model_copy(update={"prompt": request, "background": background, "mode": "edit"})
        runs.append(run := deliver(one, step, tools.after(runs)))
        finished = run.outcome in FINISHED
        if finished:
            plan = tick(plan, step, run.delivery.commit)
        yield run, plan
        if not finished:
            return
