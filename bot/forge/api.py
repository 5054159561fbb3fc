"""Requests to GitHub: paging, retries that never do anything twice, and what a refusal means.

PyGithub only carries the requests. Its own retries repeat POSTs, its objects complete themselves
with further requests, and its lists raise other errors than its requests do.
"""

import json
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from github import Auth
from github.Requester import Requester
from requests.utils import parse_header_links

from bot.errors import ConfigError, ForgeError
from bot.forge.types import PULLS_SETTING, Json, PullsForbidden, Unavailable

PAUSES = (0.25, 1.0, 2.0)
"""Seconds before each further try."""
PATIENCE = 65.0
"""Seconds that one client will wait on rate limits in all. A secondary limit asks for 60."""
TIMEOUT = 15
PAGE = 100
FULL = "application/vnd.github.full+json"
"""Adds `body_html`, which has the signed addresses of a private repository's images."""
LATER = "Try again in a few minutes."
GRAPHQL_STATUSES = {"RATE_LIMITED": 429, "FORBIDDEN": 403, "NOT_FOUND": 404}
"""GraphQL reports its errors under status 200. These are what REST would have answered."""


@dataclass(frozen=True)
class Purpose:
    """What a request is for, and the permission that it takes, both as a message words them."""

    action: str
    permission: str
    on_pulls: str | None = None
    """The permission that it takes instead, if the issue is a pull request."""

    @property
    def needs(self) -> str:
        if self.on_pulls:
            return f"`{self.permission}` and `{self.on_pulls}`"
        return f"`{self.permission}`"


class RateLimited(Unavailable):
    """The request was turned away unread, so sending it again cannot do anything twice."""

    def __init__(self, cause: str, status: int, wait: float) -> None:
        minutes = round(wait / 60)
        remedy = f"Try again in {minutes} minutes." if minutes > 1 else LATER
        super().__init__(cause, remedy, status)
        self.wait = wait


@dataclass(frozen=True)
class Answer:
    data: Any
    headers: Mapping[str, str]


class Api:
    def __init__(self, token: str, url: str, graphql_url: str | None) -> None:
        self._token = "".join(token.split())  # A pasted secret may have line breaks.
        self._url = url.rstrip("/")
        self._graphql_url = graphql_url or f"{self._url.removesuffix('/v3')}/graphql"
        for address in (self._url, self._graphql_url):
            if not re.match(r"https?://[^/]", address):
                cause = f"{address!r} is not the address of a GitHub API."
                raise ConfigError(cause, "Check GITHUB_API_URL and GITHUB_GRAPHQL_URL.")
        self._patience = PATIENCE
        self._skew = timedelta()
        # A Requester holds the request in flight, so threads cannot share one.
        self._requesters: dict[tuple[int, str], Requester] = {}

    def now(self) -> datetime:
        """The time by GitHub's clock, which may differ from ours."""
        return datetime.now(UTC) + self._skew

    def get(self, purpose: Purpose, path: str) -> Any:
        return self.send(purpose, "GET", path)

    def pages(self, purpose: Purpose, path: str, key: str = "", **query: str) -> Iterator[Json]:
        """Every item of a list. `key` names the list, where the reply wraps it in an object."""
        query["per_page"] = str(PAGE)
        while True:
            answer = self._patiently(lambda: self._once(purpose, "GET", path, query=query))
            items = answer.data[key] if key else answer.data
            yield from items or ()
            links = parse_header_links(answer.headers.get("link", ""))
            following = [link["url"] for link in links if link.get("rel") == "next"]
            if not following:
                return
            # Only the link's query is used, so the token goes to no other address.
            query.update(parse_qsl(urlsplit(following[0]).query))

    def send(self, purpose: Purpose, verb: str, path: str, body: Json | None = None) -> Any:
        """For a request that has the same effect however often it arrives."""
        return self._patiently(lambda: self._once(purpose, verb, path, body)).data

    def create(self, purpose: Purpose, path: str, body: Json, find: Callable[[], Any]) -> Any:
        """POST once. After a failure that may have landed, `find` looks before another is sent."""
        return self._patiently(lambda: self._once(purpose, "POST", path, body), find).data

    def download(self, purpose: Purpose, path: str) -> Answer:
        """Text, or a `location` header to fetch it from. The redirect is not followed."""
        return self._patiently(lambda: self._once(purpose, "GET", path, raw=True))

    def graphql(self, purpose: Purpose, query: str, **variables: str | int) -> Any:
        base, _, name = self._graphql_url.rstrip("/").rpartition("/")
        body = {"query": query, "variables": variables}

        def attempt() -> Answer:
            answer = self._once(purpose, "POST", f"/{name}", body, base=base)
            errors = answer.data.get("errors")
            if errors or not answer.data.get("data"):
                kind = errors[0].get("type", "") if errors else ""
                status = GRAPHQL_STATUSES.get(kind, 400)
                raise _refusal(purpose, status, answer.headers, json.dumps(answer.data))
            return answer

        return self._patiently(attempt).data["data"]

    def _patiently(
        self, attempt: Callable[[], Answer], find: Callable[[], Any] = lambda: None
    ) -> Answer:
        pauses = iter(PAUSES)
        while True:
            pause = next(pauses, 0)
            try:
                return attempt()
            except RateLimited as error:
                if not pause or error.wait > self._patience:
                    raise
                self._patience -= error.wait
                time.sleep(max(error.wait, pause))
            except Unavailable:
                time.sleep(pause)
                if found := find():
                    return Answer(found, {})
                if not pause:
                    raise

    def _once(
        self,
        purpose: Purpose,
        verb: str,
        path: str,
        body: Json | None = None,
        *,
        query: dict[str, str] | None = None,
        base: str | None = None,
        raw: bool = False,
    ) -> Answer:
        requester = self._requester(base or self._url)
        try:
            status, headers, text = requester.requestJson(verb, path, query, {"Accept": FULL}, body)
            with suppress(KeyError, ValueError, TypeError):
                self._skew = parsedate_to_datetime(headers["date"]) - datetime.now(UTC)
            if raw and status < 400:
                return Answer(text, headers)
            if status >= 300:
                raise _refusal(purpose, status, headers, text)
            return Answer(json.loads(text) if status != 204 else None, headers)
        except (OSError, ValueError, RuntimeError) as error:
            # The network failed, the JSON was cut short, or a redirect led to another host.
            raise _unanswered(purpose, error) from error

    def _requester(self, base: str) -> Requester:
        key = (threading.get_ident(), base)
        if key not in self._requesters:
            auth = Auth.Token(self._token) if self._token else None
            self._requesters[key] = Requester(
                auth, base, TIMEOUT, "gpte", PAGE, verify=True, retry=None, pool_size=None
            )
        return self._requesters[key]


def _unanswered(purpose: Purpose, error: Exception) -> Unavailable:
    cause = (
        f"gpte could not {purpose.action}: no usable reply from GitHub ({type(error).__name__})."
    )
    return Unavailable(cause, f"{LATER} If it persists, check the network and GITHUB_API_URL.")


def _refusal(purpose: Purpose, status: int, headers: Mapping[str, str], text: str) -> ForgeError:
    said = _said(text)
    cause = f"gpte could not {purpose.action}: GitHub answered {status}"
    cause += f" ({said})." if said else "."
    wait = _wait(headers)
    told_to_slow_down = wait or "rate limit" in said.lower()
    if status == 429 or (status == 403 and told_to_slow_down):
        return RateLimited(cause, status, wait)
    if status == 408 or (status >= 500 and status != 501):
        return Unavailable(cause, LATER, status)
    if "not permitted to create or approve pull requests" in said:
        remedy = (
            f'Turn on "{PULLS_SETTING}" under Settings > Actions > General, '
            "or give gpte an App token."
        )
        return PullsForbidden(cause, remedy, status)
    remedies = {
        401: "Check that the GitHub token is set and has not expired: an App's lasts an hour.",
        403: f"Give the token {purpose.needs}, under `permissions` in the workflow.",
        404: f"Check that it exists, and that the token has {purpose.needs}.",
    }
    return ForgeError(cause, remedies.get(status, "Mend that, then try again."), status)


def _wait(headers: Mapping[str, str]) -> float:
    """The seconds that GitHub asks for; 0 if it does not say."""
    if (after := headers.get("retry-after", "")).isdecimal():
        return int(after)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 1)
    return 0


def _said(text: str) -> str:
    try:
        data = json.loads(text)
        parts = [data.get("message"), *map(_detail, data.get("errors") or ())]
    except (ValueError, AttributeError, TypeError):
        return ""  # A proxy's error page says no more than its status.
    message = ": ".join(str(part) for part in parts if part)
    return " ".join(message.split())[:400].rstrip(".")


def _detail(error: str | Mapping[str, str]) -> str:
    if isinstance(error, str):
        return error
    return error.get("message") or f"{error.get('field', 'a value')} is {error.get('code')}"
