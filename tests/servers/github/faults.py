"""What can go wrong with a request, and when."""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Status:
    """The request is turned away, and has no effect."""

    code: int
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Drop:
    """The connection closes before the request has any effect."""


@dataclass(frozen=True)
class Hang:
    """No reply comes until the server stops. `server.hanging` is set meanwhile."""


@dataclass(frozen=True)
class Lost:
    """The request takes effect, and then this happens to its reply."""

    then: Status | Drop | Hang = field(default_factory=Drop)


TOO_MANY = Status(429, "Too many requests", {"Retry-After": "0"})
SECONDARY_LIMIT = Status(403, "You have exceeded a secondary rate limit.", {"Retry-After": "0"})
PASSING = {
    "server-error": Status(502),
    "too-many": TOO_MANY,
    "secondary-limit": SECONDARY_LIMIT,
    "dropped": Drop(),
    "reply-lost": Lost(),
    "error-after-effect": Lost(Status(504)),
}
"""Faults that a client should outlast when they happen once."""


@dataclass
class Rule:
    action: object
    """A fault, or a function to call with the request."""
    match: str
    at: int
    forever: bool
    seen: int = 0

    @property
    def fired(self):
        return self.seen >= self.at

    def applies(self, request):
        if not re.search(self.match, request.line):
            return False
        self.seen += 1
        return self.fired if self.forever else self.seen == self.at
