"""What tokens cost, from the config or from the table that genai-prices ships."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING

from bot.config import Price
from bot.models.providers import MANUAL
from bot.run import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

CACHE_WRITE_FACTOR = 1.25
RELEASE_SUFFIX = re.compile(r"(-0)?([-@](latest|\d{8}|\d{4}-\d\d-\d\d))?$")


def cost(name: str, usage: Usage, prices: Mapping[str, Price]) -> float | None:
    """US dollars for one call, or None if the price is unknown. Tiers apply to each call alone."""
    if name == MANUAL:
        return 0.0
    if price := prices.get(name) or prices.get(name.partition("/")[2]):
        paid_input = usage.input + usage.cache_write * (CACHE_WRITE_FACTOR - 1)
        return (paid_input * price.input + usage.output * price.output) / 1e6
    if not (model := _find(name)):
        return None
    import genai_prices

    rates = model.get_prices(datetime.now(UTC))
    if rates.input_mtok is None or rates.output_mtok is None:
        return None
    tokens = genai_prices.Usage(
        input_tokens=max(usage.input, usage.cache_read + usage.cache_write),
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    return float(rates.calc_price(tokens)["total_price"])


def window(name: str) -> int | None:
    model = _find(name)
    return model.context_window if model else None


@cache
def _find(name: str) -> "ModelInfo | None":
    provider, _, reference = name.lower().partition("/")
    if not reference:
        return None
    from genai_prices.data_snapshot import get_snapshot

    try:
        _, model = get_snapshot().find_provider_model(reference, None, provider, None)
    except LookupError:
        return None
    # Some entries match any name that starts like theirs, which would price a later model wrongly.
    loose = model.is_match(f"{reference}~")
    return None if loose and _family(reference) != _family(model.id) else model


def _family(reference: str) -> str:
    return RELEASE_SUFFIX.sub("", reference.replace(".", "-"))
