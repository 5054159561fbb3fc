"""What a reply holds, once it is read."""

from dataclasses import dataclass

from bot.edits.blocks import AWAIT_ANSWER, Fence
from bot.edits.hunks import Hunk


@dataclass(frozen=True)
class FencedBlock:
    """A fenced block of a reply that is not an edit."""

    info: str
    """What follows the opening fence, such as `python` or `run keep`."""
    body: str
    closed: bool = True

    @property
    def language(self) -> str:
        return Fence("", "", self.info).language


@dataclass(frozen=True)
class ParsedReply:
    hunks: tuple[Hunk, ...] = ()
    prose: str = ""
    """The reply without its edits, its thinking and its requests. Other code blocks stay in it."""
    blocks: tuple[FencedBlock, ...] = ()
    exceeds: str = ""
    """The limit that the reply is over, if any. Then nothing of it was kept."""
    cut_off: bool = False
    disowns_earlier: bool = False
    """It takes edits back where it has none of its own, so it may mean an earlier reply's."""

    @property
    def final(self) -> bool:
        return not self.cut_off and not any(block.language in AWAIT_ANSWER for block in self.blocks)
