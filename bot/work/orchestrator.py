"""Solves a task, saves the run and delivers it. Every way in to gpte comes through here.

The action, the command line and the library each build a `Task` and a `Session`, and no more.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot import agent
from bot.agent import Start, Tools
from bot.agent.prompts import join, tagged
from bot.errors import Cancelled
from bot.run import FINISHED, Delivery, Marks, Outcome, Run, Task, recorded
from bot.text import checklist
from bot.work.claims import claimed_on
from bot.work.destination import Destination, PlanStore
from bot.work.journal import Journal
from bot.work.plans import current_plan, next_step, tick_step
from bot.work.secret_patches import mark_secret_patches
from bot.work.shortfall import Shortfall
from bot.work.signals import shielded
from bot.work.tested_tree import has_unrun_commands, recorded_tree, tree_to_deliver

QUESTION_ROUNDS = 5
PAID_BEFORE = "This is the saved change of an earlier run. Its cost was paid then."


@dataclass(frozen=True)
class Session:
    tools: Tools
    destination: Destination
    journal: Journal
    plan: PlanStore | None = None
    answer: Callable[[str], str] = lambda question: ""
    """Puts the model's questions to a person. With no answer, the run ends as `asked`."""
    checkpoint: Callable[[Run], None] = lambda run: None
    """Called after each delivery, in case the job dies before it ends."""
    shortfalls: Sequence[Shortfall] = ()
    """Of earlier runs, if this session takes their work up again."""


def carry_out(task: Task, session: Session) -> Run:
    """One run, from the task to its delivery."""
    return deliver(solve(task, session), session)


def solve(task: Task, session: Session, start: Start | None = None) -> Run:
    """One run, saved but not yet delivered."""
    tools = session.tools
    if task.mode not in ("ask", "plan", "review"):
        session.destination.check_reachable()
    start = _with_claims(start or session.destination.start(), task, session)
    if task.command and not start.draft:
        scaffolded, warning = agent.scaffold(task, tools.workspace.tree(start.base), tools)
        start = replace(start, draft=scaffolded.id, warning=warning)

    task, tools = session.destination.prepare(task, tools)
    owed = [
        path
        for shortfall in session.shortfalls
        if bool(shortfall.step) == start.is_step
        for path in shortfall.open_paths(tools.workspace, start.base)
    ]
    run = _saved(agent.solve(task, start, tools, owed), session)
    with recorded(run):
        for _ in range(QUESTION_ROUNDS):
            answer = session.answer(run.summary) if run.outcome == "asked" else ""
            if not answer:
                break
            task = with_answer(task, run.summary, answer)
            again = agent.solve(task, start, tools.after([run]), owed)
            again.calls, again.budget = run.calls + again.calls, run.budget
            run = _saved(again, session, replacing=run)
    return run


def _with_claims(start: Start, task: Task, session: Session) -> Start:
    if not (start.before or start.origin):  # The work begins afresh.
        return start
    claimed = claimed_on(session.destination.commits(), undoing=task.mode == "undo")
    return replace(start, mends=(*start.mends, *claimed))


def _saved(run: Run, session: Session, replacing: Run | None = None) -> Run:
    with shielded(run):
        with recorded(run):
            mark_secret_patches(run, session.tools)
        return session.journal.add(run, replacing=replacing)


def deliver(run: Run, session: Session, marks: Marks | None = None) -> Run:
    """Hand a run to its destination. If that fails, the patch is still in the saved record."""
    if marks:
        run.mark(marks)
    with shielded(run):
        session.journal.add(run, replacing=run)
        solved_as = run.outcome
        with recorded(run):
            session.destination.deliver(run, session.tools)
        stopped_halfway = run.outcome != solved_as and (run.delivery.commit or run.delivery.branch)
        with recorded(run):
            if session.plan and run.marks.step and run.done:
                tick_step(session.plan, run)
        if (run.undelivered or stopped_halfway) and run.outcome == "error":
            run.note_delivery(solved_as=solved_as)
        session.journal.save()
        session.checkpoint(run)
    return run


def deliver_again(run: Run, session: Session, *, since: str | None = None) -> Run:
    """Deliver a saved run whose delivery failed. No model is called.

    `since` is where the run's branch began, if the destination is another and lacks all of it.
    """
    workspace = session.tools.workspace
    solved_as = run.delivery.solved_as or run.outcome
    was_pushed, commit = not (run.undelivered or since), run.delivery.commit
    run.outcome, run.problem, run.cancelled, run.delivery = solved_as, "", False, Delivery()
    if solved_as in ("error", "over-budget"):
        run.problem = "The run had stopped before it was finished."
    if PAID_BEFORE not in run.notes:
        run.notes.append(PAID_BEFORE)
    start = session.destination.start()
    session.destination.check_reachable()
    recheck = has_unrun_commands(run, session.tools)
    if since and since != run.base:
        whole = workspace.diff(workspace.tree(since), recorded_tree(run, workspace))
        run.base, run.patch, recheck = since, whole, True
    if was_pushed:  # Only the pull request is lacking. What people have pushed since then stands.
        if start.base == (commit or run.base) and not recheck:
            run.note_delivery(commit=commit)
            return deliver(run, session)
        return deliver_as_it_stands(run, session)
    tree = tree_to_deliver(run, start, session.tools, recheck=recheck)
    # The base may be the same tree under another commit, or may have the change by now.
    run.base, run.tree = start.base, tree.id
    run.patch = workspace.diff(workspace.tree(start.base), tree)
    if not run.patch:
        run.evidence = None
        if solved_as in FINISHED:  # Red or unfinished work is still so after a person applied it.
            run.outcome = "unchanged"
    return deliver(run, session)


def deliver_as_it_stands(run: Run, session: Session) -> Run:
    """Test the work that the destination has already, and report on it. No model is called."""
    start, tools = _with_claims(session.destination.start(), run.task, session), session.tools
    agent.verify(run, replace(start, draft=tools.workspace.tree(start.base).id), tools)
    return deliver(run, session)


def resume(task: Task, session: Session, last: Outcome | None) -> None:
    """Go on with the plan's open steps, or else with the task, whose last run ended as `last`."""
    plan = current_plan(session.plan, session.destination)
    if next_step(plan):
        follow_plan(plan, task, session)
    elif plan:
        session.journal.add(Run(task=task, notes=["Every step of the plan is done."]))
    elif last in FINISHED:
        session.journal.add(Run(task=task, notes=["The last request for a change is finished."]))
    else:
        start = replace(session.destination.start(), recheck=last == "failing")
        deliver(solve(task, session, start), session)


def follow_plan(plan: str, task: Task, session: Session) -> None:
    """One commit for each open step, on one budget, up to the first step that does not finish."""
    runs: list[Run] = []
    while step := next_step(plan):
        steps = checklist.steps(plan)
        times_done = sum(run.marks.step == step.key for run in runs)
        if times_done >= sum(other.key == step.key for other in steps):
            runs[-1].notes.append("A finished step is open again, so gpte stopped the plan here.")
            return
        session.tools.progress(f"Step: {step.text}")
        # A step's details are the indented lines below it, which the plan in the background has.
        request = {
            "prompt": join(step.text, session.tools.prompts["step"]),
            "background": join(task.prompt, task.background, plan),
            "mode": "edit",
        }
        owed = [one for one in session.shortfalls if one.step == step.key and not times_done]
        with_money_left = replace(session, tools=session.tools.after(runs), shortfalls=owed)
        start = replace(session.destination.start(), is_step=True)
        run = solve(task.model_copy(update=request), with_money_left, start)
        run.notes.append(f"This is step {steps.index(step) + 1} of the plan's {len(steps)}.")
        runs.append(deliver(run, with_money_left, Marks(step=step.key)))
        if not run.done:
            return
        if run.cancelled:
            if sum(not other.ticked for other in steps) > 1:
                raise Cancelled
            return  # The signal came too late to stop anything.
        plan = current_plan(session.plan, session.destination)


def with_answer(task: Task, question: str, answer: str) -> Task:
    background = join(task.background, tagged("questions", question), tagged("answers", answer))
    mode = "edit" if task.mode == "clarify" else task.mode
    return task.model_copy(update={"mode": mode, "background": background})
