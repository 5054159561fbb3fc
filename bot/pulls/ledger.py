"""What has been spent, as recorded in gpte's own comments. Descriptions only display it."""

from collections.abc import Iterable, Iterator

from pydantic import BaseModel, ValidationError

from bot.forge.types import Comment, Pull
from bot.pulls.branches import issue_of
from bot.pulls.connection import Connection
from bot.pulls.markers import read_state
from bot.run import Run, Spend


class Entry(BaseModel):
    """The state of one status comment."""

    key: str = ""
    """Names the trigger, so that a rerun finds the comment again."""
    outcome: str | None = None
    pull: int | None = None
    runs: dict[str, Spend] = {}
    """By run id, so that a run that is published twice counts once."""


def entries(link: Connection, comments: Iterable[Comment]) -> Iterator[tuple[Comment, Entry]]:
    """gpte's comments, known by marker and author: anyone can type the marker."""
    for comment in comments:
        state = read_state(comment.body)
        if state is not None and link.is_gpte(comment.author.login):
            try:
                yield comment, Entry.model_validate(state)
            except ValidationError:
                continue  # Someone edited it by hand.


def total(
    link: Connection, pull: Pull | None, *, issue: int | None = None, also: Iterable[Run] = ()
) -> Spend:
    """Every run for this pull request, from its issue and its own threads."""
    github, spent = link.github, dict[str, Spend]()
    issue = issue_of(pull.head_ref) if pull and pull.is_from(link.repository) else issue
    for _, entry in entries(link, github.comments(issue) if issue else ()):
        if entry.pull is None or (pull and entry.pull == pull.number):
            spent |= entry.runs
        elif pull and entry.pull > pull.number:
            break
        else:
            spent = {}  # All that went into an earlier pull request for the same issue.
    if pull:
        comments = [*github.comments(pull.number), *github.review_comments(pull.number)]
        for _, entry in entries(link, comments):
            spent |= entry.runs
    return Spend.total((spent | {run.id: run.spend for run in also}).values())
