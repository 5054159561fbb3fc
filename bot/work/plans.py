"""A plan is Markdown with a checklist. Git, not the ticks, knows which steps are done."""

from collections.abc import Callable, Iterator, Sequence

from bot.agent.prompts import join
from bot.agent.tools import Tools
from bot.run import Run, Task
from bot.text.checklist import PlanStep, steps, tick
from bot.workspace import Commit, standing

TRAILER = "Gpte-Step"
FINISHED = ("passed", "untested", "unchanged")


def reconcile(plan: str, commits: Sequence[Commit]) -> str:
    """Make the ticks agree with the branch. A tick with no commit is a step to skip, and stays."""
    commits = standing(commits)
    for step in steps(plan):
        commit = _done_in(step, commits)
        if commit or step.commit:
            plan = tick(plan, step, commit, done=bool(commit))
    return plan


def settle(plan: str) -> str:
    """After a merge, finished steps stay ticked though no branch has their commits."""
    for step in steps(plan):
        if step.ticked:
            plan = tick(plan, step, None)
    return plan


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


def _done_in(step: PlanStep, commits: Sequence[Commit]) -> str | None:
    for commit in commits:
        named = step.commit and commit.id.startswith(step.commit)
        mine = commit.trailer(TRAILER) == step.key
        if named or (mine and commit.trailer("Gpte-Outcome") in FINISHED):
            return commit.id
    return None
