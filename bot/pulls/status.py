"""The one comment of a run: posted at once, then edited into the result."""

from collections.abc import Iterable, Sequence

from bot.errors import ForgeError
from bot.forge.types import Comment
from bot.pulls.connection import Connection
from bot.pulls.ledger import Entry, entries
from bot.pulls.markers import with_state
from bot.run import Run


class Status:
    def __init__(self, link: Connection, number: int, key: str, thread: int | None = None) -> None:
        """`thread` is the first comment of the review thread to reply in."""
        self.link = link
        self.number = number
        self.thread = thread
        self.entry = Entry(key=key)
        self.comment_id: int | None = None

    def resume(self, comments: Iterable[Comment], *, rerun: bool) -> None:
        """Take over the comment of an earlier try at the same trigger, with what it spent."""
        for comment, entry in entries(self.link, comments):
            if entry.key == self.entry.key and (rerun or entry.outcome in (None, "error")):
                self.comment_id, self.entry = comment.id, entry

    def show(self, text: str, runs: Sequence[Run] = (), outcome: str | None = None) -> None:
        self.entry.outcome = outcome
        for run in runs:
            self.entry.pull = run.delivery.pr_number or self.entry.pull
            self.entry.runs |= {run.id: run.spend} if run.calls else {}
        body = with_state(self.entry.model_dump(exclude_defaults=True), text)
        if self.comment_id is None or not self._edit(self.comment_id, body):
            posted = self._post(body)
            self.comment_id = posted.id
            self.link.logins.add(posted.author.login)

    def _post(self, body: str) -> Comment:
        github = self.link.github
        if self.thread:
            return github.reply(self.number, self.thread, body)
        return github.comment(self.number, body)

    def _edit(self, comment_id: int, body: str) -> bool:
        """False if someone has deleted the comment."""
        github = self.link.github
        try:
            (github.edit_reply if self.thread else github.edit_comment)(comment_id, body)
        except ForgeError as error:
            if error.status != 404:
                raise
            return False
        return True
