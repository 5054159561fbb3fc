"""Turns SIGINT and SIGTERM into an orderly end. A cancelled job has about ten seconds left."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bot.errors import Cancelled
from bot.run import Run

SIGNALS = (signal.SIGINT, signal.SIGTERM)


def cancel_on_signals() -> None:
    """The first signal raises Cancelled. Later ones leave the clean-up alone."""
    for name in SIGNALS:
        signal.signal(name, _cancel)


@contextmanager
def shielded(run: Run) -> Iterator[None]:
    """Work that is paid for gets delivered: a signal only marks the run as cancelled."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGTERM) is not _cancel:
        yield  # A program that uses the library keeps its own handlers.
        return

    def mark(number: int, frame: object) -> None:
        run.cancelled = True

    for name in SIGNALS:
        signal.signal(name, mark)
    try:
        yield
    finally:
        cancel_on_signals()


def _cancel(number: int, frame: object) -> None:
    for name in SIGNALS:
        signal.signal(name, lambda *_: None)
    raise Cancelled
