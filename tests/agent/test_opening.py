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
    run, _ = play(shop.FIX, extra=MODULES, shell=True, test="", **keys)

    assert list(view.shown) == run.shown
    assert 0 < sum(file.tokens for file in view.shown) <= tokens


@pytest.mark.parametrize(
    ("task", "model", "keys", "tokens"),
    [
        ({}, "test/scripted", {}, 8_000),
        ({}, None, {"files": {"exclude": "private/"}}, 8_000),
        ({}, "test/scripted", {"files": {"tokens": 60_000}}, 60_000),
        ({"lite": True}, "test/scripted", {}, 60_000),
        ({}, "manual", {}, 60_000),
    ],
)
def test_the_opening_is_small_only_where_looking_further_is_cheap(task, model, keys, tokens):
    tree = MemoryTree({path: File(text.encode()) for path, text in shop.FILES.items()})
    config = bot.Config.model_validate({"prices": PRICES} | keys).override(attempts=2)
    asked = bot.Task(prompt=shop.REQUEST, **task)

    view, allowed = preview(asked, tree, config, load_prompts(tree), model)

    assert allowed == tokens
    assert {file.path for file in view.shown} == set(shop.FILES)


def test_the_request_comes_first():
    _, model = play(shop.FIX, task={"background": "A discussion."})

    assert model.heard(0).startswith(f"<request>\n{shop.REQUEST}")
