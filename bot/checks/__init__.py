"""Measures a change: runs the project's own checks on it, and says what they show."""

from bot.checks.checker import Checker
from bot.checks.feedback import badness, feedback
from bot.checks.suites import Suites

__all__ = ["Checker", "Suites", "badness", "feedback"]
