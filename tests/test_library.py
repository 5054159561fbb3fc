import os
import subprocess
import sys
from pathlib import Path

import pytest

import bot
from bot.sandbox import Unsandboxed
from tests import shop
from tests.agent.scripted import PRICES, ScriptedModel
from tests.world import sandbox_kind

EXAMPLES = Path(__file__).parent.parent / "examples" / "library"
MODEL = "import sys; print(sys.argv[2 if 'CHANGELOG' in sys.stdin.read() else 1])"


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_each_example_solves_a_task(repo, name):
    config = f"test: python3 -m unittest\nsandbox: {sandbox_kind()}\n"
    repo.commit(shop.FILES | {".github/gpte.yml": config})
    program = [sys.executable, "-c", MODEL, shop.FIX, shop.create("CHANGELOG.md", "Cents.")]

    words = [sys.executable, EXAMPLES / name, repo.path, shop.REQUEST, *program]
    printed = subprocess.check_output(words, text=True)

    assert printed.startswith("passed\n")
    assert f"+{shop.FIXED}" in printed
    assert ("+Cents." in printed) == (name == "own_step.py")


def test_a_folder_in_a_repository_keeps_what_that_hides_and_protects(repo):
    config = f"files: {{exclude: [pkg/customers.py], protect: [pkg/cart.py]}}\nprices: {PRICES}\n"
    files = shop.FILES | {"customers.py": "NAME = 'Excluded'\n"}
    inside = {f"pkg/{path}": text for path, text in files.items()}
    repo.commit(inside | {".github/gpte.yml": config, ".gitignore": "local.py\n"})
    (repo.path / "pkg/local.py").write_text("NAME = 'Ignored'\n")
    model = ScriptedModel([shop.FIX])

    run = bot.solve(bot.Task(prompt=shop.REQUEST, lite=True), repo.path / "pkg", model=model)

    assert "def total" in model.heard(0)
    assert "'Excluded'" not in model.heard(0) and "'Ignored'" not in model.heard(0)
    assert shop.FIXED.encode() not in run.patch


def test_every_public_name_loads():
    assert [getattr(bot, name).__name__ for name in bot.__all__] == bot.__all__


@pytest.mark.parametrize(
    ("isolates", "config", "outcome"),
    [(True, None, "passed"), (False, None, "untested"), (True, bot.Config(), "untested")],
)
def test_a_test_command_is_detected_in_a_real_sandbox_unless_a_config_is_passed(
    repo, isolates, config, outcome
):
    repo.commit(shop.FILES)
    model, sandbox = (
        ScriptedModel([shop.FIX]),
        Unsandboxed(bot.Config().sandbox, repo.path, os.environ),
    )
    sandbox.isolates = isolates

    run = bot.solve(shop.REQUEST, repo.path, model=model, sandbox=sandbox, config=config)

    assert run.outcome == outcome


def test_a_missing_folder_is_an_error_and_is_not_made(tmp_path):
    run = bot.solve(shop.REQUEST, tmp_path / "shpo", model=ScriptedModel([]))

    assert (run.outcome, run.calls) == ("error", [])
    assert not (tmp_path / "shpo").exists()
