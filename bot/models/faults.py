"""What a provider's failure means: whether it cost money, and whether asking again can help."""

import re
from dataclasses import dataclass

from bot.errors import ContextOverflow, ModelError
from bot.models.providers import Endpoint

OUT_OF_MONEY = re.compile(
    r"insufficient_quota|billing_\w+|spend_limit|credit.balance|current quota"
    r"|reached your specified"
)
OVERFLOW = re.compile(
    r"context.(length|size|window|limit)|(prompt|input) is too (long|large)|request.too.large"
    r"|too many input tokens|maximum (model|prompt) length|exceeds the maximum number of tokens"
)
ABOUT_IMAGES = re.compile(r"image|vision\b|multi-?modal")
ABOUT_OUTPUT_CAP = re.compile(r"max_(completion_|output_|new_)?tokens|in the completion|output tok")
STATED_WINDOW = re.compile(r"(?:context (?:length|size|window)\D{0,12}|> )(\d{3,9})\b")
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

    @classmethod
    def read(cls, status: int | None, body: object, retry_after: str | None = None) -> "Fault":
        """From an error body, which compatible servers shape as they please."""
        error = body.get("error", body) if isinstance(body, dict) else body
        fields = error if isinstance(error, dict) else {}
        message = " ".join(str(fields.get("message") or error or "").split())[:500]
        code = " ".join(str(fields[key]) for key in ("type", "code", "details") if fields.get(key))
        in_seconds = retry_after and re.fullmatch(r"\d+(\.\d+)?", retry_after)
        return cls(status, message, code, float(in_seconds[0]) if in_seconds else None)

    def mentions(self, pattern: str | re.Pattern[str]) -> bool:
        return bool(re.search(pattern, f"{self.code} {self.message}".lower()))

    def lower_cap(self, cap: int) -> int | None:
        """A smaller output cap that the provider may take, if the cap is what it objects to."""
        if self.status not in (400, 422) or not self.mentions(ABOUT_OUTPUT_CAP):
            return None
        if self.mentions(OVERFLOW):
            return max(cap // 4, SMALLEST_CAP) if cap > SMALLEST_CAP else None
        stated = map(int, re.findall(r"\b\d{3,9}\b", self.message))
        return max((number for number in stated if SMALLEST_CAP <= number < cap), default=None)

    def explain(self, endpoint: Endpoint, with_images: bool) -> ModelError:
        said = self.message.replace(endpoint.key, "[key]") if endpoint.key else self.message
        status = f"HTTP {self.status}" if self.status else "an error"
        cause = f"{endpoint.name} answered with {status}: {said.rstrip('.') or 'no reason given'}."
        if self.status == 402 or self.mentions(OUT_OF_MONEY):
            return Declined(
                cause, "The account's quota is used up: add credit or raise its limit, then retry."
            )
        if self.status in (401, 403):
            return Declined(cause, f"Check {endpoint.key_variable}, and that it may use the model.")
        if with_images and (self.status == 413 or self.mentions(ABOUT_IMAGES)):
            return CannotSee(cause, "Leave the images out, or choose a model that can see.")
        if self.status == 413 or self.mentions(OVERFLOW):
            stated = STATED_WINDOW.search(self.message)
            remedy = "Lower `files.tokens`, or choose a model with a larger context window."
            return TooLong(cause, remedy, int(stated[1]) if stated else None)
        if self.mentions("content_filter|content_policy"):
            return Declined(cause, "The provider refused the request: reword it.")
        if self.status == 404:
            return Declined(cause, f"Check the name in `model`, and {endpoint.url_variable}.")
        if self.status is None or self.status in (408, 409, 429) or self.status >= 500:
            return Busy(cause, "Try again later, or choose another `model`.", self.wait)
        return Declined(cause, "Check `model` and `roles`, or choose another model.")
