"""What the model sees of a repository: the first selection, look-ups and a failure's files."""

from bot.context.answers import look_up
from bot.context.lookups import Lookup, parse_lookup_block
from bot.context.mentions import pointed_at
from bot.context.scope import Scope
from bot.context.selection import select
from bot.context.view import View

__all__ = [
    "Lookup",
    "Scope",
    "View",
    "look_up",
    "parse_lookup_block",
    "pointed_at",
    "select",
]
