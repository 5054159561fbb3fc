"""How hard a model thinks, and which of its earlier thinking may go back to it.

A provider signs thinking together with all that came before it, and rejects it after any other
history. So a reply's raw items are sealed with a digest of that history, and are sent back only
while the seal fits. Callers may therefore shorten or rewrite a conversation as they like.
"""

import hashlib
import json
from dataclasses import replace

from bot.config import Effort
from bot.models.protocol import Message, RawItems, Reply, Request
from bot.text.tokens import estimate

EFFORTS: tuple[Effort, ...] = ("low", "medium", "high", "xhigh", "max")


def less_effort(effort: Effort | None) -> Effort | None:
    """None if there is no less. No provider's default is above `high`."""
    place = EFFORTS.index(effort or "high")
    return EFFORTS[place - 1] if place else None


def more_effort(effort: Effort | None) -> Effort:
    place = EFFORTS.index(effort or "medium")
    return EFFORTS[min(place + 1, len(EFFORTS) - 1)]


def at_most(effort: Effort | None, most: Effort | None) -> Effort | None:
    if effort and most:
        return min(effort, most, key=EFFORTS.index)
    return effort or most


def sealed(model: str, request: Request, reply: Reply) -> Reply:
    """The reply, with its raw items tied to the request that it answers."""
    if reply.raw is None:
        return reply
    history = _start(model, request)
    for message in request.messages:
        history = _extended(history, message)
    tokens = 0
    if usage := reply.usage:
        tokens = usage.reasoning or max(usage.output - estimate(reply.text), 0)
    return replace(reply, raw=RawItems(reply.raw.items, _digest(history, reply.text), tokens))


def without_stale_items(model: str, request: Request) -> Request:
    history = _start(model, request)
    messages = []
    for message in request.messages:
        if message.raw and message.raw.seal != _digest(history, message.text):
            message = replace(message, raw=None)
        messages.append(message)
        history = _extended(history, message)
    return replace(request, messages=tuple(messages))


def _start(model: str, request: Request) -> str:
    return _digest(model, request.system)


def _extended(history: str, message: Message) -> str:
    images = [hashlib.sha256(image.data).hexdigest() for image in message.images]
    return _digest(history, message.role, message.text, images, message.raw is not None)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
