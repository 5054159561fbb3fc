"""Fits a request to its model: the reply's cap, the effort, the window and the images."""

from dataclasses import dataclass, replace

from bot.config import Effort
from bot.errors import ContextOverflow
from bot.models.faults import SMALLEST_CAP, TooLong
from bot.models.prices import cost, window
from bot.models.protocol import Request, prompt_tokens
from bot.models.thinking import at_most, without_stale_items
from bot.run import Usage

REPLY_TOKENS = 32_000
"""Thinking counts toward the cap, so it is far above the size of a diff."""
DEEP_REPLY_TOKENS = 64_000
MOST_REPLY_TOKENS = 128_000
UNKNOWN_MODEL_REPLY_TOKENS = 16_000


@dataclass
class Learnt:
    """What a model has shown of itself during the run."""

    blind: bool = False
    window: int | None = None
    undercount: int = 0
    """Prompt tokens that the provider counted beyond gpte's estimate."""
    most_effort: Effort | None = None
    reply_tokens: int = 0
    """With `most_effort`, what keeps its thinking from filling the cap."""


def shaped(name: str, learnt: Learnt, asked: Request, effort: Effort | None) -> Request:
    """The request as this model can take it, before the budget has its say."""
    effort = at_most(effort, learnt.most_effort)
    cap = asked.max_tokens or max(_usual_cap(name, effort), learnt.reply_tokens)
    turns = asked.messages
    if learnt.blind:
        turns = tuple(replace(turn, images=()) for turn in turns)
    request = without_stale_items(name, Request(asked.system, turns, cap, effort, asked.last))
    if size := window(name):
        fitting = size - prompt_tokens(request) - learnt.undercount
        request = replace(request, max_tokens=min(cap, max(fitting, SMALLEST_CAP)))
    return request


def smaller_window(request: Request, overflow: ContextOverflow) -> int:
    """Whatever the provider says its window is, this prompt was too much for it."""
    smaller = prompt_tokens(request) * 4 // 5
    if isinstance(overflow, TooLong) and overflow.window:
        return min(overflow.window, smaller)
    return smaller


def _usual_cap(name: str, effort: Effort | None) -> int:
    if effort in ("xhigh", "max"):
        return DEEP_REPLY_TOKENS
    listed = cost(name, Usage(), {}) is not None
    return REPLY_TOKENS if listed else UNKNOWN_MODEL_REPLY_TOKENS
