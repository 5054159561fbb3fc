"""A model's reply becomes hunks, and those become new bytes and a verdict each. No I/O."""

from bot.edits.apply_edits import Applied, apply
from bot.edits.blocks import REQUESTS
from bot.edits.parser import MAX_HUNKS, MAX_REPLY, FencedBlock, ParsedReply, parse
from bot.edits.resent_hunks import unsettled
from bot.edits.syntax import syntax_errors
from bot.edits.target_files import MAX_FILE_BYTES, MAX_FILE_LINES
from bot.edits.written_files import admit

__all__ = [
    "MAX_FILE_BYTES",
    "MAX_FILE_LINES",
    "MAX_HUNKS",
    "MAX_REPLY",
    "REQUESTS",
    "Applied",
    "FencedBlock",
    "ParsedReply",
    "admit",
    "apply",
    "parse",
    "syntax_errors",
    "unsettled",
]
