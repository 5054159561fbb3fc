"""One conversation with a model. It only grows, so that the provider can cache what it has read."""

import re
from collections.abc import Sequence

from bot.agent.job import Job
from bot.agent.prompts import join, tagged
from bot.config import Role, RoleConfig
from bot.context import Scope, View, look_up, parse_lookups, pointed_at, select
from bot.errors import ContextOverflow
from bot.models.protocol import Message, Reply
from bot.run import Shown
from bot.text.tokens import estimate

LOOKUP_ROUNDS = 3
SHRINKS = 3
MIN_TOKENS = 500
"""Files get at least this much, so that a budget too small for any use is refused as such."""


class Chat:
    def __init__(self, job: Job, role: Role, prompts: Sequence[str]) -> None:
        self.job = job
        self.role = role
        self.rounds = 0 if job.task.lite else LOOKUP_ROUNDS
        self.system = self._system(prompts)
        self.messages: list[Message] = []
        self.shown: list[Shown] = []
        self.tokens = job.tools.config.files.tokens

    @property
    def scope(self) -> Scope:
        return self.job.scope.at(self.job.draft.tree)

    def say(self, text: str = "", role: Role | None = None) -> Reply:
        """Send a turn and serve the look-ups that follow. The first turn opens with the files."""
        role = role or self.role
        reply = self._send(text, role)
        while (lookups := parse_lookups(reply.text)) and self.rounds and not has_edits(reply.text):
            self.rounds -= 1
            self.job.run.looked_up += map(str, lookups)
            self.job.tools.progress(f"Looking up: {', '.join(map(str, lookups))}")
            found = self._show(look_up(self.scope, lookups, tokens=self._allowance(role)))
            last = "" if self.rounds else self.job.tools.prompts["lookup-over"]
            reply = self._send(join(tagged("results", found), last), role)
        return reply

    def files_named_in(self, output: str) -> str:
        tokens = self._allowance("repair")
        return self._show(pointed_at(self.scope, output, self.shown, tokens=tokens))

    def _send(self, text: str, role: Role, shrinks: int = SHRINKS) -> Reply:
        job, tools = self.job, self.job.tools
        model, limit = tools.model(role), tools.config.roles.get(role, RoleConfig()).max_tokens
        if self.messages:
            turn = Message("user", text)
        else:
            turn = Message("user", join(self._opening(role), text), job.task.images)
        tools.progress(f"Asking {model.name} ({role})")
        try:
            reply = job.meter.ask(model, role, self.system, [*self.messages, turn], limit)
        except ContextOverflow:
            if not shrinks:
                raise
            job.note("The request overflowed the model's window, so it was sent with fewer files.")
            self.tokens = min(self.tokens, sum(file.tokens for file in self.shown)) // 2
            self.messages, self.shown = [], []
            return self._send(text, role, shrinks - 1)
        self.messages += [turn, Message("assistant", reply.text)]
        return reply

    def _system(self, names: Sequence[str]) -> str:
        prompts = self.job.tools.prompts
        own = [prompts[name] for name in names]
        if self.job.task.lite:
            return join(*own)
        rules = tagged("house-rules", prompts["house-rules"])
        return join(prompts["system"], *own, prompts["lookup"], rules)

    def _opening(self, role: Role) -> str:
        job, task, redact = self.job, self.job.task, self.job.tools.redact
        room = job.meter.room(job.tools.model(role)) - estimate(self.system + task.prompt)
        background = tagged("background", _ends(redact(task.background), room // 3))
        tokens = max(min(self.tokens, room - estimate(background)), min(self.tokens, MIN_TOKENS))
        touched = job.tools.workspace.changed(job.origin, job.draft.tree)
        changes = tagged("changes", self._diff(touched, tokens // (2 if role == "review" else 4)))
        view = select(
            self.scope,
            join(task.prompt, task.background[:4000]),
            tokens=tokens - estimate(changes),
            first=[*job.draft.conflicts, *task.files, *touched],
        )
        job.run.left_out = job.run.left_out or list(view.left_out)
        job.tools.progress(f"Showing {len(view.shown)} files, about {estimate(view.text):,} tokens")
        files = tagged("repository", self._show(view))
        return join(files, background, changes, tagged("request", redact(task.prompt)))

    def _diff(self, paths: Sequence[str], tokens: int) -> str:
        """What the branch has changed so far, in as many whole files as fit."""
        job, workspace, scope = self.job, self.job.tools.workspace, self.scope
        visible = [path for path in paths if not scope.hidden(path)]
        if not visible:
            return ""
        patch = workspace.diff(job.origin, workspace.take(job.origin, job.draft.tree, visible))
        kept, parts = [], re.split(r"(?m)^(?=diff --git )", patch.decode(errors="replace"))[1:]
        for part in parts:
            if "\nGIT binary patch\n" not in part and (size := estimate(part)) <= tokens:
                kept.append(part)
                tokens -= size
        if self.role == "review" and len(kept) < len(parts):
            job.note(f"The reviewer saw the diff of {len(kept)} of {len(parts)} files.")
        return job.tools.redact("".join(kept))

    def _allowance(self, role: Role) -> int:
        """Tokens for one round of further files."""
        used = estimate(self.system) + sum(estimate(message.text) for message in self.messages)
        room = self.job.meter.room(self.job.tools.model(role)) - used
        return max(min(self.tokens // 3, room), MIN_TOKENS)

    def _show(self, view: View) -> str:
        self.shown += view.shown
        self.job.run.shown += [file for file in view.shown if file not in self.job.run.shown]
        return view.text


def has_edits(reply: str) -> bool:
    return bool(re.search(r"(?m)^(\+\+\+ |<{7} SEARCH|\*\*\* Begin Patch)", reply))


def _ends(text: str, tokens: int) -> str:
    """The start and the end of a text that is too long: the issue, and the latest comments."""
    size = estimate(text)
    if size <= max(tokens, MIN_TOKENS):
        return text
    half = len(text) * max(tokens, MIN_TOKENS) // size // 2
    return f"{text[:half]}\n[…]\n{text[-half:]}"
