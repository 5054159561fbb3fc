"""Whatever happens to a request, it takes effect once."""

import pytest

from bot.errors import ForgeError
from bot.forge import api
from tests.servers.github.faults import PASSING, Drop, Hang, Lost, Status

each_fault = pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)


@each_fault
def test_a_passing_fault_at_any_request_leaves_one_of_everything(server, github, fault):
    def despite(method, *arguments, **keywords):
        rule = server.fail(fault)
        result = method(*arguments, **keywords)
        assert rule.fired
        return result

    assert despite(github.issue, 1).title == "A title"
    assert not despite(github.edited_since, 1, "2026-01-01T00:00:00Z")
    despite(github.edit_comment, despite(github.comment, 1, "Working").id, "Done")
    despite(github.add_labels, 1, ["gpte", "bug"])
    despite(github.remove_label, 1, "gpte")
    pull = despite(github.open_pull, "work", "main", "Title", "Body")
    thread = server.inline(pull.number, "Why?", "a.txt", 1)["id"]
    assert despite(github.reply, pull.number, thread, "Because.").thread == thread
    despite(github.move_branch, "copy", pull.head_sha, new=True)

    assert [comment["body"] for comment in server.comments.values()] == ["Done", "Why?", "Because."]
    assert [one["number"] for one in server.pulls] == [pull.number]
    assert github.issue(1).labels == ("bug",)
    assert server.git.tip("copy") == pull.head_sha


def test_a_comment_whose_reply_times_out_is_found_and_not_sent_again(server, github, monkeypatch):
    monkeypatch.setattr(api, "TIMEOUT", 0.5)
    server.fail(Lost(Hang()))
    assert github.comment(1, "Hello").id == next(iter(server.comments))
    assert len(server.lines("POST")) == 1


def test_an_older_comment_with_the_same_words_is_not_taken_for_the_new_one(server, github):
    old = server.comment(1, "Working", "github-actions[bot]")
    for _ in range(10):
        server.tick()
    github.issue(1)
    server.fail(Drop())
    assert github.comment(1, "Working").id != old["id"]


def test_the_same_words_can_be_posted_twice_on_purpose(server, github):
    github.comment(1, "Again")
    server.fail(Drop())
    github.comment(1, "Again")
    assert len(server.comments) == 2


def test_a_write_in_doubt_is_not_sent_again_while_it_cannot_be_looked_for(server, github):
    server.fail(Lost(), "POST")
    server.fail(Status(502), "GET", forever=True)
    with pytest.raises(ForgeError, match="comment on #1"):
        github.comment(1, "Hello")
    assert len(server.lines("POST")) == 1


def test_a_write_that_lands_on_the_last_try_is_a_success(server, github):
    server.fail(Lost(), "POST", at=len(api.PAUSES) + 1)
    server.fail(Status(502), "POST", forever=True)
    assert github.comment(1, "Hello").body == "Hello"
    assert len(server.comments) == 1


@each_fault
def test_a_lasting_fault_ends_soon_with_a_next_step(server, github, pauses, fault):
    server.fail(fault, forever=True)
    with pytest.raises(ForgeError, match=r"could not read #1.*Try again"):
        github.issue(1)
    assert sum(pauses) < 5
