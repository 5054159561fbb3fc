"""From the config and the environment to a model that is ready to ask."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.config import Effort, Role, RoleConfig, Settings
from bot.errors import ConfigError
from bot.models.anthropic_api import AnthropicModel
from bot.models.extras import require_extra
from bot.models.faults import CannotSee
from bot.models.openai_api import OpenAIModel
from bot.models.protocol import Model, Reply, Request
from bot.models.providers import (
    IDENTITY_TOKEN,
    MANUAL,
    PROVIDERS,
    find_endpoint,
    is_behind_gateway,
    variable,
    wants_identity,
)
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
TOKEN_FILES = ("AWS_WEB_IDENTITY_TOKEN_FILE", "AZURE_FEDERATED_TOKEN_FILE")
GOOGLE_SECRETS = ("private_key", "refresh_token", "client_secret")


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
        "`anthropic-api-key` or `openai-api-key` from a secret), set up workload identity, name a "
        "cloud's model in `model`, or use `--model manual`.",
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
    else:
        endpoint = find_endpoint(name, env)
        require_extra(endpoint)
        sdk = PROVIDERS[endpoint.provider].sdk
        model = AnthropicModel(endpoint) if sdk == "anthropic" else OpenAIModel(endpoint)
        preload(sdk)
    return CachedModel(model, cache) if cache else model


def secrets(env: Mapping[str, str]) -> list[str]:
    """Every credential that a provider could be given, whichever is in use."""
    names = [name for provider in PROVIDERS for name in _secret_variables(provider)]
    values = [variable(env, name) for name in (*names, IDENTITY_TOKEN)]
    return list(filter(None, [*values, *_secrets_in_files(env)]))


def refuse_shared_credentials(config: Settings, env: Mapping[str, str]) -> None:
    """Tests may have a cloud's credentials, unless the model signs in with the same ones."""
    names = [config.model, *(role.model for role in config.roles.values())]
    providers = {name.strip().lower().partition("/")[0] for name in names if name}
    direct = [p for p in providers & PROVIDERS.keys() if not is_behind_gateway(p, env)]
    own = {name for provider in direct for name in _secret_variables(provider)}
    values = [value for name in own if len(value := variable(env, name)) >= 8]
    for name in config.sandbox.env:
        if any(value in env.get(name, "") for value in values):
            raise ConfigError(
                f"`sandbox.env` would hand the model's own credential to generated code: {name}.",
                "Remove it, or give the tests a credential of their own under another name.",
            )


def _secret_variables(provider: str) -> tuple[str, ...]:
    return PROVIDERS[provider].key_variable, *PROVIDERS[provider].cloud_secrets


def _secrets_in_files(env: Mapping[str, str]) -> Iterator[str]:
    for name in TOKEN_FILES:
        with suppress(OSError, ValueError):
            yield Path(variable(env, name)).read_text(encoding="utf-8").strip()
    with suppress(OSError, ValueError, AttributeError):
        google = json.loads(Path(variable(env, "GOOGLE_APPLICATION_CREDENTIALS")).read_bytes())
        yield from (str(google.get(name) or "") for name in GOOGLE_SECRETS)


def _keyed(env: Mapping[str, str]) -> list[str]:
    """The providers that have a default model and a way to sign in, those with a key first."""
    with_key = [name for name in DEFAULTS if variable(env, PROVIDERS[name].key_variable)]
    return with_key or [name for name in DEFAULTS if wants_identity(name, env)]


def _with_provider(name: str, env: Mapping[str, str]) -> str:
    name = name.strip()
    provider, _, model = name.partition("/")
    if name.lower() == MANUAL:
        return MANUAL
    if provider.lower() in PROVIDERS and not is_behind_gateway(provider.lower(), env):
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
        "OPENAI_BASE_URL), `azure/DEPLOYMENT`, `bedrock/ID`, `vertex/NAME`, "
        "`foundry/DEPLOYMENT` or `manual`.",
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
