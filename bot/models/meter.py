"""Every call to a model goes through a Meter, which bounds it first and records it after."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from time import monotonic, sleep

from bot.config import Effort, Price
from bot.errors import ContextOverflow, EmptyReply, ModelError, OverBudget
from bot.models.budget import TOKEN_CEILING, USUAL_REPLY, Allowance
from bot.models.faults import Busy, CannotSee, Declined
from bot.models.prices import cost, is_estimated, window
from bot.models.protocol import Message, Model, Reply, Request, prompt_tokens, text_tokens
from bot.models.reply_cache import CachedModel
from bot.models.shaping import MOST_REPLY_TOKENS, REPLY_TOKENS, Learnt, shaped, smaller_window
from bot.models.thinking import less_effort, more_effort, sealed
from bot.run import Call, Usage
from bot.text.secrets import Redactor
from bot.text.tokens import estimate

REPLY_CHARACTERS = 2_000_000

WAITS = (0.5, 2, 6)
OVERLOAD_WAITS = (0.5, 2, 6, 15, 20, 25, 30, 30)
PATIENCE = 180
"""The most seconds that one call waits in all, whatever the provider advises."""


class Meter:
    """One run's calls. Not for use from several threads."""

    def __init__(
        self,
        budget: float,
        prices: Mapping[str, Price],
        record: Callable[[Call], None],
        note: Callable[[str], None],
        on_text: Callable[[str], None] = lambda text: None,
        *,
        unpriced_tokens: int = 0,
        wait: Callable[[float], None] | None = None,
        redact: Redactor | None = None,
    ) -> None:
        """`unpriced_tokens` is what earlier runs of the same job took from the token ceiling."""
        self._allowance = Allowance(budget, prices, unpriced_tokens)
        self._prices = prices
        self._record = record
        self._note = note
        self._on_text = on_text
        self._wait = wait or sleep
        self._redact = redact or Redactor(())
        self._noted: set[str] = set()
        self._recorded: tuple[str, ...] = ()
        self._models: dict[str, Learnt] = {}

    def room(self, name: str) -> int:
        """The most prompt tokens worth sending now. It shrinks after a ContextOverflow."""
        paid_for = text_tokens(self._allowance.prompt_cap(name) - self._learnt(name).undercount)
        fitting = self.window_room(name)
        return paid_for if fitting is None else min(paid_for, fitting)

    def window_room(self, name: str) -> int | None:
        """The prompt tokens that leave space for a reply in the window, if its size is known."""
        size = self._learnt(name).window or window(name)
        return text_tokens(size - min(size // 4, REPLY_TOKENS)) if size else None

    def left(self, name: str) -> float | None:
        """US dollars, or None for a model that runs under the token ceiling."""
        return self._allowance.dollars_left(name)

    def affords(self, name: str, tokens: int, replies: Sequence[int] = (USUAL_REPLY,)) -> bool:
        """Whether a call for each reply is surely covered, if the first prompt has `tokens`."""
        return self._allowance.covers(name, tokens + self._learnt(name).undercount, replies)

    def ask(
        self,
        model: Model,
        role: str,
        system: str,
        messages: Sequence[Message],
        max_tokens: int | None = None,
        *,
        effort: Effort | None = None,
        harder: bool = False,
        once: bool = False,
        last: bool = False,
    ) -> Reply:
        """A reply with text. If it stopped at `length` or was `cut`, the caller may continue it.

        `harder` asks for one step more than `effort`, if the budget covers a long reply.
        With `once` nothing is tried again, so thinking may leave the reply without text.
        """
        turns = tuple(replace(message, text=self._outgoing(message.text)) for message in messages)
        asked = Request(self._outgoing(system), turns, max_tokens or 0, effort, last)
        if harder and self._covers(model.name, asked, REPLY_TOKENS):
            effort = more_effort(effort)
        learnt = self._learnt(model.name)
        pauses = Pauses()
        thought_away = False
        while True:
            request = shaped(model.name, learnt, asked, effort)
            try:
                reply = self._try(model, role, request, asked.effort)
            except CannotSee:
                if not request.images:
                    raise
                learnt.blind = True
                self._say(f"`{model.name}` did not accept the images, so they were left out.")
                continue
            except Busy as busy:
                if once:
                    raise
                self._wait(pauses.after(busy))
                continue
            except ContextOverflow as overflow:
                learnt.window = smaller_window(request, overflow)
                raise
            except OverBudget as error:
                if thought_away:
                    raise _spent_on_thinking(model.name) from error
                raise
            if once or reply.text.strip():
                return reply
            thought_away = True
            self._ease(model.name, role, request, cap_is_fixed=bool(max_tokens))

    def _learnt(self, name: str) -> Learnt:
        return self._models.setdefault(name, Learnt())

    def _covers(self, name: str, request: Request, reply: int) -> bool:
        prompt = prompt_tokens(request) + self._learnt(name).undercount
        return self._allowance.covers(name, prompt, [reply])

    def _ease(self, name: str, role: str, request: Request, cap_is_fixed: bool) -> None:
        """Thinking filled the cap. From here on, the model gets less effort and more room."""
        learnt = self._learnt(name)
        lower = less_effort(request.effort)
        wider = min(request.max_tokens * 2, MOST_REPLY_TOKENS)
        can_widen = not cap_is_fixed and wider > max(learnt.reply_tokens, request.max_tokens)
        if lower is None and can_widen and not self._covers(name, request, wider):
            raise _spent_on_thinking(name)
        if lower is None and not can_widen:
            raise ModelError(
                f"{name} reached its output limit before it wrote any reply.",
                f"Raise `roles.{role}.max_tokens`, or ask for a smaller change.",
            )
        learnt.most_effort = lower or request.effort
        if can_widen:
            learnt.reply_tokens = wider
        self._say(f"`{name}` used its whole output limit on thinking, before it wrote a reply.")

    def _outgoing(self, text: str) -> str:
        """The one filter on all that a model is sent. The record is made from its result.

        Only a caller that shortens text must redact it first, or half a secret would get through.
        """
        return self._redact(_encodable(text))

    def _try(self, model: Model, role: str, request: Request, configured: Effort | None) -> Reply:
        """A reply that has text, or one that stopped at `length` before it had any."""
        # A rerun starts from the configured effort, so that is what the cache knows a reply by.
        cache = model if isinstance(model, CachedModel) else None
        if cache and (stored := cache.recall(replace(request, effort=configured))):
            return self._account(model, role, request, stored, monotonic())
        prompt = prompt_tokens(request) + self._learnt(model.name).undercount
        cap = self._allowance.output_cap(model.name, prompt, request.max_tokens)
        request = replace(request, max_tokens=cap)
        reply = self._call(cache.model if cache else model, role, request)
        if cache:
            cache.store(replace(request, effort=configured), reply)
        if reply.stop == "refused" or not (reply.text.strip() or reply.stop == "length"):
            raise _unusable(model.name, reply)
        return reply

    def _call(self, model: Model, role: str, request: Request) -> Reply:
        pieces: list[str] = []
        received = 0

        def on_text(text: str) -> None:
            nonlocal received
            pieces.append(text)
            received += len(text)
            _limit(model.name, received)
            self._on_text(_encodable(text))

        started = monotonic()
        try:
            reply = model.complete(request, on_text)
        except BaseException as error:
            partial = Reply("".join(pieces), None if pieces else _billed_for(error), "cut")
            failed = isinstance(error, Exception)
            self._account(model, role, request, partial, started, failed=failed)
            raise
        accounted = self._account(model, role, request, reply, started)
        _limit(model.name, len(reply.text))
        return sealed(model.name, request, accounted)

    def _account(
        self,
        model: Model,
        role: str,
        request: Request,
        reply: Reply,
        started: float,
        failed: bool = False,
    ) -> Reply:
        text = _encodable(reply.text[:REPLY_CHARACTERS])
        prompt = prompt_tokens(request)
        usage = reply.usage or Usage(input=prompt, output=estimate(text), estimated=True)
        call = Call(
            role=role,
            model=model.name,
            usage=usage,
            cost=0.0 if reply.replayed else cost(model.name, usage, self._prices),
            price_estimated=not reply.replayed and is_estimated(model.name, self._prices),
            seconds=round(monotonic() - started, 3),
            stop="failed" if failed else reply.stop,
            replayed=reply.replayed,
            prompt=_added(self._recorded, request.texts),
            reply=text,
        )
        self._recorded = (*request.texts, text)
        self._allowance.charge(call)
        self._record(call)
        if usage.input and not usage.estimated:
            self._learnt(model.name).undercount = max(usage.input - prompt, 0)
        for note in (*_price_notes(call), *reply.notes):
            self._say(note)
        return replace(reply, text=text, usage=usage)

    def _say(self, note: str) -> None:
        if note not in self._noted:
            self._noted.add(note)
            self._note(note)


class Pauses:
    """The waits between the tries of one call."""

    def __init__(self) -> None:
        self._taken: list[float] = []
        self._overloaded = False

    def after(self, busy: Busy) -> float:
        """Raises `busy` when it is time to give up."""
        self._overloaded |= busy.overloaded  # A server under load fails in other ways too.
        waits = OVERLOAD_WAITS if self._overloaded else WAITS
        if len(self._taken) >= len(waits):
            raise busy
        seconds = max(waits[len(self._taken)], busy.wait or 0)
        if sum(self._taken) + seconds > PATIENCE:
            raise busy
        self._taken.append(seconds)
        return seconds


def _billed_for(error: BaseException) -> Usage | None:
    """None if that is not known."""
    if isinstance(error, Busy):
        return error.usage
    return Usage() if isinstance(error, Declined | ContextOverflow) else None


def _price_notes(call: Call) -> Iterator[str]:
    remedy = "Give its price under `prices` in the config."
    if call.cost is None:
        ceiling = f"a ceiling of {TOKEN_CEILING:,} tokens stands in for the budget"
        yield f"`{call.model}`: price unknown, so {ceiling}. {remedy}"
    elif call.price_estimated:
        bound = "its cost is estimated from a high price for its family"
        yield f"`{call.model}` is not in the price table, so {bound}. {remedy}"


def _added(earlier: Sequence[str], texts: Sequence[str]) -> str:
    shared = 0
    while shared < min(len(earlier), len(texts)) and earlier[shared] == texts[shared]:
        shared += 1
    return "\n\n".join(filter(None, texts[shared:]))


def _encodable(text: str) -> str:
    """Joins surrogate pairs that a stream split, and replaces halves that stand alone."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _limit(model: str, characters: int) -> None:
    if characters > REPLY_CHARACTERS:
        raise ModelError(
            f"The reply from {model} passed the limit of {REPLY_CHARACTERS:,} characters.",
            "Ask for a smaller change, or choose another `model`.",
        )


def _spent_on_thinking(model: str) -> OverBudget:
    return OverBudget(
        f"{model} spent what was left of the budget on thinking, and wrote no reply.",
        "Raise `budget`, lower `effort`, or choose a cheaper `model`.",
    )


def _unusable(model: str, reply: Reply) -> ModelError:
    if reply.stop == "refused":
        reason = " ".join(reply.problem.split())[:500].rstrip(".") or "it gave no reason"
        return ModelError(
            f"{model} refused the request: {reason}.",
            "Reword the request, or choose another `model`.",
        )
    if reply.stop == "cut":
        return Busy(
            reply.problem or f"The stream from {model} was cut or timed out before any text came.",
            "Try again later, or check the server's address if you set it.",
        )
    return EmptyReply(f"{model} gave an empty reply.", "Try again, or choose another `model`.")
