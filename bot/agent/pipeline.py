"""Task in, run out.

select ─ ask ─ apply ─ check ─ review ─ Run
          ▲──────┴───────┘
"""

from bot.agent.check import check
from bot.agent.draft import Draft, setback
from bot.agent.edit import edit, open_chat
from bot.agent.finish import finish, outcome
from bot.agent.job import Job, Start
from bot.agent.review import review
from bot.agent.talk import ROLES, asks, talk
from bot.agent.tools import Tools
from bot.errors import ConfigError
from bot.run import Run, Task, recorded
from bot.text.secrets import redact_run

MAX_PROMPT = 200_000


def solve(task: Task, start: Start, tools: Tools) -> Run:
    """Never raises: a failure is an outcome, on a run that has the work and the cost so far."""
    run = Run(task=task, base=start.base, budget=tools.config.budget)
    with recorded(run):
        _check_inputs(task, tools)
        job = Job(run, start, tools)
        with job.checker:
            with recorded(run):
                if task.mode in ROLES and (said := talk(job)):
                    run.outcome = said
                else:
                    _change(job)
            finish(job)
    return redact_run(run, tools.redact)


def _change(job: Job) -> None:
    job.checker.start()  # The baseline runs while the model thinks.
    if job.first.tree.id != job.base.id or job.task.mode == "fix":
        job.drafts.append(job.first)
        check(job)
    if job.task.mode == "undo" or not (job.task.prompt or job.draft.needs_repair):
        return

    chat = open_chat(job)
    for attempt in range(1 if job.task.lite else job.tools.config.attempts):
        edit(job, chat)
        check(job)
        if not job.run.verdicts and asks(job.draft.summary):
            return
        if not job.draft.needs_repair:
            break
        if attempt and (reason := setback(job.drafts)):
            job.note(reason)
            break
    review(job, chat)


def verify(run: Run, start: Start, tools: Tools) -> None:
    """Check a finished run's change again as `start.draft`, after a rebase. Calls no model."""
    held, run.base = run.held, start.base
    job = Job(run, start, tools)
    job.drafts.append(Draft(job.first.tree, run.title, run.summary, tuple(run.missing)))
    with job.checker:
        job.checker.start()
        finish(job)
    run.held += held
    if not run.problem:
        run.outcome = outcome(run)


def _check_inputs(task: Task, tools: Tools) -> None:
    """What can be refused is refused before any money is spent."""
    if len(task.prompt) > MAX_PROMPT:
        raise ConfigError(f"The request is over {MAX_PROMPT:,} characters.", "Shorten it.")
    if task.prompt and task.mode != "undo":
        for role in (ROLES.get(task.mode, "edit"), *tools.config.roles):
            tools.model(role)
