"""From the config and the environment to a model that is ready to ask."""

import re
from collections.abc import Mapping
from pathlib import Path

from bot.config import Role, Settings
from bot.errors import ConfigError
from bot.models.anthropic_api import AnthropicModel
from bot.models.cached import CachedModel
from bot.models.endpoint import PROVIDERS, find_endpoint, variable
from bot.models.manual import MANUAL, Exchange, ManualModel
from bot.models.openai_api import OpenAIModel
from bot.models.preload import preload
from bot.models.protocol import Model

DEFAULT_ANTHROPIC = "anthropic/claude-sonnet-5-5"
DEFAULTS = {
    "anthropic": DEFAULT_ANTHROPIC,
    "openai": "openai/gpt-6.2-sol",
    "azure": "azure/gpt-6.2-sol",
}


def model_name(config: Settings, role: Role, env: Mapping[str, str]) -> str:
    """The role's model as `provider/model`, or `manual`."""
    roles: tuple[Role, ...] = (role, "edit") if role == "repair" else (role,)
    choices = [config.roles[r].model for r in roles if r in config.roles] + [config.model]
    if chosen := next((name for name in choices if name and name.strip()), None):
        return _with_provider(chosen, env)
    if keyed := _keyed(env):
        return DEFAULTS[keyed[0]]
    if variable(env, "OPENAI_BASE_URL"):
        raise ConfigError(
            "OPENAI_BASE_URL is set, but no model is named.", "Set `model` to `openai/NAME`."
        )
    raise ConfigError(
        "No API key is set.",
        "Set ANTHROPIC_API_KEY, OPENAI_API_KEY or AZURE_OPENAI_API_KEY (in a workflow, pass "
        "`anthropic-api-key` or `openai-api-key` from a secret), or use `--model manual`.",
    )


def open_model(
    name: str,
    env: Mapping[str, str],
    *,
    exchange: Exchange | None = None,
    cache: Path | None = None,
) -> Model:
    """Sends nothing. Open it early: its SDK loads in the background meanwhile."""
    name = _with_provider(name, env)
    model: Model
    if name == MANUAL:
        if exchange is None:
            raise ConfigError(
                "The `manual` model needs a person at a terminal.",
                "Use it with `gpte run`, or set `model` to a provider's model.",
            )
        model = ManualModel(exchange)
    elif name.startswith("anthropic/"):
        model = AnthropicModel(find_endpoint(name, env))
        preload("anthropic")
    else:
        model = OpenAIModel(find_endpoint(name, env))
        preload("openai")
    return CachedModel(model, cache) if cache else model


def secrets(env: Mapping[str, str]) -> list[str]:
    return [variable(env, PROVIDERS[provider].key_variable) for provider in _keyed(env)]


def _keyed(env: Mapping[str, str]) -> list[str]:
    return [name for name, provider in PROVIDERS.items() if variable(env, provider.key_variable)]


def _with_provider(name: str, env: Mapping[str, str]) -> str:
    name = name.strip()
    provider, _, model = name.partition("/")
    if name.lower() == MANUAL:
        return MANUAL
    if provider.lower() in PROVIDERS:
        if model:
            return f"{provider.lower()}/{model}"
    elif name.startswith("claude-"):
        return f"anthropic/{name}"
    elif variable(env, "OPENAI_BASE_URL"):
        return f"openai/{name}"
    elif _keyed(env) == ["azure"] and not model:
        return f"azure/{name}"
    elif re.match(r"(chat)?gpt-|o\d\b", name):
        return f"openai/{name}"
    raise ConfigError(
        f"The model `{name}` does not name both a provider and a model.",
        "Write `anthropic/NAME`, `openai/NAME` (also for a compatible server, with "
        "OPENAI_BASE_URL), `azure/DEPLOYMENT` or `manual`.",
    )
