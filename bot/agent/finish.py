"""Ends a run however it went: picks the best draft, proves it, and names the outcome."""

from dataclasses import replace

from bot.agent.check import check
from bot.agent.draft import Draft, best
from bot.agent.guard import hold_back
from bot.agent.job import Job
from bot.agent.talk import asks
from bot.run import Outcome, Run, recorded


def finish(job: Job) -> None:
    if not job.drafts:
        return
    run = job.run
    with recorded(run):
        if not run.cancelled:
            check(job, final=True)
    # Taking the change back would be green, but it is not what was asked for.
    changed = [draft for draft in job.drafts if draft.tree.id != job.base.id]
    draft = best(changed if changed and job.task.mode != "fix" else job.drafts)
    with recorded(run):
        if draft.evidence and not run.cancelled:
            tested = job.tools.workspace.tree(draft.evidence.tree)
            draft = replace(draft, evidence=job.checker.prove(tested, draft.evidence))
    record(job, draft)
    if not run.problem:
        run.outcome = outcome(run)


def record(job: Job, draft: Draft) -> None:
    run = job.run
    tree, held = hold_back(job.tools, job.base, draft.tree)
    run.tree, run.patch = tree.id, job.tools.workspace.diff(job.base, tree)
    run.title, run.summary = draft.title, draft.summary
    run.missing, run.held = list(draft.missing), held
    run.evidence = draft.evidence if draft.evidence and draft.evidence.tree == tree.id else None


def outcome(run: Run) -> Outcome:
    if not (run.patch or run.verdicts) and asks(f"# {run.title}\n{run.summary}"):
        return "asked"
    if run.evidence and run.evidence.verdict == "failing":
        return "failing"
    if run.missing or run.held:
        return "partial"
    if not run.patch:
        return "unchanged"
    return run.evidence.verdict if run.evidence else "untested"
