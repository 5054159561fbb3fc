from bot.cli.api_keys import environment


def test_dotenv_gives_only_keys_and_the_environment_wins(tmp_path, monkeypatch):
    lines = ["OPENAI_API_KEY=file", "export ANTHROPIC_API_KEY='${HOME}'", "GITHUB_TOKEN=file"]
    (tmp_path / ".env").write_text("\n".join(lines), encoding="utf-16")
    monkeypatch.setenv("OPENAI_API_KEY", "exported")
    env = environment([tmp_path], print)
    assert (env["OPENAI_API_KEY"], env["ANTHROPIC_API_KEY"]) == ("exported", "${HOME}")
    assert "GITHUB_TOKEN" not in env


def test_a_key_for_another_server_is_sent_neither_there_nor_to_the_vendor(tmp_path):
    (tmp_path / ".env").write_text("OPENAI_API_KEY=file\nOPENAI_BASE_URL=https://example.com\n")
    said = []
    assert not {"OPENAI_API_KEY", "OPENAI_BASE_URL"} & environment([tmp_path], said.append).keys()
    assert "Export OPENAI_BASE_URL" in said[0]


def test_a_dotenv_that_cannot_be_read_is_named_and_stops_nothing(tmp_path, monkeypatch):
    (tmp_path / ".env").write_bytes(b"DEBUG=1\n" + "PORT=80\r\n".encode("utf-16-le"))
    monkeypatch.setenv("OPENAI_API_KEY", "exported")
    said = []
    assert environment([tmp_path], said.append)["OPENAI_API_KEY"] == "exported"
    assert "No key is taken from it" in said[0]
