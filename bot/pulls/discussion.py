"""Turns an issue or a pull request, and what was said on it, into a task.

The model gets the text as it stood at the trigger and as a person saw it, and only the comments
of writers, of the author, and of gpte where it asked, answered or planned.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from bot.agent.prompts import join, tagged
from bot.errors import ForgeError
from bot.forge.images import download
from bot.forge.types import Comment, Issue, ReviewComment, User
from bot.pulls.comments import entries
from bot.pulls.connection import Connection
from bot.pulls.markers import PREFIX, replace_section
from bot.pulls.trigger import Trigger
from bot.run import Image, Person, Task
from bot.text.inbound import visible

MAX_AUTHORS = 100
"""Each costs a request, of the 1,000 that a repository has in an hour. The latest count."""
MAX_HUNK_LINES = 30
PICTURE = re.compile(r"!\[|<img|/user-attachments/", re.IGNORECASE)


def read_task(
    link: Connection, trigger: Trigger, subject: Issue, comments: Sequence[Comment]
) -> tuple[Task, list[str]]:
    """The task, and notes on attachments that were left out."""
    command = trigger.command
    text = join(visible(subject.title), visible(replace_section("description", subject.body, "")))
    said = _admissible(link, trigger, subject, comments)
    on_lines = trigger.kind in ("inline", "review")
    inline = link.github.review_comments(trigger.number) if on_lines else []
    remarks, threads = _review(link, trigger, subject, inline)
    instruction = join(command.preamble, command.text, *map(_quoted, remarks))
    talk = join(*(_quoted(c) for c in (*said, *threads)))

    if subject.is_pull or command.verb == "ask":
        prompt = instruction or (text if command.verb != "edit" else "")
        about = tagged(
            "pull-request" if subject.is_pull else "issue", "" if prompt == text else text
        )
    else:
        prompt, about = join(text, tagged("instruction", instruction)), ""
    sources = [*filter(None, [trigger.comment]), *remarks, *threads, *said]
    images, notes = _images(link, subject, sources, [*comments, *inline])
    task = Task(
        prompt=prompt,
        title=(command.text or "Address the feedback")
        if subject.is_pull
        else visible(subject.title),
        background=join(about, talk),
        files=tuple(dict.fromkeys(comment.path for comment in remarks)),
        images=tuple(images),
        lite="lite" in command.options,
        requester=_person(link, trigger.actor) if trigger.actor else None,
    )
    return task, notes


def _admissible(
    link: Connection, trigger: Trigger, subject: Issue, comments: Sequence[Comment]
) -> list[Comment]:
    own = {
        c.id: entry.outcome in ("asked", "answered", "planned")
        for c, entry in entries(link, comments)
    }
    theirs = [c for c in comments if not c.body.startswith(PREFIX)]
    theirs = [c for c in theirs if not (trigger.comment and c.id == trigger.comment.id)]
    at = _trigger_time(link, trigger, theirs)
    theirs = [c for c in theirs if not at or c.updated_at <= at]
    latest = list(dict.fromkeys(c.author for c in reversed(theirs)))
    writers = {a for a in latest[:MAX_AUTHORS] if not a.is_bot and link.github.can_write(a.login)}
    logins = {user.login for user in (*writers, subject.author, trigger.actor) if user} - {"ghost"}
    kept = {c.id for c in theirs if c.author.login in logins}
    return [comment for comment in comments if comment.id in kept or own.get(comment.id)]


def _trigger_time(link: Connection, trigger: Trigger, comments: Sequence[Comment]) -> str | None:
    """A label event has no time of its own, so GitHub is asked when a comment depends on it."""
    at = trigger.at
    if at and trigger.kind == "label" and any(comment.updated_at > at for comment in comments):
        with suppress(ForgeError):
            labelling = link.github.labelling(trigger.number, trigger.label or "")
            if labelling and labelling.actor == trigger.actor:
                return max(at, labelling.at)
    return at


def _review(
    link: Connection, trigger: Trigger, subject: Issue, everything: Sequence[ReviewComment]
) -> tuple[list[ReviewComment], list[Comment]]:
    """The inline comments that are the request, and the rest of their threads."""
    own = [trigger.comment] if isinstance(trigger.comment, ReviewComment) else []
    remarks = own + [
        comment
        for comment in everything
        if trigger.review and comment.review == trigger.review and comment.author == trigger.actor
        if comment.id not in (c.id for c in own)
    ]
    ids, threads = {c.id for c in remarks}, {c.thread for c in remarks}
    rest = [c for c in everything if c.thread in threads and c.id not in ids]
    return remarks, _admissible(link, trigger, subject, rest)


def _quoted(comment: Comment) -> str:
    heading, hunk = comment.author.login, ""
    if isinstance(comment, ReviewComment):
        lines = "-".join(str(line) for line in (comment.start_line, comment.line) if line)
        heading += f" on {comment.path}" + (f":{lines}" if lines else "")
        hunk = tagged("lines", "\n".join(comment.diff_hunk.split("\n")[-MAX_HUNK_LINES:]))
    return tagged("comment", join(f"{heading}:", hunk, visible(comment.body).strip()))


def _images(
    link: Connection, subject: Issue, sources: Sequence[Comment], comments: Sequence[Comment]
) -> tuple[list[Image], list[str]]:
    """A private attachment's signed address is only in the HTML, which no payload has."""
    text = join(visible(subject.body), *(visible(source.body) for source in sources))
    if not PICTURE.search(text):
        return [], []
    html = [comment.html for comment in comments]
    html.append(subject.html or link.github.issue(subject.number).html)
    return download(text, "\n".join(html), link.server)


def _person(link: Connection, user: User) -> Person:
    address = f"{user.id}+{user.login}@users.noreply.{urlsplit(link.server).hostname}"
    return Person(name=user.login, email=address)
