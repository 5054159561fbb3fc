"""A task's model, as the bench needs it when it is interrupted: stopped, and paid for."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from bot.errors import Cancelled
from bot.models.protocol import Model, Reply, Request, prompt_tokens
from bot.run import Usage
from bot.text.tokens import estimate


@dataclass
class Stoppable:
    """Signals reach only the main thread, so a task's model passes them on."""

    name: str
    model: Model
    stop: threading.Event
    usages: list[Usage] = field(default_factory=list)
    """One for each call so far. A call that has not ended counts for its prompt."""

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        if self.stop.is_set():
            raise Cancelled
        prompt = prompt_tokens(request)
        self.usages.append(Usage(input=prompt, estimated=True))
        reply = self._unless_stopped(request, on_text)
        guess = Usage(input=prompt, output=estimate(reply.text), estimated=True)
        self.usages[-1] = reply.usage or guess
        return reply

    def _unless_stopped(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        # The call has a thread of its own, as a model that is thinking can be silent for minutes.
        events: SimpleQueue[str | Reply | BaseException] = SimpleQueue()

        def call() -> None:
            try:
                events.put(self.model.complete(request, events.put))
            except BaseException as error:
                events.put(error)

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
