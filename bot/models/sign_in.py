"""Short-lived credentials in place of a stored key: the job's own identity, or a cloud's.

Every token that is fetched here is handed to the redactor before it is used. The libraries are
imported where they are needed, because they are slow to load and the clouds' are optional.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from bot.errors import ModelError
from bot.models.faults import Busy, Declined, quote
from bot.models.providers import IDENTITY_TOKEN, IDENTITY_URL, Endpoint, variable
from bot.text.secrets import remember

if TYPE_CHECKING:
    from anthropic.lib.credentials import AccessToken, AccessTokenProvider

GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
AZURE_SCOPE = "https://ai.azure.com/.default"
IDENTITY_REMEDY = (
    "Check that the provider's rule matches this repository, branch and audience, and that the "
    "job has `id-token: write`."
)
CLOUD_REMEDY = "Sign in first (in a workflow, with the cloud's login action), or set {}."


def identity_token(endpoint: Endpoint, audience: str) -> str:
    """A new one each time, since a provider takes each only once."""
    import requests

    address = urlsplit(variable(endpoint.env, IDENTITY_URL))
    query = urlencode([*parse_qsl(address.query), ("audience", audience)])
    headers = {"Authorization": f"Bearer {variable(endpoint.env, IDENTITY_TOKEN)}"}
    remedy = "Check that the job has `id-token: write`, then try again."
    try:
        answer = requests.get(address._replace(query=query).geturl(), headers=headers, timeout=30)
        token = answer.json()["value"] if answer.ok else None
    except (requests.RequestException, LookupError, TypeError) as error:
        cause = f"GitHub gave the job no identity token ({type(error).__name__})."
        raise Busy(cause, remedy) from error
    if not (token and isinstance(token, str)):
        failure = Busy if answer.status_code >= 500 else Declined
        raise failure(f"GitHub gave the job no identity token (HTTP {answer.status_code}).", remedy)
    return remember(token)


def anthropic_identity(endpoint: Endpoint) -> "AccessTokenProvider":
    from anthropic.lib.credentials import WorkloadIdentityCredentials

    env = endpoint.env
    audience = variable(env, "ANTHROPIC_OIDC_AUDIENCE") or "https://api.anthropic.com"
    exchange = WorkloadIdentityCredentials(
        identity_token_provider=lambda: identity_token(endpoint, audience),
        federation_rule_id=variable(env, "ANTHROPIC_FEDERATION_RULE_ID"),
        organization_id=variable(env, "ANTHROPIC_ORGANIZATION_ID"),
        service_account_id=variable(env, "ANTHROPIC_SERVICE_ACCOUNT_ID") or None,
        workspace_id=variable(env, "ANTHROPIC_WORKSPACE_ID") or None,
    )

    def access_token(*, force_refresh: bool = False) -> "AccessToken":
        with _signing_in(endpoint):
            access = exchange.for_base_url(endpoint.url)()
        remember(access.token)
        return access

    return access_token


def openai_identity(endpoint: Endpoint) -> Callable[[], str]:
    from openai.auth import WorkloadIdentityAuth

    env = endpoint.env
    audience = variable(env, "OPENAI_WIF_AUDIENCE") or "https://api.openai.com/v1"
    exchange = WorkloadIdentityAuth(
        workload_identity={
            "identity_provider_id": variable(env, "OPENAI_IDENTITY_PROVIDER_ID"),
            "service_account_id": variable(env, "OPENAI_SERVICE_ACCOUNT_ID"),
            "provider": {
                "token_type": "jwt",
                "get_token": lambda: identity_token(endpoint, audience),
            },
        }
    )
    # As with Anthropic, the server that takes the token is the one that issues it.
    if not (urlsplit(endpoint.url).hostname or "").endswith(".openai.com"):
        exchange.token_exchange_url = urljoin(endpoint.url, "/oauth/token")
    return _remembering(endpoint, exchange.get_token)


def aws_keys(endpoint: Endpoint) -> Callable[[], tuple[str, str, str | None]]:
    """Gives the access key, the secret key and the session token that are valid now."""
    import boto3

    env = endpoint.env
    with _signing_in(endpoint):
        # With keys in the environment, AWS's chain of other sources is never consulted.
        session = boto3.Session(
            aws_access_key_id=variable(env, "AWS_ACCESS_KEY_ID") or None,
            aws_secret_access_key=variable(env, "AWS_SECRET_ACCESS_KEY") or None,
            aws_session_token=variable(env, "AWS_SESSION_TOKEN") or None,
            region_name=endpoint.region,
        )

    def keys() -> tuple[str, str, str | None]:
        with _signing_in(endpoint):
            credentials = session.get_credentials()
            if credentials is None:
                raise LookupError("no AWS credentials were found")
            frozen = credentials.get_frozen_credentials()
        token = remember(frozen.token) if frozen.token else None
        return frozen.access_key, remember(frozen.secret_key), token

    return keys


def google_token(endpoint: Endpoint) -> Callable[[], str]:
    import google.auth
    from google.auth.transport.requests import Request

    with _signing_in(endpoint):
        credentials: Any = google.auth.default(scopes=[GOOGLE_SCOPE])[0]

    def token() -> str:
        if not credentials.valid:
            credentials.refresh(Request())
        return str(credentials.token)

    return _remembering(endpoint, token)


def azure_token(endpoint: Endpoint) -> Callable[[], str]:
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    with _signing_in(endpoint):
        token = get_bearer_token_provider(DefaultAzureCredential(), AZURE_SCOPE)
    return _remembering(endpoint, token)


def _remembering(endpoint: Endpoint, fetch: Callable[[], str]) -> Callable[[], str]:
    def token() -> str:
        with _signing_in(endpoint):
            return remember(fetch())

    return token


@contextmanager
def _signing_in(endpoint: Endpoint) -> Iterator[None]:
    """Five libraries fail in their own ways, all before anything was billed."""
    try:
        yield
    except ModelError:
        raise
    except Exception as error:
        cause = f"Signing in for {endpoint.name} failed: {quote(str(error), endpoint)}."
        remedy = IDENTITY_REMEDY
        if endpoint.sign_in == "cloud":
            remedy = CLOUD_REMEDY.format(endpoint.key_variable)
        # An exchange that was not plainly refused may have met a passing fault.
        refused = getattr(error, "status_code", None) in (400, 401, 403, 404)
        failure = Declined if refused or endpoint.sign_in == "cloud" else Busy
        raise failure(cause, remedy) from error
