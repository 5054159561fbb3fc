"""What solves a task: `bot.solve`, or a function of the user's with the same shape."""

import inspect
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from queue import Empty, SimpleQueue

from bot.errors import Cancelled, ConfigError
from bot.models.protocol import Model, Reply, Request

OFFERED = ("model", "sandbox", "config")


@dataclass(frozen=True)
class Agent:
    function: Callable[..., object]
    wants: frozenset[str]
    """Which of the offered keywords it takes."""


def find_agent(name: str, directory: Path) -> Agent:
    remedy = "Write `module:function`, for a function that takes (prompt, directory)."
    if name != "bot:solve":
        sys.path.append(str(directory))
    try:
        function = resolve_name(name)
        signature = inspect.signature(function)
        parameters = signature.parameters
        takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters.values())
        wants = frozenset(word for word in OFFERED if takes_any or word in parameters)
        signature.bind("prompt", directory, **dict.fromkeys(wants))
    except Exception as error:
        raise ConfigError(f"The agent `{name}` cannot be used: {error}.", remedy) from error
    return Agent(function, wants)


@dataclass
class Stoppable:
    """Signals reach only the main thread, so a task's model passes them on."""

    name: str
    model: Model
    stop: threading.Event

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        # The call has a thread of its own, as a model that is thinking can be silent for minutes.
        events: SimpleQueue[str | Reply | BaseException] = SimpleQueue()

        def call() -> None:
            try:
                events.put(self.model.complete(request, events.put))
            except BaseException as error:
                events.put(error)

        if not self.stop.is_set():
            threading.Thread(target=call, daemon=True).start()
        while not self.stop.is_set():
            with suppress(Empty):
                event = events.get(timeout=0.1)
                if isinstance(event, BaseException):
                    raise event
                if isinstance(event, Reply):
                    return event
                on_text(event)
        raise Cancelled
