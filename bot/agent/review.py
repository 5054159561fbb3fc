"""A second opinion before publishing, from the `review` role and from the caller's own steps."""

import re

from bot.agent.chat import Chat
from bot.agent.check import check
from bot.agent.draft import best
from bot.agent.edit import edit
from bot.agent.finish import record
from bot.agent.job import Job
from bot.agent.talk import hear

APPROVAL = re.compile(r"\W*(no objections?|lgtm|looks good|approved?)\b", re.IGNORECASE)
ITEM = re.compile(r"(?m)^(?:[-*]|\d+[.)]) +")


def review(job: Job, chat: Chat) -> None:
    """Objections get one repair round. Those that remain stay on the run."""
    if job.task.lite or not (job.tools.steps or "review" in job.tools.config.roles):
        return
    check(job, final=True)
    reviewed = job.draft
    if reviewed.tree.id == job.base.id or best(job.drafts) is not reviewed:
        return
    job.run.objections = _objections(job)
    if job.run.objections:
        edit(job, chat, "\n".join(f"- {objection}" for objection in job.run.objections))
        check(job, final=True)
        if best(job.drafts).tree.id != reviewed.tree.id:
            job.run.objections = _objections(job)


def _objections(job: Job) -> list[str]:
    record(job, job.draft)
    found = [objection for step in job.tools.steps for objection in step(job.run)]
    if "review" in job.tools.config.roles:
        text = hear(job, "review")
        items = [item.strip() for item in ITEM.split(text)[1:]]
        if not APPROVAL.match(text) or (items and "objection" not in text[:20].lower()):
            found += items or [text]
    return found
