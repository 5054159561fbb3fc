"""The providers of models: where each is reached, and what it needs for signing in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from bot.errors import ConfigError

MANUAL = "manual"
IDENTITY_URL, IDENTITY_TOKEN = "ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"

SignIn = Literal["key", "identity", "cloud", "none"]
"""`identity` is the GitHub job's own, and `cloud` whatever the cloud's library finds."""


@dataclass(frozen=True)
class Provider:
    sdk: Literal["anthropic", "openai"]
    key_variable: str
    url_variable: str
    seller: str
    """Its id in the price table."""
    url: str = ""
    identity_variables: tuple[str, ...] = ()
    """What signing in by workload identity needs. The first one turns it on."""
    cloud_secrets: tuple[str, ...] = ()
    """Variables that its cloud's library signs in with."""
    own_settings: tuple[str, ...] = ()
    """A cloud's variables that only its models use, unlike AWS_REGION, which any tool may set."""


PROVIDERS = {
    "anthropic": Provider(
        "anthropic",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        seller="anthropic",
        url="https://api.anthropic.com",
        identity_variables=("ANTHROPIC_FEDERATION_RULE_ID", "ANTHROPIC_ORGANIZATION_ID"),
    ),
    "openai": Provider(
        "openai",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
        seller="openai",
        url="https://api.openai.com/v1",
        identity_variables=("OPENAI_IDENTITY_PROVIDER_ID", "OPENAI_SERVICE_ACCOUNT_ID"),
    ),
    "azure": Provider("openai", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", seller="azure"),
    "bedrock": Provider(
        "anthropic",
        "AWS_BEARER_TOKEN_BEDROCK",
        "ANTHROPIC_BEDROCK_BASE_URL",
        seller="aws",
        cloud_secrets=(
            "AWS_SECRET_ACCESS_KEY",
            "AWS_SESSION_TOKEN",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN",
        ),
        own_settings=("AWS_BEARER_TOKEN_BEDROCK",),
    ),
    "vertex": Provider(
        "anthropic",
        "CLOUDSDK_AUTH_ACCESS_TOKEN",
        "ANTHROPIC_VERTEX_BASE_URL",
        seller="google",
        cloud_secrets=("GOOGLE_OAUTH_ACCESS_TOKEN",),
        own_settings=("ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION"),
    ),
    "foundry": Provider(
        "anthropic",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "ANTHROPIC_FOUNDRY_BASE_URL",
        seller="azure",
        cloud_secrets=("AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD"),
        own_settings=("ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_API_KEY"),
    ),
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: str
    key: str = field(repr=False)
    sign_in: SignIn = "key"
    region: str = ""
    project: str = ""
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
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
        vendor_url = PROVIDERS[self.provider].url
        return bool(vendor_url) and self.url != vendor_url

    @property
    def credential(self) -> str:
        """What it signs in with, in words for a person."""
        if self.sign_in == "identity":
            names = " and ".join(PROVIDERS[self.provider].identity_variables)
            return f"the job's workload identity ({names})"
        if self.sign_in == "cloud":
            return f"the cloud's credentials (or {self.key_variable})"
        return self.key_variable


def variable(env: Mapping[str, str], *names: str) -> str:
    """The first of these that is set, or an empty string.

    An unset secret reaches an action as an empty string, and a pasted one with a newline.
    """
    return next(filter(None, (env.get(name, "").strip() for name in names)), "")


def wants_identity(provider: str, env: Mapping[str, str]) -> bool:
    return bool(variable(env, *PROVIDERS[provider].identity_variables[:1]))


def is_behind_gateway(provider: str, env: Mapping[str, str]) -> bool:
    """Gateways name their models `bedrock/…` too, so a cloud needs a setting of its own to win."""
    facts = PROVIDERS[provider]
    if not (facts.own_settings and variable(env, "OPENAI_BASE_URL")):
        return False
    return not variable(env, facts.url_variable, *facts.own_settings)


def find_endpoint(name: str, env: Mapping[str, str]) -> Endpoint:
    """Sends nothing. Raises a ConfigError that names whatever is missing."""
    provider, _, model = name.partition("/")
    facts = PROVIDERS[provider]
    key = variable(env, facts.key_variable)
    if not (key.isascii() and key.isprintable()):
        cause = f"{facts.key_variable} holds characters that no key has."
        raise ConfigError(cause, "Copy it again.")
    region = project = ""
    if provider == "bedrock":
        region = _place(name, env, "AWS_REGION", "AWS_DEFAULT_REGION")
    elif provider == "vertex":
        region = _place(name, env, "CLOUD_ML_REGION", otherwise="global")
        project = _required(name, env, "ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT")
    url = variable(env, facts.url_variable).rstrip("/") or _usual_url(name, env, region)
    sign_in: SignIn = "key" if key else _without_key(name, env, url)
    if not _is_address(url):
        raise ConfigError(
            f"{name} needs an address in {facts.url_variable}.",
            "Set it to one that starts with https://.",
        )
    if provider == "azure":
        url = re.sub(r"(?<!/)/openai(/.*)?$", "", url) + "/openai/v1"
    return Endpoint(provider, model, url, key, sign_in, region, project, env)


def _without_key(name: str, env: Mapping[str, str], url: str) -> SignIn:
    provider = name.partition("/")[0]
    facts = PROVIDERS[provider]
    if facts.cloud_secrets:
        return "cloud"
    if wants_identity(provider, env):
        for needed in facts.identity_variables:
            _required(name, env, needed)
        if not (variable(env, IDENTITY_URL) and variable(env, IDENTITY_TOKEN)):
            raise ConfigError(
                f"{name} signs in by workload identity, but this job has no identity token.",
                "Add `id-token: write` to the job's `permissions`. Outside GitHub Actions, set "
                f"{facts.key_variable}.",
            )
        return "identity"
    if provider == "openai" and url != facts.url:
        return "none"
    raise ConfigError(
        f"{name} needs {facts.key_variable}, which is not set.",
        "Set it (in a workflow, from a secret), or choose another `model`.",
    )


def _usual_url(name: str, env: Mapping[str, str], region: str) -> str:
    match name.partition("/")[0], region:
        case "bedrock", _:
            return f"https://bedrock-runtime.{region}.amazonaws.com"
        case "vertex", "global":
            return "https://aiplatform.googleapis.com/v1"
        case "vertex", "us" | "eu":
            return f"https://aiplatform.{region}.rep.googleapis.com/v1"
        case "vertex", _:
            return f"https://{region}-aiplatform.googleapis.com/v1"
        case "foundry", _:
            resource = _place(name, env, "ANTHROPIC_FOUNDRY_RESOURCE")
            return f"https://{resource}.services.ai.azure.com/anthropic"
    return PROVIDERS[name.partition("/")[0]].url


def _required(name: str, env: Mapping[str, str], *variables: str) -> str:
    if value := variable(env, *variables):
        return value
    remedy = "Set it (in a workflow, under `env`), or choose another `model`."
    if variable(env, "OPENAI_BASE_URL") and not name.startswith("openai/"):
        remedy += f" If the server at OPENAI_BASE_URL has this model, write `openai/{name}`."
    raise ConfigError(f"{name} needs {variables[0]}, which is not set.", remedy)


def _place(name: str, env: Mapping[str, str], *variables: str, otherwise: str = "") -> str:
    """A region or a resource, which becomes part of a host's name."""
    value = variable(env, *variables) or otherwise or _required(name, env, *variables)
    if not re.fullmatch(r"[A-Za-z0-9-]+", value):
        raise ConfigError(
            f"{variables[0]} is not a plain name.", "Use only letters, digits and hyphens in it."
        )
    return value


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
