"""Imports a vendor's SDK, which takes seconds, while gpte waits for git and GitHub."""

import gc
import sys
import threading
from contextlib import suppress
from importlib import import_module

_one_at_a_time = threading.Lock()


def preload(sdk: str) -> None:
    if sdk not in sys.modules:
        threading.Thread(target=_load, args=(sdk,), daemon=True).start()


def _load(sdk: str) -> None:
    # A failed import is reported where the module is needed.
    with _one_at_a_time, suppress(Exception):
        # Thousands of classes are built and none is garbage, so collecting only wastes time,
        # both now and at exit.
        collecting = gc.isenabled()
        gc.disable()
        try:
            import_module("genai_prices.data")
            import_module(sdk)
            gc.freeze()
        finally:
            if collecting:
                gc.enable()
