"""A pull request's open review threads: what the model is shown, and the answer that each gets."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.agent.prompts import join
from bot.errors import ForgeError
from bot.forge.types import ReviewComment, Unavailable, User
from bot.pulls.admissible import Reader, place, quoted
from bot.pulls.comments import Status, entries
from bot.pulls.connection import Connection
from bot.pulls.markers import PREFIX, digest
from bot.report.layout import count, name, names, phrase
from bot.run import ReviewThread, Run
from bot.text.secrets import Redactor
from bot.workspace import Commit, standing

MAX_THREADS = 40
"""Each answer is a request that creates content, of which GitHub allows 80 in a minute."""
DONE, DECLINED = "answered", "asked"
"""The outcomes in the marks of gpte's replies. With these two, later runs are shown the reply."""
UNREAD = "This answer leaves out a comment here that is newer than the request, or not a writer's."
MARKER = re.compile(r"(?i)[*_\s]*(not done|done)[*_]*(?:[:.]|\s*[\u2013\u2014]|\s+-\s|$)[*_]*\s*")


@dataclass(frozen=True)
class OpenThreads:
    waiting: tuple[ReviewThread, ...]
    """All but those in which each remark has gpte's "Done", by a commit that still stands."""
    answered: tuple[ReviewComment, ...]
    """The comments of the others."""
    comments: tuple[ReviewComment, ...]


def open_threads(
    reader: Reader,
    author: User,
    inline: Sequence[ReviewComment],
    request: Sequence[ReviewComment],
    commits: Sequence[Commit],
) -> OpenThreads:
    """The comments of the `request` count even in a thread that is resolved."""
    asked_in = {comment.thread for comment in request}
    resolved = _resolved(reader, inline) - asked_in
    unresolved = [comment for comment in inline if comment.thread not in resolved]
    readable = {comment.id: comment for comment in reader.admissible(unresolved, author)}
    readable |= {comment.id: comment for comment in request}
    threads: dict[int, list[ReviewComment]] = {}
    for id in sorted(readable):
        threads.setdefault(readable[id].thread, []).append(readable[id])

    done = _done_remarks(reader.link, unresolved, commits)
    waiting, answered = [], []
    for id, comments in sorted(threads.items(), key=lambda item: item[0] not in asked_in):
        remarks = _remarks(comments)
        if id in asked_in or not done.issuperset(remarks):
            text, first = join(*map(quoted, comments)), comments[0]
            waiting.append(
                ReviewThread(id=id, path=first.path, line=first.line, text=text, remarks=remarks)
            )
        else:
            answered += comments

    if unread := {c.thread: place(c) for c in unresolved if c.thread not in threads}:
        reader.notes.append(
            f"gpte did not read the review comments on {names(list(unread.values()))}: they are "
            "newer than the request, or not by a writer or a bot in `allow.bots`."
        )
    if later := waiting[MAX_THREADS:]:
        reader.notes.append(
            f"{count(len(later), 'more review thread')} must wait for the next run."
        )
    shown = tuple(waiting[:MAX_THREADS])
    return OpenThreads(shown, tuple(answered), tuple(readable.values()))


def _remarks(comments: Sequence[ReviewComment]) -> tuple[str, ...]:
    """Known by their words, since one may be added or edited while a run is under way."""
    theirs = [comment for comment in comments if not comment.body.startswith(PREFIX)]
    return tuple(digest(f"{comment.id} {' '.join(comment.body.split())}") for comment in theirs)


def _done_remarks(
    link: Connection, inline: Sequence[ReviewComment], commits: Sequence[Commit]
) -> set[str]:
    on_the_branch = {digest(commit.message) for commit in standing(commits)}
    done = [entry for _, entry in entries(link, inline) if entry.done_by in on_the_branch]
    return {remark for entry in done for remark in entry.remarks}


def _resolved(reader: Reader, inline: Sequence[ReviewComment]) -> set[int]:
    """If GitHub will not say, every thread counts as open: a remark too many beats one lost."""
    if inline:
        with suppress(ForgeError):
            return reader.link.github.resolved_threads(reader.trigger.number)
    return set()


def answer_threads(
    link: Connection, number: int, run: Run, redact: Redactor, commits: Sequence[Commit] = ()
) -> None:
    """Replies in each thread that the model answered. A rerun edits its earlier replies.

    `commits` are the branch's before this run.
    """
    threads = run.task.threads
    if not (threads and run.calls):
        return
    inline = link.github.review_comments(number) if run.answers or run.marks.step else []
    if run.marks.step:  # Every step of a plan is shown the threads that were open at its start.
        done = _done_remarks(link, inline, commits)
        threads = tuple(thread for thread in threads if not done.issuperset(thread.remarks))
    unanswered = [thread.path for thread in threads if thread.id not in run.answers]
    if unanswered and run.task.mode in ("edit", "fix") and run.outcome != "asked":
        run.notes.append(
            f"{count(len(unanswered), 'open review thread')} got no answer from the model, "
            f"on {names(list(dict.fromkeys(unanswered)))}."
        )
    # The record may be another job's, so only threads of this pull request are taken from it.
    latest = {comment.thread: comment for comment in inline}
    # A comment that books runs is the result of a command in the thread, and must stay.
    declined = {c.id for c, e in entries(link, inline) if e.outcome == DECLINED and not e.runs}
    for thread in threads:
        if thread.id not in latest or thread.id not in run.answers:
            continue
        text, outcome = _answer(redact(run.answers[thread.id]), run)
        reply = Status(link, number, f"{run.id}-{thread.id}", thread.id)
        reply.resume(inline, rerun=True)
        if outcome == DECLINED and latest[thread.id].id in declined:
            reply.comment_id = latest[thread.id].id  # The reason may be new, but it is no news.
        reply.entry.done_by, reply.entry.remarks = None, thread.remarks
        if outcome == DONE and run.delivery.commit:
            [commit] = link.workspace.log(run.delivery.commit, limit=1)
            reply.entry.done_by = digest(commit.message)
        in_thread = [comment for comment in inline if comment.thread == thread.id]
        if not set(thread.remarks).issuperset(_remarks(in_thread)):
            text = join(text, UNREAD)
        try:
            reply.show(text, outcome=outcome)
        except ForgeError as error:
            if isinstance(error, Unavailable):
                raise
            run.notes.append(f"The thread on {name(thread.path)} got no reply. {error.cause}")


def _answer(said: str, run: Run) -> tuple[str, str | None]:
    """The reply and its outcome. "Done" needs a whole change on the branch."""
    marker = MARKER.match(said)
    words = phrase(said[marker.end() :] if marker else said, 1000)
    commit = run.delivery.commit if run.patch else None
    if not marker:
        return f"{_state_of(run)} The model said: {words}".lstrip(), DECLINED
    if marker[1].lower() == "not done":
        return f"**Not done.** {words}", DECLINED
    if not commit:
        return f"**Not done:** this run added no commit. The model said: {words}", None
    if run.outcome in ("passed", "untested"):
        return f"**Done** in {commit}. {words}", DONE
    return f"**Tried** in {commit}, but the run ended as `{run.outcome}`. {words}", None


def _state_of(run: Run) -> str:
    """Goes before words that gpte cannot read, which may claim more than is so."""
    if not (run.patch and run.delivery.commit):
        return "This run added no commit."
    return "" if run.done else f"This run ended as `{run.outcome}`."
