"""Spots lines such as "rest of the code unchanged", which stand in for code instead of being it.

The main rule needs no words: code goes, and in its place is a comment, with no new code or far
too little.
Known wordings only catch placeholders where less than that is lost.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from rapidfuzz import fuzz

from bot.edits.abridged import abridgements
from bot.edits.document import fold, is_comment, is_prose_file
from bot.edits.gaps import gaps
from bot.edits.hunks import HunkLine, Rejected
from bot.edits.remarks import MAX_REMARK, Remark, as_remark, remarks_in

MUCH_LOST = 3
"""Lines of code whose loss a comment, whatever it says, does not make up for."""
VERY_MUCH_LOST = 6
"""The same, where new code stands under the comment that is like none of the lost lines."""
EDITED, SAME_START = 70, 16
"""A line and its edit are so alike, in percent, or start with so many of the same characters."""
MAX_SKIPPED = 200

_BESIDE_CODE = re.compile(
    r"""(?:[^"'`#/<]|"[^"]*"|'[^']*'|<(?!!))+((?:#|//) .*|/\*.*?\*/|<!--.*?-->)"""
)
_EMPTY_BODY = re.compile(r"(?:pass|\.\.\.) (?:#|//).*|.*[{\[] ?/\*[^*]*\*/ ?[}\]]\W*")
_ONLY_STRINGS = re.compile(r'"[^"]*"(?:: "[^"]*")?,?')
_ELLIPSIS_AS_ENTRY = re.compile(r'- \.\.\.|"\.\.\.": "\.\.\.",?')
_STRING = re.compile(r""""[^"]*"|'[^']*'|`[^`]*`""")
_FOLDED = re.compile(
    r"\{ ?\.\.\. ?[,}]|, ?\.\.\. ?\}|\)(?: ?->[^:]+)?: \.\.\.$"
    r"|[=:] ?\[(?:[^\[\]]*,)? ?\.\.\. ?[,\]]"
)
"""A body or a list that is folded into its first line. An index or a call may have a true `...`."""
_HANDLER = re.compile(r"(?:\} ?)?catch\b.*\{")
_ASSIGNMENT = re.compile(r"(?:(?:const|let|var|val|local|my|mut) )*(\$?\w+) :?= (.*)")
_OWNER = re.compile(r"^(\$?\w+)(?:\.|\[|->)")
"""To set `item.price` or `item[0]` is to read `item`."""
_DEFINITION = re.compile(r"(?:\w+ )*?(\w{3,})(?:\(.*[:{}]$| :?= )")
STUB = re.compile(r"Protocol|abstract|overload|NotImplemented|TYPE_CHECKING")


def is_elision(text: str, path: str) -> bool:
    """Whether a context line stands for lines that the hunk skips."""
    remark = as_remark(fold(text), path)
    if remark is None:
        return False
    return remark.certain or ("..." in remark.text and (remark.hints or not remark.words))


def reject_placeholder(lines: Sequence[HunkLine], path: str) -> None:
    if found := next(_placeholders(lines, path), None):
        raise Rejected(placeholder_reason(found))


def placeholder_reason(found: str) -> str:
    remedy = "Write the code out, or if it is meant to go, remove it without a remark."
    return f"It has a placeholder where code should be: `{found}`. {remedy}"


def left_in_place_of_code(keys: Sequence[str], path: str) -> Iterator[tuple[int, Remark]]:
    """The remarks that describe no code: lone ones, and those in an empty body."""
    remarks = list(remarks_in(keys, path))
    lone = _with_no_code_under(keys, remarks)
    for is_remark, group in groupby(range(len(keys)), lambda at: remarks[at] is not None):
        found = {at: remark for at in group if (remark := remarks[at] or _as_body(keys[at]))}
        if not _is_explanation(list(found.values())):
            yield from (
                (at, remark)
                for at, remark in found.items()
                if lone[at] or remark.only_points_back or not is_remark
            )


def _as_body(key: str) -> Remark | None:
    beside = len(key) <= MAX_REMARK and _EMPTY_BODY.fullmatch(key) and _BESIDE_CODE.match(key)
    return Remark(beside[1]) if beside else None


def _placeholders(lines: Sequence[HunkLine], path: str) -> Iterator[str]:
    moved = {fold(line.text) for line in lines if line.op == "-"}
    doctest = any(line.text.lstrip().startswith(">>>") for line in lines)
    stub = path.endswith(".pyi") or any(STUB.search(line.text) for line in lines)
    is_all_new = all(line.op == "+" for line in lines)
    # A kept bracket or blank line does not divide one change into two.
    for is_kept, group in groupby(lines, lambda line: line.op == " " and len(fold(line.text)) > 2):
        run = list(group)
        staying = [line for line in run if line.op != "-"]
        new = [fold(line.text) for line in staying]
        if is_kept or not any(line.op == "+" for line in run):
            continue
        gone = [key for line in run if line.op == "-" and (key := fold(line.text))]
        remarks = list(remarks_in(new, path))
        added = [fold(line.text) for line in run if line.op == "+"]
        yield from abridgements(gone, added, path)
        lost = _lost(gone, added, path)
        lone = _with_no_code_under(new, remarks)
        if _is_explanation([remark for remark in remarks if remark]):
            lone = [False] * len(new)
        elif lost >= MUCH_LOST and _needs_what_goes(run, lines, path):
            lone = [True] * len(new)
        elif lost >= MUCH_LOST and any(remarks):
            for at in _in_place_of_code(gone, new, remarks, lost, path):
                lone[at] = True
        for at in range(1, len(new)):
            # Linters ask for a comment in a handler that ignores its error.
            if staying[at - 1].op == "+" and _HANDLER.fullmatch(new[at - 1]):
                lone[at] = lone[at] and Remark(new[at]).hints
        if not (stub or doctest):
            yield from _bare_ellipses(gone, added, path)
            yield from gaps(gone, added, path)
        for line, key, remark, alone in zip(staying, new, remarks, lone, strict=True):
            if line.op != "+" or key in moved or not key:
                continue
            if key == "..." and path.endswith((".py", ".pyi")) and (stub or doctest or lost < 2):
                continue
            if remark is None:
                folded = lost >= MUCH_LOST and not stub and _is_folded(key, path, gone)
                found = folded or _hides_in_code(key, path, lost, gone)
            elif doctest and key.startswith("..."):
                found = remark.certain
            else:
                found = _stands_in(remark, path, lost, alone)
                found = found or _points_at_lost_code(remark, gone, added, path)
                found = found or (alone and _names_what_goes(remark, gone, added))
                found = found or (alone and is_all_new and _trails_off(remark, path))
                found = found and not _rewords(remark, gone, path)
            if found:
                yield key


def _in_place_of_code(
    gone: Sequence[str], new: Sequence[str], remarks: Sequence[Remark | None], lost: int, path: str
) -> Iterator[int]:
    """The remarks that stand just where much code went, though new code follows them.

    Each new line is paired with the old line that it edits. A remark between two such lines stands
    where the old lines between those were.
    """
    old = [key for key, remark in zip(gone, remarks_in(gone, path), strict=True) if not remark]
    waiting: list[int] = []
    start = fresh = 0
    for at, (key, remark) in enumerate(zip(new, remarks, strict=True)):
        if remark:
            waiting.append(at)
        elif len(key) > 2:
            later = enumerate(old[start : start + MAX_SKIPPED])
            skipped = next((n for n, before in later if _is_edit(before, key)), None)
            if skipped is None:
                fresh += 1
                continue
            if skipped - fresh >= MUCH_LOST:
                yield from waiting
            waiting, start, fresh = [], start + skipped + 1, 0
    left = len(old) - start
    if min(lost, left - fresh) >= VERY_MUCH_LOST and left >= 3 * fresh:
        yield from waiting


def _is_edit(old: str, new: str) -> bool:
    same_start = len(new) > SAME_START and old.startswith(new[:SAME_START])
    return same_start or fuzz.ratio(old[:MAX_REMARK], new[:MAX_REMARK]) >= EDITED


def _needs_what_goes(run: Sequence[HunkLine], lines: Sequence[HunkLine], path: str) -> bool:
    """Whether a change's new code reads a variable that only its removed lines set.

    Such code counts on those lines being there, so it is not what a comment above it describes.
    """
    known: set[str] = set()
    for line in takewhile(lambda line: line is not run[0], lines):
        if line.op != "-":
            known.update(_names(line.text))
    unset: set[str] = set()
    for line in run:
        if line.op == "-" and (found := _ASSIGNMENT.fullmatch(fold(line.text))):
            known.update(set(_names(found[2])) - unset)  # It had a value before these lines.
            unset.add(found[1])
    unset -= known
    for line in run:
        key = fold(line.text)
        if line.op == "-" or is_comment(key, path):
            continue
        *targets, value = re.split(r" :?= | in |=>", key, maxsplit=1)
        read = _names(value) + _OWNER.findall(key)
        if not unset.isdisjoint(read) and " as " not in key and " for " not in key:
            return True
        unset.difference_update(_names(key if not targets else targets[0]))
    return False


def _names(code: str) -> list[str]:
    """The words that may be variables: no attribute, keyword argument, key or quoted word."""
    return re.findall(r"""(?<![\w.$"'])\$?\w+(?![\w=:"'])""", code)


def _stands_in(remark: Remark, path: str, lost: int, alone: bool) -> bool:
    """The more code goes, the less proof it takes. `alone`: no new code stands under it."""
    prose = is_prose_file(path)
    if remark.certain:
        return lost > 0 or not prose
    if lost <= 0:
        return False
    if not remark.words and "..." in remark.text:
        return lost >= MUCH_LOST or not prose
    if "..." in remark.text[:10] or (remark.likely and alone):
        return True
    if remark.likely and (lost >= MUCH_LOST - 1 or remark.only_points_back):
        return remark.points_back
    if not alone or lost < MUCH_LOST or not remark.words:
        return False
    if not remark.is_comment:
        return prose or remark.hints
    return not remark.gives_a_reason


def _trails_off(remark: Remark, path: str) -> bool:
    """Whether it stands for code that was never written, as "... 38 more lines" does."""
    starts_with_a_gap = re.match(r"\W*\.{3}", remark.text) is not None
    return starts_with_a_gap and bool(remark.words) and not is_prose_file(path)


def _points_at_lost_code(
    remark: Remark, gone: Sequence[str], added: Sequence[str], path: str
) -> bool:
    """Whether a known wording stands for lines that no new line edits, however many are added."""
    if not (remark.likely and remark.points_back) or remark.is_an_order or is_prose_file(path):
        return False
    return _dropped(gone, added, path) >= (1 if remark.only_points_back else MUCH_LOST)


def _bare_ellipses(gone: Sequence[str], added: Sequence[str], path: str) -> Iterator[str]:
    """An ellipsis on a line of its own where code goes, however many lines are added around it."""
    new = [key for key in added if key]
    first = next((at for at, key in enumerate(new) if key not in gone), 0)
    for at, key in enumerate(new):
        if "..." not in key or key in gone or is_prose_file(path):
            continue
        remark = as_remark(key, path)
        if not (_ELLIPSIS_AS_ENTRY.fullmatch(key) or (remark and not remark.words)):
            continue
        # In Python, it may be the body of a block that is meant to be empty.
        is_body = at != first and new[at - 1].endswith(":")
        if key == "..." and path.endswith(".py") and is_body:
            continue
        if _dropped([old for old in gone if old != "pass"], added, path):
            yield key
        return


def _dropped(gone: Sequence[str], added: Sequence[str], path: str) -> int:
    """How many lines of code go that no new line edits."""
    new = added[:MAX_SKIPPED]
    missing = [old for old in gone[:MAX_SKIPPED] if not any(_is_edit(old, key) for key in new)]
    return _lost(missing, [], path)


def _names_what_goes(remark: Remark, gone: Sequence[str], added: Sequence[str]) -> bool:
    """Whether it names a definition that goes, as in "`close` stays", and gives no reason."""
    defined = (found[1] for key in gone if (found := _DEFINITION.match(key[:MAX_REMARK])))
    in_code = {name for key in added if key != remark.text for name in _names(key)}
    named = set(re.findall(r"\w+", remark.text)) - in_code
    return not remark.gives_a_reason and not named.isdisjoint(defined)


def _hides_in_code(key: str, path: str, lost: int, gone: Sequence[str]) -> bool:
    """Whether a line that is no comment is, or holds, a placeholder: `f() { /* as before */ }`."""
    if len(key) > MAX_REMARK:
        return False
    if beside := _BESIDE_CODE.match(key):
        remark = Remark(beside[1])
        if any(remark.text in line for line in gone):
            return False
        if _EMPTY_BODY.fullmatch(key):
            return _stands_in(remark, path, lost, alone=True)
        bare = not remark.words and "..." in remark.text
        return (remark.certain or bare or remark.likely) and lost > 0
    if _ONLY_STRINGS.fullmatch(key):  # JSON has no comments, so models make do with strings.
        remark = Remark(key.replace("comment", ""))
        return lost >= MUCH_LOST - 1 and (remark.certain or "..." in key[:6])
    only_words = re.fullmatch(r"[-*> ]*[\w ]+[.]*", key) is not None
    return only_words and lost > 0 and Remark(key).certain


def _is_folded(key: str, path: str, gone: Sequence[str]) -> bool:
    """Whether it has an ellipsis for a block's content: `func f() { ... }`, `deps = [..., "x"]`."""
    if len(key) > MAX_REMARK or is_prose_file(path) or path.endswith(".lua"):
        return False  # In Lua, `{...}` is a table of the arguments.
    code = _STRING.sub('""', key.replace('"...":', "...,"))
    return bool(_FOLDED.search(code)) and not any(_FOLDED.search(old[:MAX_REMARK]) for old in gone)


def _with_no_code_under(keys: Sequence[str], remarks: Sequence[Remark | None]) -> list[bool]:
    """For each line, whether its paragraph ends before any code. A comment describes code."""
    alone, found = True, []
    for key, remark in zip(reversed(keys), reversed(remarks), strict=True):
        if remark is None:
            alone = len(key) <= 2 or key == "end" or key.startswith("</")
        found.append(alone)
    return found[::-1]


def _is_explanation(remarks: Sequence[Remark]) -> bool:
    """A placeholder is there to save writing. Several lines of text are something else."""
    words = [word for remark in remarks for word in remark.words]
    hinted = any(remark.says_unchanged for remark in remarks)
    return len(remarks) >= 3 and len(words) > 25 and not hinted


def _lost(gone: Sequence[str], added: Sequence[str], path: str) -> int:
    """How many more lines of code go than come. Code that is commented out is not lost."""
    new = list(zip(added, remarks_in(added, path), strict=True))
    commented = {tuple(remark.words) for _, remark in new if remark}
    old = zip(gone, remarks_in(gone, path), strict=True)
    going = sum(not remark and tuple(Remark(key).words) not in commented for key, remark in old)
    return going - sum(bool(key) and not remark for key, remark in new)


def _rewords(remark: Remark, gone: Sequence[str], path: str) -> bool:
    """Whether it is a new wording of a removed comment, or a removed line commented out."""
    text = " ".join(remark.words)
    if not text or remark.certain:
        return False
    for key in gone[:200]:
        before = " ".join(Remark(key[:MAX_REMARK]).words)
        if before == text or (is_comment(key, path) and fuzz.ratio(before, text) > 60):
            return True
    return False
