"""Reads the issues and the lines of code that a request links to, in its own repository."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from bot.agent.prompts import join, tagged
from bot.context import Scope
from bot.errors import ForgeError
from bot.forge.types import Issue
from bot.pulls.admissible import Reader, quoted
from bot.pulls.connection import Connection
from bot.pulls.markers import without_sections
from bot.report.layout import clip, name
from bot.text.decoding import as_text
from bot.text.inbound import outside_code, visible

MAX_LINKS = 5
"""Of each kind. An issue takes two requests."""
MAX_CHARACTERS = 20_000
"""For each link."""
CLOSING = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+"
"""GitHub's own keywords."""


def issues_in(text: str, link: Connection, *, closing: bool = False) -> list[int]:
    """The numbers that GitHub links in this text. With `closing`, those that merging closes."""
    repository = re.escape(link.repository)
    short = rf"(?<![\w/&.-])(?:{repository}#|#|GH-)"
    address = rf"{re.escape(link.server)}/{repository}/(?:issues|pull)/"
    pattern = rf"{CLOSING if closing else ''}(?:{short}|{address})([1-9]\d{{0,8}})\b"
    prose = "\n".join(re.sub(r"`[^`]*`", "", line) for _, line in outside_code(text))
    return list(dict.fromkeys(map(int, re.findall(pattern, prose, re.IGNORECASE))))


def text_of(issue: Issue) -> str:
    """Its title and what people wrote in its body."""
    return join(visible(issue.title), visible(without_sections(issue.body)))


@dataclass
class References:
    """Collects what the links lead to, as background."""

    reader: Reader
    parts: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)

    def read(self, request: str, closed: Iterable[int]) -> None:
        """The issues that a pull request closes are part of its request, so their links count."""
        closed = list(closed)[:MAX_LINKS]
        request = join(request, *(self._issue(number, "closed-issue") for number in closed))
        known = (self.reader.trigger.number, *closed)
        numbers = [n for n in issues_in(request, self.reader.link) if n not in known]
        permalinks = list({found[0]: found for found in self._permalinks(request)}.values())
        for number in numbers[:MAX_LINKS]:
            self._issue(number, "linked-issue")
        for permalink in permalinks[:MAX_LINKS]:
            self._lines(permalink)
        if numbers[MAX_LINKS:] or permalinks[MAX_LINKS:]:
            self.reader.notes.append(
                f"Only the first {MAX_LINKS} links to issues, and to code, are read."
            )

    def _issue(self, number: int, tag: str) -> str:
        """Adds the issue with its comments, and returns its own text."""
        github, trigger = self.reader.link.github, self.reader.trigger
        at = trigger.at or trigger.opened_at
        reader = replace(self.reader, trigger=replace(trigger, at=at))
        try:
            issue = github.issue(number)
            if at and issue.updated_at > at and github.edited_since(number, at):
                self.reader.notes.append(
                    f"#{number} was edited after the request, so it was left out."
                )
                return ""
            comments = reader.admissible(github.comments(number), issue.author)
        except ForgeError as error:
            if error.status not in (404, 410):
                self.reader.notes.append(f"#{number} was left out. {error.cause}")
            return ""
        text = join(f"#{number}: {text_of(issue)}", *map(quoted, comments))
        self.parts.append(tagged(tag, clip(text, MAX_CHARACTERS)))
        return text_of(issue)

    def _permalinks(self, text: str) -> Iterable[re.Match[str]]:
        link = self.reader.link
        start = re.escape(f"{link.server}/{link.repository}/blob/")
        # Folders such as `(auth)` and `[id]` are common, and a lone bracket ends a Markdown link.
        paired = r"\([\w.%-]+\)|\[[\w.%-]+\]"
        path = rf"(?P<path>(?:[^\s#?<>()\[\]\"`]|{paired})*[^\s#?<>()\[\]\"`.,;:!*'])"
        lines = r"(?:#L(?P<first>\d{1,9})(?:C\d+)?(?:-L(?P<last>\d{1,9}))?)?"
        return re.finditer(rf"(?i){start}(?P<ref>\w[\w.-]*)/{path}(?:\?plain=1)?{lines}", text)

    def _lines(self, permalink: re.Match[str]) -> None:
        link, path = self.reader.link, unquote(permalink["path"])
        commit = _commit(link, permalink["ref"])
        data = None
        if commit:
            scope = Scope(link.workspace.tree(commit), self.reader.config.files)
            data = None if scope.hidden(path) else dict(scope.read([path])).get(path)
        if data is None or b"\0" in data:
            self.reader.notes.append(
                f"The link to {name(path)} leads to nothing that may be shown."
            )
            return
        lines, heading = as_text(data).split("\n"), f"{path} at {permalink['ref']}"
        if permalink["first"]:
            first, last = int(permalink["first"]), int(permalink["last"] or permalink["first"])
            lines = lines[max(first - 1, 0) : last]
            heading += f", lines {first}-{last}"
        self.parts.append(tagged("linked-code", clip("\n".join([heading, *lines]), MAX_CHARACTERS)))
        self.files.append(path)


def _commit(link: Connection, ref: str) -> str | None:
    if re.fullmatch(r"[0-9a-f]{40}", ref):
        return ref if link.remote.obtain(ref) else None
    if ref == "HEAD":
        return link.remote.fetch(ref)
    return link.remote.fetch(f"refs/heads/{ref}") or link.remote.fetch(f"refs/tags/{ref}")
