"""Imports a vendor's SDK, which is slow, while gpte waits for git and GitHub."""

import gc
import sys
import threading
from contextlib import suppress
from importlib import import_module

from bot.models import lazy_sdk

MODULES = {
    "anthropic": ("anthropic", "anthropic.resources.messages.messages"),
    "openai": ("openai",),
}
_one_at_a_time = threading.Lock()


def preload(sdk: str) -> None:
    def in_background() -> None:
        with suppress(Exception):  # The import is repeated, and reported, where it is needed.
            import_module("genai_prices.data")
            load(sdk)

    if sdk not in sys.modules:
        threading.Thread(target=in_background, daemon=True).start()


def load(sdk: str) -> None:
    """Returns once the SDK is imported, by this thread or another."""
    with _one_at_a_time:
        if sdk in sys.modules:
            return
        if sdk == "anthropic":
            lazy_sdk.install()
        # Many classes are built and none is garbage, so collecting wastes time, now and at exit.
        collecting = gc.isenabled()
        gc.disable()
        try:
            for name in MODULES[sdk]:
                import_module(name)
            gc.freeze()
        finally:
            if collecting:
                gc.enable()
