"""One attempt at the change, and how attempts compare."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.checks import badness
from bot.run import Evidence, Verdict
from bot.workspace import GitTree


@dataclass(frozen=True)
class Draft:
    tree: GitTree
    title: str = ""
    summary: str = ""
    missing: tuple[Verdict, ...] = ()
    syntax_errors: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    formatting: str = ""
    """The diff that `format` made, which the model has not seen."""
    evidence: Evidence | None = None

    @property
    def rejected(self) -> list[Verdict]:
        return [verdict for verdict in self.missing if verdict.status == "rejected"]

    @property
    def broken(self) -> bool:
        """Running the tests could tell nothing new."""
        return bool(self.syntax_errors or self.conflicts)

    @property
    def failing(self) -> bool:
        return self.evidence is not None and self.evidence.verdict == "failing"

    @property
    def needs_repair(self) -> bool:
        return bool(self.rejected) or self.broken or self.failing

    def repeats(self, other: "Draft") -> bool:
        hunks = [[verdict.hunk for verdict in draft.missing] for draft in (self, other)]
        return self.tree.id == other.tree.id and hunks[0] == hunks[1]


def best(drafts: Sequence[Draft]) -> Draft:
    """The latest of the best that were checked, or the latest of all if none was."""
    ranks = [
        (len(draft.conflicts), draft.broken, badness(draft.evidence), len(draft.missing), -number)
        for number, draft in enumerate(drafts)
        if draft.evidence
    ]
    return drafts[-min(ranks)[-1]] if ranks else drafts[-1]


def setback(drafts: Sequence[Draft]) -> str | None:
    """Why a further repair is not worth its price, if that is so."""
    *earlier, latest = drafts
    if any(latest.repeats(draft) for draft in earlier):
        return "The last repair brought nothing new, so gpte stopped."
    tested = [badness(draft.evidence) for draft in earlier if draft.evidence and not draft.broken]
    if tested and latest.evidence and not latest.broken and badness(latest.evidence) > min(tested):
        return "The last repair made things worse, so gpte stopped and kept the best attempt."
    return None
