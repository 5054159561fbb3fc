"""What a provider's failure means: whether it cost money, and whether asking again can help."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from bot.errors import ContextOverflow, ModelError
from bot.models.providers import Endpoint
from bot.run import Usage
from bot.text.secrets import Redactor

# Providers' own codes and phrases. Compatible servers often give a phrase and no code.
OUT_OF_MONEY = re.compile(
    r"insufficient_quota|billing_\w+|spend_limit|credit.balance|current quota"
    r"|reached your specified"
)
DAILY_QUOTA = re.compile(r"per.?day")
MINUTE_QUOTA = re.compile(r"per.?min|retrydelay")
POLICY_CODE = re.compile(r"_policy\b|policy_?violation|content_filter|invalid_prompt|moderation")
POLICY_PHRASE = re.compile(r"content.(filter|policy|management)|usage polic")
OVERLOAD = re.compile(r"overload|throttl|rate.?limit|unavailable|resource.exhausted")
BAD_REQUEST_CODE = re.compile(r"invalid|validation|authentication|permission|mismatch")
OVERFLOW = re.compile(
    r"context.(length|size|window|limit)|(prompt|input) is too (long|large)|request.too.large"
    r"|too many input tokens|maximum (model|prompt) length|exceeds the maximum number of tokens"
)
ABOUT_IMAGES = re.compile(r"image|\bvision\b|multi-?modal")
ABOUT_OUTPUT_CAP = re.compile(r"max_(completion_|output_|new_)?tokens|in the completion|output tok")
STATED_WINDOW = re.compile(r"(?:context (?:length|size|window)\D{0,12}|> )(\d{3,9})\b")
RETRY_DELAY = re.compile(r'"retryDelay": "(\d+(?:\.\d+)?)s"')
SECONDS = re.compile(r"\d+(\.\d+)?")

OVERLOAD_STATUSES = (429, 502, 503, 504, 529)
SMALLEST_CAP = 1024


class Declined(ModelError):
    """The provider did no work, so there is nothing to pay."""


class Busy(Declined):
    """Asking again may work. `wait` is the provider's own advice, in seconds."""

    def __init__(
        self, cause: str, remedy: str, wait: float | None = None, overloaded: bool = False
    ) -> None:
        super().__init__(cause, remedy)
        self.wait = wait
        self.overloaded = overloaded
        self.usage = Usage()
        """What may be billed all the same, if the stream had begun."""


class TooLong(ContextOverflow):
    """`window` is the size that the provider gave for its context window, in tokens."""

    def __init__(self, cause: str, remedy: str, window: int | None) -> None:
        super().__init__(cause, remedy)
        self.window = window


class CannotSee(Declined):
    """The model does not take these images."""


@dataclass(eq=False)
class Fault(Exception):
    """An error from a provider, in no vendor's terms. `status` is None inside a stream."""

    status: int | None
    message: str
    code: str = ""
    wait: float | None = None
    request_id: str = ""

    @classmethod
    def read(
        cls, status: int | None, body: object, headers: Mapping[str, str] | None = None
    ) -> "Fault":
        """From an error body, which compatible servers shape as they please."""
        if isinstance(body, list) and body:  # Google's.
            body = body[0]
        error = body.get("error", body) if isinstance(body, dict) else body
        fields = error if isinstance(error, dict) else {}
        message = str(fields.get("message") or error or "")
        names = ("type", "code", "status", "param", "details")
        code = json.dumps([fields[name] for name in names if fields.get(name)], default=str)
        headers = headers or {}
        request_id = headers.get("request-id") or headers.get("x-request-id") or ""
        return cls(status, message, code, _advised_wait(headers, code), request_id)

    def mentions(self, pattern: str | re.Pattern[str]) -> bool:
        return bool(re.search(pattern, f"{self.code} {self.message}".lower()))

    @property
    def blocked(self) -> bool:
        """By the provider's policy. Such a request is never sent again, in any form."""
        return bool(POLICY_CODE.search(self.code.lower())) or self.mentions(POLICY_PHRASE)

    @property
    def holds_for_every_api(self) -> bool:
        """Load and money belong to the server and the account, whichever way they are asked."""
        overloaded = self.mentions(OVERLOAD) and self.status not in (400, 404, 405, 501)
        said = overloaded or self.mentions(OUT_OF_MONEY)
        return said or self.status in (402, 408, 429, 503, 504, 529)

    def lower_cap(self, cap: int) -> int | None:
        """A smaller output cap that the provider may take, if the cap is what it objects to."""
        if self.status not in (400, 422) or not self.mentions(ABOUT_OUTPUT_CAP):
            return None
        if self.mentions(OVERFLOW):
            return max(cap // 4, SMALLEST_CAP) if cap > SMALLEST_CAP else None
        stated = map(int, re.findall(r"\b\d{3,9}\b", self.message))
        return max((number for number in stated if SMALLEST_CAP <= number < cap), default=None)

    def explain(self, endpoint: Endpoint, with_images: bool) -> ModelError:
        cause = self._cause(endpoint)
        if self.blocked:
            return Declined(cause, "The provider's policy blocked the request: reword it.")
        if self.status == 429 and self.mentions(DAILY_QUOTA):
            return Declined(cause, "The day's quota is used up: raise it, or try again tomorrow.")
        passing_quota = self.status == 429 and self.mentions(MINUTE_QUOTA)
        if self.status == 402 or (self.mentions(OUT_OF_MONEY) and not passing_quota):
            return Declined(
                cause, "The account's quota is used up: add credit or raise its limit, then retry."
            )
        if self.status in (401, 403):
            return Declined(cause, f"Check {endpoint.credential}, and that it may use the model.")
        about_images = self.status != 429 and self.mentions(ABOUT_IMAGES)
        if with_images and (self.status == 413 or about_images):
            return CannotSee(cause, "Leave the images out, or choose a model that can see.")
        if self.status == 413 or self.mentions(OVERFLOW):
            stated = STATED_WINDOW.search(self.message)
            remedy = "Lower `files.tokens`, or choose a model with a larger context window."
            return TooLong(cause, remedy, int(stated[1]) if stated else None)
        if self.status == 404:
            return Declined(cause, f"Check the name in `model`, and {endpoint.url_variable}.")
        if self._may_pass():
            overloaded = self.status in OVERLOAD_STATUSES or self.mentions(OVERLOAD)
            remedy = "Try again later, or choose another `model`."
            return Busy(cause, remedy, self.wait, overloaded)
        return Declined(cause, "Check `model` and `roles`, or choose another model.")

    def _may_pass(self) -> bool:
        if self.status is None:
            return not BAD_REQUEST_CODE.search(self.code.lower())
        return self.status in (408, 409, 429) or self.status >= 500

    def _cause(self, endpoint: Endpoint) -> str:
        status = f"HTTP {self.status}" if self.status else "an error"
        if self.request_id:
            status += f" (request {self.request_id[:80]})"
        return f"{endpoint.name} answered with {status}: {quote(self.message, endpoint)}."


def quote(said: str, endpoint: Endpoint) -> str:
    """A server's words as one short line, without any credential that it echoed."""
    hidden = Redactor([endpoint.key])(said)
    return " ".join(hidden.split())[:500].rstrip(".") or "no reason given"


def _advised_wait(headers: Mapping[str, str], details: str) -> float | None:
    if delay := RETRY_DELAY.search(details):
        return float(delay[1])
    if milliseconds := SECONDS.fullmatch(headers.get("retry-after-ms", "")):
        return float(milliseconds[0]) / 1000
    seconds = SECONDS.fullmatch(headers.get("retry-after", ""))
    return float(seconds[0]) if seconds else None
