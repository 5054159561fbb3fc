"""The one kind of hunk that every reply format becomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rapidfuzz.distance import Indel

from bot.run import HunkCause, HunkKind

CUT_OFF = "The reply ends inside this hunk, as if it was cut off."
NO_PATH = "It names no file."
MAX_COMPARISONS = 400_000_000
"""Comparing two texts takes one bit of memory for each pair of lines."""


class HunkLine(NamedTuple):
    op: str
    """One of " ", "-" and "+"."""
    text: str
    crlf: bool = False


class Span(NamedTuple):
    """What an `@@` line claims."""

    start: int
    old: int
    new: int


@dataclass(frozen=True)
class Hunk:
    path: str
    lines: tuple[HunkLine, ...] = ()
    kind: HunkKind = "edit"
    span: Span | None = None
    headings: tuple[str, ...] = ()
    """The definitions that it says it lies in, outermost first."""
    blob: str = ""
    """The start of git's id for the file that the diff was made from."""
    source: str | None = None
    """The earlier path of a renamed or copied file."""
    mode: str | None = None
    at_end: bool = False
    final_newline: bool | None = None
    """None leaves the end of the file as it is."""
    fault: str = ""
    """Why it cannot be used, whatever the file holds."""
    dismissed: bool = False
    """Prose further down says to leave out a diff, which may be this one."""
    passage: int = 0
    """Hunks with no prose between them share a number. Later ones have a higher one."""
    block: int = 0
    """Like `passage`, but each `diff` fence starts a new one too."""
    remarks: tuple[str, ...] = ()
    """Words that may say where it goes: the sentence that leads to it, and invented comments."""
    prose: str = ""
    """The last lines above it, whatever their form. They may also be about other code."""

    @cached_property
    def old(self) -> list[str]:
        return [line.text for line in self.lines if line.op != "+"]

    @cached_property
    def new(self) -> list[str]:
        return [line.text for line in self.lines if line.op != "-"]

    @cached_property
    def counted(self) -> bool:
        """Whether its `@@` line counts its lines correctly."""
        return self.span is not None and self.span[1:] == (len(self.old), len(self.new))

    def texts(self, op: str) -> list[str]:
        return [line.text for line in self.lines if line.op == op]

    def as_diff(self) -> str:
        heads = {
            "create": "new file",
            "whole": "whole file",
            "delete": "deleted file",
            "rename": f"renamed from {self.source}",
            "copy": f"copied from {self.source}",
            "mode": f"new mode {self.mode}",
        }
        head = f"@@ {heads.get(self.kind, '...')} @@"
        return "\n".join([head, *(line.op + line.text for line in self.lines)])


class Rejected(Exception):
    """A hunk cannot land as it is. It never leaves this package: it becomes a verdict."""

    status = "rejected"
    cause: HunkCause = "other"

    def __init__(self, reason: str, closest: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.closest = closest


class Doubtful(Rejected):
    """The model may not mean it. It is asked once, and need not send it again."""

    cause = "withdrawn"


class Refused(Rejected):
    """Asking again would not help."""

    status = "refused"


class Harmless(Rejected):
    """There is nothing to do."""

    status = "harmless"


class AlreadyApplied(Harmless):
    cause = "already-applied"

    def __init__(self) -> None:
        super().__init__("It is already applied.")


class Duplicate(Harmless):
    cause = "duplicate"

    def __init__(self) -> None:
        super().__init__("It is a duplicate of an earlier hunk.")


class NoChange(Harmless):
    cause = "no-change"

    def __init__(self) -> None:
        super().__init__("It changes nothing.")


def marked(op: str, text: str) -> HunkLine:
    return HunkLine(op, text.removesuffix("\r"), text.endswith("\r"))


def compare(old: Sequence[str], new: Sequence[str]) -> tuple[HunkLine, ...]:
    """The lines of a hunk that turns one text into the other."""
    if len(old) * len(new) > MAX_COMPARISONS:
        return (*(HunkLine("-", text) for text in old), *(HunkLine("+", text) for text in new))
    ids: dict[str, int] = {}
    one, other = ([ids.setdefault(text, len(ids)) for text in side] for side in (old, new))
    lines: list[HunkLine] = []
    added: list[HunkLine] = []
    for block in Indel.opcodes(one, other):
        before = old[block.src_start : block.src_end]
        if block.tag == "equal":
            lines += [*added, *(HunkLine(" ", text) for text in before)]
            added = []
        else:
            lines += [HunkLine("-", text) for text in before]
            added += [HunkLine("+", text) for text in new[block.dest_start : block.dest_end]]
    return (*lines, *added)
