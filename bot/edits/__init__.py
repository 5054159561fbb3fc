"""A model's reply becomes hunks, and those become new bytes and a verdict each. No I/O."""

from bot.edits.apply_edits import Applied, apply
from bot.edits.blocks import REQUESTS
from bot.edits.half_moves import without_half_moves
from bot.edits.parsed_reply import FencedBlock, ParsedReply
from bot.edits.parser import MAX_HUNKS, MAX_REPLY, parse
from bot.edits.resent_hunks import given_up, unsettled
from bot.edits.syntax import syntax_errors
from bot.edits.target_files import MAX_FILE_BYTES, MAX_FILE_LINES
from bot.edits.written_files import admit, has_moved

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
    "given_up",
    "has_moved",
    "parse",
    "syntax_errors",
    "unsettled",
    "without_half_moves",
]
