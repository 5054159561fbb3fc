"""Turns a task into a run. It knows neither GitHub nor a vendor's SDK. Start at `pipeline`."""

from bot.agent.check import scaffold
from bot.agent.job import Start, Step, Tools
from bot.agent.opening import preview
from bot.agent.pipeline import solve, verify

__all__ = ["Start", "Step", "Tools", "preview", "scaffold", "solve", "verify"]
