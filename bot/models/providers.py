"""The providers of models: where each is reached, and with which key."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from bot.errors import ConfigError

MANUAL = "manual"


class Provider(NamedTuple):
    key_variable: str
    url_variable: str
    seller: str
    """Its id in the price table."""
    url: str = ""


PROVIDERS = {
    "anthropic": Provider(
        "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "anthropic", "https://api.anthropic.com"
    ),
    "openai": Provider("OPENAI_API_KEY", "OPENAI_BASE_URL", "openai", "https://api.openai.com/v1"),
    "azure": Provider("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", "azure"),
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: str
    key: str = field(repr=False)
    timeout: float = 600
    """Seconds of silence after which a call is given up."""

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def key_variable(self) -> str:
        return PROVIDERS[self.provider].key_variable

    @property
    def url_variable(self) -> str:
        return PROVIDERS[self.provider].url_variable

    @property
    def compatible(self) -> bool:
        """Someone else's server that speaks the vendor's protocol."""
        return self.provider != "azure" and self.url != PROVIDERS[self.provider].url


def variable(env: Mapping[str, str], name: str) -> str:
    """An unset secret reaches an action as an empty string, and a pasted one with a newline."""
    return env.get(name, "").strip()


def find_endpoint(name: str, env: Mapping[str, str]) -> Endpoint:
    provider, _, model = name.partition("/")
    key_variable, url_variable, _, vendor_url = PROVIDERS[provider]
    key = variable(env, key_variable)
    url = variable(env, url_variable).rstrip("/") or vendor_url
    if not key and (provider != "openai" or url == vendor_url):
        raise ConfigError(
            f"{name} needs {key_variable}, which is not set.",
            "Set it (in a workflow, from a secret), or choose another `model`.",
        )
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(f"{key_variable} holds characters that no key has.", "Copy it again.")
    if not _is_address(url):
        raise ConfigError(
            f"{name} needs an address in {url_variable}.",
            "Set it to one that starts with https://.",
        )
    if provider == "azure":
        url = re.sub(r"(?<!/)/openai(/.*)?$", "", url) + "/openai/v1"
    return Endpoint(provider, model, url, key)


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
