"""Notices, before anything is spent, that a person is already solving the issue."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from bot.errors import ForgeError
from bot.forge.types import Comment
from bot.pulls.comments import entries
from bot.pulls.connection import Connection
from bot.pulls.references import issues_in
from bot.run import Marks, Run, Task
from bot.text.inbound import visible
from bot.work import branch_names

MAX_PULLS = 300


def rival_of(link: Connection, issue: int) -> int | None:
    """The newest open pull request by a person that would close the issue."""
    closing = _closing_pulls(link, issue)
    # With a personal token, gpte's own pull requests are a person's too.
    theirs = [number for number, branch in closing.items() if not branch_names.is_own(branch)]
    return max(theirs, default=None)


def ask_about_rival(link: Connection, task: Task, comments: Sequence[Comment]) -> Run | None:
    """The question, unless gpte has put it already. To start it again is then the answer."""
    rival = rival_of(link, task.issue) if task.issue else None
    if not rival or any(entry.rival == str(rival) for _, entry in entries(link, comments)):
        return None
    question = (
        f"Pull request #{rival} is already open for this issue. Should gpte make another? "
        "If so, add the label again or repeat the command."
    )
    run = Run(task=task, outcome="asked", summary=question)
    run.mark(Marks(rival=str(rival)))
    return run


def _closing_pulls(link: Connection, issue: int) -> dict[int, str]:
    """Where GraphQL will not answer, the descriptions tell most of it."""
    with suppress(ForgeError):
        return link.github.closing_pulls(issue)
    with suppress(ForgeError):
        return {
            pull.number: pull.head_ref
            for pull in islice(link.github.pulls("open"), MAX_PULLS)
            if not pull.author.is_bot and issue in issues_in(visible(pull.body), link, closing=True)
        }
    return {}
