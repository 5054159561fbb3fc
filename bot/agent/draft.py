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
    asks: bool = False
    """The summary holds questions, which a person must answer before the work can begin."""
    edited: bool = False
    """The attempt that made this draft had edits."""
    missing: tuple[Verdict, ...] = ()
    syntax_errors: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    formatting: str = ""
    """The diff that `format` made, which the model has not seen."""
    evidence: Evidence | None = None
    objections: tuple[str, ...] = ()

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
        same_hunks = [v.hunk for v in self.missing] == [v.hunk for v in other.missing]
        return self.tree.id == other.tree.id and same_hunks

    def unchecked(self) -> "Draft":
        """The starting point of the next attempt."""
        return Draft(
            self.tree, self.title, self.summary, missing=self.missing, objections=self.objections
        )


def best(drafts: Sequence[Draft]) -> Draft:
    """The latest of the best that were checked, or the latest of all if none was."""
    checked = [draft for draft in reversed(drafts) if draft.evidence]
    return min(checked, key=_faults, default=drafts[-1])


def setback(attempts: Sequence[Draft]) -> str | None:
    """Why a further repair is not worth its price, if that is so."""
    *earlier, latest = attempts
    if any(latest.repeats(draft) for draft in earlier):
        return "The last repair brought nothing new, so gpte stopped."
    if latest.broken or not latest.evidence:
        return None
    tested = [draft.evidence for draft in earlier if draft.evidence and not draft.broken]
    if any(badness(evidence) < badness(latest.evidence) for evidence in tested):
        return "The last repair made things worse, so gpte stopped and kept the best attempt."
    return None


def _faults(draft: Draft) -> tuple[int, bool, tuple[int, ...], int]:
    """The gravest kind comes first."""
    assert draft.evidence
    return len(draft.conflicts), draft.broken, badness(draft.evidence), len(draft.missing)
