import pytest

import bot
from tests import shop
from tests.agent.scripted import PRICES, ScriptedModel
from tests.world import sandbox_kind


@pytest.fixture
def solve(repo):
    """Solves the shop's bug with scripted replies, real git and a real sandbox.

    Returns the run and the model.
    """
    repo.commit(shop.FILES)

    def solve(*replies, task=shop.REQUEST, steps=(), **keys):
        defaults = {
            "test": "python3 -m unittest",
            "sandbox": sandbox_kind(),
            "prices": PRICES,
        }
        model, config = ScriptedModel(list(replies)), bot.Config.model_validate(defaults | keys)
        return bot.solve(task, repo.path, model=model, config=config, steps=steps), model

    return solve
