"""From the config and the environment to a model that is ready to ask."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.config import Effort, Role, RoleConfig, Settings
from bot.errors import ConfigError
from bot.models.anthropic_api import AnthropicModel
from bot.models.faults import CannotSee
from bot.models.openai_api import OpenAIModel
from bot.models.protocol import Model, Reply, Request
from bot.models.providers import MANUAL, PROVIDERS, find_endpoint, variable
from bot.models.reply_cache import CachedModel
from bot.models.streamed import preload

Exchange = Callable[[str], str]
"""Takes the prompt as one text, and returns the pasted reply."""

DEFAULT_ANTHROPIC = "anthropic/claude-sonnet-5-5"
DEFAULTS = {
    "anthropic": DEFAULT_ANTHROPIC,
    "openai": "openai/gpt-6.2-sol",
    "azure": "azure/gpt-6.2-sol",
}


def model_name(config: Settings, role: Role, env: Mapping[str, str]) -> str:
    """The role's model as `provider/model`, or `manual`."""
    for name in (section.model for section in _sections(config, role)):
        if name and name.strip():
            return _with_provider(name, env)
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


def role_effort(config: Settings, role: Role) -> Effort | None:
    return next((section.effort for section in _sections(config, role) if section.effort), None)


def _sections(config: Settings, role: Role) -> list[RoleConfig | Settings]:
    """Where a role's settings are looked for, in order."""
    roles: list[Role] = [role]
    if role == "repair":
        roles.append("edit")
    return [*(config.roles[each] for each in roles if each in config.roles), config]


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


@dataclass
class ManualModel:
    """A person with any chat window as the model."""

    exchange: Exchange
    name: str = MANUAL

    def complete(self, request: Request, on_text: Callable[[str], None]) -> Reply:
        if request.images:
            raise CannotSee("A pasted prompt cannot carry images.", "Attach them in the chat.")
        return Reply(self.exchange(_as_text(request)))


def _as_text(request: Request) -> str:
    """The whole conversation, so that each prompt also works in a fresh chat."""
    turns = [message.text for message in request.messages]
    if len(turns) > 1:
        turns = [f"<{m.role}>\n{m.text}\n</{m.role}>" for m in request.messages]
    return "\n\n".join([request.system, *turns]).strip("\n") + "\n"
