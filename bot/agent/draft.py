"""One attempt at the change, and how attempts compare."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from bot.checks import badness
from bot.run import Evidence, Verdict
from bot.workspace import GitTree


@dataclass(frozen=True)
class Words:
    """What the model has said of its change. Each attempt starts from the words of the last."""

    title: str = ""
    summary: str = ""
    mends: tuple[str, ...] = ()
    """The failing tests that the change is meant to mend."""
    answers: Mapping[int, str] = field(default_factory=dict)
    """To review threads, by their ids."""
    template: str = ""
    description: str = ""
    """Of the whole pull request, where the change is one commit of it."""
    stands_by: tuple[str, ...] = ()
    """Syntax errors that the model was shown, and left as they were."""
    unfinished: str = ""
    """The note for a model that was stopped. It stands until it freely gives a final reply."""
    undone: bool = False
    """The summary, or the last final reply, says that part of the request is left undone."""


@dataclass(frozen=True)
class Draft:
    tree: GitTree
    words: Words = field(default_factory=Words)
    missing: tuple[Verdict, ...] = ()
    objections: tuple[str, ...] = ()
    script_failed: bool = False
    """The model's latest edits are those of a `run keep` script that then failed."""

    # How the attempt went.
    edited: bool = False
    halt: Literal["questions", "environment", "merge"] | None = None
    """What the model says must be seen to before it can go on."""
    diagnosis: str = ""
    """What it asked, or said in place of edits."""

    # What the check found.
    syntax_errors: tuple[str, ...] = ()
    """By gpte's own parsers, which may be older than the project's."""
    conflicts: tuple[str, ...] = ()
    held_conflicts: tuple[str, ...] = ()
    """In files that are offered as a patch, and so are not tested."""
    broken: bool = False
    """It fails on reading alone: no command gave the verdict."""
    formatting: str = ""
    """The diff that the project's commands made, which the model has not seen."""
    evidence: Evidence | None = None

    @property
    def rejected(self) -> list[Verdict]:
        return [verdict for verdict in self.missing if verdict.status == "rejected"]

    @property
    def failing(self) -> bool:
        return self.evidence is not None and self.evidence.verdict == "failing"

    @property
    def needs_repair(self) -> bool:
        return bool(self.rejected or self.held_conflicts) or self.failing

    def same_change(self, other: "Draft") -> bool:
        """The checks would say the same of both."""
        return self.tree.id == other.tree.id and self.words.mends == other.words.mends

    def repeats(self, other: "Draft") -> bool:
        same_hunks = [v.hunk for v in self.missing] == [v.hunk for v in other.missing]
        return self.same_change(other) and same_hunks

    def left_unfinished(self, why: str, remedy: str = "") -> "Draft":
        note = f"{why}, so the change may be unfinished. {remedy}".rstrip()
        return replace(self, words=replace(self.words, unfinished=note))

    def unchecked(self) -> "Draft":
        """The starting point of the next attempt."""
        return Draft(self.tree, self.words, self.missing, self.objections, self.script_failed)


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
    whole = [evidence for evidence in tested if not evidence.quick]
    if any(badness(evidence) < badness(latest.evidence) for evidence in whole):
        return "The last repair made things worse, so gpte stopped and kept the best attempt."
    return None


def _faults(draft: Draft) -> tuple[int, bool, tuple[int, ...], int]:
    """The gravest kind comes first."""
    assert draft.evidence
    unfinished = len(draft.missing) + len(draft.held_conflicts)
    return len(draft.conflicts), draft.broken, badness(draft.evidence), unfinished
