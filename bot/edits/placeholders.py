"""Spots lines such as "rest of the code unchanged", which stand in for code instead of being it."""

import re
from collections.abc import Sequence
from itertools import groupby

from rapidfuzz import fuzz

from bot.edits.document import fold, folded, is_comment, is_prose_file
from bot.edits.hunks import HunkLine

_THINGS = (
    r"(?:code|file|function|method|class|implementation|logic|body|content|line|import|test|module"
    r"|definition|component|config\w*|setting|route|field|case|part|stuff|section|handler|script)"
    r"(?:e?s)?"
)
_KEPT = (
    r"(?:unchanged|unmodified|untouched|omitted|elided|(?:the )?same|intact|as[ -]is|as before"
    r"|as above|as (?:it|they) (?:was|were)|(?:goes? )?here|not shown|truncated)"
)
_OTHERS = r"(?:rest|remainder|remaining|existing|previous|original|other|unchanged|same|more)"
_FILLER = r"(?:(?:of|the|this|your|my|all|is|are|remains?|stays?|left|kept|keep|exactly) )*"
_PLAIN = re.compile(
    rf"{_FILLER}(?:{_OTHERS} {_FILLER}(?:\w+ )?{_THINGS} {_FILLER}{_KEPT}"
    rf"|(?:rest|remainder|everything else) {_FILLER}(?:{_THINGS}|{_KEPT}))"
    r"(?: (?:below|above|here|for brevity))?|.*\bfor brevity"
)
"""A remark that can be nothing but a placeholder."""
_TRAILS_OFF = re.compile(
    rf"\b(?:{_OTHERS} {_FILLER}(?:\w+ )?{_THINGS}|rest of|unchanged|omitted)\b"
)
_LIKELY = re.compile(
    rf"\b(?:{_OTHERS} {_FILLER}(?:\w+ )?{_THINGS}|rest of|unchanged|unmodified|untouched|omitted"
    r"|elided|snip(?:ped)?|(?:same )?as (?:before|above|previously|it was|they were)|as[ -]is"
    r"|(?:remains?|stays?) (?:the same|intact|identical)|no (?:other |further )?changes?|not shown"
    r"|goes here|and so on|everything else)\b"
)
_POSSIBLE = re.compile(
    rf"\b(?:{_OTHERS}|{_KEPT}|keep|kept|continues?|etc|before|earlier|identical|preserved?|leave"
    r"|retain\w*|skip\w*|abbreviated|todo|insert|ditto|nothing|follows?|prior|abridged|hidden)\b"
)
_EXPLAINS = re.compile(
    r"\b(?:(?:re)?moved?|deleted|dropped|no longer|now|deprecated|obsolete|instead|replaced|because"
    r"|since|handled|needed|unused|disabled|no op|noop|intentionally|see|not|noqa|type|ignore)\b"
)
_ASIDE = re.compile(
    r"""\.\.\.+(?: \(?[\w\s.,'-]*\)?|\w[\w ]+\.\.\.)?[,;]?"""
    r"""|(?:[(\[<{]|"{3})(?=.*(?:\w \w|\.\.\.))[\w\s.,'-]+(?:[)\]>}]|"{3})"""
)
_INLINE = re.compile(r"""(?:[^"'`#/]|"[^"]*"|'[^']*')+ ((?:#|//) .*|/\*.*?\*/)""")
_SPREAD = re.compile(r"[(\[{] ?\.\.\.\w+ ?[,)\]}]")
_STUB = re.compile(r"Protocol|abstract|overload|NotImplemented|TYPE_CHECKING")


def is_elision(text: str) -> bool:
    """Whether a context line stands for lines that the hunk skips."""
    key = fold(text)
    words = _remark(key)
    if words is None:
        return False
    return ("..." in key and (not words or bool(_POSSIBLE.search(words)))) or _is_plain(key, words)


def placeholder(lines: Sequence[HunkLine], path: str) -> str | None:
    """The first added line that stands in for code. The more code goes, the less proof it takes."""
    added = _with_comments(folded(line.text for line in lines if line.op == "+"))
    remarks = {key: words for key in added if (words := _remark(key)) is not None}
    if not remarks:
        return None
    for key in _with_comments(folded(line.text for line in lines if line.op != "+")):
        remarks.pop(key, None)
    if any(line.text.lstrip().startswith(">>>") for line in lines):  # A doctest goes on with `...`.
        remarks = {k: w for k, w in remarks.items() if not k.startswith("...") or _is_plain(k, w)}
    prose = is_prose_file(path)
    stub = path.endswith(".pyi") or any(_STUB.search(line.text) for line in lines)
    overall = _lost(lines, prose)
    for _, group in groupby(lines, lambda line: line.op == " " and len(line.text.strip()) > 2):
        run = list(group)
        new, gone = (folded(line.text for line in run if line.op == op) for op in "+-")
        lost = max(overall, _lost(run, prose)) if gone else 0
        code = sum(_remark(key) is None for key in new)
        alone = code <= 2 and len(gone) >= 4 * code
        for key in filter(remarks.__contains__, _with_comments(new)):
            if words := remarks[key]:
                silent = len(new) == 1 and not prose and _unexplained(run, key, words)
                found = silent or _stands_in(key, words, lost, prose=prose, alone=alone)
            else:
                real = (stub or lost < 2) and key == "..." and path.endswith((".py", ".pyi"))
                found = "..." in key and lost > (2 if prose else 0) and not real
            if found:
                return key
    return None


def _stands_in(key: str, words: str, lost: int, *, prose: bool, alone: bool) -> bool:
    """`alone` says that little or no code comes with the remark."""
    if _is_plain(key, words):
        return lost > 0 or not prose
    if prose and key[0] in "#*-" and "..." not in key:  # A heading or a bullet.
        return False
    if lost > 0 and "..." in key[:8]:
        return True
    if _LIKELY.search(words) and (lost > 0 if alone else lost >= 3 and len(words) < 50):
        return True
    return lost >= 3 and alone and ("..." in key or _POSSIBLE.search(words) is not None)


def _unexplained(run: Sequence[HunkLine], key: str, words: str) -> bool:
    """Whether a comment, in whatever language, takes the place of code and gives no reason."""
    if not is_comment(key) or _EXPLAINS.search(words):
        return False
    reworded = any(fuzz.ratio(key, fold(line.text)) > 60 for line in run if line.op == "-")
    return not reworded and _lost(run, prose=False) >= 3


def _with_comments(keys: list[str]) -> list[str]:
    """The lines, and the telling comments that share one with code: `f() { /* as before */ }`."""
    found = (_INLINE.match(key[:300]) for key in keys if "#" in key or "/" in key)
    comments = (inline[1] for inline in found if inline)
    return keys + [text for text in comments if _is_telling(text, _remark(text) or "")]


def _is_telling(comment: str, words: str) -> bool:
    bare = not words and "..." in comment
    return bare or _is_plain(comment, words) or _LIKELY.fullmatch(words) is not None


def _is_plain(key: str, words: str) -> bool:
    trails_off = "..." in key[:8] or (key.endswith("...") and len(words.split()) < 5)
    return bool(_PLAIN.fullmatch(words) or (trails_off and _TRAILS_OFF.search(words)))


def _remark(key: str) -> str | None:
    """The words of a line that holds only a comment, an aside or an ellipsis. None for code."""
    if len(key) > 200:
        return None
    aside = _ASIDE.fullmatch(key) and not _SPREAD.match(key)
    if aside or is_comment(key) or re.match(r"pass (?:#|//)", key):
        return " ".join(re.findall(r"[^\W_]+", key.removeprefix("pass ").lower()))
    return None


def _lost(lines: Sequence[HunkLine], prose: bool) -> int:
    """How many more lines of code go than come. Code that is commented out is not lost."""
    new, gone = (folded(line.text for line in lines if line.op == op) for op in "+-")
    commented = {key.lstrip("#/;- ") for key in new if is_comment(key)}
    going = sum(key not in commented and (prose or _remark(key) is None) for key in gone)
    return going - sum(_remark(key) is None for key in new)
