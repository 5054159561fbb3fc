"""The pipeline. It knows neither GitHub nor a vendor's SDK."""

from bot.agent.job import Start
from bot.agent.pipeline import solve, verify
from bot.agent.scaffold import scaffold
from bot.agent.tools import Step, Tools

__all__ = ["Start", "Step", "Tools", "scaffold", "solve", "verify"]
