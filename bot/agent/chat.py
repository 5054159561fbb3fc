"""One conversation with a model. It only grows, so that the provider can cache what it has read."""

from collections.abc import Sequence

from bot.agent.draft import Draft
from bot.agent.job import Job
from bot.agent.opening import MIN_TOKENS, changes_so_far, compose, system_prompt
from bot.agent.prompts import join, tagged
from bot.agent.reply import Response, read_reply
from bot.config import Role, RoleConfig
from bot.context import View, look_up, pointed_at
from bot.errors import ContextOverflow, ModelError
from bot.models.protocol import Message, Reply
from bot.run import Shown
from bot.text.tokens import estimate

LOOKUP_ROUNDS = 3
SHRINKS = 3


class Chat:
    def __init__(self, job: Job, role: Role, prompts: Sequence[str]) -> None:
        self.role = role
        self.shown: list[Shown] = []
        self._job = job
        self._system = system_prompt(job.task, job.tools.prompts, prompts)
        self._messages: list[Message] = []
        self._tokens = job.tools.config.files.tokens
        self._rounds = 0 if job.task.lite else LOOKUP_ROUNDS

    def say(self, text: str, draft: Draft) -> Response:
        """Send a turn. The first opens with the request and the draft's files."""
        for _ in range(SHRINKS):
            try:
                return read_reply(self._send(text, draft), draft.tree)
            except ContextOverflow:
                self._start_smaller()
        return read_reply(self._send(text, draft), draft.tree)

    def serve(self, reply: Response, draft: Draft) -> str:
        """The turn that answers the reply's look-ups. Empty if the reply is final."""
        job = self._job
        if not reply.lookups or (reply.has_edits and not self._rounds):
            return ""
        if not self._rounds:
            raise ModelError(
                "The model kept asking for files, and did not finish.",
                "Name the files that matter in the request, or raise `files.tokens`.",
            )
        self._rounds -= 1
        job.run.looked_up.extend(map(str, reply.lookups))
        job.tools.progress(f"Looking up: {', '.join(map(str, reply.lookups))}")
        found = look_up(job.scope.at(draft.tree), reply.lookups, tokens=self._allowance())
        last = "" if self._rounds else job.tools.prompts["lookup-over"]
        return join(tagged("results", self._show(found)), last)

    def files_named_in(self, output: str, draft: Draft) -> str:
        scope = self._job.scope.at(draft.tree)
        return self._show(pointed_at(scope, output, self.shown, tokens=self._allowance()))

    def _send(self, text: str, draft: Draft) -> Reply:
        job, tools = self._job, self._job.tools
        model = tools.model(self.role)
        limit = tools.config.roles.get(self.role, RoleConfig()).max_tokens
        if self._messages:
            turn = Message("user", text)
        else:
            turn = Message("user", join(self._open(draft), text), job.task.images)
        tools.progress(f"Asking {model.name} ({self.role})")
        reply = job.meter.ask(model, self.role, self._system, [*self._messages, turn], limit)
        self._messages += [turn, Message("assistant", reply.text)]
        return reply

    def _open(self, draft: Draft) -> str:
        job, task, redact = self._job, self._job.task, self._job.tools.redact
        touched = job.tools.workspace.changed(job.origin, draft.tree)
        hidden = {"prompt": redact(task.prompt), "background": redact(task.background)}
        opening = compose(
            task.model_copy(update=hidden),
            job.scope.at(draft.tree),
            most=self._tokens,
            room=self._room(),
            first=[*draft.conflicts, *task.files, *touched],
            changes=lambda tokens: self._changes(draft, tokens),
        )
        files = opening.files
        if not job.run.left_out:
            job.run.left_out.extend(files.left_out)
        size = estimate(self._show(files))
        job.tools.progress(f"Showing {len(files.shown)} files, about {size:,} tokens")
        return opening.text

    def _changes(self, draft: Draft, tokens: int) -> str:
        reviewing = self.role == "review"
        share = tokens // 2 if reviewing else tokens // 4
        diffs, left_out = changes_so_far(self._job, draft.tree, share)
        if reviewing and left_out:
            total = len(diffs) + left_out
            self._job.note(f"The reviewer saw the diff of {len(diffs)} of {total} files.")
        return "".join(diffs)

    def _start_smaller(self) -> None:
        self._job.note(
            "The request overflowed the model's window, so it was sent with fewer files."
        )
        self._tokens = min(self._tokens, sum(file.tokens for file in self.shown)) // 2
        self._messages, self.shown = [], []

    def _room(self) -> int:
        """Tokens that the window and the budget leave for the next turn."""
        used = sum(map(estimate, [self._system, *(message.text for message in self._messages)]))
        return self._job.meter.room(self._job.tools.model(self.role)) - used

    def _allowance(self) -> int:
        """Tokens for one round of further files."""
        return max(min(self._tokens // 3, self._room()), MIN_TOKENS)

    def _show(self, view: View) -> str:
        record = self._job.run.shown
        self.shown += view.shown
        record.extend([file for file in view.shown if file not in record])
        return view.text


def hear(job: Job, role: Role, prompt: str, draft: Draft) -> Response:
    """A conversation whose result is prose. A reply that lacks its marker is asked for again."""
    chat = Chat(job, role, [prompt])
    reply = _final(chat, "", draft)
    # A review that was asked for is posted as it is, so nothing hangs on its form.
    decides = job.task.mode != "review"
    if decides and reply.unclear_as(prompt) and not (job.task.lite or reply.cut_off):
        again = _final(chat, job.tools.prompts["unclear"], draft)
        if not again.unclear_as(prompt):
            reply = again
    if reply.cut_off:
        job.note(f"The model's reply ({prompt}) was cut off, so its end is missing.")
    return reply


def _final(chat: Chat, text: str, draft: Draft) -> Response:
    reply = chat.say(text, draft)
    while results := chat.serve(reply, draft):
        reply = chat.say(results, draft)
    return reply
