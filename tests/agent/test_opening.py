import pytest

import bot
from bot.agent import preview
from bot.agent.prompts import load_prompts
from bot.tree import File, MemoryTree
from tests import shop
from tests.agent.scripted import PRICES, play

MODULES = {
    f"module{n}.py": "".join(f"def total_{n}_{i}(prices):\n    return {i}\n\n\n" for i in range(60))
    for n in range(30)
}


@pytest.mark.parametrize("keys", [{}, {"budget": 0.05}, {"files": {"tokens": 2000}}])
def test_a_preview_has_the_files_that_a_run_shows(keys):
    tree = MemoryTree({path: File(text.encode()) for path, text in (shop.FILES | MODULES).items()})
    config = bot.Config.model_validate({"prices": PRICES} | keys)
    task = bot.Task(prompt=shop.REQUEST)

    view, tokens = preview(task, tree, config, load_prompts(tree), "test/scripted")
    run, _ = play(shop.FIX, extra=MODULES, **keys)

    assert list(view.shown) == run.shown
    assert 0 < sum(file.tokens for file in view.shown) <= tokens
