"""What is left of a run's budget, and the largest call that it surely covers."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate

from bot.config import Price
from bot.errors import OverBudget
from bot.models.prices import cost
from bot.models.protocol import MARGIN
from bot.report.cost import dollars
from bot.run import Call, Usage

TOKEN_CEILING = 500_000
"""What a run, or a whole plan, may send and receive on models whose price is unknown."""

SHORTEST_REPLY = 500
USUAL_REPLY = 4_000
USUAL_PROMPT = 16_000
LARGEST_PROMPT = 2_000_000


def unpriced_tokens(calls: Iterable[Call]) -> int:
    return sum(call.usage.input + call.usage.output for call in calls if call.cost is None)


class Allowance:
    """A priced model draws on dollars, and any other on the token ceiling."""

    def __init__(self, budget: float, prices: Mapping[str, Price], tokens_used: int = 0) -> None:
        self._budget = budget
        self._prices = prices
        self._dollars = 0.0
        self._unpriced_tokens = tokens_used

    def charge(self, call: Call) -> None:
        self._unpriced_tokens += unpriced_tokens([call])
        self._dollars += call.cost or 0

    def dollars_left(self, model: str) -> float | None:
        return self._left(model) if self._priced(model) else None

    def covers(self, model: str, tokens: int, replies: Sequence[int]) -> bool:
        """Each call's prompt holds the replies before it."""
        calls = zip(accumulate(replies[:-1], initial=int(tokens * MARGIN)), replies, strict=True)
        return sum(self._worst(model, *call) for call in calls) <= self._left(model)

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
        """The dearest case: nothing is cached. Writing to the cache may cost more, or less."""
        plain, written = (
            cost(model, Usage(input=prompt, cache_write=tokens, output=reply), self._prices)
            for tokens in (0, prompt)
        )
        return prompt + reply if plain is None or written is None else max(plain, written)


def _largest(limit: int, fits: Callable[[int], bool]) -> int:
    """The largest number up to `limit` that fits, or 0."""
    if fits(limit):
        return limit
    return bisect_left(range(1, limit), True, key=lambda number: not fits(number))
