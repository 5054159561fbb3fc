"""gpte: a pull request bot that shows its evidence and its cost.

These names are the public API, and everything else is private. They load on first use, which
keeps the command line quick to start.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.config import Config
    from bot.library import solve
    from bot.models.protocol import Message, Model, Reply, Request
    from bot.run import Run, Task, Usage, Verdict
    from bot.sandbox.base import Result, Sandbox
    from bot.work.apply_reply import apply_reply

__version__ = "0.1.0"

__all__ = [
    "Config", "Message", "Model", "Reply", "Request", "Result", "Run", "Sandbox", "Task", "Usage",
    "Verdict", "apply_reply", "solve",
]  # fmt: skip

_MODULES = {
    "config": ("Config",),
    "work.apply_reply": ("apply_reply",),
    "library": ("solve",),
    "models.protocol": ("Message", "Model", "Reply", "Request"),
    "run": ("Run", "Task", "Usage", "Verdict"),
    "sandbox.base": ("Result", "Sandbox"),
}


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"bot.{module}"), name)
    raise AttributeError(f"module 'bot' has no attribute {name!r}")
