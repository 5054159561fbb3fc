"""Works out which rejected hunks a later reply has made good."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from bot.edits import target_files
from bot.edits.apply_edits import Applied
from bot.edits.document import fold, weight
from bot.run import Verdict
from bot.tree import Tree

RELATED, SAME = 55, 80
"""How alike two changes must be, in percent: within a file, and when the path was corrected."""


@dataclass(frozen=True)
class _Sent:
    verdict: Verdict
    added: Counter[str]
    removed: Counter[str]
    context: Counter[str]

    @classmethod
    def of(cls, verdict: Verdict) -> "_Sent":
        lines = [(line[:1], fold(line[1:])) for line in verdict.hunk.split("\n")]
        return cls(verdict, *(Counter(k for op, k in lines if op == want and k) for want in "+- "))


def unsettled(missing: Sequence[Verdict], applied: Applied, tree: Tree) -> list[Verdict]:
    """The hunks still outstanding after a reply; `tree` is the result of that reply.

    Each new hunk answers the one old hunk most like it, and others only if it holds their lines
    too. An answer that failed again takes the place of the hunk that it answers.
    """
    old = [_Sent.of(verdict) for verdict in missing]
    new = [_Sent.of(v) for v in applied.verdicts if v.cause not in ("duplicate", "no-change")]
    scores = [
        (_kinship(one, other, tree), n, m)
        for n, one in enumerate(old)
        for m, other in enumerate(new)
    ]
    answered: set[int] = set()
    spare: dict[int, _Sent] = {}
    for score, n, m in sorted(scores, key=lambda entry: -entry[0]):
        if not score or n in answered:
            continue
        if m not in spare or _holds(spare[m], old[n]):
            answered.add(n)
            spare[m] = _without(spare.get(m, new[m]), old[n])
    left = [
        sent.verdict
        for n, sent in enumerate(old)
        if n not in answered and not any(_supersedes(other, sent, tree) for other in new)
    ]
    failed = (v for v in applied.verdicts if v.status in ("rejected", "refused"))
    return left + list(failed)


def _same_file(old: Verdict, new: Verdict, tree: Tree) -> bool:
    partial = _is_plain(old.path) and tree.entry(old.path) is None
    return old.path == new.path or (partial and new.path.endswith("/" + old.path))


def _is_plain(path: str) -> bool:
    return bool(path) and path == target_files.normal(path) and ".." not in path and path[0] != "/"


def _supersedes(new: _Sent, old: _Sent, tree: Tree) -> bool:
    """A whole file answers every hunk of it. Any edit answers one that showed no change yet."""
    if new.verdict.status != "placed":
        return False
    same_file = _same_file(old.verdict, new.verdict, tree)
    blank = not old.added and not old.removed and old.verdict.kind == "edit"
    if blank and old.verdict.status == "rejected":
        return same_file or not old.verdict.path
    remade = old.verdict.kind in ("create", "whole")
    return same_file and (new.verdict.kind in ("create", "whole", "delete") or remade)


def _kinship(old: _Sent, new: _Sent, tree: Tree) -> float:
    """How surely the new hunk is another try at the old one, or 0."""
    same_file = _same_file(old.verdict, new.verdict, tree)
    if not old.added and not old.removed:
        same_act = (old.verdict.kind, old.verdict.source) == (new.verdict.kind, new.verdict.source)
        moved = old.verdict.kind in ("rename", "copy")
        return 100 if same_act and (same_file or moved) else 0
    added, removed = _alike(old.added, new.added), _alike(old.removed, new.removed)
    context = _alike(old.context, new.context)
    if not same_file:
        misnamed = not _is_plain(old.verdict.path) or tree.entry(old.verdict.path) is None
        both = min(added if old.added else 100, removed if old.removed else 100)
        # The same change in another real file is a corrected path only if it fitted nowhere.
        strayed = both == 100 and context >= SAME and old.verdict.cause == "not-found"
        return both / 2 if (misnamed and both >= SAME) or strayed else 0
    shared = weight((old.context + old.removed) & (new.context + new.removed))
    related = max(added, removed) >= RELATED or shared >= 12
    return 100 + added + removed + context / 2 if related else 0


def _alike(old: Counter[str], new: Counter[str]) -> float:
    """In percent. Lines that are all there count in full, whatever came with them."""
    if not old or not new:
        return 0
    contained = 100 * weight(old & new) / weight(old)
    return max(contained, fuzz.ratio("\n".join(old)[:2000], "\n".join(new)[:2000]))


def _holds(new: _Sent, old: _Sent) -> bool:
    sides = ((old.added, new.added), (old.removed, new.removed))
    return any(wanted and not wanted - offered for wanted, offered in sides)


def _without(new: _Sent, old: _Sent) -> _Sent:
    """What is left of a hunk once it has answered another, whose lines it may have corrected."""

    def rest(offered: Counter[str], wanted: Counter[str]) -> Counter[str]:
        left = offered - wanted
        for key in list((wanted - offered).elements())[:50]:
            if left:
                left -= Counter([max(left, key=lambda other: fuzz.ratio(key, other))])
        return left

    return _Sent(
        new.verdict, rest(new.added, old.added), rest(new.removed, old.removed), new.context
    )
