import io
import os

import pytest

from bot.cli.handover import exchange
from bot.errors import ModelError
from bot.models.choose import open_model


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def manual(tmp_path):
    return open_model("manual", {}, exchange=exchange(tmp_path / "store"))


def test_piped_replies_answer_one_call_each_for_nothing(
    manual, new_session, monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr("sys.stdin", io.StringIO("One\n /end\n/end\r\nTwo"))
    session, prompt = new_session(0), tmp_path / "store/prompt.md"
    assert session.ask(manual, "Fix it.").text == "One\n /end\n"
    assert prompt.read_text() == "Be brief.\n\nFix it.\n"
    assert session.ask(manual, "Fix it.", "One", "Again.").text == "Two"
    assert "Fix it.\n</user>\n\n<assistant>\nOne\n" in prompt.read_text()
    assert (session.spent, session.notes) == (0, [])
    printed = capsys.readouterr()
    assert str(prompt) in printed.err and printed.out == ""


def test_a_reply_can_be_saved_as_a_file_and_is_used_once(manual, session, monkeypatch, tmp_path):
    class Saves(io.StringIO):
        def readline(self):
            (tmp_path / "store/reply.md").write_text("Café", encoding="utf-16")
            return "/end\n"

    monkeypatch.setattr("sys.stdin", Saves())
    assert session.ask(manual).text == "Café"
    monkeypatch.setattr("sys.stdin", io.StringIO())
    with pytest.raises(ModelError, match="No reply"):
        session.ask(manual)


def test_at_a_terminal_the_prompt_goes_to_the_clipboard(manual, session, monkeypatch, tmp_path):
    tool = tmp_path / "pbcopy"
    tool.write_text('#!/bin/sh\ncat > "$0.out"\n')
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr("sys.stdin", Terminal("Reply"))
    session.ask(manual, "Fix it.")
    assert (tmp_path / "pbcopy.out").read_text() == "Be brief.\n\nFix it.\n"
