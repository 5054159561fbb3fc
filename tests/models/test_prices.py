import pytest

from bot.config import Price
from bot.models.prices import cost, is_estimated, window
from bot.run import Usage

SMALL = Usage(input=1000, output=100)


def test_cached_tokens_have_their_own_rates_and_reasoning_is_not_counted_twice():
    usage = Usage(input=10_000, cache_read=6000, cache_write=3000, output=1000, reasoning=400)
    expected = (1000 * 2 + 6000 * 0.1 + 3000 * 2.5 + 1000 * 10) / 1e6
    assert cost("anthropic/claude-sonnet-5-5", usage, {}) == pytest.approx(expected)


def test_a_long_prompt_is_priced_at_its_tier():
    below, above = (
        cost("anthropic/claude-haiku-5-5", Usage(input=n), {}) / n for n in (90_000, 110_000)
    )
    assert above == pytest.approx(5 * below)


@pytest.mark.parametrize("key", ["openai/gpt-6.2-sol", "gpt-6.2-sol"])
def test_the_configs_price_wins(key):
    prices = {key: Price(input=1, output=30)}
    assert cost("openai/gpt-6.2-sol", SMALL, prices) == pytest.approx(0.004)


@pytest.mark.parametrize(
    "name",
    [
        "openai/my-model",
        "azure/our-deployment",
        "openai/deepseek-r1:8b",
        "openai/Qwen/Qwen3-8B",
        "openai/whisper-1",
        "mine/claude-sonnet-5-5",
        "scripted",
    ],
)
def test_a_name_that_the_table_does_not_really_know_has_no_price(name):
    assert cost(name, SMALL, {}) is None


@pytest.mark.parametrize(
    ("name", "same"),
    [
        ("anthropic/claude-haiku-4-5-20251001", "anthropic/claude-haiku-4-5"),
        ("anthropic/claude-sonnet-4-20250514", "anthropic/claude-sonnet-4-0"),
        ("azure/gpt-6.2-sol", "openai/gpt-6.2-sol"),
        ("openai/anthropic/claude-sonnet-5.5", "anthropic/claude-sonnet-5-5"),
        ("openai/models/gemini-3.5-flash", "openai/google/gemini-3.5-flash"),
    ],
)
def test_another_name_for_a_model_has_its_price(name, same):
    assert cost(name, SMALL, {}) == cost(same, SMALL, {}) > 0
    assert not is_estimated(name, {})


@pytest.mark.parametrize(("name", "price"), [("gemini-3.5-flash", 1.5), ("deepseek-v3.2", 0.2288)])
def test_other_vendors_models_on_a_compatible_server_are_priced_from_the_table(name, price):
    assert cost(f"openai/{name}", Usage(input=1000), {}) == pytest.approx(price / 1000)
    assert not is_estimated(f"openai/{name}", {})


@pytest.mark.parametrize(
    ("name", "relative"),
    [
        ("anthropic/claude-sonnet-5-6", "anthropic/claude-sonnet-4-6"),
        ("anthropic/claude-opus-4-10", "anthropic/claude-opus-5"),
        ("anthropic/claude-sonnet-5-50", "anthropic/claude-sonnet-4-6"),
        ("anthropic/claude-epic-6", "anthropic/claude-fable-5"),
        ("openai/anthropic/claude-sonnet-9.9", "anthropic/claude-sonnet-4-6"),
        ("openai/gpt-5-nano-distilled", "openai/gpt-5.4-nano"),
        ("openai/gpt-9", "openai/gpt-6-cyber"),
        ("openai/gpt-9-sol-pro", "openai/gpt-5.5-pro"),
        ("azure/gpt-9-terra", "openai/gpt-5.6-terra"),
        ("openai/o9-mini", "openai/o4-mini"),
        ("openai/gemini-9-pro", "openai/gemini-3.1-pro-preview"),
        ("openai/deepseek-v9", "openai/deepseek-v4-pro"),
    ],
)
def test_an_unlisted_model_costs_half_as_much_again_as_its_dearest_relative(name, relative):
    assert cost(name, SMALL, {}) == pytest.approx(1.5 * cost(relative, SMALL, {}))
    assert is_estimated(name, {})
    assert not is_estimated(name, {name: Price(input=1, output=1)})


def test_an_open_model_without_its_size_is_not_priced_like_its_vendors_dearest():
    assert cost("openai/gpt-oss", SMALL, {}) < cost("openai/gpt-5.4-nano", SMALL, {})


def test_a_window_is_known_only_for_a_model_in_the_table():
    assert (window("openai/gpt-4o"), window("openai/my-model")) == (128_000, None)


def test_claude_under_its_bedrock_id_at_a_gateway_is_no_local_copy():
    assert cost("openai/us.anthropic.claude-sonnet-4-5-20250929-v1:0", SMALL, {}) > 0
