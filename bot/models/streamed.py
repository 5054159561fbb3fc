"""What every vendor's adapter shares: a stream that can end in any way becomes one reply."""

import gc
import json
import re
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Literal

from bot.config import Effort
from bot.errors import ModelError
from bot.models.faults import OVERFLOW, Busy, CannotSee, Declined, Fault, TooLong
from bot.models.protocol import RawItems, Reply, Request, prompt_tokens
from bot.models.providers import Endpoint
from bot.models.thinking import at_most, less_effort
from bot.run import Usage
from bot.text.tokens import estimate

ADJUSTMENTS = 10
OBJECTIONS = (400, 401, 403, 404, 405, 422, 501)
"""Statuses that may object to a request's wording."""
ABOUT_EFFORT = r"effort|output_config|support thinking|['\"]reasoning['\"]"
ABOUT_RAW_ITEMS = r"signature|thinking|reasoning|encrypted|phase|extra_content|\brs_|extra inputs"
LOCAL_WINDOWS = [2**power for power in range(11, 19)]

_one_import_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Thought:
    """Reasoning: paid for, but no part of the reply."""

    text: str


@dataclass(frozen=True)
class NewMessage:
    """The text that follows is not a continuation of the text so far."""


@dataclass(frozen=True)
class Stop:
    reason: Literal["done", "length", "cut", "refused"]
    detail: str = ""
    """The provider's own word or explanation."""


StreamEvent = str | Thought | NewMessage | RawItems | Usage | Stop
"""A string is reply text. A later `RawItems`, `Usage` or `Stop` replaces an earlier one."""


class Dropped(Exception):
    """The request was sent, and then the connection failed or fell silent."""


@dataclass
class Arrival:
    """What has come of one reply so far."""

    on_text: Callable[[str], None]
    pieces: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    raw: RawItems | None = None
    usage: Usage | None = None
    stop: Stop | None = None
    gap: str = ""

    def take(self, event: StreamEvent) -> None:
        match event:
            case str() if event:
                self.pieces.append(self.gap + event)
                self.gap = ""
                self.on_text(self.pieces[-1])
            case NewMessage() if self.pieces:
                # A fence that opens the next message counts only at the start of a line.
                self.gap = "\n\n"
            case Thought():
                self.thoughts.append(event.text)
            case RawItems():
                self.raw = event
            case Usage():
                self.usage = event
            case Stop():
                self.stop = event

    def counted(self, request: Request) -> Usage:
        """The provider's final count, or else an estimate from all that arrived."""
        if self.usage and not self.usage.estimated and self.stop:
            return self.usage
        seen = min(estimate("".join(self.thoughts + self.pieces)), request.max_tokens)
        usage = self.usage or Usage(input=prompt_tokens(request))
        return usage.model_copy(update={"output": max(usage.output, seen), "estimated": True})


class StreamedModel(ABC):
    def __init__(self, endpoint: Endpoint) -> None:
        self.name = endpoint.name
        self.endpoint = endpoint
        # What the server has objected to so far.
        self._output_limit: int | None = None
        self._most_effort: Effort | None = None
        self._takes_effort = True
        self._takes_raw_items = True

    @abstractmethod
    def events(self, request: Request) -> Iterator[StreamEvent]:
        """Send the request once. Raises Fault, Dropped or a ModelError, never an SDK's own."""

    def adapt(self, fault: Fault, request: Request) -> bool:
        """Change how requests are worded, if that answers the server's objection."""
        if request.effort and fault.mentions(ABOUT_EFFORT):
            if request.effort in ("xhigh", "max"):
                self._most_effort = less_effort(request.effort)
            else:
                self._takes_effort = False
            return True
        items = [item for turn in request.messages if turn.raw for item in turn.raw.items]
        # A server may stream a field of its own, and then refuse to take it back.
        fields = {name for item in items if "type" not in item for name in item}
        if items and (fault.mentions(ABOUT_RAW_ITEMS) or any(n in fault.message for n in fields)):
            self._takes_raw_items = False
            return True
        return False

    def switch_api(self, fault: Fault) -> bool:
        """Turn to another of the server's APIs, if that one may work."""
        return False

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        """Servers differ in what they accept, and a rejection is free, so learn from them."""
        cap = min(request.max_tokens, self._output_limit or request.max_tokens)
        for _ in range(ADJUSTMENTS):
            sent = self._acceptable(request, cap)
            try:
                reply = self._collect(sent, on_text)
            except Fault as fault:
                error = fault.explain(self.endpoint, bool(request.images))
                if fault.blocked:
                    break
                if lower := fault.lower_cap(cap):
                    cap = lower
                    if not fault.mentions(OVERFLOW):
                        self._output_limit = lower
                    continue
                if isinstance(error, CannotSee | TooLong):
                    break
                reworded = fault.status in OBJECTIONS and self.adapt(fault, sent)
                if not (reworded or self.switch_api(fault)):
                    break
            else:
                return replace(reply, notes=tuple(self._notes(request, sent, reply)))
        raise error

    def lost(self, error: Exception) -> BaseException:
        """What an SDK's connection error means. Only a request that never left is surely free."""
        reason = error.__cause__
        if isinstance(reason, Declined):  # Signing in failed, inside the SDK's call.
            return reason
        unsent = ("Connect", "Proxy", "Unsupported", "LocalProtocol")
        if not type(reason).__name__.startswith(unsent):
            return Dropped()
        return Busy(
            f"{self.name} could not be reached: {reason}.",
            f"Check the network and {self.endpoint.url_variable}, then try again.",
        )

    def _acceptable(self, request: Request, cap: int) -> Request:
        effort = None
        if request.effort and self._takes_effort:
            effort = at_most(request.effort, self._most_effort)
        messages = request.messages
        if not self._takes_raw_items:
            messages = tuple(replace(message, raw=None) for message in messages)
        return replace(request, messages=messages, max_tokens=cap, effort=effort)

    def _collect(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        arrival, problem = Arrival(on_text), ""
        try:
            for event in self.events(request):
                arrival.take(event)
        except Dropped:
            pass
        except Fault as fault:
            if not (arrival.usage or arrival.pieces or any(arrival.thoughts)):
                raise
            problem = self._broken_off(fault, arrival, request)
        usage, stop = arrival.counted(request), arrival.stop or Stop("cut")
        if stop.reason == "done" and usage.output == request.max_tokens and not usage.estimated:
            stop = Stop("length")  # llama.cpp's Responses API calls a capped reply complete.
        if stop.reason == "cut" and stop.detail:
            problem = f"{self.name} broke off its reply, and gave `{stop.detail[:80]}` as why."
        elif stop.reason == "refused":
            problem = stop.detail
        raw = arrival.raw if stop.reason != "cut" and _can_be_sent(arrival.raw) else None
        return Reply("".join(arrival.pieces), usage, stop.reason, problem=problem, raw=raw)

    def _broken_off(self, fault: Fault, arrival: Arrival, request: Request) -> str:
        """The cause of an error inside a stream that had begun, if the reply can be taken up."""
        error = fault.explain(self.endpoint, with_images=False)
        if fault.blocked:
            arrival.stop = Stop("refused", error.cause)
        elif not isinstance(error, Busy):  # Work was done, so this is not a free rejection.
            raise ModelError(error.cause, error.remedy) from fault
        elif error.overloaded and not arrival.pieces:
            error.usage = arrival.counted(request)
            raise error from fault
        else:
            arrival.stop = None
        return error.cause

    def _notes(self, asked: Request, sent: Request, reply: Reply) -> Iterator[str]:
        if sent.effort != asked.effort:
            instead = f"`{sent.effort}`" if sent.effort else "its default"
            yield f"`{self.name}` does not take effort `{asked.effort}`, so it ran at {instead}."
        local = self.endpoint.compatible and not self.endpoint.model.startswith("claude-")
        if local and reply.usage and _was_truncated(sent, reply.usage):
            yield (
                f"The server counted only {reply.usage.input:,} prompt tokens, so it seems to have "
                "truncated the prompt. Raise its context length (`OLLAMA_CONTEXT_LENGTH`), or "
                "lower `files.tokens`."
            )


def _can_be_sent(raw: RawItems | None) -> bool:
    """A stream can split a character in two, and no request can carry the halves."""
    return raw is not None and not re.search(
        "[\ud800-\udfff]", json.dumps(raw.items, ensure_ascii=False)
    )


def _was_truncated(request: Request, usage: Usage) -> bool:
    """Some local servers cut a long prompt to their window, and report no error."""
    expected = sum(map(estimate, request.texts))
    if usage.estimated or not usage.input or expected < LOCAL_WINDOWS[0]:
        return False
    # gpte's estimate can be 1.8 times the truth, so a milder loss shows only in a round count.
    fills_a_window = any(abs(usage.input - size) <= 8 for size in LOCAL_WINDOWS)
    return usage.input < expected * (0.9 if fills_a_window else 0.45)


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
