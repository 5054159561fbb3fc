"""Every call to a model goes through a Meter, which bounds it first and records it after."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from time import monotonic, sleep

from bot.config import Price
from bot.errors import ContextOverflow, ModelError, OverBudget
from bot.models.faults import SMALLEST_CAP, Busy, CannotSee, Declined, TooLong
from bot.models.prices import cost, window
from bot.models.protocol import Message, Model, Reply, Request, prompt_tokens, text_tokens
from bot.models.reply_cache import CachedModel
from bot.report.cost import dollars
from bot.run import Call, Usage
from bot.text.tokens import estimate

TOKEN_CEILING = 500_000
"""What a run may send and receive in all, on models whose price is unknown."""

REPLY_TOKENS = 32_000
"""Thinking counts toward the cap, so it is far above the size of a diff."""
UNKNOWN_MODEL_REPLY_TOKENS = 16_000
REPLY_CHARACTERS = 2_000_000

WAITS = (0.5, 2, 6)
LONGEST_WAIT = 60

SHORTEST_REPLY = 500
USUAL_REPLY = 4_000
USUAL_PROMPT = 16_000
LARGEST_PROMPT = 2_000_000


class Allowance:
    """A priced model draws on dollars, and any other on the token ceiling."""

    def __init__(self, budget: float, prices: Mapping[str, Price]) -> None:
        self._budget = budget
        self._prices = prices
        self._dollars = 0.0
        self._unpriced_tokens = 0

    def charge(self, call: Call) -> None:
        if call.cost is None:
            self._unpriced_tokens += call.usage.input + call.usage.output
        else:
            self._dollars += call.cost

    def output_cap(self, model: str, prompt: int, wanted: int) -> int:
        """The most reply tokens, up to `wanted`, that cannot take the run past its budget."""
        left = self._left(model)
        cap = _largest(wanted, lambda reply: self._worst(model, prompt, reply) <= left)
        shortest = min(wanted, SHORTEST_REPLY)
        if cap >= shortest:
            return cap
        need = self._worst(model, prompt, shortest)
        if self._priced(model):
            raise OverBudget(
                f"The next call could cost {dollars(need, 4)}, and {dollars(left, 4)} is left of "
                f"the {dollars(self._budget)} budget.",
                "Raise `budget`, lower `files.tokens`, or choose a cheaper `model`.",
            )
        raise OverBudget(
            f"Price unknown for {model}: the next call could take {need:,.0f} tokens, and "
            f"{left:,.0f} are left under the token ceiling.",
            "Give its price under `prices` in the config, so that `budget` applies.",
        )

    def prompt_cap(self, model: str) -> int:
        """Leaves enough for a repair, unless that would starve the first try."""
        left = self._left(model)

        def with_repair(prompt: int) -> bool:
            repair = self._worst(model, prompt + 2 * USUAL_REPLY, USUAL_REPLY)
            return self._worst(model, prompt, USUAL_REPLY) + repair <= left

        reply = _largest(USUAL_REPLY, lambda n: self._worst(model, 0, n) <= left / 2)
        reply = max(reply, SHORTEST_REPLY)
        alone = _largest(USUAL_PROMPT, lambda prompt: self._worst(model, prompt, reply) <= left)
        return max(alone, _largest(LARGEST_PROMPT, with_repair))

    def _priced(self, model: str) -> bool:
        return cost(model, Usage(), self._prices) is not None

    def _left(self, model: str) -> float:
        if self._priced(model):
            return max(self._budget - self._dollars, 0)
        # A budget of nothing is the one promise that can be kept without a price.
        return max(TOKEN_CEILING - self._unpriced_tokens, 0) if self._budget > 0 else 0

    def _worst(self, model: str, prompt: int, reply: int) -> float:
        """The dearest case: the cache has expired, and the whole prompt is written to it."""
        price = cost(model, Usage(input=prompt, cache_write=prompt, output=reply), self._prices)
        return prompt + reply if price is None else price


def _largest(limit: int, fits: Callable[[int], bool]) -> int:
    """The largest number up to `limit` that fits, or 0."""
    if fits(limit):
        return limit
    return bisect_left(range(1, limit), True, key=lambda number: not fits(number))


class Meter:
    """One run's calls. Not for use from several threads."""

    def __init__(
        self,
        budget: float,
        prices: Mapping[str, Price],
        record: Callable[[Call], None],
        note: Callable[[str], None],
        on_text: Callable[[str], None] = lambda text: None,
    ) -> None:
        self._allowance = Allowance(budget, prices)
        self._prices = prices
        self._record = record
        self._note = note
        self._on_text = on_text
        self._noted: set[str] = set()
        self._recorded: tuple[str, ...] = ()
        # What each model has shown of itself during the run.
        self._blind: set[str] = set()
        self._windows: dict[str, int] = {}
        self._undercount: dict[str, int] = {}

    def room(self, model: Model) -> int:
        """The most prompt tokens worth sending now. It shrinks after a ContextOverflow."""
        tokens = self._allowance.prompt_cap(model.name) - self._undercount.get(model.name, 0)
        if size := self._windows.get(model.name) or window(model.name):
            tokens = min(tokens, size - min(size // 4, REPLY_TOKENS))
        return text_tokens(tokens)

    def ask(
        self,
        model: Model,
        role: str,
        system: str,
        messages: Sequence[Message],
        max_tokens: int | None = None,
    ) -> Reply:
        """A reply with text. If it stopped at `length` or was `cut`, the caller may continue it."""
        turns = tuple(replace(message, text=_encodable(message.text)) for message in messages)
        usual = REPLY_TOKENS if window(model.name) else UNKNOWN_MODEL_REPLY_TOKENS
        request = Request(_encodable(system), turns, max_tokens or usual)
        waits = iter(WAITS)
        while True:
            if model.name in self._blind:
                request = replace(request, messages=tuple(replace(m, images=()) for m in turns))
            try:
                return self._try(model, role, request)
            except CannotSee:
                if not request.images:
                    raise
                self._blind.add(model.name)
                self._say(f"`{model.name}` did not accept the images, so they were left out.")
            except Busy as busy:
                wait = next(waits, None)
                if wait is None or (busy.wait or 0) > LONGEST_WAIT:
                    raise
                sleep(wait if busy.wait is None else busy.wait)
            except ContextOverflow as overflow:
                # Whatever the provider says its window is, this prompt was too much for it.
                smaller = prompt_tokens(request) * 4 // 5
                if isinstance(overflow, TooLong) and overflow.window:
                    smaller = min(overflow.window, smaller)
                self._windows[model.name] = smaller
                raise

    def _try(self, model: Model, role: str, request: Request) -> Reply:
        prompt = prompt_tokens(request) + self._undercount.get(model.name, 0)
        if size := window(model.name):
            fitting = max(size - prompt, SMALLEST_CAP)
            request = replace(request, max_tokens=min(request.max_tokens, fitting))
        if isinstance(model, CachedModel) and (stored := model.recall(request)):
            return self._account(model, role, request, stored, monotonic())
        cap = self._allowance.output_cap(model.name, prompt, request.max_tokens)
        reply = self._call(model, role, replace(request, max_tokens=cap))
        if reply.stop == "refused" or not reply.text.strip():
            raise _unusable(model.name, role, reply, short_of_money=cap < request.max_tokens)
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
            free = isinstance(error, Declined | ContextOverflow) and not pieces
            partial = Reply("".join(pieces), Usage() if free else None, "cut")
            failed = isinstance(error, Exception)
            self._account(model, role, request, partial, started, failed=failed)
            raise
        accounted = self._account(model, role, request, reply, started)
        _limit(model.name, len(reply.text))
        return accounted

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
            self._undercount[model.name] = max(usage.input - prompt, 0)
        if call.cost is None:
            self._say(
                f"`{model.name}`: price unknown, so a ceiling of {TOKEN_CEILING:,} tokens stands "
                "in for the budget. Give its price under `prices` in the config."
            )
        for note in reply.notes:
            self._say(note)
        return replace(reply, text=text, usage=usage)

    def _say(self, note: str) -> None:
        if note not in self._noted:
            self._noted.add(note)
            self._note(note)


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


def _unusable(model: str, role: str, reply: Reply, short_of_money: bool) -> Exception:
    if reply.stop == "refused":
        return ModelError(
            f"{model} refused the request.", "Reword the request, or choose another `model`."
        )
    if reply.stop == "cut":
        return Busy(
            reply.problem or f"The stream from {model} was cut or timed out before any text came.",
            "Try again later, or check the server's address if you set it.",
        )
    if reply.stop == "length" and short_of_money:
        return OverBudget(
            f"{model} spent what was left of the budget on thinking, and wrote no reply.",
            "Raise `budget`, or choose a cheaper `model`.",
        )
    if reply.stop == "length":
        return ModelError(
            f"{model} reached its output limit before it wrote any reply.",
            f"Raise `roles.{role}.max_tokens`, or ask for a smaller change.",
        )
    return ModelError(f"{model} gave an empty reply.", "Try again, or choose another `model`.")
