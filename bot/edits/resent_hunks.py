"""Works out which rejected hunks a later reply has made good."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import get_args

from rapidfuzz import fuzz

from bot.edits import target_files
from bot.edits.apply_edits import Applied
from bot.edits.document import fold, weight
from bot.edits.unread import COMMAND
from bot.run import HunkKind, Verdict
from bot.tree import Tree

RELATED, SAME = 55, 80
"""How alike two changes must be, in percent: within a file, and when the path was corrected."""
NEIGHBOURS = 6
MAX_COMPARED = 50
NO_ANSWER = ("duplicate", "no-change", "withdrawn")


class _Lines(Counter[str]):
    @cached_property
    def weight(self) -> int:
        return weight(self)


@dataclass(frozen=True)
class _Sent:
    verdict: Verdict
    added: _Lines
    removed: _Lines
    context: _Lines

    @classmethod
    def of(cls, verdict: Verdict) -> "_Sent":
        lines = [(line[:1], fold(line[1:])) for line in verdict.hunk.split("\n")]
        return cls(verdict, *(_Lines(k for op, k in lines if op == want and k) for want in "+- "))

    @cached_property
    def old_lines(self) -> Counter[str]:
        return self.context + self.removed


def unsettled(missing: Sequence[Verdict], applied: Applied, tree: Tree) -> list[Verdict]:
    """The hunks still outstanding after a reply; `tree` is the result of that reply.

    An answer that failed again takes the place of the hunk that it answers.
    """
    if applied.final:
        # The model was asked whether it still wants these, and has had its say.
        missing = [verdict for verdict in missing if verdict.cause != "withdrawn"]
    failed = (v for v in applied.verdicts if v.status in ("rejected", "refused"))
    return [*_unanswered(missing, applied, tree), *failed]


def given_up(missing: Sequence[Verdict], applied: Applied, tree: Tree) -> list[Verdict]:
    """The hunks that stop being outstanding with this reply, although it does not resend them."""
    doubtful = [verdict for verdict in missing if verdict.cause == "withdrawn" and applied.final]
    return _unanswered(doubtful, applied, tree) if doubtful else []


def _unanswered(missing: Sequence[Verdict], applied: Applied, tree: Tree) -> list[Verdict]:
    """A new hunk answers the one old hunk most like it, and others only if it holds their lines."""
    missing = [verdict for verdict in missing if not _is_gone(verdict, tree)]
    old = [_Sent.of(verdict) for verdict in missing]
    new = [_Sent.of(v) for v in applied.verdicts if v.cause not in NO_ANSWER]
    scores = [(_kinship(old[n], new[m], tree), n, m) for n, m in sorted(_candidates(old, new))]
    answered: set[int] = set()
    spare: dict[int, _Sent] = {}
    for score, n, m in sorted(scores, key=lambda entry: -entry[0]):
        if not score or n in answered:
            continue
        if m not in spare:
            spare[m] = _Sent.of(new[m].verdict)
        elif not _holds(spare[m], old[n]):
            continue
        answered.add(n)
        _use_up(spare[m], old[n])
    # One hunk of each kind for each file is enough to tell what is superseded.
    landed: dict[str, dict[object, _Sent]] = defaultdict(dict)
    for sent in new:
        if sent.verdict.status == "placed":
            landed[_name(sent)][sent.verdict.path, sent.verdict.kind] = sent
            landed[""] = {"any": sent}
    return [
        sent.verdict
        for n, sent in enumerate(old)
        if n not in answered
        and not any(_supersedes(other, sent, tree) for other in _for_file(landed, sent))
    ]


def _is_gone(verdict: Verdict, tree: Tree) -> bool:
    """Whether what a command, a folder or a pattern was to remove has gone, by whatever edit."""
    if verdict.reason == target_files.MANY_FILES:
        return not target_files.covers(verdict.path, tree.paths())
    removes = verdict.reason == COMMAND and verdict.kind != "edit"
    return removes and not tree.entry(verdict.source or verdict.path)


def _candidates(old: Sequence[_Sent], new: Sequence[_Sent]) -> set[tuple[int, int]]:
    """The pairs worth comparing: a few for each old hunk, so that the work stays linear.

    They share a line or a file. Where many do, hunks are taken to be resent in their old order.
    """
    offers = _by_trait(new)
    pairs: set[tuple[int, int]] = set()
    for trait, askers in _by_trait(old).items():
        offered = offers.get(trait, [])
        for rank, n in enumerate(askers):
            middle = rank * len(offered) // len(askers)
            pairs.update((n, m) for m in offered[max(0, middle - NEIGHBOURS) : middle + NEIGHBOURS])
    return pairs


def _by_trait(hunks: Sequence[_Sent]) -> dict[tuple[str, str], list[int]]:
    found = defaultdict(list)
    for n, sent in enumerate(hunks):
        found["path", sent.verdict.path].append(n)
        found["name", sent.verdict.source or _name(sent)].append(n)
        if sent.verdict.kind == "delete":
            found["kind", "delete"].append(n)
        for key in sent.added + sent.removed + sent.context:
            found["line", key].append(n)
    return found


def _name(sent: _Sent) -> str:
    return sent.verdict.path.rpartition("/")[2]


def _for_file(landed: dict[str, dict[object, _Sent]], old: _Sent) -> list[_Sent]:
    """The landed hunks that may be for the old one's file, whose path may be partial."""
    namesakes = landed[_name(old)]
    path = old.verdict.path
    exact = [namesakes[path, kind] for kind in get_args(HunkKind) if (path, kind) in namesakes]
    return exact or list(islice(namesakes.values(), 2 * NEIGHBOURS))


def _same_file(old: Verdict, new: Verdict, tree: Tree) -> bool:
    shortened = _is_plain(old.path) and tree.entry(old.path) is None
    return old.path == new.path or (shortened and new.path.endswith("/" + old.path))


def _is_plain(path: str) -> bool:
    return bool(path) and path == target_files.normal(path) and ".." not in path and path[0] != "/"


def _supersedes(new: _Sent, old: _Sent, tree: Tree) -> bool:
    """A whole file answers every hunk of it. Any edit answers one that showed no change yet."""
    same_file = _same_file(old.verdict, new.verdict, tree)
    blank = not old.added and not old.removed and old.verdict.kind == "edit"
    if blank and old.verdict.status == "rejected":
        return same_file or not old.verdict.path
    remade = old.verdict.kind in ("create", "whole")
    return same_file and (new.verdict.kind in ("create", "whole", "delete") or remade)


def _kinship(old: _Sent, new: _Sent, tree: Tree) -> float:
    """How surely the new hunk is another try at the old one, or 0."""
    same_file = _same_file(old.verdict, new.verdict, tree)
    if old.verdict.reason == target_files.NOTHING_TO_DELETE:
        return fuzz.ratio(old.verdict.path, new.verdict.path) if new.verdict.kind == "delete" else 0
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
    shared = _shared(old.old_lines, new.old_lines)
    related = max(added, removed) >= RELATED or shared >= 12
    return 100 + added + removed + context / 2 if related else 0


def _alike(old: _Lines, new: _Lines) -> float:
    """In percent. Lines that are all there count in full, whatever came with them."""
    if not old or not new:
        return 0
    contained = 100 * _shared(old, new) / old.weight
    return max(contained, fuzz.ratio(_start(old), _start(new)))


def _shared(one: Counter[str], other: Counter[str]) -> int:
    """It reads only the shorter, since one long hunk may come back as thousands."""
    shorter, longer = sorted((one, other), key=len)
    return weight(key for key in shorter if key in longer)


def _start(lines: Counter[str]) -> str:
    return "\n".join(islice(lines, MAX_COMPARED))[:2000]


def _holds(new: _Sent, old: _Sent) -> bool:
    sides = ((old.added, new.added), (old.removed, new.removed))
    return any(
        wanted and all(offered[key] >= count for key, count in wanted.items())
        for wanted, offered in sides
    )


def _use_up(new: _Sent, old: _Sent) -> None:
    """Take from a hunk the lines with which it answers another. It may have corrected them."""
    for offered, wanted in ((new.added, old.added), (new.removed, old.removed)):
        for key in wanted.elements():
            nearest = key
            if key not in offered:
                choices = list(islice(offered, MAX_COMPARED))
                nearest = max(choices, key=partial(fuzz.ratio, key), default=key)
            offered[nearest] -= 1
            if offered[nearest] <= 0:
                del offered[nearest]
