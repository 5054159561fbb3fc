"""What gpte needs from a model: text in, text out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from bot.config import Effort
from bot.run import Image, Usage
from bot.text.tokens import estimate

MARGIN = 1.1
IMAGE_TOKENS = 5_000
FRAMING_TOKENS = 16
MONEY_TAG = "money-left"
"""The tag in which a turn tells the model what is left of the budget."""


@dataclass(frozen=True)
class RawItems:
    """A reply in its provider's own form, thinking included, to be sent back as it came."""

    items: tuple[dict[str, Any], ...]
    seal: str = ""
    """A digest of the conversation that the items belong to."""
    tokens: int = 0
    """What they add to a prompt, beyond the reply's text."""


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    text: str
    images: tuple[Image, ...] = ()
    raw: RawItems | None = field(default=None, compare=False, repr=False)
    """The `raw` of the reply that this turn repeats. A model may ignore it."""

    @property
    def tokens(self) -> int:
        return estimate(self.text) + (self.raw.tokens if self.raw else 0)


@dataclass(frozen=True)
class Request:
    system: str
    messages: tuple[Message, ...]
    max_tokens: int
    effort: Effort | None = None
    """How hard to think. None leaves it to the provider, and a model may ignore it."""
    last: bool = False
    """No later request will start with this one, so a provider need not cache it."""

    @property
    def texts(self) -> tuple[str, ...]:
        return self.system, *(message.text for message in self.messages)

    @property
    def images(self) -> tuple[Image, ...]:
        return tuple(image for message in self.messages for image in message.images)


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage | None = None
    """The provider's own count. Without it, gpte estimates, and says so."""
    stop: Literal["done", "length", "cut", "refused"] = "done"
    """`length`: `max_tokens` was reached. `cut`: the stream ended early."""
    replayed: bool = False
    """The reply was stored earlier, and costs nothing."""
    problem: str = ""
    """What the provider said when it cut the stream or refused."""
    notes: tuple[str, ...] = ()
    """What a person should know about this reply, each a sentence in Markdown."""
    raw: RawItems | None = field(default=None, compare=False, repr=False)


class Model(Protocol):
    name: str
    """As in `provider/model`. The price is found by it."""

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        """Answer the request, passing text to `on_text` as it arrives, if it is streamed."""
        ...


def prompt_tokens(request: Request) -> int:
    """On the high side, as no provider's tokenizer is at hand."""
    text = sum(estimate(text) + FRAMING_TOKENS for text in request.texts)
    thinking = sum(message.raw.tokens for message in request.messages if message.raw)
    return int(text * MARGIN) + thinking + IMAGE_TOKENS * len(request.images)


def text_tokens(prompt: int) -> int:
    """How much text, by `estimate`, makes a prompt of a few messages this large."""
    return max(int(prompt / MARGIN) - 4 * FRAMING_TOKENS, 0)
