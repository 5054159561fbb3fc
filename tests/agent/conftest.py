from dataclasses import dataclass, field

import pytest

import bot
from tests import shop
from tests.world import sandbox_kind


@dataclass
class Scripted:
    """Gives these replies in turn. An exception among them is raised."""

    replies: list
    name: str = "test/scripted"
    requests: list = field(default_factory=list)

    def complete(self, request, on_text):
        self.requests.append(request)
        reply = self.replies.pop(0)
        if isinstance(reply, BaseException):
            raise reply
        usage = bot.Usage(input=1000, output=100)
        return bot.Reply(reply, usage) if isinstance(reply, str) else reply

    def heard(self, call):
        return self.requests[call].messages[-1].text


@pytest.fixture
def solve(repo):
    """Solves the shop's bug with scripted replies. Returns the run and the model."""
    repo.commit(shop.FILES)

    def solve(*replies, task=shop.REQUEST, steps=(), **keys):
        defaults = {
            "test": "python3 -m unittest",
            "sandbox": sandbox_kind(),
            "prices": {"test/scripted": {"input": 2, "output": 10}},
        }
        model, config = Scripted(list(replies)), bot.Config.model_validate(defaults | keys)
        return bot.solve(task, repo.path, model=model, config=config, steps=steps), model

    return solve
