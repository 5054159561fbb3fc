import io

import pytest

from bot.agent import Tools
from bot.cli.consent import agree_on_checks
from bot.cli.terminal import Terminal
from bot.config import Config
from bot.tree import MemoryTree


def consent(monkeypatch, *, typed=None, yes=False, **keys):
    """How a terminal with a sandbox answers the model's commands."""
    monkeypatch.setattr("sys.stdin", io.StringIO(typed or ""))
    terminal = Terminal(yes=yes)
    terminal.interactive = typed is not None
    tools = Tools(None, Config(test="true", **keys), None, object(), {})
    return agree_on_checks(tools, MemoryTree({}), {}, terminal).consent


@pytest.mark.parametrize(("typed", "allowed"), [("y\nn\n", True), ("n\ny\n", False)])
def test_a_person_sees_the_first_command_and_answers_once(monkeypatch, capsys, typed, allowed):
    ask = consent(monkeypatch, typed=typed)

    assert [ask("ls first"), ask("ls second")] == [allowed, allowed]
    shown = capsys.readouterr().err
    assert "ls first" in shown
    assert "ls second" not in shown


def test_with_nobody_to_ask_commands_need_the_flag_or_the_config(monkeypatch):
    assert consent(monkeypatch) is None
    assert consent(monkeypatch, yes=True)("ls")
    assert consent(monkeypatch, allow={"commands": True})("ls")
