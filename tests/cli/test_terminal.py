from bot.cli.terminal import Terminal


def test_a_diff_is_coloured_but_its_text_cannot_steer_the_terminal(capsys, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    Terminal().diff(b"-old\n+[bold]new\x1b[2J\n")
    assert capsys.readouterr().out == "\x1b[31m-old\x1b[0m\n\x1b[32m+[bold]new\x1b[0m\n\n"
