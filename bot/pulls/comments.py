"""gpte's own comments: the status of each run, the ledger that they form, and plans.

The ledger is the one record of what was spent. A description only displays its total.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from bot.errors import ForgeError
from bot.forge.types import Comment, Pull
from bot.pulls.connection import Connection
from bot.pulls.markers import read_section, read_state, replace_section, with_state
from bot.run import FINISHED, Run, Spend
from bot.work.branch_names import issue_of


class LedgerEntry(BaseModel):
    """The state of one status comment."""

    key: str = ""
    """Names the trigger, so that a rerun finds the comment again."""
    outcome: str | None = None
    pull: int | None = None
    runs: dict[str, Spend] = {}
    """By run id, so that a run that is published twice counts once."""
    cause: str = ""
    """What made gpte act unasked, such as a red commit. Empty if a person asked."""
    rival: str | None = None
    """The person's pull request that the comment asks about."""
    merge: str | None = None
    """The merge commit that `undo` came to, if the comment asks whether to go past it."""
    unpushed: bool = False
    """Whether the run's change never reached the branch, whatever its tests said."""
    pushed: tuple[str, ...] = ()
    """The saved runs that a publish stage has pushed, by id. A rerun never takes one away."""
    cut_short: bool = False
    """Whether the model was stopped or left part undone, whatever the tests said."""
    done_by: str | None = None
    """In a reply that says "Done": a digest of the commit's message, which a rebase keeps."""
    remarks: tuple[str, ...] = ()
    """In a reply in a review thread: a digest of each comment that the model had read."""

    @property
    def finished(self) -> bool:
        """A run that called no model, such as one that was declined, has finished nothing."""
        lacking = self.unpushed or self.cut_short
        return bool(self.runs) and self.outcome in FINISHED and not lacking

    @property
    def trigger(self) -> str:
        """The id of the comment or review that started the run, or else the kind of trigger."""
        return self.key.rpartition("-")[2]


def entries(link: Connection, comments: Iterable[Comment]) -> Iterator[tuple[Comment, LedgerEntry]]:
    """gpte's comments, known by marker and author: anyone can type the marker."""
    for comment in comments:
        state = read_state(comment.body)
        if state is not None and link.is_gpte(comment.author.login):
            try:
                yield comment, LedgerEntry.model_validate(state)
            except ValidationError:
                continue  # Someone edited it by hand.


def total_spent(
    link: Connection,
    pull: Pull | None,
    *,
    issue: int | None = None,
    also: Mapping[str, Spend] | None = None,
) -> Spend:
    """Every run for this pull request, from its issue and its own threads. `also` is by run id."""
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
    return Spend.total({**spent, **(also or {})}.values())


class Status:
    """The one comment of a run: posted at once, then edited into the result."""

    def __init__(
        self, link: Connection, number: int, key: str, thread: int | None = None, cause: str = ""
    ) -> None:
        """`thread` is the first comment of the review thread to reply in."""
        self.link = link
        self.number = number
        self.thread = thread
        self.entry = LedgerEntry(key=key, cause=cause)
        self.earlier: dict[str, Spend] = {}
        """What this comment books besides the runs that it shows."""
        self.comment_id: int | None = None
        self.publishes = False
        """Its runs are saved ones, which may be published again."""

    def resume(self, comments: Iterable[Comment], *, rerun: bool) -> None:
        """Take over the comment of an earlier try at the same trigger, with what it spent."""
        for comment, entry in entries(self.link, comments):
            if entry.key == self.entry.key and (rerun or entry.outcome in (None, "error")):
                self.comment_id, self.entry, self.earlier = comment.id, entry, entry.runs

    def show(self, text: str, runs: Sequence[Run] = (), outcome: str | None = None) -> None:
        self.entry.outcome = outcome
        for run in runs:
            self.entry.pull = run.delivery.pr_number or self.entry.pull
            self.entry.rival, self.entry.unpushed = run.marks.rival, run.undelivered
            self.entry.cut_short = run.cut_short
            if self.publishes and run.delivery.commit and run.id not in self.entry.pushed:
                self.entry.pushed += (run.id,)
            self.entry.merge = run.marks.undo if run.outcome == "asked" else None
        self.entry.runs = self.earlier | {run.id: run.spend for run in runs if run.calls}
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


@dataclass
class PlanComment:
    """Keeps a plan in the comment that gpte wrote it in, where a writer can edit it."""

    link: Connection
    numbers: Sequence[int]
    """The issue and its pull request. The latest plan on either is the one that counts."""
    read_only: bool = False
    """Then what is written is only remembered, for the rest of this job."""
    _comment: Comment | None = None
    _unsaved: str = ""

    @property
    def comment(self) -> Comment | None:
        """The one with the plan that was read last."""
        return self._comment

    def read(self) -> str:
        if self._unsaved:
            return self._unsaved
        comments = [c for number in self.numbers for c in self.link.github.comments(number)]
        planned = [c for c, entry in entries(self.link, comments) if entry.outcome == "planned"]
        for comment in sorted(planned, key=lambda comment: -comment.id):
            if plan := read_section("plan", comment.body):
                self._comment = comment
                return plan
        return ""

    def write(self, plan: str) -> None:
        if self.read_only:
            self._unsaved = plan
        elif self._comment:
            body = replace_section("plan", self._comment.body, plan)
            self.link.github.edit_comment(self._comment.id, body)
