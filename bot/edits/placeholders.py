"""Spots lines such as "rest of the code unchanged", which stand in for code instead of being it.

The main rule needs no words: code goes, and in its place is a comment with no new code under it.
Known wordings only catch placeholders where less than that is lost.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, takewhile

from rapidfuzz import fuzz

from bot.edits.document import fold, is_comment, is_prose_file
from bot.edits.hunks import HunkLine, Rejected

MUCH_LOST = 3
"""Lines of code whose loss a comment, whatever it says, does not make up for."""
MAX_REMARK = 200


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


_THINGS = _vocabulary("""
    code file function method class implementation logic body content line import test module
    definition component config configuration setting route field case part stuff section handler
    script everything
""")
_EARLIER = _vocabulary("rest remainder remaining existing previous original before was")
_OTHERS = _EARLIER - {"before", "was"} | _vocabulary("other others else more")
_UNCHANGED = _vocabulary("unchanged unmodified untouched omitted elided snip snipped brevity")
_KEPT = _UNCHANGED | _vocabulary("""
    same intact identical before above previously shown truncated here etc ditto changes changed was
""")
_FILLER = _vocabulary("""
    of the this your my all is are was were it they as for no not and so on remain remains stay
    stays left kept keep exactly go goes below further what
""")
_VOCABULARY = _THINGS | _OTHERS | _KEPT | _FILLER
_UNCHANGED_ELSEWHERE = _vocabulary("""
    unverändert wie_bisher wie_zuvor wie_vorher wie_gehabt bestehender_code restlicher_code
    inchangé comme_avant reste_du code_existant sin_cambios sigue_igual como_antes resto_d
    código_existente inalterad invariat come_prima ongewijzigd oförändra bez_zmian без_изменений
    остальной_код как_было как_раньше 不变 不變 省略 原样 同上 其余代码 其他代码 原有代码 现有代码
    変更なし そのまま 既存のコード 以下同 생략 기존_코드 나머지_코드 변경_없음
""")
"""Parts of words in other tongues. An underscore is a space."""
_REASONS = _vocabulary("""
    moved removed deleted dropped longer now deprecated obsolete instead replaced because since
    handled needed unused disabled noop op intentionally noqa
""")
"""A comment with one of these says why the code went."""
_STAYS = _UNCHANGED | _vocabulary("before same rest")
"""Unless it has one of these too, as in "errors are handled as before"."""

_ELLIPSIS = re.compile(r"\.\.\.+(?: \(?[\w\s.,'-]*\)?|\w[\w ]+\.\.\.)?[,;]?|[(\[] ?\.\.\. ?[)\]]")
_IN_BRACKETS = re.compile(r"""(?:[*_]?[(\[<{]|"{3})[\w\s.,'-]+(?:[)\]>}][*_]?|"{3})""")
_BETWEEN_MARKS = re.compile(r"[~^%\\!#@/*]{1,4} [^\W\d_]+(?:,? [^\W\d_]+){2,}[^\w(]*")
"""Three or more plain words after a mark: a comment in a syntax that `is_comment` lacks."""
_SPREAD = re.compile(r"[(\[{] ?\.\.\.\w+ ?[,)\]}]")
_BESIDE_CODE = re.compile(
    r"""(?:[^"'`#/<]|"[^"]*"|'[^']*'|<(?!!))+((?:#|//) .*|/\*.*?\*/|<!--.*?-->)"""
)
_EMPTY_BODY = re.compile(r"(?:pass|\.\.\.) (?:#|//).*|.*[{\[] ?/\*[^*]*\*/ ?[}\]]\W*")
_ONLY_STRINGS = re.compile(r'"[^"]*"(?:: "[^"]*")?,?')
_HANDLER = re.compile(r"(?:\} ?)?catch\b.*\{")
_ASSIGNMENT = re.compile(r"(?:(?:const|let|var|val|local|my|mut) )*(\$?\w+) :?= (.*)")
_STUB = re.compile(r"Protocol|abstract|overload|NotImplemented|TYPE_CHECKING")


@dataclass(frozen=True)
class _Remark:
    """Text that is addressed to the reader: a comment, an aside in brackets, or an ellipsis."""

    text: str
    is_comment: bool = True

    @cached_property
    def words(self) -> list[str]:
        return re.findall(r"[^\W_]+", re.sub(r"^(?:rem|dnl) ", "", self.text.lower()))

    @property
    def trails_off(self) -> bool:
        return "..." in self.text[:10] or (len(self.words) < 5 and "..." in self.text)

    @cached_property
    def foreign(self) -> bool:
        text = "_".join(self.words)
        return len(text) < 50 and any(part in text for part in _UNCHANGED_ELSEWHERE)

    @property
    def hints(self) -> bool:
        """Whether it has any word for code that is kept."""
        return self.foreign or not (_OTHERS | _KEPT).isdisjoint(self.words)

    @property
    def likely(self) -> bool:
        """Whether it is little but such words, as in "other handlers stay the same"."""
        words = self.words
        if self.foreign or not words:
            return self.foreign
        free = [word for word in words if not _is_in(word, _VOCABULARY)]
        # An ordinary comment tends to open with its verb: "Skip unchanged files".
        framed = _is_in(words[0], _VOCABULARY) or words[-1] in _UNCHANGED
        return self.hints and framed and len(free) <= 2 and 2 * len(free) <= len(words)

    @property
    def certain(self) -> bool:
        """Whether it can be nothing else, even where no code goes."""
        words = self.words
        if self.trails_off and (self.likely or (words and self.text.count("...") > 1)):
            return True
        if not self.likely or self.foreign:
            return False
        if words[-1] not in _UNCHANGED and not all(_is_in(word, _VOCABULARY) for word in words):
            return False
        others = not _OTHERS.isdisjoint(words) and _is_in(words[0], _VOCABULARY)
        thing = any(_is_in(word, _THINGS) for word in words)
        rest = "rest" in words[:2] or "remainder" in words[:2]
        kept = words[-1] in _KEPT
        return "brevity" in words or (others and thing and kept) or (rest and (thing or kept))


def is_elision(text: str, path: str) -> bool:
    """Whether a context line stands for lines that the hunk skips."""
    remark = _remark(fold(text), path)
    if remark is None:
        return False
    return remark.certain or ("..." in remark.text and (remark.hints or not remark.words))


def reject_placeholder(lines: Sequence[HunkLine], path: str) -> None:
    if found := next(_placeholders(lines, path), None):
        remedy = "Write the code out, or if it is meant to go, remove it without a remark."
        raise Rejected(f"It has a placeholder where code should be: `{found}`. {remedy}")


def _placeholders(lines: Sequence[HunkLine], path: str) -> Iterator[str]:
    moved = {fold(line.text) for line in lines if line.op == "-"}
    doctest = any(line.text.lstrip().startswith(">>>") for line in lines)
    stub = path.endswith(".pyi") or any(_STUB.search(line.text) for line in lines)
    # A kept bracket or blank line does not divide one change into two.
    for is_kept, group in groupby(lines, lambda line: line.op == " " and len(fold(line.text)) > 2):
        run = list(group)
        staying = [line for line in run if line.op != "-"]
        new = [fold(line.text) for line in staying]
        if is_kept or not any(line.op == "+" for line in run):
            continue
        gone = [key for line in run if line.op == "-" and (key := fold(line.text))]
        remarks = list(_remarks(new, path))
        lost = _lost(gone, [fold(line.text) for line in run if line.op == "+"], path)
        lone = _with_no_code_under(new, remarks)
        if _is_explanation([remark for remark in remarks if remark]):
            lone = [False] * len(new)
        elif lost >= MUCH_LOST and _needs_what_goes(run, lines, path):
            lone = [True] * len(new)
        for at in range(1, len(new)):
            # Linters ask for a comment in a handler that ignores its error.
            if staying[at - 1].op == "+" and _HANDLER.fullmatch(new[at - 1]):
                lone[at] = lone[at] and _Remark(new[at]).hints
        for line, key, remark, alone in zip(staying, new, remarks, lone, strict=True):
            if line.op != "+" or key in moved or not key:
                continue
            if key == "..." and path.endswith((".py", ".pyi")) and (stub or doctest or lost < 2):
                continue
            if remark is None:
                found = _hides_in_code(key, path, lost, gone)
            elif doctest and key.startswith("..."):
                found = remark.certain
            else:
                found = _stands_in(remark, path, lost, alone) and not _rewords(remark, gone, path)
            if found:
                yield key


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
        if not unset.isdisjoint(_names(value)) and " as " not in key and " for " not in key:
            return True
        unset.difference_update(_names(key if not targets else targets[0]))
    return False


def _names(code: str) -> list[str]:
    """The words that may be variables: no attribute, keyword argument, key or quoted word."""
    return re.findall(r"""(?<![\w.$"'])\$?\w+(?![\w=:"'])""", code)


def _stands_in(remark: _Remark, path: str, lost: int, alone: bool) -> bool:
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
    if remark.likely and lost >= MUCH_LOST:
        return remark.foreign or not (_UNCHANGED | _EARLIER).isdisjoint(remark.words)
    if not alone or lost < MUCH_LOST or not remark.words:
        return False
    if not remark.is_comment:
        return prose or remark.hints
    explained = not _REASONS.isdisjoint(remark.words) and _STAYS.isdisjoint(remark.words)
    return not explained


def _hides_in_code(key: str, path: str, lost: int, gone: Sequence[str]) -> bool:
    """Whether a line that is no comment is, or holds, a placeholder: `f() { /* as before */ }`."""
    if len(key) > MAX_REMARK:
        return False
    if beside := _BESIDE_CODE.match(key):
        remark = _Remark(beside[1])
        if any(remark.text in line for line in gone):
            return False
        if _EMPTY_BODY.fullmatch(key):
            return _stands_in(remark, path, lost, alone=True)
        bare = not remark.words and "..." in remark.text
        return (remark.certain or bare or remark.likely) and lost > 0
    if _ONLY_STRINGS.fullmatch(key):  # JSON has no comments, so models make do with strings.
        remark = _Remark(key.replace("comment", ""))
        return lost >= MUCH_LOST - 1 and (remark.certain or "..." in key[:6])
    only_words = re.fullmatch(r"[-*> ]*[\w ]+[.]*", key) is not None
    return only_words and lost > 0 and _Remark(key).certain


def _remarks(keys: Sequence[str], path: str) -> Iterator[_Remark | None]:
    """Each line as a remark, or None for code. A comment may run over several lines."""
    closer = ""
    for key in keys:
        remark = _Remark(key) if closer else _remark(key, path)
        if closer and closer in key:
            closer = ""
        elif remark and not closer:
            pairs = (("/*", "*/"), ("{/*", "*/"), ("<!--", "-->"), ("(*", "*)"), ("{-", "-}"))
            closer = next((end for start, end in pairs if key.startswith(start)), "")
            closer = "" if closer in key else closer
        yield remark


def _remark(key: str, path: str) -> _Remark | None:
    if is_comment(key, path):
        return _Remark(key)
    if len(key) > MAX_REMARK or _SPREAD.match(key):
        return None
    if _ELLIPSIS.fullmatch(key):
        return _Remark(key, is_comment=False)
    if _BETWEEN_MARKS.fullmatch(key) and not is_prose_file(path):
        return _Remark(key)
    if _IN_BRACKETS.fullmatch(key):
        aside = _Remark(key, is_comment=False)
        in_prose = is_prose_file(path) and not key.startswith(("<", "{"))
        if in_prose or aside.foreign or "..." in key or (aside.hints and " " in key):
            return aside
    return None


def _with_no_code_under(keys: Sequence[str], remarks: Sequence[_Remark | None]) -> list[bool]:
    """For each line, whether its paragraph ends before any code. A comment describes code."""
    alone, found = True, []
    for key, remark in zip(reversed(keys), reversed(remarks), strict=True):
        if remark is None:
            alone = len(key) <= 2 or key == "end" or key.startswith("</")
        found.append(alone)
    return found[::-1]


def _is_explanation(remarks: Sequence[_Remark]) -> bool:
    """A placeholder is there to save writing. Several lines of text are something else."""
    words = [word for remark in remarks for word in remark.words]
    hinted = any(remark.foreign for remark in remarks) or not _UNCHANGED.isdisjoint(words)
    return len(remarks) >= 3 and len(words) > 25 and not hinted


def _lost(gone: Sequence[str], added: Sequence[str], path: str) -> int:
    """How many more lines of code go than come. Code that is commented out is not lost."""
    new = list(zip(added, _remarks(added, path), strict=True))
    commented = {tuple(remark.words) for _, remark in new if remark}
    old = zip(gone, _remarks(gone, path), strict=True)
    going = sum(not remark and tuple(_Remark(key).words) not in commented for key, remark in old)
    return going - sum(bool(key) and not remark for key, remark in new)


def _rewords(remark: _Remark, gone: Sequence[str], path: str) -> bool:
    """Whether it is a new wording of a removed comment, or a removed line commented out."""
    text = " ".join(remark.words)
    if not text or remark.certain:
        return False
    for key in gone[:200]:
        before = " ".join(_Remark(key[:MAX_REMARK]).words)
        if before == text or (is_comment(key, path) and fuzz.ratio(before, text) > 60):
            return True
    return False


def _is_in(word: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint((word, word.removesuffix("s"), word.removesuffix("es")))
