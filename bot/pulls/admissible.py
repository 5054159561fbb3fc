"""Whose comments the model may read, and how they are quoted to it.

Those are the comments of writers, of the author, of listed bots, and of gpte where it asked,
answered or planned. Each is given as a person saw it, and only if it is older than the trigger.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from bot.agent.prompts import join, tagged
from bot.config import Config
from bot.errors import ForgeError
from bot.forge.types import Comment, ReviewComment, Unavailable, User
from bot.pulls.comments import entries
from bot.pulls.connection import Connection
from bot.pulls.markers import PREFIX
from bot.pulls.trigger import Trigger
from bot.text.inbound import visible

MAX_AUTHORS = 100
"""Each costs a request, of the 1,000 that a repository has in an hour. The latest count."""
SPOKEN = ("asked", "answered", "planned")
UNKNOWN_WRITERS = (
    "Only a token that may push can ask who the writers are, so their comments were left out."
)

AnyComment = TypeVar("AnyComment", bound=Comment)


def has_a_say(link: Connection, config: Config, user: User) -> bool:
    """Asks the permission API: an author's association says nothing about what they may do."""
    if user.is_bot:
        listed = {login.lower().removesuffix("[bot]") for login in config.allow.bots}
        return user.login.lower().removesuffix("[bot]") in listed
    return link.github.can_write(user.login)


@dataclass(frozen=True)
class Reader:
    """Reads GitHub on behalf of one trigger."""

    link: Connection
    config: Config
    trigger: Trigger
    notes: list[str] = field(default_factory=list)
    """On whatever was left out."""

    def admissible(self, comments: Sequence[AnyComment], author: User) -> list[AnyComment]:
        """`author` opened the issue or pull request that the comments are on."""
        link, trigger = self.link, self.trigger
        kept = {c.id for c, entry in entries(link, comments) if entry.outcome in SPOKEN}
        theirs = [c for c in comments if not c.body.startswith(PREFIX)]
        theirs = [c for c in theirs if not (trigger.comment and c.id == trigger.comment.id)]
        if at := self._trigger_time(theirs):
            theirs = [comment for comment in theirs if comment.updated_at <= at]
        logins = {user.login for user in (author, trigger.actor) if user}
        others = dict.fromkeys(c.author for c in reversed(theirs) if c.author.login not in logins)
        logins |= {user.login for user in list(others)[:MAX_AUTHORS] if self._has_a_say(user)}
        logins.discard("ghost")
        kept |= {comment.id for comment in theirs if comment.author.login in logins}
        return [comment for comment in comments if comment.id in kept]

    def _has_a_say(self, user: User) -> bool:
        if UNKNOWN_WRITERS in self.notes and not user.is_bot:
            return False
        try:
            return has_a_say(self.link, self.config, user)
        except ForgeError as error:
            if error.status != 403 or isinstance(error, Unavailable):
                raise
            self.notes.append(UNKNOWN_WRITERS)
            return False

    def _trigger_time(self, comments: Sequence[Comment]) -> str | None:
        """A label event has no time of its own, so GitHub is asked when a comment depends on it."""
        trigger, at = self.trigger, self.trigger.at
        if at and trigger.kind == "label" and any(c.updated_at > at for c in comments):
            with suppress(ForgeError):
                labelling = self.link.github.labelling(trigger.number, trigger.label or "")
                if labelling and labelling.actor == trigger.actor:
                    return max(at, labelling.at)
        return at


def quoted(comment: Comment) -> str:
    heading, hunk = comment.author.login, ""
    if isinstance(comment, ReviewComment) and comment.id == comment.thread:
        heading += f" on {place(comment)}"
        hunk = tagged("lines", comment.diff_hunk)
    elif isinstance(comment, ReviewComment):
        heading += f", in the thread on {place(comment)}"
    return tagged("comment", join(f"{heading}:", hunk, visible(comment.body).strip()))


def place(comment: ReviewComment) -> str:
    lines = "-".join(str(line) for line in (comment.start_line, comment.line) if line)
    return f"{comment.path}:{lines}" if lines else comment.path
