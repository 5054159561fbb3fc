"""Finds the request that `/gpte continue` carries on with, and whether a run has finished it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.forge.types import Comment, ReviewComment
from bot.pulls.admissible import has_a_say
from bot.pulls.comments import LedgerEntry, entries
from bot.pulls.connection import Host
from bot.pulls.markers import PREFIX
from bot.pulls.slash_commands import Command, parse_command
from bot.pulls.trigger import Trigger
from bot.text.inbound import visible
from bot.work.shortfall import STOPPED

CHANGES_CODE = ("edit", "fix", "clarify")
WITHOUT_A_COMMENT = ("label", "issue")
"""The kinds of trigger that ask for the issue as it is written."""


@dataclass(frozen=True)
class LastRequest:
    trigger: Trigger
    """The `/gpte continue`, as if it had said what the request said, and in the same place."""
    finished: bool


@dataclass(frozen=True)
class History:
    """All that was said on an issue and its pull request."""

    host: Host
    on_issue: Sequence[Comment]
    on_pull: Sequence[Comment]
    inline: Sequence[ReviewComment]
    reviews: Sequence[Comment]

    def last_request(self, trigger: Trigger, *, plan: Comment | None) -> LastRequest | None:
        """`plan` is a finished one. What it has done, or came before it, is not taken up again."""
        said = [*self.on_issue, *self.on_pull, *self.inline, *self.reviews]
        statuses = {comment.id: entry for comment, entry in entries(self.host.link, said)}
        finishing = {entry.trigger for entry in statuses.values() if entry.finished}
        said.sort(key=lambda one: (one.created_at, one.id), reverse=True)
        if asked := self._plan_still_owed(trigger, said, statuses):
            return LastRequest(asked, finished=False)
        continued = False
        for comment in said:
            if plan and comment.created_at < plan.created_at:
                break
            if trigger.at and comment.created_at > trigger.at:
                continue  # A later request has a job of its own.
            status, command = statuses.get(comment.id), self._command(comment, statuses)
            if status and status.trigger in WITHOUT_A_COMMENT and not plan:
                return LastRequest(trigger, continued or status.finished)
            if not command or (plan and command == Command() and comment in self.on_issue):
                continue
            together = self._sent_with(comment)
            finished = any(str(id) in finishing for id in together)
            if command.verb == "continue" and not self._says_more(comment, command):
                continued |= finished
            elif command.verb in (*CHANGES_CODE, "continue"):
                return LastRequest(self._as_said(trigger, comment, command), continued or finished)
        return None if plan else LastRequest(trigger, continued)

    def _plan_still_owed(
        self, trigger: Trigger, latest_first: Sequence[Comment], statuses: dict[int, LedgerEntry]
    ) -> Trigger | None:
        """The last request, if it was for a plan and no run has written one since."""
        for comment in latest_first:
            status = statuses.get(comment.id)
            if status and status.outcome == "planned":
                break
            if trigger.at and comment.created_at > trigger.at:
                continue
            if status and (status.finished or status.trigger in WITHOUT_A_COMMENT):
                break
            command = self._command(comment, statuses)
            if command and command.verb == "plan":
                return self._as_said(trigger, comment, command)
            if command and command.verb in CHANGES_CODE:
                break
        return None

    def last_run_stopped(self, trigger: Trigger) -> bool:
        """Of the runs before this one, whether the latest that called a model ended early."""
        said = [*self.on_issue, *self.on_pull, *self.inline]
        said.sort(key=lambda one: (one.created_at, one.id), reverse=True)
        own = str(trigger.comment.id) if trigger.comment else ""
        for _, entry in entries(self.host.link, said):
            if entry.trigger != own and (entry.runs or not entry.outcome):
                return entry.outcome in STOPPED or entry.cut_short or entry.unpushed
        return False

    def _command(self, comment: Comment, statuses: dict[int, LedgerEntry]) -> Command | None:
        if comment.body.startswith(PREFIX):
            return None
        command = parse_command(comment.body)
        followed = any(e.cause and e.trigger == str(comment.id) for e in statuses.values())
        if not command and followed:
            command = Command(text=visible(comment.body).strip())  # A request for changes.
        if not command or command.unreadable:
            return None
        return command if has_a_say(self.host.link, self.host.config, comment.author) else None

    def _review_of(self, comment: Comment) -> int | None:
        if isinstance(comment, ReviewComment):
            return comment.review
        return comment.id if comment in self.reviews else None

    def _sent_with(self, comment: Comment) -> set[int]:
        """A review and its comments are one request, whichever of them started the run."""
        review = self._review_of(comment)
        if not review:
            return {comment.id}
        return {review, *(other.id for other in self.inline if other.review == review)}

    def _says_more(self, comment: Comment, command: Command) -> bool:
        """Then this `/gpte continue` is a request of its own."""
        others = self._sent_with(comment) - {comment.id}
        remarks = [other for other in (*self.inline, *self.reviews) if other.id in others]
        return bool(command.preamble) or any(remark.body.strip() for remark in remarks)

    def _as_said(self, trigger: Trigger, comment: Comment, command: Command) -> Trigger:
        if comment in self.on_issue and trigger.subject and trigger.subject.is_pull:
            # The words only add to the issue, which the pull request shows whole.
            planning = replace(trigger, command=replace(trigger.command, verb="plan"))
            return planning if command.verb == "plan" else trigger
        verb = "edit" if command.verb == "clarify" else command.verb  # Its questions are asked.
        command = replace(command, verb=verb, options=trigger.command.options)
        review = self._review_of(comment)
        said = replace(trigger, command=command, comment=comment, actor=comment.author)
        return replace(said, kind="review" if review else "comment", review=review)


def read_history(host: Host, issue: int | None, pull: int | None) -> History:
    github = host.link.github
    on_issue = github.comments(issue) if issue else []
    if not pull:
        return History(host, on_issue, [], [], [])
    return History(
        host, on_issue, github.comments(pull), github.review_comments(pull), github.reviews(pull)
    )
