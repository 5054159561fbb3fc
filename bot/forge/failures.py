"""Turns GitHub's refusals into a cause and a next step."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass

from bot.errors import ForgeError
from bot.forge.types import PullsForbidden, Unavailable

PULLS_SETTING = "Allow GitHub Actions to create and approve pull requests"
LATER = "Try again in a few minutes."


@dataclass(frozen=True)
class Purpose:
    """What a request is for, and the permission that it takes, both as a message words them."""

    action: str
    permission: str
    on_pulls: str | None = None
    """The permission that it takes instead, if the issue is a pull request."""

    @property
    def needs(self) -> str:
        return f"`{self.permission}`" + (f" and `{self.on_pulls}`" if self.on_pulls else "")


class RateLimited(Unavailable):
    """The request was turned away unread, so sending it again cannot do anything twice."""

    def __init__(self, cause: str, status: int, wait: float) -> None:
        minutes = round(wait / 60)
        super().__init__(
            cause, f"Try again in {minutes} minutes." if minutes > 1 else LATER, status
        )
        self.wait = wait


def unanswered(purpose: Purpose, error: Exception) -> Unavailable:
    cause = (
        f"gpte could not {purpose.action}: no usable reply from GitHub ({type(error).__name__})."
    )
    return Unavailable(cause, f"{LATER} If it persists, check the network and GITHUB_API_URL.")


def refusal(purpose: Purpose, status: int, headers: Mapping[str, str], text: str) -> ForgeError:
    said = _said(text)
    cause = f"gpte could not {purpose.action}: GitHub answered {status}"
    cause += f" ({said})." if said else "."
    if status == 429 or (status == 403 and ("rate limit" in said.lower() or _wait(headers))):
        return RateLimited(cause, status, _wait(headers))
    if status == 408 or (status >= 500 and status != 501):
        return Unavailable(cause, LATER, status)
    if "not permitted to create or approve pull requests" in said:
        remedy = (
            f'Turn on "{PULLS_SETTING}" under Settings > Actions > General, '
            "or give gpte an App token."
        )
        return PullsForbidden(cause, remedy, status)
    remedies = {
        401: "Check that the GitHub token is set and has not expired.",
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
    return " ".join(": ".join(str(part) for part in parts if part).split())[:400].rstrip(".")


def _detail(error: str | Mapping[str, str]) -> str:
    if isinstance(error, str):
        return error
    return error.get("message") or f"{error.get('field', 'a value')} is {error.get('code')}"
