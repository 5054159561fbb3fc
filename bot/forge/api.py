"""Requests to GitHub: paging, and retries that never do anything twice.

PyGithub only carries the requests. Its own retries repeat POSTs, its objects complete themselves
with further requests, and it sleeps between calls.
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

from bot.errors import ConfigError
from bot.forge.failures import Purpose, RateLimited, refusal, unanswered
from bot.forge.types import Json, Unavailable

PAUSES = (0.25, 1.0, 2.0)
"""Seconds before each further try."""
PATIENCE = 65.0
"""Seconds that one client will wait on rate limits in all. A secondary limit asks for 60."""
TIMEOUT = 15
PAGE = 100
FULL = "application/vnd.github.full+json"
"""Adds `body_html`, which has the signed addresses of a private repository's images."""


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
            yield from (answer.data[key] if key else answer.data) or ()
            link = re.search(r'<([^>]+)>;\s*rel="next"', answer.headers.get("link", ""))
            if not link:
                return
            # Only the link's query is used, so the token goes to no other address.
            query.update(parse_qsl(urlsplit(link[1]).query))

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
            # GraphQL reports its errors under status 200.
            if answer.data.get("errors") or not answer.data.get("data"):
                kind = (answer.data.get("errors") or [{}])[0].get("type")
                status = {"RATE_LIMITED": 429, "FORBIDDEN": 403, "NOT_FOUND": 404}.get(kind, 400)
                raise refusal(purpose, status, answer.headers, json.dumps(answer.data))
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
            if status >= (400 if raw else 300):
                raise refusal(purpose, status, headers, text)
            return Answer(text if raw or status == 204 else json.loads(text), headers)
        except (OSError, ValueError, RuntimeError) as error:
            # The network failed, the JSON was cut short, or a redirect led to another host.
            raise unanswered(purpose, error) from error

    def _requester(self, base: str) -> Requester:
        key = (threading.get_ident(), base)
        if key not in self._requesters:
            auth = Auth.Token(self._token) if self._token else None
            self._requesters[key] = Requester(
                auth, base, TIMEOUT, "gpte", PAGE, verify=True, retry=None, pool_size=None
            )
        return self._requesters[key]
