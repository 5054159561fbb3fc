"""A run in progress: its record, its money, its checks and its drafts."""

import re
from dataclasses import dataclass

from bot.agent.draft import Draft
from bot.agent.tools import Tools
from bot.checks import Checker
from bot.context import Scope
from bot.models.budget import Meter
from bot.run import Run

NOT_A_PROJECT = re.compile(
    r"\.github/.*|\.git\w+|\.editorconfig|prompt|licen[cs]e.*|.*\.(md|txt|rst|png|jpe?g|gif|webp)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Start:
    """Where a run begins. Each field is the id of a commit or a tree."""

    base: str | None
    """What the patch will apply to. None in a repository with no commit."""
    before: str | None = None
    """What the evidence compares with, if not `base`: the start of gpte's own branch."""
    origin: str | None = None
    """The base branch, if not `before`. Only failures that it has too are excused."""
    draft: str | None = None
    """Changes that are made already, by a scaffolding tool or a revert."""


class Job:
    def __init__(self, run: Run, start: Start, tools: Tools) -> None:
        workspace, config = tools.workspace, tools.config
        self.run = run
        self.task = run.task
        self.tools = tools
        self.base = workspace.tree(start.base)
        self.before = workspace.tree(start.before) if start.before else self.base
        self.origin = workspace.tree(start.origin) if start.origin else self.before
        self.first = Draft(workspace.tree(start.draft) if start.draft else self.base)
        self.drafts: list[Draft] = []
        self.scope = Scope(self.first.tree, config.files)
        self.meter = Meter(config.budget, config.prices, run.calls.append, self.note, tools.on_text)
        untouched_by_models = not run.verdicts and self.base.id == self.origin.id
        self.checker = Checker(
            workspace,
            tools.sandbox,
            config,
            run.task,
            before=self.before,
            origin=None if self.origin.id == self.before.id else self.origin,
            scaffolded=self.first.tree if untouched_by_models else None,
            chosen_by=tools.chosen_by,
            progress=tools.progress,
        )

    @property
    def draft(self) -> Draft:
        return self.drafts[-1] if self.drafts else self.first

    @property
    def new_project(self) -> bool:
        """The base branch has no code, and nobody has said how to test."""
        empty = all(NOT_A_PROJECT.fullmatch(path) for path in self.origin.paths())
        return empty and not self.tools.config.test and not self.task.name

    def note(self, text: str) -> None:
        if text not in self.run.notes:
            self.run.notes.append(text)
            self.tools.progress(text)
