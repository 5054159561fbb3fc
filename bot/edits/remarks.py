"""Tells remarks from code, and how much a remark's wording sounds like "rest unchanged"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.edits.document import is_comment, is_prose_file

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
_DOCUMENTATION = _vocabulary("comment doc docstring docblock documentation jsdoc javadoc")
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


@dataclass(frozen=True)
class Remark:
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
    def says_unchanged(self) -> bool:
        return self.foreign or not _UNCHANGED.isdisjoint(self.words)

    @property
    def points_back(self) -> bool:
        return self.says_unchanged or not _EARLIER.isdisjoint(self.words)

    @property
    def only_points_back(self) -> bool:
        """Whether it has nothing to say but that something is as it was."""
        known = all(_is_in(word, _VOCABULARY | _DOCUMENTATION) for word in self.words)
        return known and (self.points_back or not _STAYS.isdisjoint(self.words))

    @property
    def is_an_order(self) -> bool:
        """Whether what is old is the object of its verb, as in "Leave existing files unchanged"."""
        return not _EARLIER.isdisjoint(self.words[1:2]) and not _is_in(self.words[0], _VOCABULARY)

    @property
    def gives_a_reason(self) -> bool:
        """Whether it says why the code went."""
        return not _REASONS.isdisjoint(self.words) and _STAYS.isdisjoint(self.words)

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


def remarks_in(keys: Sequence[str], path: str) -> Iterator[Remark | None]:
    """Each line as a remark, or None for code. A comment may run over several lines."""
    closer = ""
    for key in keys:
        remark = Remark(key) if closer else as_remark(key, path)
        if closer and closer in key:
            closer = ""
        elif remark and not closer:
            pairs = (("/*", "*/"), ("{/*", "*/"), ("<!--", "-->"), ("(*", "*)"), ("{-", "-}"))
            closer = next((end for start, end in pairs if key.startswith(start)), "")
            closer = "" if closer in key else closer
        yield remark


def as_remark(key: str, path: str) -> Remark | None:
    if is_comment(key, path):
        return Remark(key)
    if len(key) > MAX_REMARK or _SPREAD.match(key):
        return None
    if _ELLIPSIS.fullmatch(key):
        return Remark(key, is_comment=False)
    if _BETWEEN_MARKS.fullmatch(key) and not is_prose_file(path):
        return Remark(key)
    if _IN_BRACKETS.fullmatch(key):
        aside = Remark(key, is_comment=False)
        in_prose = is_prose_file(path) and not key.startswith(("<", "{"))
        if in_prose or aside.says_unchanged or "..." in key or (aside.hints and " " in key):
            return aside
    return None


def _is_in(word: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint((word, word.removesuffix("s"), word.removesuffix("es")))
