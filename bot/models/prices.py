"""What tokens cost, from the config or from the table that genai-prices ships."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING

from bot.config import Price
from bot.models.providers import MANUAL, PROVIDERS
from bot.run import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

CACHE_WRITE_FACTOR = 1.25
RELEASE_SUFFIX = re.compile(r"(-0)?([-@](latest|\d{8}|\d{4}-\d\d-\d\d)|-v1(:0)?)?$")

VENDORS = {
    "claude": "anthropic",
    "gpt": "openai",
    "o": "openai",
    "gemini": "google",
    "deepseek": "deepseek",
}
"""By the word that a model's name starts with, its vendor's id in the table."""
VENDOR_NAME = re.compile(r"(?:^|[./])((?:(?:claude|gpt|gemini|deepseek)-|o\d)[^/]*)$")
NO_FAMILY_WORDS = {"latest", "preview", "exp", "v", "b"}
"""`v` remains of a version such as `v3`, and `b` of a size such as `20b`."""
RECENT_VERSIONS = 3
UNKNOWN_MODEL_FACTOR = 1.5
"""A new model can cost more than those before it."""


@dataclass(frozen=True)
class Listing:
    """The table's own entry for a model, or the entries of its relatives."""

    entries: "tuple[ModelInfo, ...]" = ()
    exact: bool = False


def cost(name: str, usage: Usage, prices: Mapping[str, Price]) -> float | None:
    """US dollars for one call, or None if the price is unknown. Tiers apply to each call alone."""
    if name == MANUAL:
        return 0.0
    if price := _configured(name, prices):
        paid_input = usage.input + usage.cache_write * (CACHE_WRITE_FACTOR - 1)
        return (paid_input * price.input + usage.output * price.output) / 1e6
    listing = _listing(name)
    if not listing.entries:
        return None
    dearest = max(_listed_cost(entry, usage) for entry in listing.entries)
    return dearest if listing.exact else dearest * UNKNOWN_MODEL_FACTOR


def is_estimated(name: str, prices: Mapping[str, Price]) -> bool:
    """Whether `cost` is only a high price for the model's family."""
    if _configured(name, prices):
        return False
    listing = _listing(name)
    return bool(listing.entries) and not listing.exact


def window(name: str) -> int | None:
    """For a model that is not listed, the largest of its relatives': an overflow costs nothing."""
    return max(filter(None, (e.context_window for e in _listing(name).entries)), default=None)


def _configured(name: str, prices: Mapping[str, Price]) -> Price | None:
    return prices.get(name) or prices.get(name.partition("/")[2])


def _listed_cost(entry: "ModelInfo", usage: Usage) -> float:
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=max(usage.input, usage.cache_read + usage.cache_write),
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    return float(entry.get_prices(datetime.now(UTC)).calc_price(tokens)["total_price"])


@cache
def _listing(name: str) -> Listing:
    provider, _, model = name.partition("/")
    if provider not in PROVIDERS:
        return Listing()
    is_vendors_id = model.startswith("ft:") or re.search(r"-v\d+:\d+$", model)  # Bedrock's end so.
    if provider == "openai" and re.fullmatch(r"[^/]+:[^/]+", model) and not is_vendors_id:
        return Listing()  # `NAME:TAG` is a local server's copy, which its vendor does not bill.
    for seller, reference in _places(provider, model):
        if entry := _entry(seller, reference):
            return Listing((entry,), exact=True)
    if found := VENDOR_NAME.search(model.lower()):
        return Listing(_relatives(found[1]))
    return Listing()


def _places(provider: str, model: str) -> Iterator[tuple[str, str]]:
    """Where the table may list the model. A compatible server is known by its way of naming."""
    yield PROVIDERS[provider].seller, model
    if provider not in ("openai", "anthropic"):
        return
    bare = model.removeprefix("models/")
    if "/" in bare and bare.islower():
        yield "openrouter", bare
    elif bare.startswith(("claude-", "gemini-", "deepseek-")):
        yield VENDORS[bare.partition("-")[0]], bare


def _entry(seller: str, reference: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    reference = reference.lower()
    try:
        _, entry = get_snapshot().find_provider_model(reference, None, seller, None)
    except LookupError:
        return None
    # Some entries match any name that starts like theirs, which would price a later model wrongly.
    if entry.is_match(f"{reference}~") and _release(reference) != _release(entry.id):
        return None
    return entry if _has_prices(entry) else None


def _has_prices(entry: "ModelInfo") -> bool:
    rates = entry.get_prices(datetime.now(UTC))
    return rates.input_mtok is not None and rates.output_mtok is not None


def _release(reference: str) -> str:
    """The name without a cloud's prefix or a date."""
    found = VENDOR_NAME.search(reference)
    return RELEASE_SUFFIX.sub("", (found[1] if found else reference).replace(".", "-"))


def _relatives(model: str) -> "tuple[ModelInfo, ...]":
    """The recent versions of the model's family, or else its vendor's newest generation."""
    from genai_prices.data_snapshot import get_snapshot

    brand = re.split(r"[-\d]", model)[0]
    vendor = get_snapshot().find_provider(None, VENDORS[brand], None)
    listed = [e for e in vendor.models if brand in _words(e.id) and _has_prices(e)]
    words = _words(model)
    families = {_words(entry.id) for entry in listed}
    relatives = []
    # `gpt-7-sol-pro` is kin to `gpt-sol` and to `gpt-pro`. The brand alone says too little.
    for family in (f for f in families if f == words or (f < words and len(f) > 1)):
        members = [entry for entry in listed if _words(entry.id) == family]
        recent = sorted({_version(entry.id) for entry in members})[-RECENT_VERSIONS:]
        relatives += [entry for entry in members if _version(entry.id) in recent]
    if not relatives or len(words) == 1:
        newest = max((_version(entry.id)[:1] for entry in listed), default=())
        relatives += [entry for entry in listed if _version(entry.id)[:1] == newest]
    return tuple(relatives)


def _words(model: str) -> frozenset[str]:
    return frozenset(re.findall("[a-z]+", model)) - NO_FAMILY_WORDS


def _version(model: str) -> tuple[int, ...]:
    """`(5, 5)` for `claude-opus-5-5`. A date, or a size such as `20b`, is no version."""
    return tuple(map(int, re.findall(r"(?<!\d)\d{1,2}(?![\dbk])", model)))[:2]
