"""Tools, for the modules that import it from here."""

from bot.agent.job import Tools

__all__ = ["Tools"]
