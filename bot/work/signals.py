"""Turns SIGINT and SIGTERM into an orderly end. A cancelled job has about ten seconds left."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from bot.errors import Cancelled
from bot.run import Run

SIGNALS = (signal.SIGINT, signal.SIGTERM)


def cancel_on_signals() -> None:
    """The first signal raises Cancelled. Later ones leave the clean-up alone."""

    def cancel(number: int, frame: object) -> None:
        for name in SIGNALS:
            signal.signal(name, lambda *_: None)
        raise Cancelled

    for name in SIGNALS:
        signal.signal(name, cancel)


@contextmanager
def shielded(run: Run) -> Iterator[None]:
    """Work that is paid for gets delivered: a signal only marks the run as cancelled."""

    def mark(number: int, frame: object) -> None:
        run.cancelled = True

    previous = [signal.signal(name, mark) for name in SIGNALS]
    try:
        yield
    finally:
        for name, handler in zip(SIGNALS, previous, strict=True):
            signal.signal(name, handler)
