"""The steps whose result is prose: questions, a plan, an answer, a review."""

import re

from bot.agent.chat import Chat
from bot.agent.job import Job
from bot.config import Role
from bot.context import parse_lookups
from bot.errors import ModelError
from bot.run import Outcome
from bot.text.checklist import steps

ROLES: dict[str, Role] = {"ask": "edit", "clarify": "clarify", "plan": "plan", "review": "review"}
"""The modes that start by talking. Each has the prompt of its name, and the model of a role."""

QUESTION = re.compile(r"(?im)\A#+ *questions?\b|[?\uff1f\u061f][*_)\s]*$|^\s*\d+[.)] .*[?\uff1f]")


def talk(job: Job) -> Outcome | None:
    """None if there was nothing to clarify, so that the work can begin."""
    mode = job.task.mode
    text = hear(job, mode)
    if mode == "clarify" and re.match(r"\W*nothing to clarify", text, re.IGNORECASE):
        job.note("The model found nothing to clarify.")
        return None
    job.run.summary = text
    if mode == "plan" and steps(text):
        return "planned"
    if mode == "plan" and not asks(text):
        raise ModelError("The model's plan has no checklist.", "Try again, or try another model.")
    return "asked" if mode in ("clarify", "plan") else "answered"


def hear(job: Job, mode: str) -> str:
    reply = Chat(job, ROLES[mode], [mode]).say()
    if parse_lookups(reply.text):
        raise ModelError(
            "The model kept asking for files, and gave no answer.",
            "Name the files that matter in the request, or raise `files.tokens`.",
        )
    if reply.stop != "done":
        job.note(f"The model's reply ({mode}) was cut off, so its end is missing.")
    return reply.text.strip()


def asks(text: str) -> bool:
    return bool(QUESTION.search(text.strip()))
