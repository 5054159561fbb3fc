"""One conversation with a model.

It only grows, so that the provider can cache what it has read, until the window is full.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from bot.agent.draft import Draft
from bot.agent.job import Job
from bot.agent.opening import MIN_TOKENS, changes_so_far, compose, facts, system_prompt
from bot.agent.placing import some
from bot.agent.prompts import join, tagged
from bot.agent.reply import Response, read_reply
from bot.config import Role, RoleConfig
from bot.context import View
from bot.errors import ContextOverflow
from bot.models.budget import TOKEN_CEILING, USUAL_REPLY
from bot.models.choose import role_effort
from bot.models.protocol import MONEY_TAG, Message
from bot.report import dollars
from bot.run import Shown
from bot.sandbox import NoSandbox
from bot.text.tokens import estimate

SHRINKS = 3
TURN_TOKENS = 16_000
"""The most that one turn of results may hold."""
CUT = "[The middle of this turn is cut to fit your window. Ask again for what you still need.]"
RESTARTED = (
    "[The conversation starts again here, to fit your window. The files have all your edits so "
    "far, which may have mended some of what follows.]"
)
NO_DIFF = "[The change also has edits to these files, whose diffs are not shown: {}]"
SHORT_REPLY = 1_000
"""Tokens of a reply that has no edits."""


class Chat:
    def __init__(self, job: Job, role: Role, prompts: Sequence[str], *, edits: bool) -> None:
        self.role = role
        self.edits = edits
        self.may_run = bool(job.shell) and (edits or role == "review")
        self.harder = False
        """Whether to ask for more effort than is configured."""
        self.must_finish = False
        """Whether the next turn says that it is the last, whatever money is left."""
        self.told_to_finish = False
        self.out_of_money = False
        """Whether it was the budget or the token ceiling that made the latest turn the last."""
        self.stopped_at_work = False
        """Whether it has been `out_of_money` ever since a reply that asked for more."""
        self.overdue = False
        """Whether the model has once asked for more after its last turn."""
        self.errand = ""
        """The latest request for a repair. The model cannot ask for it again, so it is kept."""
        self._job = job
        self._system = system_prompt(
            job.task, job.tools.prompts, job.tools.rules, prompts, may_run=self.may_run
        )
        self._messages: list[Message] = []
        self._shown: dict[int, list[Shown]] = {}
        """By the number of the message that shows them."""
        self._shed = 0
        """The number of the latest message whose output is gone."""
        self._asked: set[Hashable] = set()
        self._latest: Response | None = None
        self._tokens = job.tools.config.files.tokens

    @property
    def shown(self) -> list[Shown]:
        return [file for files in self._shown.values() for file in files]

    def say(self, text: str, draft: Draft) -> Response:
        """Send a turn. The first opens with the request and the draft's files."""
        self._make_room(text)
        for _ in range(SHRINKS):
            try:
                return self._send(text, draft)
            except ContextOverflow:
                if not self._make_room(text):
                    text = self._shortened(join(self._recap(text, draft), text))
                    self._start_smaller()
        return self._send(text, draft)

    def show(self, view: View) -> str:
        """The files' text, for the next turn."""
        record = self._job.run.shown
        self._shown.setdefault(len(self._messages), []).extend(view.shown)
        record.extend([file for file in view.shown if file not in record])
        return view.text

    def unsent_rules(self, draft: Draft) -> str:
        """The house rules for the files shown or changed, that the conversation does not hold."""
        job = self._job
        if job.task.lite:
            return ""
        paths = [file.path for file in self.shown]
        paths += job.tools.workspace.changed(job.first, draft.tree)
        turns = [message.text for message in self._messages if message.role == "user"]
        rules = job.tools.rules.governing(paths)
        return join(*(rule for rule in rules if not any(rule in turn for turn in turns)))

    def unsent(self, prompt: str) -> str:
        """The prompt of this name, unless the conversation holds it."""
        text = self._job.tools.prompts[prompt]
        sent = (self._system, *(message.text for message in self._messages))
        return "" if any(text in earlier for earlier in sent) else text

    def space(self) -> int:
        """Tokens for the next turn's results: what fits the window, and leaves money to finish."""
        meter, model, tokens = self._job.meter, self._model, TURN_TOKENS
        if (window := meter.window_room(model)) is not None:
            outputs = sum(message.tokens for message in self._messages[self._shed + 2 :: 2])
            tokens = min(tokens, (window - self._used() + outputs) // 2)
        while tokens > MIN_TOKENS and not meter.affords(model, self._used() + tokens):
            tokens //= 2
        return max(tokens, MIN_TOKENS)

    def repeats(self, request: Hashable) -> bool:
        """Whether the conversation holds the answer to this already."""
        known = request in self._asked
        self._asked.add(request)
        return known

    def spent_its_tokens(self) -> bool:
        """No budget would ever stop a model whose price is nothing."""
        free = [call.usage for call in self._job.run.calls if call.cost == 0 and not call.replayed]
        return sum(usage.input + usage.output for usage in free) > TOKEN_CEILING

    def shortage(self) -> tuple[str, str]:
        """For a chat that is `out_of_money`: what ran low, and how a person gets more."""
        if self._job.meter.left(self._model) is None:
            return "the token ceiling was near", "Give the model's price under `prices`."
        if self.spent_its_tokens():
            return "the token ceiling was passed", "Continue, or ask for a smaller change."
        return "the budget ran low", "Raise `budget` in the config, or continue with a new one."

    @property
    def _model(self) -> str:
        return self._job.tools.model(self.role).name

    def _send(self, text: str, draft: Draft) -> Response:
        job, role, config = self._job, self.role, self._job.tools.config
        images = () if self._messages else job.task.images
        if not self._messages:
            text = join(self._open(draft), text)
        text = join(text, self.unsent_rules(draft))
        turn = Message("user", join(text, self._ending(text)), images)
        job.tools.progress(f"Asking {self._model} ({role})")
        reply = job.meter.ask(
            job.tools.model(role),
            role,
            self._system,
            [*self._messages, turn],
            config.roles.get(role, RoleConfig()).max_tokens,
            effort=role_effort(config, role),
            harder=self.harder,
            last=job.task.lite,
        )
        self._messages += [turn, Message("assistant", reply.text, raw=reply.raw)]
        self.must_finish = False
        threads = self.edits and bool(job.task.threads)
        response = read_reply(reply, draft.tree, threads=threads, may_edit=self.edits)
        self._latest = response
        return response

    def _ending(self, text: str) -> str:
        """The money left, and whether this is the last turn that it surely covers."""
        meter = self._job.meter
        if self._job.task.lite:
            return ""
        tokens = self._used() + estimate(text) + MIN_TOKENS
        # The edits are written once, so one of the two replies is short, unless the model thinks.
        thought = max((call.usage.reasoning for call in self._job.run.calls), default=0)
        replies = (USUAL_REPLY, min(SHORT_REPLY + thought, USUAL_REPLY))
        # A review needs no reserve of its own: these two are priced far above their usual cost.
        short = not meter.affords(self._model, tokens, replies)
        self.out_of_money = short or self.spent_its_tokens()
        at_work = bool(self._latest and self._latest.wants_more)
        self.stopped_at_work = self.out_of_money and (at_work or self.stopped_at_work)
        self.told_to_finish = self.out_of_money or self.must_finish
        left = meter.left(self._model)
        return join(
            "" if left is None else tagged(MONEY_TAG, dollars(left)),
            self._job.tools.prompts["lookup-over"] if self.told_to_finish else "",
        )

    def _open(self, draft: Draft) -> str:
        job, task, redact = self._job, self._job.task, self._job.tools.redact
        touched = job.tools.workspace.changed(job.origin, draft.tree)
        hidden = {"prompt": redact(task.prompt), "background": redact(task.background)}
        checked = self.edits and not isinstance(job.tools.sandbox, NoSandbox)
        told = facts(task, job.tools.config, checked=checked, may_run=self.may_run)
        opening = compose(
            task.model_copy(update=hidden),
            job.scope.at(draft.tree),
            self._model,
            limit=self._tokens,
            room=job.meter.room(self._model) - estimate(self._system + told),
            first=[*draft.conflicts, *task.files, *touched],
            changes=lambda tokens: self._changes(draft, tokens),
        )
        files = opening.files
        if not job.run.left_out:
            job.run.left_out.extend(files.left_out)
        size = estimate(self.show(files))
        job.tools.progress(f"Showing {len(files.shown)} files, about {size:,} tokens")
        return join(opening.text, redact(told))

    def _changes(self, draft: Draft, tokens: int) -> str:
        reviewing = self.role == "review"
        share = tokens // 2 if reviewing else tokens // 4
        diffs, left_out = changes_so_far(self._job, draft.tree, share)
        if reviewing and left_out:
            total = len(diffs) + len(left_out)
            self._job.note(f"The reviewer saw the diff of {len(diffs)} of {total} files.")
        return "".join(diffs) + (NO_DIFF.format(some(left_out)) if left_out else "")

    def _used(self) -> int:
        return estimate(self._system) + sum(message.tokens for message in self._messages)

    def _make_room(self, text: str) -> bool:
        """If the turn would not fit, sheds the oldest outputs. Says whether any went."""
        window, before = self._job.meter.window_room(self._model), self._shed
        if window is None or self._used() + estimate(text) <= window:
            return False
        # A changed history is paid for again in full, so more is freed than this turn needs.
        for number in range(self._shed + 2, len(self._messages), 2):
            if self._used() + estimate(text) <= window * 2 // 3:
                break
            errand = self.errand if self.errand in self._messages[number].text else ""
            self._messages[number] = Message("user", join(errand, self._job.tools.prompts["shed"]))
            self._shown.pop(number, None)
            self._shed = number
        if self._shed == before:
            return False
        # Thinking is signed together with the turns before it.
        changed = before + 2
        self._messages[changed:] = [replace(turn, raw=None) for turn in self._messages[changed:]]
        self._asked.clear()
        return True

    def _recap(self, text: str, draft: Draft) -> str:
        """What the turn needs of the conversation, if that is to start again."""
        if not (self._messages and self._latest):
            return ""
        # The next summary replaces these words, so it must know what they left undone.
        said = dict.fromkeys([draft.words.summary if self.edits else "", self._latest.summary])
        start = join(RESTARTED, tagged("your-words", join(*said)))
        if self.errand and self.errand in text:
            return start
        scripts = (tagged("your-script", script.text) for script in self._latest.scripts)
        return join(start, self.errand, *scripts)

    def _shortened(self, text: str) -> str:
        """Results that were sized before the window was known may fill it on their own."""
        if estimate(text) <= (self._job.meter.window_room(self._model) or 0) // 4:
            return text
        text = self._job.tools.redact(text)  # A cut could halve a secret.
        part = len(text) // 4
        head, tail = text[:part].rpartition("\n")[0], text[-part:].partition("\n")[2]
        return join(head, CUT, tail)

    def _start_smaller(self) -> None:
        self._job.note(
            "The request overflowed the model's window, so it was sent with fewer files."
        )
        self._tokens = min(self._tokens, sum(file.tokens for file in self.shown)) // 2
        self._messages, self._shown, self._shed = [], {}, 0
        self._asked.clear()
