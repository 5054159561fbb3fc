import socket
from dataclasses import replace

import pytest

from bot.errors import ContextOverflow, ModelError
from bot.models import meter
from bot.models.choose import open_model
from bot.run import Image
from bot.text.tokens import estimate
from tests.servers.model import (
    KEY,
    Cut,
    EarlyEnd,
    Hang,
    Overflow,
    Quota,
    Refusal,
    Status,
    StreamError,
    Text,
)


@pytest.fixture
def proven(server, model, new_session):
    """A model that has answered once, so a failure does not send it to another API."""
    server.replies = ["Hello."]
    new_session().ask(model)
    server.requests.clear()
    return model


@pytest.mark.parametrize("status", [408, 429, 500, 529])
def test_a_passing_failure_is_retried_and_costs_nothing(server, proven, session, status):
    server.replies = [Status(status), "Fine."]
    assert session.ask(proven).text == "Fine."
    assert [(call.stop, call.cost > 0) for call in session.calls] == [
        ("failed", False),
        ("done", True),
    ]


def test_retries_end_with_the_providers_words(server, proven, session, waits):
    server.default = Status(500, "Down for repairs.", retry_after=7)
    with pytest.raises(ModelError, match=r"HTTP 500: Down for repairs\. Try again later"):
        session.ask(proven)
    assert len(server.requests) == len(session.calls) == 4
    assert waits == [7, 7, 7]


@pytest.mark.parametrize("fault", [Status(529), Status(503, retry_after=1), StreamError()])
def test_two_minutes_of_overload_are_outlasted(server, claude, session, waits, fault):
    server.default = lambda request: fault if sum(waits) < 120 else "At last."
    assert session.ask(claude).text == "At last."


def test_an_overload_that_does_not_end_is_given_up(server, claude, session, waits):
    server.default = Status(529, retry_after=50)
    with pytest.raises(ModelError, match="529"):
        session.ask(claude)
    assert waits == [50, 50, 50]


def google_quota(period):
    details = [{"violations": [{"quotaId": f"InputTokensPer{period}"}]}, {"retryDelay": "41s"}]
    message = "You exceeded your current quota, please check your plan and billing details."
    return Status(429, body=[{"error": {"code": 429, "message": message, "details": details}}])


def test_a_minutes_quota_is_waited_out_and_a_days_is_not(server, connect, session, waits):
    model = connect("openai/gemini-3.5-flash")
    server.replies = [google_quota("Minute"), "Fine.", google_quota("Day")]
    assert session.ask(model).text == "Fine."
    with pytest.raises(ModelError, match=r"You exceeded your.*tomorrow"):
        session.ask(model)
    assert waits == [41]


@pytest.mark.parametrize(
    "fault",
    [
        Status(400, "This image is not allowed.", reason="image_content_policy_violation"),
        Status(400, "Flagged: your reasoning effort breaks a rule.", reason="invalid_prompt"),
        Status(500, "Output blocked by content filtering policy"),
        Status(403, "Flagged.", reason="cyber_policy"),
    ],
)
def test_what_policy_blocked_is_not_sent_again_in_any_form(server, model, session, fault):
    server.default = fault
    with pytest.raises(ModelError, match="policy blocked"):
        session.ask(model, images=(Image(media_type="image/png", data=b"x"),), effort="high")
    assert len(server.requests) == 1


@pytest.mark.parametrize("text", ["", "Half"])
def test_a_stream_that_policy_stops_is_not_sent_again(server, connect, session, text):
    error = {"code": "bio_policy", "message": "Flagged for biology."}
    failed = {"type": "response.failed", "response": {"status": "failed", "error": error}}
    server.default = Text(text, edit=lambda events: [*events[:-1], failed])
    with pytest.raises(ModelError, match="Flagged for biology"):
        session.ask(connect("openai/gpt-6.2-sol"))
    assert len(server.requests) == 1


def test_a_refusal_gives_its_reason(server, claude, session):
    server.replies = [Refusal()]
    with pytest.raises(ModelError, match=r"refused the request: cyber: Malware\."):
        session.ask(claude)


@pytest.mark.parametrize("reason", ["insufficient_system_resource", "pause_turn", "max_messages"])
def test_a_reply_that_stops_for_an_unknown_reason_is_not_whole(server, model, session, reason):
    server.replies = [Text("The first half", stop=reason)]
    reply = session.ask(model)
    assert (reply.text, reply.stop, reply.raw) == ("The first half", "cut", None)
    assert reason in reply.problem


def test_commentary_is_not_glued_to_the_answer(server, connect, session):
    said = {"type": "response.output_text.delta", "output_index": 0, "delta": "I will edit it."}
    server.replies = [Text("```diff", edit=lambda events: [events[0], said, *events[1:]])]
    assert session.ask(connect("openai/gpt-6.2-sol")).text == "I will edit it.\n\n```diff"


def test_two_blocks_of_text_are_not_glued_together(server, claude, session):
    block = {"type": "text", "text": "I will edit it."}
    said = {"type": "content_block_start", "index": 9, "content_block": block}
    server.replies = [Text("```diff", edit=lambda events: [events[0], said, *events[1:]])]
    assert session.ask(claude).text == "I will edit it.\n\n```diff"


@pytest.mark.parametrize("name", ["anthropic/claude-sonnet-5-5", "openai/gpt-6.2-sol"])
def test_a_stream_that_starts_over_is_cut_there(server, connect, session, name):
    server.replies = [Text("Begun", edit=lambda events: events[:-2] + events)]
    reply = session.ask(connect(name))
    assert (reply.text, reply.stop) == ("Begun", "cut")


def test_a_chat_stream_that_starts_over_is_cut_there(server, connect, session):
    def restart(events):
        first = [event for event in events[:-1] if event["choices"]][:-1]
        return [event | {"id": "chat_0"} for event in first] + events

    server.replies = [Text("Begun", edit=restart)]
    reply = session.ask(connect("openai/home-made"))
    assert (reply.text, reply.stop) == ("Begun", "cut")


def test_another_error_amid_overload_does_not_end_the_wait(server, claude, session):
    server.replies = [*map(Status, (529, 529, 529, 500)), "At last."]
    assert session.ask(claude).text == "At last."


def test_a_long_wait_is_not_sat_out(server, claude, session, waits):
    server.default = Status(429, retry_after=3600)
    with pytest.raises(ModelError, match="429"):
        session.ask(claude)
    assert waits == []


@pytest.mark.parametrize(
    "fault",
    [Quota(), Status(402), Status(400, "You have reached your specified API usage limits.")],
)
def test_an_empty_account_is_never_retried(server, model, session, fault):
    server.default = fault
    with pytest.raises(ModelError, match="add credit"):
        session.ask(model)
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", [Cut, EarlyEnd, StreamError])
def test_a_broken_stream_returns_its_text_with_an_estimated_cost(server, model, session, fault):
    server.replies = [fault("The first half")]
    reply = session.ask(model)
    assert (reply.text, reply.stop) == ("The first half", "cut")
    assert reply.usage.estimated
    assert reply.usage.output >= estimate("The first half")
    assert session.spent > 0


@pytest.mark.parametrize("fault", [Cut, EarlyEnd, StreamError])
def test_a_stream_that_breaks_before_any_text_is_asked_for_again(server, model, session, fault):
    server.replies = [fault(), "Whole."]
    assert session.ask(model).text == "Whole."
    assert len(session.calls) == 2


def test_an_error_inside_the_stream_is_quoted(server, model, session):
    server.default = StreamError()
    with pytest.raises(ModelError, match="Overloaded"):
        session.ask(model)


def test_a_silent_stream_is_given_up(server, model, session):
    server.replies = [Hang("So far")]
    model.endpoint = replace(model.endpoint, timeout=3)
    reply = session.ask(model)
    assert (reply.text, reply.stop) == ("So far", "cut")


def test_an_unreachable_server_costs_nothing_and_names_the_variable(session, waits):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        env = {"OPENAI_BASE_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"}
        with pytest.raises(ModelError, match=r"could not be reached.*OPENAI_BASE_URL"):
            session.ask(open_model("openai/gpt-6-luna", env))
    assert session.spent == 0
    assert waits == sorted(set(waits))


@pytest.mark.parametrize(("fault", "words"), [(Refusal("No"), "refused"), (Text(" "), "empty")])
def test_a_useless_reply_is_an_error_that_is_still_paid_for(server, model, session, fault, words):
    server.replies = [fault]
    with pytest.raises(ModelError, match=words):
        session.ask(model)
    assert len(session.calls) == 1
    assert session.spent > 0


def test_an_overflow_is_told_apart_and_shrinks_the_room(server, model, session):
    server.replies = [Overflow()]
    prompt = "word " * 5000
    with pytest.raises(ContextOverflow, match=r"files\.tokens"):
        session.ask(model, prompt)
    assert session.spent == 0
    assert estimate(prompt) / 3 < session.meter.room(model.name) < estimate(prompt) * 0.75


def test_a_window_that_the_server_states_sets_the_room(server, connect, session):
    said = "request (9000 tokens) exceeds the available context size (2048 tokens)"
    server.replies = [Status(400, said)]
    model = connect("openai/local")
    with pytest.raises(ContextOverflow):
        session.ask(model, "word " * 9000)
    assert 1000 < session.meter.room(model.name) < 2048


def test_an_interrupted_stream_is_recorded_with_an_estimate(server, model, session):
    def interrupt(text):
        raise KeyboardInterrupt

    server.replies, session.on_text = [Hang("Begun")], interrupt
    with pytest.raises(KeyboardInterrupt):
        session.ask(model)
    (call,) = session.calls
    assert (call.stop, call.reply, call.usage.estimated) == ("cut", "Begun", True)
    assert call.cost > 0


def test_an_endless_reply_is_stopped(server, claude, session, monkeypatch):
    monkeypatch.setattr(meter, "REPLY_CHARACTERS", 1000)
    server.replies = [Hang("x" * 5000)]
    with pytest.raises(ModelError, match="limit of 1,000 characters"):
        session.ask(claude)
    assert len(session.calls[0].reply) == 1000


def test_a_key_that_the_server_echoes_stays_out_of_the_message(server, claude, session):
    server.replies = [Status(403, f"The key {KEY} is disabled.")]
    with pytest.raises(ModelError, match=r"The key \[redacted\] is disabled"):
        session.ask(claude)
