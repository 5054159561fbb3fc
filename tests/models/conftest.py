from dataclasses import dataclass, field

import pytest

from bot.models.choose import open_model
from bot.models.meter import Meter
from bot.models.protocol import Message
from tests.servers.model import ModelServer

APIS = [
    "anthropic/claude-sonnet-5-5",
    "openai/gpt-6.2-sol",
    "openai/deepseek-v3.2",
]


@dataclass
class Session:
    """A meter, with all that it reported."""

    budget: float = 2
    prices: dict = field(default_factory=dict)

    def __post_init__(self):
        self.calls, self.notes, self.streamed, self.waits, self.history = [], [], [], [], []
        self.on_text = self.streamed.append
        self.meter = Meter(
            self.budget,
            self.prices,
            self.calls.append,
            self.notes.append,
            lambda t: self.on_text(t),
            wait=self.waits.append,
        )

    def ask(self, model, *texts, images=(), max_tokens=None, **options):
        first, *rest = texts or ["Hello"]
        messages = [Message("user", first, images)]
        messages += [Message(("assistant", "user")[n % 2], text) for n, text in enumerate(rest)]
        return self.meter.ask(model, "edit", "Be brief.", messages, max_tokens, **options)

    def say(self, model, text, system="Be brief."):
        """One more turn of a conversation, kept as the agent keeps it."""
        turn = Message("user", text)
        reply = self.meter.ask(model, "edit", system, [*self.history, turn])
        self.history += [turn, Message("assistant", reply.text, raw=reply.raw)]
        return reply

    @property
    def spent(self):
        return sum(call.cost for call in self.calls)


@pytest.fixture
def new_session():
    return Session


@pytest.fixture
def session():
    return Session()


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def connect(server):
    return lambda name, **more: open_model(name, server.env(name.partition("/")[0]), **more)


@pytest.fixture(params=APIS)
def model(request, connect):
    return connect(request.param)


@pytest.fixture
def claude(connect):
    return connect(APIS[0])


@pytest.fixture
def waits(session):
    return session.waits
