"""Task in, run out. Only this file decides a run's result.

select ─ ask ─ apply ─ check ─ review ─ Run
          ▲──────┴───────┘
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from bot.agent.chat import Chat
from bot.agent.check import check, stood_by
from bot.agent.draft import Draft, Words, best, setback
from bot.agent.edit import edit
from bot.agent.guard import hold_back
from bot.agent.job import Job, Start, Tools, open_job
from bot.agent.opening import edit_prompts
from bot.agent.placing import still_owed
from bot.agent.running import compare_again, with_commands
from bot.agent.serving import Unfinished, hear
from bot.checks.blind_spots import lost_rejects
from bot.config import Role, RoleConfig
from bot.errors import Cancelled, ConfigError, EmptyReply, ModelError, OverBudget
from bot.report.commits import mark_lost_rejects
from bot.run import Outcome, Run, Task, recorded
from bot.text.outbound import code
from bot.text.secrets import redact_run

Result = TypeVar("Result")

MAX_PROMPT = 200_000

TALKS: dict[str, Role] = {"ask": "edit", "clarify": "clarify", "plan": "plan", "review": "review"}
"""The modes that start by talking. Each has the prompt of its name, and the model of a role."""


def solve(task: Task, start: Start, tools: Tools, owed: Sequence[str] = ()) -> Run:
    """Never raises: a failure is an outcome, on a run that has the work and the cost so far.

    `owed` has the files whose change an earlier run at this request left lacking.
    """
    run = Run(task=task, base=start.base, budget=tools.config.budget)
    with recorded(run):
        tools.watch(run)
        _check_inputs(task, tools)
        work(open_job(run, start, tools), owed)
    return _despite_a_signal(run, lambda: redact_run(run, tools.redact))


def _despite_a_signal(run: Run, step: Callable[[], Result]) -> Result:
    """For a step without which paid work is lost. Only the first signal raises."""
    try:
        return step()
    except Cancelled:
        run.cancelled = True
        return step()


def verify(run: Run, start: Start, tools: Tools) -> None:
    """Check a finished run's change again as `start.draft`, after a rebase. Calls no model."""
    held, run.base = run.held, start.base
    job = open_job(run, start, tools)
    mends = tuple(dict.fromkeys([*job.mends, *run.mends]))
    words = Words(run.title, run.summary, mends, run.answers, run.filled_template, run.description)
    draft = Draft(job.first, words, tuple(run.missing), tuple(run.objections))
    # The tests or the model have answered gpte's parser once, and here the model cannot.
    answered = run.evidence and run.evidence.verdict != "failing"
    job.keep(stood_by(job, draft) if answered else draft)
    with job.sandboxes():
        job.checker.start()
        _finish(job)
    run.held += held
    if not run.problem:
        run.outcome = _outcome(run)


def work(job: Job, owed: Sequence[str] = ()) -> None:
    """Fills in the job's run. Whatever stops the work, the best draft so far is kept."""
    with job.sandboxes():
        with recorded(job.run):
            if said := _talk(job):
                job.run.outcome, job.run.summary = said
            else:
                _change(job, owed)
        if job.drafts:
            _finish(job)
            _despite_a_signal(job.run, lambda: _mark_rejects(job))


def _mark_rejects(job: Job) -> None:
    """Not in `verify`, which starts from the finished change and so sees no `.rej` file go."""
    workspace = job.tools.workspace
    mark_lost_rejects(job.run, lost_rejects(workspace, job.first, workspace.tree(job.run.tree)))


def _talk(job: Job) -> tuple[Outcome, str] | None:
    """An answer, a plan or questions. None if the task is to change the code."""
    mode = job.task.mode
    if mode not in TALKS:
        return None
    reply = hear(job, TALKS[mode], mode, Draft(job.first))
    if mode == "clarify" and reply.all_clear:
        job.note("The model found nothing to clarify.")
        return None
    if mode == "plan" and reply.has_checklist:
        return "planned", reply.text
    if mode == "plan" and not reply.asks:
        raise ModelError("The model's plan has no checklist.", "Try again, or try another model.")
    if mode in ("clarify", "plan"):
        return "asked", reply.text
    return "answered", with_commands(job, reply.text, numbered=True)


def _change(job: Job, owed: Sequence[str]) -> None:
    """Edit, check and repair, and then review."""
    task, config = job.task, job.tools.config
    job.checker.start()  # The baseline runs while the model thinks.
    draft, attempts = Draft(job.first, Words(mends=job.mends), still_owed(owed)), []
    if job.first.id != job.base.id or job.recheck:
        draft = _checked(job, job.keep(draft))
        attempts.append(draft)
    if task.mode == "undo" or not (task.prompt or draft.needs_repair):
        return

    chat = Chat(job, "edit", edit_prompts(task, job.origin, config), edits=True)
    most = 1 if task.lite else config.attempts
    for number in range(most):
        last_chance = number > 0 and number == most - 1 and draft.failing
        chat.harder = last_chance and not config.roles.get("repair", RoleConfig()).effort
        draft = _checked(job, _repair(job, chat, draft) if number else edit(job, chat, draft))
        attempts.append(draft)
        if number == 0 and chat.out_of_money and _is_untouched(job, draft):
            # As `unchanged`, the request would count as done, and a plan's step would be ticked.
            raise OverBudget(
                "The model had to finish before it had made a change.",
                "If one is needed, go on with a new budget.",
            )
        if draft.halt or not draft.needs_repair:
            break
        if number > 0 and (reason := setback(attempts)):
            job.note(reason)
            break
    if not task.lite and (job.tools.steps or "review" in config.roles):
        _review(job, chat, draft)
    job.run.cut_short = _may_lack_edits(job, chat)
    if job.is_step and job.run.cut_short:
        stopped = OverBudget if chat.out_of_money else Unfinished
        undone = _to_deliver(job).words.undone
        lack = "left part of this step undone" if undone else "may not have finished this step"
        raise stopped(
            f"The model {lack}, so the step stays open.",
            "Go on with the plan, or tick the step if it is done.",
        )


def _may_lack_edits(job: Job, chat: Chat) -> bool:
    """The work was cut short, and its outcome would not say so."""
    draft = _to_deliver(job)
    if draft.missing or draft.needs_repair:
        return False
    if draft.words.unfinished or draft.words.undone:
        return True
    return chat.told_to_finish and _is_untouched(job, draft)


def _is_untouched(job: Job, draft: Draft) -> bool:
    """The model changed nothing, and nothing else says that work remains."""
    return draft.tree.id == job.first.id and not (draft.halt or draft.missing or draft.needs_repair)


def _repair(job: Job, chat: Chat, draft: Draft) -> Draft:
    """A repair that comes to nothing leaves the attempt before it."""
    what = "answer to the review" if draft.objections else "repair"
    with _unless_finished(job, "model", f"its {what} is not finished"):
        return edit(job, chat, draft)
    return job.drafts[-1]


@contextmanager
def _unless_finished(job: Job, who: str, so: str) -> Iterator[None]:
    """Notes a stage that stops early. If the model only gave no answer, the run goes on."""
    try:
        yield
    except EmptyReply:
        job.note(f"The {who} gave an empty reply, so {so}.")
    except Unfinished:
        job.note(f"The {who} kept asking for more, so {so}.")
    except (Exception, Cancelled):
        job.note(f"The {who} was interrupted, so {so}.")
        raise


def _review(job: Job, chat: Chat, draft: Draft) -> None:
    """Objections get one repair round. Those that remain stay on the draft."""
    if not draft.halt:
        draft = _checked(job, draft, final=True)
    if draft.halt or draft.tree.id == job.base.id or best(job.drafts) is not draft:
        if _to_deliver(job).tree.id != job.base.id:
            job.note("The change was not reviewed.")
        return
    draft = _reviewed(job, draft)
    chat.harder = False
    if not draft.objections:
        return
    repaired = _checked(job, _repair(job, chat, draft), final=True)
    if repaired.tree.id != draft.tree.id and best(job.drafts) is repaired:
        _reviewed(job, repaired)


def _reviewed(job: Job, draft: Draft) -> Draft:
    """The draft with the objections of the caller's own steps and of the `review` role."""
    _record(job, draft)
    objections = [objection for step in job.tools.steps for objection in step(job.run)]
    if "review" not in job.tools.config.roles:
        return job.keep(replace(draft, objections=tuple(objections)))
    # Until a review is finished, the objections of the one before it stand.
    standing = [text for text in draft.objections if text not in objections]
    unreviewed = job.keep(replace(draft, objections=(*objections, *standing)))
    earlier = len(job.run.commands)
    so = "the edits that answer its objections have" if standing else "the change has"
    with _unless_finished(job, "reviewer", f"{so} no finished review"):
        review = hear(job, "review", "review", draft)
        objections += [with_commands(job, text, earlier) for text in review.objections]
        return job.keep(replace(draft, objections=tuple(objections)))
    return unreviewed


def _checked(job: Job, draft: Draft, *, final: bool = False) -> Draft:
    return job.keep(check(job, draft, final=final))


def _finish(job: Job) -> None:
    """Picks the best draft, proves it, and names the outcome."""
    run = job.run
    with recorded(run):
        if not run.cancelled:
            _checked(job, job.drafts[-1], final=True)
            _confirm_best(job)
    draft = _to_deliver(job)
    with recorded(run):
        if draft.evidence and not run.cancelled:
            tested = job.tools.workspace.tree(draft.evidence.tree)
            draft = replace(draft, evidence=job.checker.prove(tested, draft.evidence))
    _despite_a_signal(run, lambda: _record(job, draft))
    with recorded(run):
        if not run.cancelled:
            compare_again(job, job.tools.workspace.tree(run.tree))
    if draft.words.unfinished:
        run.cut_short = True
        job.note(draft.words.unfinished)
    if draft.words.undone:
        run.cut_short = True
        job.note("The model says that it left part of the request undone.")
    if draft.script_failed and run.patch:
        job.note(
            "The script that made the model's last edits exited with an error, so it may have "
            "stopped halfway."
        )
    if draft.syntax_errors and not draft.broken:
        job.note(f"gpte's own parser cannot read {code('; '.join(draft.syntax_errors))}.")
    latest = job.drafts[-1]
    run.diagnosis = latest.diagnosis or run.diagnosis
    if latest.tree.id == job.base.id and run.patch:
        job.note("The model took this change back in the end. It is kept for you to judge.")
        if not run.diagnosis and latest.words.summary != run.summary:
            run.diagnosis = latest.words.summary
    elif latest.tree.id not in (draft.tree.id, job.base.id):
        why = "fared worse than what came before" if latest.evidence else "could not be checked"
        job.note(f"The model's last edits are left out, as they {why}.")
    run.wants_merge = latest.halt == "merge"
    if not run.problem:
        run.outcome = "asked" if draft.halt == "questions" and not run.patch else _outcome(run)


def _confirm_best(job: Job) -> None:
    """A repair's short run shows only some of its faults, so no draft is chosen by one."""
    while (short := _to_deliver(job).evidence) and short.quick:
        whole = job.checker.prove(job.tools.workspace.tree(short.tree), short)
        job.drafts[:] = [
            replace(draft, evidence=whole) if draft.evidence is short else draft
            for draft in job.drafts
        ]


def _to_deliver(job: Job) -> Draft:
    latest = job.drafts[-1]
    # What the model tried out and replaced before any check was never its answer.
    offered = [draft for draft in job.drafts if draft.evidence or draft is latest]
    # Taking a checked change back would be green, but it is not what was asked for.
    conflicted = {draft.tree.id for draft in offered if draft.conflicts}
    changed = [draft for draft in offered if draft.tree.id not in (job.base.id, *conflicted)]
    # A repair of what is on the branch competes with leaving that as it is.
    repairs = job.task.mode == "fix" or (job.recheck and job.first.id == job.base.id)
    draft = best(changed if changed and not repairs else job.drafts)
    # Edits whose check never ended give way only to a change of the model's that needs no repair.
    untried = latest.tree.id not in (job.base.id, *(d.tree.id for d in offered if d.evidence))
    if untried and not conflicted and (draft.needs_repair or draft.tree.id == job.first.id):
        return latest
    return draft


def _record(job: Job, draft: Draft) -> None:
    """Makes the draft the run's result."""
    run, words = job.run, draft.words
    tree, run.held = hold_back(job.tools, job.base, draft.tree, draft.missing, job.first)
    for number, held in enumerate(run.held):
        if held.path in draft.held_conflicts:
            run.held[number] = held.with_conflicts()
    run.tree, run.patch = tree.id, job.tools.workspace.diff(job.base, tree)
    run.title, run.summary = words.title, words.summary
    run.mends, run.answers = list(words.mends), dict(words.answers)
    run.filled_template, run.description = words.template, words.description
    run.missing, run.objections = list(draft.missing), list(draft.objections)
    run.evidence = draft.evidence if draft.evidence and draft.evidence.tree == tree.id else None


def _outcome(run: Run) -> Outcome:
    if run.evidence and run.evidence.verdict == "failing":
        return "failing"
    if run.missing or run.held:
        return "partial"
    if not run.patch:
        return "unchanged"
    return run.evidence.verdict if run.evidence else "untested"


def _check_inputs(task: Task, tools: Tools) -> None:
    """What can be refused is refused before any money is spent."""
    if len(task.prompt) > MAX_PROMPT:
        raise ConfigError(f"The request is over {MAX_PROMPT:,} characters.", "Shorten it.")
    if task.prompt and task.mode != "undo":
        for role in (TALKS.get(task.mode, "edit"), *tools.config.roles):
            tools.model(role)
