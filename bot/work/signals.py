"""Turns Ctrl-C, a closed terminal and a cancelled job into an orderly end.

GitHub kills a cancelled job after ten seconds, and erasing a copy of `node_modules` can take
longer. So the sandbox's folders are erased last, once the work is delivered and reported.
"""

import atexit
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bot.disk import erase_temporary_folders, postpone_erasing
from bot.errors import Cancelled
from bot.run import Run

SIGNALS = [signal.SIGINT, signal.SIGTERM]
if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under `nohup`, the run goes on.
    SIGNALS.append(signal.SIGHUP)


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
    postpone_erasing()
    atexit.register(_clean_up)
    raise Cancelled


def _clean_up() -> None:
    with suppress(OSError):  # The terminal may be closed.
        print(end="", flush=True)
    erase_temporary_folders()
