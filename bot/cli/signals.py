"""SIGINT and SIGTERM stop the work, but not the saving of it."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bot.errors import Cancelled

ECHO = 1.0
"""Seconds in which a further signal is the same one, sent to the process and to its group."""


@contextmanager
def cancellable() -> Iterator[None]:
    last = -ECHO

    def cancel() -> None:
        nonlocal last
        if time.monotonic() - last >= ECHO:
            last = time.monotonic()
            raise Cancelled

    with _handled(cancel):
        yield


@contextmanager
def shielded() -> Iterator[list[bool]]:
    """Signals are only noted, in the list, so that a commit or a file is never half written."""
    arrived: list[bool] = []
    with _handled(lambda: arrived.append(True)):
        yield arrived


@contextmanager
def _handled(action: Callable[[], None]) -> Iterator[None]:
    numbers = (signal.SIGINT, signal.SIGTERM)
    earlier = [signal.signal(number, lambda *_: action()) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, earlier, strict=True):
            signal.signal(number, handler)
