import pytest

from bot.run import Image
from tests.servers.model import Cut


@pytest.fixture
def cached(connect, tmp_path):
    return connect("openai/gpt-6.2-sol", cache=tmp_path / "cache")


def test_a_repeated_request_is_free_even_with_no_budget(server, cached, session, new_session):
    server.replies = ["Stored."]
    session.ask(cached)
    broke = new_session(0)
    assert broke.ask(cached, max_tokens=900).text == "Stored."
    assert (broke.calls[0].cost, broke.calls[0].replayed, len(server.requests)) == (0, True, 1)


def test_another_prompt_image_or_model_is_a_miss(server, cached, connect, session, tmp_path):
    server.default = "Fresh."
    session.ask(cached, "One")
    session.ask(cached, "Two")
    session.ask(cached, "One", images=(Image(media_type="image/png", data=b"1"),))
    session.ask(connect("openai/gpt-6-luna", cache=tmp_path / "cache"), "One")
    assert len(server.requests) == 4


def test_a_cut_reply_is_not_kept(server, cached, session):
    server.replies = [Cut("Half"), "Whole."]
    session.ask(cached)
    assert session.ask(cached).text == "Whole."


def test_a_capped_reply_is_replayed_only_while_the_cap_is_no_higher(server, cached, session):
    server.default = "x" * 100
    session.ask(cached, max_tokens=5)
    assert session.ask(cached, max_tokens=5).replayed
    assert session.ask(cached, max_tokens=500).text == "x" * 100


@pytest.mark.parametrize(
    "damage", [lambda data: data[:20], lambda data: data.replace(b'"version":1', b'"version":2')]
)
def test_a_damaged_or_newer_entry_is_a_miss(server, cached, session, tmp_path, damage):
    server.replies = ["Old.", "New."]
    session.ask(cached)
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert session.ask(cached).text == "New."


def test_a_cache_that_cannot_be_written_loses_no_reply(server, cached, session, tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    server.replies = ["Paid for."]
    assert session.ask(cached).text == "Paid for."


def test_the_money_left_is_no_part_of_the_key(server, cached, session):
    server.replies = ["Stored."]
    session.ask(cached, "Mend it.\n\n<money-left>\n$2.00\n</money-left>")
    assert session.ask(cached, "Mend it.\n\n<money-left>\n$1.40\n</money-left>").replayed
