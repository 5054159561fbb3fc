"""What every vendor's adapter shares: a stream that can end in any way becomes one reply."""

import gc
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Literal

from bot.errors import ModelError
from bot.models.faults import OVERFLOW, Busy, Fault
from bot.models.protocol import Reply, Request, prompt_tokens
from bot.models.providers import Endpoint
from bot.run import Usage
from bot.text.tokens import estimate

ADJUSTMENTS = 6
_one_import_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Thought:
    """Reasoning: paid for, but no part of the reply."""

    text: str


@dataclass(frozen=True)
class Stop:
    reason: Literal["done", "length", "refused"]


StreamEvent = str | Thought | Usage | Stop
"""A string is reply text. A later `Usage` replaces an earlier one."""


class Dropped(Exception):
    """The request was sent, and then the connection failed or fell silent."""


class StreamedModel(ABC):
    def __init__(self, endpoint: Endpoint) -> None:
        self.name = endpoint.name
        self.endpoint = endpoint
        self._output_limit: int | None = None

    @abstractmethod
    def events(self, request: Request) -> Iterator[StreamEvent]:
        """Send the request once. Raises Fault, Dropped or Busy, never an SDK's own error."""

    def adapt(self, fault: Fault) -> bool:
        """Change how requests are worded, if that answers the server's objection."""
        return False

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        """Servers differ in what they accept, and a rejection is free, so learn from them."""
        cap = min(request.max_tokens, self._output_limit or request.max_tokens)
        for _ in range(ADJUSTMENTS):
            try:
                return self._collect(replace(request, max_tokens=cap), on_text)
            except Fault as fault:
                error = fault.explain(self.endpoint, bool(request.images))
                if lower := fault.lower_cap(cap):
                    cap = lower
                    if not fault.mentions(OVERFLOW):
                        self._output_limit = lower
                elif not self.adapt(fault):
                    break
        raise error

    def lost(self, error: Exception) -> Exception:
        """What an SDK's connection error means. Only a request that never left is surely free."""
        reason = error.__cause__
        unsent = ("Connect", "Proxy", "Unsupported", "LocalProtocol")
        if not type(reason).__name__.startswith(unsent):
            return Dropped()
        return Busy(
            f"{self.name} could not be reached: {reason}.",
            f"Check the network and {self.endpoint.url_variable}, then try again.",
        )

    def _collect(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        pieces: list[str] = []
        thoughts: list[str] = []
        usage, stop, problem = None, None, ""
        try:
            for event in self.events(request):
                match event:
                    case str():
                        pieces.append(event)
                        on_text(event)
                    case Thought():
                        thoughts.append(event.text)
                    case Usage():
                        usage = event
                    case Stop():
                        stop = event.reason
        except Dropped:
            pass
        except Fault as fault:
            started = usage or any(pieces) or any(thoughts)
            if not started:
                raise
            error = fault.explain(self.endpoint, with_images=False)
            if not isinstance(error, Busy):  # Work was done, so this is not a free rejection.
                raise ModelError(error.cause, error.remedy) from fault
            problem = error.cause
        text = "".join(pieces)
        if stop == "done" and usage and usage.output == request.max_tokens:
            stop = "length"  # llama.cpp's Responses API calls a capped reply complete.
        if usage is None or usage.estimated or stop is None:
            seen = min(estimate("".join(thoughts) + text), request.max_tokens)
            usage = usage or Usage(input=prompt_tokens(request))
            usage = usage.model_copy(update={"output": max(usage.output, seen), "estimated": True})
        return Reply(text, usage, stop or "cut", problem=problem)


def preload(sdk: str) -> None:
    """Imports a vendor's SDK, which is slow, while gpte waits for git and GitHub."""

    def in_background() -> None:
        with suppress(Exception):  # The import is repeated, and reported, where it is needed.
            import_module("genai_prices.data")
            load(sdk)

    if sdk not in sys.modules:
        threading.Thread(target=in_background, daemon=True).start()


def load(sdk: str) -> None:
    """Returns once the SDK is imported, by this thread or another."""
    with _one_import_at_a_time:
        if sdk in sys.modules:
            return
        # Many classes are built and none is garbage, so collecting wastes time, now and at exit.
        collecting = gc.isenabled()
        gc.disable()
        try:
            import_module(sdk)
            if sdk == "anthropic":  # Its client would import this at the first call.
                import_module("anthropic.resources.messages")
            gc.freeze()
        finally:
            if collecting:
                gc.enable()
