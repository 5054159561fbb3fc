import pytest

from bot.errors import ModelError
from bot.models.choose import open_model
from bot.run import Image, Usage
from tests.servers.model import EarlyEnd, Status, Text

PICTURE = Image(media_type="image/png", data=b"\x89PNG\r\n\x1a\n")


def test_a_reply_is_streamed_and_billed_by_the_providers_own_count(server, model, session):
    counts = {"input": 900, "output": 70, "cache_read": 500, "cache_write": 300, "reasoning": 20}
    server.replies = [Text("word " * 100, usage=counts)]
    reply = session.ask(model, "Say something.")
    assert (reply.text, reply.stop) == ("word " * 100, "done")
    assert len(session.streamed) > 1
    assert "".join(session.streamed) == reply.text
    assert session.calls[0].usage == Usage(**counts)
    assert server.requests[0].turns == [("system", "Be brief."), ("user", "Say something.")]
    assert server.rejected == []


def test_a_reply_that_reaches_the_cap_is_returned_to_be_continued(server, model, session):
    server.replies = ["x" * 1000]
    reply = session.ask(model, max_tokens=10)
    assert (reply.text, reply.stop, reply.usage.estimated) == ("x" * 40, "length", False)


def test_a_later_call_reads_the_earlier_prompt_from_the_cache(server, claude, session):
    server.replies = ["First.", "Second."]
    session.ask(claude, "code " * 4000)
    session.ask(claude, "code " * 4000, "First.", "Again.")
    first, second = session.calls
    assert second.usage.cache_read == first.usage.cache_write > 5000
    assert second.cost < first.cost / 10


def test_a_call_that_none_will_follow_pays_for_no_cache_write(server, claude, session):
    server.replies = ["Only."]
    session.ask(claude, "code " * 4000, last=True)
    assert session.calls[0].usage.cache_write == 0


def test_images_reach_the_model(server, model, session):
    server.replies = ["A logo."]
    session.ask(model, images=(PICTURE,))
    assert server.requests[0].images == [PICTURE.data]


def test_a_model_that_cannot_see_is_asked_without_images_from_then_on(server, model, session):
    server.replies = [Status(400, "This model does not support image input."), "One.", "Two."]
    assert session.ask(model, images=(PICTURE,)).text == "One."
    assert session.ask(model, images=(PICTURE,)).text == "Two."
    assert [len(request.images) for request in server.requests] == [1, 0, 0]
    assert session.notes == [f"`{model.name}` did not accept the images, so they were left out."]


@pytest.mark.parametrize(
    ("name", "path", "cap"),
    [
        ("openai/qwen3:8b", "/v1/chat/completions", "max_tokens"),
        ("openai/gemini-3-pro", "/v1/chat/completions", "max_tokens"),
        ("openai/gpt-6-luna", "/v1/responses", "max_output_tokens"),
        ("openai/gpt-4o", "/v1/responses", "max_output_tokens"),
        ("azure/gpt-6.2-sol", "/openai/v1/responses", "max_output_tokens"),
        ("openai/o3-pro", "/v1/responses", "max_output_tokens"),
        ("azure/our-deployment", "/openai/v1/chat/completions", "max_completion_tokens"),
    ],
)
def test_each_kind_of_server_is_addressed_in_its_own_terms(
    server, connect, session, name, path, cap
):
    server.replies = ["Fine."]
    session.ask(connect(name), max_tokens=77)
    assert (server.requests[0].path, server.requests[0].body[cap]) == (path, 77)


def test_a_gateway_without_the_responses_api_is_asked_through_chat(server, connect, session):
    server.lacks, server.replies = ["responses"], ["One.", "Two."]
    model = connect("openai/gpt-6.2-sol")
    assert [session.ask(model).text, session.ask(model).text] == ["One.", "Two."]
    assert len(server.rejected) == 1
    assert "max_completion_tokens" in server.requests[0].body


@pytest.mark.parametrize(
    "refusal",
    [
        Status(401, "You have insufficient permissions. Missing scopes: api.responses.write."),
        Status(403, "This key may not call the route /v1/responses."),
    ],
)
def test_a_key_that_may_only_chat_is_used_for_chat(server, connect, session, refusal):
    server.replies = [refusal, "Fine."]
    assert session.ask(connect("openai/gpt-6.2-sol")).text == "Fine."
    assert [r.path for r in server.requests] == ["/v1/responses", "/v1/chat/completions"]


@pytest.mark.parametrize("name", ["openai/gpt-6.2-sol", "azure/gpt-6.2-sol"])
@pytest.mark.parametrize(
    "failure",
    [
        *map(Status, (400, 401, 403, 415, 500, 502)),
        Status(404, "Responses is unavailable"),
        EarlyEnd(edit=lambda events: []),
    ],
)
def test_a_gateway_that_fails_responses_in_any_way_is_asked_through_chat(
    server, connect, session, name, failure
):
    server.default = lambda request: failure if request.api == "responses" else "Fine."
    model = connect(name)
    assert [session.say(model, "Hi").text, session.say(model, "More").text] == ["Fine.", "Fine."]
    assert [request.api for request in server.requests] == ["responses", "chat", "chat"]


@pytest.mark.parametrize(
    ("name", "replies", "apis"),
    [
        ("gpt-6.2-sol", [Status(429), "One.", Status(500), "Two."], ["responses"] * 4),
        ("gpt-6.2-sol", [Status(503), "One.", "Two."], ["responses"] * 3),
        ("gpt-5.3-codex", [Status(500), "One.", "Two."], ["responses"] * 3),
        (
            "gpt-6.2-sol",
            [Status(500), Status(404, "Only in v1/responses."), Status(500), "One.", "Two."],
            ["responses", "chat", "responses", "responses", "responses"],
        ),
    ],
)
def test_responses_is_kept_under_load_once_it_has_worked_and_for_a_model_that_needs_it(
    server, connect, session, name, replies, apis
):
    server.replies = list(replies)
    model = connect(f"openai/{name}")
    assert [session.say(model, "Hi").text, session.say(model, "More").text] == ["One.", "Two."]
    assert [request.api for request in server.requests] == apis


def test_a_field_that_a_server_sends_and_will_not_take_back_is_left_out(server, connect, session):
    def with_channel(events):
        events[0]["choices"][0]["delta"]["channel"] = "analysis"
        return events

    objection = Status(400, "'messages.2': property 'channel' is unsupported")
    server.replies = [Text("One.", edit=with_channel), objection, "Two."]
    model = connect("openai/local")
    assert [session.say(model, "Hi").text, session.say(model, "More").text] == ["One.", "Two."]
    assert ["channel" in r.body["messages"][2] for r in server.requests[1:]] == [True, False]


def test_thinking_that_only_the_total_shows_is_paid_for(server, connect, session):
    server.replies = [Text("Fine.", usage={"input": 1000, "output": 100, "unlisted": 900})]
    usage = session.ask(connect("openai/gemini-3.5-flash")).usage
    assert (usage.output, usage.reasoning) == (1000, 900)
    assert session.spent == pytest.approx((1000 * 1.5 + 1000 * 9) / 1e6)


@pytest.mark.parametrize("name", ["openai/local", "anthropic/local"])
@pytest.mark.parametrize(("counted", "noticed"), [(32_768, True), (30_000, False), (9000, True)])
def test_a_prompt_cut_to_a_local_window_is_noticed(
    server, connect, session, name, counted, noticed
):
    server.replies = [Text("Half.", usage={"input": counted, "cache_write": 0})]
    session.ask(connect(name), "some code\n" * 13_000)
    assert any(f"only {counted:,} prompt tokens" in note for note in session.notes) == noticed


def test_openai_is_told_not_to_store_a_response(server, connect, session):
    server.replies = ["Fine."]
    session.ask(connect("openai/o3-pro"))
    assert server.requests[0].body["store"] is False


@pytest.mark.parametrize(
    ("objection", "dropped"),
    [
        ("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", "max_tokens"),
        ("Unrecognized request argument supplied: stream_options", "stream_options"),
        ("This model is only supported in v1/responses.", "messages"),
    ],
)
def test_a_servers_objection_to_the_wording_is_met(server, connect, session, objection, dropped):
    server.replies = [Status(400, objection), "Fine."]
    assert session.ask(connect("openai/proxied")).text == "Fine."
    assert [dropped in request.body for request in server.requests] == [True, False]


def test_an_older_models_output_limit_is_learnt_once(server, connect, session):
    server.replies = ["One.", "Two."]
    model = connect("openai/gpt-4o")
    session.ask(model)
    session.ask(model)
    assert [request.max_tokens for request in server.requests] == [16_384, 16_384]
    assert len(server.rejected) == 1


def test_the_cap_shrinks_until_it_fits_a_small_servers_window(server, connect, session):
    full = Status(400, "'max_tokens' is too large. This model's maximum context length is 4096.")
    server.default = lambda request: full if request.max_tokens > 3000 else "Fits."
    assert session.ask(connect("openai/small")).text == "Fits."


def test_a_local_server_needs_no_key(server, session):
    server.key, server.replies = None, ["Hi."]
    model = open_model("openai/local", {"OPENAI_BASE_URL": f"{server.url}/v1/"})
    assert session.ask(model).text == "Hi."


def test_a_wrong_key_names_its_variable_and_is_not_retried(server, model, session):
    server.key = "another"
    with pytest.raises(ModelError, match=r"HTTP 401.*Check \w+_API_KEY"):
        session.ask(model)
    apis = 2 if "gpt" in model.name else 1  # A gateway may take the key for Chat alone.
    assert (len(server.rejected), session.waits) == (apis, [])


def test_a_local_models_inline_reasoning_is_no_part_of_the_reply(server, connect, session):
    server.replies = ["<think>\n-a draft\n</think>\n\nKeep <think> here."]
    assert session.ask(connect("openai/local")).text == "Keep <think> here."


def test_missing_usage_is_estimated_and_marked(server, model, session):
    server.replies = [Text("some words here", silent=True)]
    usage = session.ask(model).usage
    assert usage.estimated
    assert usage.input >= server.requests[0].usage["input"]
    assert session.spent > 0


def test_text_is_always_encodable_both_ways(server, model, session):
    server.replies = ["x" * 199 + "\ud83d\ude00 and \ud83d"]
    reply = session.ask(model, "a name from disk: \udcff", " ", "Go on.")
    assert reply.text == "x" * 199 + "\U0001f600 and \ufffd"
    assert "".join(session.streamed).encode().startswith(b"xxx")


def test_a_reply_that_used_the_whole_cap_is_not_trusted_to_be_whole(server, model, session):
    server.replies = [Text("Once upon a", usage={"output": 8})]
    assert session.ask(model, max_tokens=8).stop == "length"
