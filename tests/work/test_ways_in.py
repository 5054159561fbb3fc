"""One table of scenarios. The action, the command line and the library must agree on each."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import bot
from bot.models.choose import open_model
from bot.run import Run
from tests import shop
from tests.repos import Repo, gpte

SECRET = "hunter2-of-this-job"
OLD_RED = """import unittest


class Legacy(unittest.TestCase):
    def test_leap_year(self):
        self.assertEqual(1, 2)
"""


@dataclass(frozen=True)
class Scenario:
    outcome: str
    replies: list
    config: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)


SCENARIOS = {
    "a repair on a base with an old failure": Scenario(
        "passed", [shop.WRONG_FIX, shop.REPAIR], files={"test_legacy.py": OLD_RED}
    ),
    "a fix that stays red": Scenario("failing", [shop.WRONG_FIX], {"attempts": 1}),
    "a protected file, and a secret in the reply": Scenario(
        "partial",
        [f"It was {SECRET}.\n\n{shop.FIX}\n{shop.change('README.md', '# Shop', '# Store')}"],
        {"files": {"protect": ["README.md"]}},
    ),
    "a question": Scenario("asked", ["# Questions\n\n1. Round up or down?"]),
    "a budget too small for one call": Scenario("over-budget", [], {"budget": 0.0001}),
    "a config that cannot be read": Scenario("error", [], {"attempts": "many"}),
}


def by_action(world, clone, env):
    return world.label(env=env).run


def by_command_line(world, clone, env):
    done = gpte("run", shop.REQUEST, "--json", cwd=clone, env=world.model.env("openai") | env)
    data = json.loads(done.stdout)
    if "run_file" not in data:
        return Run(task=bot.Task(prompt=""), outcome=data["outcome"], problem=data["problem"])
    return Run.load(Path(data["run_file"]))


def by_library(world, clone, env):
    model = open_model("openai/gpt-6.2-sol", world.model.env("openai"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, value)
        return bot.solve(shop.REQUEST, clone, model=model)


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_way_in_gives_the_same_outcome_patch_and_redaction(world, tmp_path, name):
    scenario = SCENARIOS[name]
    world.provider = "openai"
    if scenario.files:
        world.push("main", scenario.files)
    world.configure(model="openai/gpt-6.2-sol", **scenario.config)
    Repo(tmp_path).git("clone", "-q", str(world.github.git.path), "clone")

    results = []
    for way_in in (by_action, by_command_line, by_library):
        world.model.replies = list(scenario.replies)
        run = way_in(world, tmp_path / "clone", {"DEPLOY_TOKEN": SECRET})
        assert SECRET not in run.model_dump_json(), way_in.__name__
        results.append((run.outcome, run.patch, run.summary, len(run.calls)))

    assert results[0][0] == scenario.outcome
    assert results == [results[0]] * 3
