"""A person with any chat window as the model."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.models.faults import CannotSee
from bot.models.protocol import Reply, Request

MANUAL = "manual"
Exchange = Callable[[str], str]
"""Takes the prompt as one text, and returns the pasted reply."""


@dataclass
class ManualModel:
    exchange: Exchange
    name: str = MANUAL

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        if request.images:
            raise CannotSee("A pasted prompt cannot carry images.", "Attach them in the chat.")
        return Reply(self.exchange(as_text(request)))


def as_text(request: Request) -> str:
    """The whole conversation, so that each prompt also works in a fresh chat."""
    turns = [message.text for message in request.messages]
    if len(turns) > 1:
        turns = [f"<{m.role}>\n{m.text}\n</{m.role}>" for m in request.messages]
    return "\n\n".join([request.system, *turns]).strip("\n") + "\n"
