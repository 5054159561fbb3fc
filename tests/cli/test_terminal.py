import queue

from bot.cli.terminal import Terminal


def test_a_diff_is_coloured_but_its_text_cannot_steer_the_terminal(capsys, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    Terminal().diff(b"-old\n+[bold]new\x1b[2J\n")
    assert capsys.readouterr().out == "\x1b[31m-old\x1b[0m\n\x1b[32m+[bold]new\x1b[0m\n\n"


def test_a_wait_is_not_silent(monkeypatch):
    said = queue.SimpleQueue()
    monkeypatch.setattr("bot.cli.terminal.PIPE_SECONDS", 0.01)
    terminal = Terminal()
    monkeypatch.setattr(terminal, "_to_stderr", said.put)
    with terminal.ticking():
        assert "Still at it" in said.get(timeout=60)
