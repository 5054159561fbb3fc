from dataclasses import replace

import pytest

from bot.config import Config
from bot.errors import ModelError, OverBudget
from bot.models.choose import role_effort
from bot.models.protocol import Message, Reply, Request
from bot.run import Image
from tests.servers.model import Status, Text
from tests.servers.model_wire import SEALED, THOUGHT


def thinking_turns(request):
    """The places of the turns that went back with their thinking."""
    turns = enumerate(request.body["messages"])
    return [at for at, turn in turns if turn["content"][0]["type"] == "thinking"]


def test_claudes_signed_thinking_goes_back_with_every_later_turn(server, claude, session):
    server.default = "Fine."
    for text in ("One", "Two", "Three"):
        session.say(claude, text)
    assert list(map(thinking_turns, server.requests)) == [[], [1], [1, 3]]
    assert server.rejected == []


def test_openais_reasoning_and_phase_go_back(server, connect, session):
    server.default, model = "Fine.", connect("openai/gpt-6.2-sol")
    session.say(model, "One")
    session.say(model, "Two")
    _, reasoning, message, _ = server.requests[1].body["input"]
    assert (reasoning["encrypted_content"], message["phase"]) == (SEALED, "final_answer")


def test_a_compatible_servers_own_fields_go_back(server, connect, session):
    server.default, model = "Fine.", connect("openai/deepseek-v3.2")
    session.say(model, "One")
    session.say(model, "Two")
    said = {"role": "assistant", "content": "Fine.", "reasoning_content": THOUGHT}
    assert server.requests[1].body["messages"][2] == said


@pytest.mark.parametrize(("changed", "kept"), [(0, []), (1, []), (2, [1]), (3, [1]), (4, [1, 3])])
def test_thinking_after_a_rewritten_turn_is_left_out(server, claude, session, changed, kept):
    server.default = "Fine."
    for text in ("One", "Two", "Three"):
        session.say(claude, text)
    session.history[changed] = replace(session.history[changed], text="[Shed.]")
    session.say(claude, "Four")
    session.say(claude, "Five")
    assert list(map(thinking_turns, server.requests[3:])) == [kept, [*kept, 7]]
    assert server.rejected == []


def test_thinking_is_left_out_for_another_system_text_or_model(server, claude, connect, session):
    server.default = "Fine."
    session.say(claude, "One")
    session.say(claude, "Two", system="Be thorough.")
    session.say(connect("openai/gpt-6.2-sol"), "Three")
    assert thinking_turns(server.requests[1]) == []
    assert server.rejected == []


def test_thinking_is_left_out_once_the_images_before_it_are(server, claude, session):
    server.replies = ["Seen.", Status(413, "Too large."), "Fine."]
    first = Message("user", "Look", (Image(media_type="image/png", data=b"x"),))
    reply = session.meter.ask(claude, "edit", "Be brief.", [first])
    session.history = [first, Message("assistant", reply.text, raw=reply.raw)]
    session.say(claude, "Again")
    assert list(map(thinking_turns, server.requests)) == [[], [1], []]


def test_thinking_that_the_server_rejects_is_dropped_and_the_call_goes_on(server, claude, session):
    server.default = "Fine."
    session.say(claude, "One")
    rewritten = (Message("user", "Other"), session.history[1], Message("user", "Two"))
    assert claude.complete(Request("Be brief.", rewritten, 100), print).text == "Fine."
    (objection,) = server.rejected
    assert "bound to a different conversation" in objection


def test_kept_thinking_counts_as_part_of_the_next_prompt(server, claude, new_session):
    server.default = Text("Fine.", thinking=20_000)
    session = new_session(0.25)
    session.say(claude, "One")
    assert session.history[1].tokens > 20_000
    with pytest.raises(OverBudget):
        session.say(claude, "Two")


def test_effort_is_sent_only_when_it_is_set(server, model, session):
    server.default = "Fine."
    for effort in (None, "low", "xhigh"):
        session.ask(model, effort=effort)
    assert [request.effort for request in server.requests] == [None, "low", "xhigh"]
    assert server.requests[2].max_tokens > server.requests[1].max_tokens == 32_000


@pytest.mark.parametrize(
    ("name", "used"),
    [
        ("anthropic/claude-haiku-4-5", None),
        ("anthropic/claude-opus-4-5", "high"),
        ("openai/gpt-4o", None),
        ("openai/gpt-5-codex", "high"),
    ],
)
def test_a_model_gets_the_nearest_effort_that_it_takes(server, connect, session, name, used):
    server.default, model = "Fine.", connect(name)
    session.ask(model, effort="max")
    objections = len(server.rejected)
    session.ask(model, effort="max")
    assert [request.effort for request in server.requests] == [used, used]
    assert len(server.rejected) == objections
    assert "does not take effort `max`" in session.notes[0]


def test_a_role_has_its_own_effort_and_repair_follows_edit():
    config = Config(effort="high", roles={"edit": {"effort": "low"}, "repair": {}})
    assert [role_effort(config, role) for role in ("plan", "repair")] == ["high", "low"]


def test_thinking_that_fills_the_cap_gets_less_effort_and_more_room(server, claude, session):
    server.default = Text("Fine.", thinking=40_000)
    assert session.ask(claude).text == session.ask(claude).text == "Fine."
    asked = [(request.effort, request.max_tokens) for request in server.requests]
    assert asked == [(None, 32_000), ("medium", 64_000), ("medium", 64_000)]
    assert session.calls[0].cost > 0.32


def test_a_cap_from_the_config_is_kept_and_named(server, claude, session):
    server.default = Text("Never written.", thinking=5000)
    with pytest.raises(ModelError, match=r"roles\.edit\.max_tokens"):
        session.ask(claude, max_tokens=1000)
    asked = [(request.effort, request.max_tokens) for request in server.requests]
    assert asked == [(None, 1000), ("medium", 1000), ("low", 1000)]


@pytest.mark.parametrize("budget", [0.02, 0.4, 2])
def test_endless_thinking_stops_within_the_budget(server, claude, new_session, budget):
    server.default = Text("Never written.", thinking=500_000)
    session = new_session(budget)
    with pytest.raises((OverBudget, ModelError), match=r"thinking|output limit"):
        session.ask(claude)
    assert session.spent <= budget


@pytest.mark.parametrize(
    ("budget", "effort", "sent"),
    [(2, "low", "medium"), (2, None, "high"), (2, "max", "max"), (0.2, "low", "low")],
)
def test_trying_harder_needs_the_money_for_it(server, claude, new_session, budget, effort, sent):
    server.default = "Fine."
    new_session(budget).ask(claude, effort=effort, harder=True)
    assert server.requests[0].effort == sent


def test_the_cache_replays_an_eased_reply_but_not_another_effort(
    server, connect, new_session, tmp_path
):
    server.replies = [Text("Never written.", thinking=40_000), "Eased.", "Low."]
    model = connect("anthropic/claude-sonnet-5-5", cache=tmp_path)
    new_session().ask(model)
    again = new_session().ask(model)
    assert (again.text, again.replayed) == ("Eased.", True)
    assert new_session().ask(model, effort="low").text == "Low."


def test_a_model_that_knows_nothing_of_thinking_works_unchanged(session):
    class Echo:
        name = "mine"

        def complete(self, request, on_text):
            return Reply("/".join(message.text for message in request.messages))

    session.say(Echo(), "One")
    assert session.say(Echo(), "Two").text == "One/One/Two"
