"""Measures a change: runs the project's own checks on it, and says what they show."""

from bot.checks.checker import Checker
from bot.checks.feedback import badness, feedback

__all__ = ["Checker", "badness", "feedback"]
