"""Tells whether a task has a mask that an earlier job put in place of a secret."""

from bot.forge.types import Comment
from bot.pulls.admissible import SPOKEN
from bot.pulls.comments import entries
from bot.pulls.connection import Connection
from bot.pulls.markers import PREFIX
from bot.pulls.references import text_of
from bot.run import Task
from bot.text.secrets import MASK


def has_earlier_mask(link: Connection, task: Task) -> bool:
    """It is in a plan, question or answer of gpte's. A word that a person used first is no mask."""
    if MASK not in task.prompt + task.background:
        return False
    github, numbers = link.github, [number for number in (task.issue, task.pull) if number]
    said: list[Comment] = [comment for number in numbers for comment in github.comments(number)]
    said += github.review_comments(task.pull) if task.pull else []
    with_mask = [comment for comment in said if MASK in comment.body]
    if not any(entry.outcome in SPOKEN for _, entry in entries(link, with_mask)):
        return False
    first = min(with_mask, key=lambda comment: (comment.created_at, comment.id))
    subjects = (text_of(github.issue(number)) for number in numbers)
    return first.body.startswith(PREFIX) and not any(MASK in text for text in subjects)
