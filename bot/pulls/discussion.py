"""Turns an issue or a pull request, and what was said on it, into a task."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from bot.agent.prompts import join, tagged
from bot.config import Config
from bot.forge.images import download
from bot.forge.types import Comment, Issue, ReviewComment, User
from bot.pulls.admissible import Reader, quoted
from bot.pulls.branches import Branch
from bot.pulls.commented_lines import CommentedLines
from bot.pulls.connection import Connection
from bot.pulls.references import References, issues_in, text_of
from bot.pulls.threads import open_threads
from bot.pulls.trigger import Trigger
from bot.run import Image, Person, Task
from bot.text.inbound import visible

PICTURE = re.compile(r"!\[|<img|/user-attachments/", re.IGNORECASE)


def read_task(
    link: Connection,
    config: Config,
    trigger: Trigger,
    subject: Issue,
    comments: Sequence[Comment],
    closes: int | None = None,
    branch: Branch | None = None,
) -> tuple[Task, list[str]]:
    """The task, and notes on what was left out.

    `closes` is the issue of gpte's own branch. A pull request needs its `branch`.
    """
    reader, command, text = Reader(link, config, trigger), trigger.command, text_of(subject)
    inline, remarks, reviews, closed = [], [], [], []
    if subject.is_pull:
        assert branch
        lines = CommentedLines(link.workspace, branch, config.files)
        posted = link.github.review_comments(subject.number)
        inline = [lines.screened(comment) for comment in posted]
        remarks = [lines.screened(comment) for comment in _remarks(trigger, posted)]
        reviews = [review for review in link.github.reviews(subject.number) if review.body.strip()]
        closed = [closes] if closes else []
        closed += [number for number in issues_in(text, link, closing=True) if number != closes]
    talk = sorted([*comments, *reviews], key=lambda comment: comment.created_at)
    said = reader.admissible(talk, subject.author)
    commits = branch.commits if branch else ()
    threads = open_threads(reader, subject.author, inline, remarks, commits)
    references = References(reader)
    written = [command.preamble, command.text, *(visible(c.body) for c in threads.comments), text]
    references.read(join(*written), closed)

    instruction = join(command.preamble, command.text, *map(quoted, remarks))
    prompt, about = _request(subject, command.verb, instruction)
    title = visible(subject.title)
    if subject.is_pull:
        title = command.text or "Address the feedback"
    sources = [*filter(None, [trigger.comment]), *threads.comments, *said]
    images, notes = _images(link, subject, sources, [*talk, *inline])
    task = Task(
        prompt=prompt,
        title=title,
        background=join(about, *references.parts, *map(quoted, [*said, *threads.answered])),
        files=tuple(dict.fromkeys([*(one.path for one in threads.waiting), *references.files])),
        threads=threads.waiting,
        images=tuple(images),
        lite="lite" in command.options,
        requester=_person(link, trigger.actor) if trigger.actor else None,
    )
    return task, [*notes, *reader.notes]


def _request(subject: Issue, verb: str, instruction: str) -> tuple[str, str]:
    """The prompt, and the subject's own text where that is only background."""
    text = text_of(subject)
    if not subject.is_pull and verb != "ask":
        return join(text, tagged("instruction", instruction)), ""
    if not instruction and verb != "edit":
        return text, ""
    return instruction, tagged("pull-request" if subject.is_pull else "issue", text)


def _remarks(trigger: Trigger, inline: Sequence[ReviewComment]) -> list[ReviewComment]:
    """The inline comments that are the request: the trigger, and the rest of its review."""
    remarks = {}
    if isinstance(trigger.comment, ReviewComment):
        remarks[trigger.comment.id] = trigger.comment
    for comment in inline:
        if trigger.review and comment.review == trigger.review and comment.author == trigger.actor:
            remarks.setdefault(comment.id, comment)
    return list(remarks.values())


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
