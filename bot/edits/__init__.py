"""A model's reply becomes hunks, and those become new bytes and a verdict each. No I/O."""

from bot.edits.applying import MAX_REPLY, Applied, apply
from bot.edits.retry import unsettled
from bot.edits.syntax import syntax_errors

__all__ = ["MAX_REPLY", "Applied", "apply", "syntax_errors", "unsettled"]
