"""Downloads that carry no credentials: images, and the logs of Actions jobs."""

import time
from collections.abc import Callable, Iterator
from urllib.parse import urljoin

import requests

REDIRECTS = 5
TIMEOUT = 15
DEADLINE = 60


class DownloadFailed(Exception):
    """The message says why, without the address, which may be signed."""


def fetch(url: str, allowed: Callable[[str], bool]) -> Iterator[bytes]:
    """The body, in pieces. `allowed` judges the address and each one that it redirects to."""
    deadline = time.monotonic() + DEADLINE
    try:
        with requests.Session() as session:
            session.auth = lambda request: request  # Otherwise ~/.netrc is consulted.
            for _ in range(REDIRECTS + 1):
                if not allowed(url):
                    raise DownloadFailed("it is not on one of GitHub's own hosts")
                reply = session.get(url, stream=True, allow_redirects=False, timeout=TIMEOUT)
                with reply:
                    if not reply.is_redirect:
                        yield from _body(reply, deadline)
                        return
                    url = urljoin(url, reply.headers["location"])
    except (OSError, ValueError) as error:
        raise DownloadFailed("the download failed") from error
    raise DownloadFailed("it redirects too often")


def _body(reply: requests.Response, deadline: float) -> Iterator[bytes]:
    if reply.status_code != 200:
        raise DownloadFailed(f"GitHub answered {reply.status_code}")
    for piece in reply.iter_content(65_536):
        if time.monotonic() > deadline:
            raise DownloadFailed("the download took too long")
        yield piece
