"""Replays the reply to a request that was made before."""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from bot.disk import write_whole
from bot.models.protocol import MONEY_TAG, Model, Reply, Request
from bot.run import Frozen, Usage

MONEY = re.compile(rf"<{MONEY_TAG}>\n.*\n</{MONEY_TAG}>")


class StoredReply(Frozen):
    version: Literal[1]
    text: str
    usage: Usage | None
    stop: Literal["done", "length"]
    max_tokens: int


class CachedModel:
    def __init__(self, model: Model, folder: Path) -> None:
        self.name = model.name
        self.model = model
        self._folder = folder

    def recall(self, request: Request) -> Reply | None:
        try:
            entry = StoredReply.model_validate_json(self._path(request).read_bytes())
        except (OSError, ValueError):
            return None
        if entry.stop == "length" and request.max_tokens > entry.max_tokens:
            return None
        return Reply(entry.text, entry.usage, entry.stop, replayed=True)

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        if stored := self.recall(request):
            return stored
        reply = self.model.complete(request, on_text)
        self.store(request, reply)
        return reply

    def store(self, request: Request, reply: Reply) -> None:
        if reply.stop not in ("done", "length") or not reply.text.strip():
            return
        entry = StoredReply(
            version=1,
            text=reply.text,
            usage=reply.usage,
            stop=reply.stop,
            max_tokens=request.max_tokens,
        )
        # The reply is paid for, so a cache that cannot take it must not lose it.
        with suppress(OSError, ValueError):
            write_whole(self._path(request), entry.model_dump_json().encode())

    def _path(self, request: Request) -> Path:
        """A rerun has other money left, so neither that nor the output cap is part of the key."""
        turns = [
            [m.role, MONEY.sub("", m.text), [hashlib.sha256(i.data).hexdigest() for i in m.images]]
            for m in request.messages
        ]
        parts = [self.name, request.system, turns]
        if request.effort:
            parts.append(request.effort)
        key = json.dumps(parts)
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
