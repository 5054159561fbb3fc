"""A model's reply becomes hunks, and those become new bytes and a verdict each. No I/O."""

from bot.edits.applying import Applied, apply
from bot.edits.overlay import MAX_FILE_BYTES, MAX_FILE_LINES
from bot.edits.reply import MAX_HUNKS, MAX_REPLY, FencedBlock, ParsedReply, parse
from bot.edits.retry import unsettled
from bot.edits.syntax import syntax_errors

__all__ = [
    "MAX_FILE_BYTES",
    "MAX_FILE_LINES",
    "MAX_HUNKS",
    "MAX_REPLY",
    "Applied",
    "FencedBlock",
    "ParsedReply",
    "apply",
    "parse",
    "syntax_errors",
    "unsettled",
]
