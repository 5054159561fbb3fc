from contextlib import suppress
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bot.config import Price
from bot.errors import OverBudget
from bot.models.budget import TOKEN_CEILING
from bot.models.meter import Meter
from bot.models.prices import cost
from bot.models.protocol import Message, Reply
from bot.report.cost import cost_line
from bot.run import Image, Run, Task, Usage
from bot.text.tokens import estimate
from tests.servers.model import Cut, Text

SONNET = "anthropic/claude-sonnet-5-5"


@dataclass
class Spendthrift:
    """Costs as much as a request allows: nothing cached, and every output token used."""

    name: str = SONNET

    def complete(self, request, on_text):
        prompt = sum(map(estimate, request.texts)) + 4784 * len(request.images)
        return Reply("Done.", Usage(input=prompt, cache_write=prompt, output=request.max_tokens))


def text_of(tokens):
    return "word " * (tokens * 1000 // estimate("word " * 1000))


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    budget=st.floats(0, 3),
    name=st.sampled_from([SONNET, "anthropic/claude-haiku-5-5", "openai/gpt-6.3-astra"]),
    sizes=st.lists(st.integers(1, 150_000), min_size=1, max_size=6),
    pictures=st.integers(0, 3),
)
def test_no_series_of_calls_passes_the_budget(new_session, budget, name, sizes, pictures):
    session = new_session(budget)
    images = (Image(media_type="image/png", data=b""),) * pictures
    for size in sizes:
        with suppress(OverBudget):
            session.ask(Spendthrift(name), text_of(size), images=images)
    assert session.spent <= budget


def test_a_tight_budget_caps_the_reply_and_still_delivers(server, claude, new_session):
    server.replies = ["x" * 100_000]
    session = new_session(0.02)
    assert session.ask(claude).stop == "length"
    assert 0.019 < session.spent <= 0.02


def test_a_call_that_could_pass_the_budget_is_never_sent(server, claude, new_session):
    with pytest.raises(OverBudget, match=r"could cost \$0\.03\d+, and \$0\.0100 is left.*`budget`"):
        new_session(0.01).ask(claude, text_of(10_000))
    assert server.requests == []


def test_each_retry_is_checked_against_the_budget(server, claude, new_session):
    server.default = Cut()
    session = new_session(0.05)
    with pytest.raises(OverBudget):
        session.ask(claude, text_of(10_000))
    assert session.spent <= 0.05


def test_a_provider_that_counts_more_than_gpte_is_believed_next_time(server, claude, new_session):
    server.default = Text("Fine.", usage={"input": 30_000})
    session = new_session(0.1)
    session.ask(claude)
    with pytest.raises(OverBudget):
        session.ask(claude)


def test_thinking_away_the_last_money_is_over_budget(server, claude, new_session):
    server.replies = [Text("Never written.", thinking=9000)]
    with pytest.raises(OverBudget, match="thinking"):
        new_session(0.02).ask(claude)


@pytest.mark.parametrize("budget", [0.01, 0.03, 0.1, 0.5, 2, 500])
@pytest.mark.parametrize("name", [SONNET, "openai/gpt-4", "openai/unheard-of"])
def test_a_prompt_that_fills_the_room_can_be_sent(new_session, name, budget):
    session, model = new_session(budget * (10 if name == "openai/gpt-4" else 1)), Spendthrift(name)
    room = session.meter.room(model.name)
    assert room > 500
    assert session.ask(model, text_of(room)).text == "Done."


def test_the_room_leaves_money_for_a_repair(new_session):
    session, model = new_session(0.5), Spendthrift()
    prompt = text_of(session.meter.room(model.name))
    session.ask(model, prompt, max_tokens=4000)
    repair = session.ask(model, prompt, text_of(3000), text_of(3000), max_tokens=4000)
    assert repair.usage.output == 4000


def test_prompt_and_reply_stay_inside_a_small_window(new_session):
    session, model = new_session(100), Spendthrift("openai/gpt-4")
    usage = session.ask(model, text_of(session.meter.room(model.name))).usage
    assert 7000 < usage.input + usage.output <= 8192


def test_an_unknown_price_is_said_once_and_a_token_ceiling_holds(session):
    with pytest.raises(OverBudget, match="`prices`"):
        for _ in range(100):
            session.ask(Spendthrift("openai/unheard-of"), text_of(50_000))
    assert {call.cost for call in session.calls} == {None}
    assert sum(call.usage.input + call.usage.output for call in session.calls) <= TOKEN_CEILING
    (note,) = session.notes
    assert "price unknown" in note and "`prices`" in note and "500,000" in note


def test_an_unlisted_model_is_held_to_the_budget_and_its_cost_is_marked(new_session):
    session, model = new_session(0.1), Spendthrift("anthropic/claude-sonnet-5-6")
    with pytest.raises(OverBudget):
        for _ in range(10):
            session.ask(model)
    assert 0.09 < session.spent <= 0.1
    line = cost_line(Run(task=Task(prompt=""), calls=session.calls))
    assert line.startswith("**Cost: $0.10 (estimated)** for ")
    assert "an estimated" not in line  # The tokens were counted.
    assert new_session(2).ask(model).usage.output == 32_000


def test_the_token_ceiling_counts_the_earlier_runs_of_a_plan():
    meter = Meter(2, {}, print, print, unpriced_tokens=TOKEN_CEILING - 100)
    with pytest.raises(OverBudget, match="100 are left"):
        meter.ask(Spendthrift("openai/unheard-of"), "edit", "", [Message("user", "Hello")])


def test_no_budget_allows_only_a_model_known_to_be_free(new_session):
    session = new_session(0, {"openai/free": Price(input=0, output=0)})
    assert session.ask(Spendthrift("openai/free")).text == "Done."
    with pytest.raises(OverBudget):
        session.ask(Spendthrift("openai/unheard-of"))


def test_the_record_holds_only_what_each_call_added(session):
    session.ask(Spendthrift(), "First")
    session.ask(Spendthrift(), "First", "Done.", "Second")
    assert [call.prompt for call in session.calls] == ["Be brief.\n\nFirst", "Second"]


def test_a_users_model_that_raises_is_still_recorded(session):
    class Broken(Spendthrift):
        def complete(self, request, on_text):
            on_text("Half")
            raise RuntimeError

    with pytest.raises(RuntimeError):
        session.ask(Broken())
    (call,) = session.calls
    assert (call.stop, call.reply, call.usage.estimated) == ("failed", "Half", True)


def test_a_cache_write_that_is_cheaper_than_input_does_not_lower_the_worst_case():
    meter = Meter(0.10, {}, lambda call: None, lambda note: None)
    name = "openai/google/gemini-4-neon"

    assert cost(name, Usage(input=meter.room(name)), {}) <= 0.10
