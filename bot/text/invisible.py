"""Characters that a reader cannot see."""

import re
import unicodedata

_INVISIBLE = (
    r"\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    r"\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0"
    r"\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_RUN = re.compile(f"[{_INVISIBLE}]+")
_FLAGS = tuple(
    "".join(chr(0xE0000 + ord(letter)) for letter in f"gb{country}\x7f")
    for country in ("eng", "sct", "wls")
)
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-B])")


def without_invisible(text: str) -> str:
    """Keeps only the joiners and selectors that a script or an emoji needs to be spelled."""
    return _RUN.sub(lambda run: run[0] if _needed(run) else "", text)


def printable(text: str) -> str:
    """With LF line ends, and with neither terminal escapes nor invisible characters."""
    return without_invisible(_ESCAPE.sub("", re.sub("\r\n?|[\u2028\u2029]", "\n", text)))


def _needed(run: re.Match[str]) -> bool:
    marks, before = run[0], run.string[max(run.start() - 1, 0) : run.start()]
    if marks == "\ufe0f" and run.string.startswith("\u20e3", run.end()):
        return True  # A keycap.
    if before.isascii():
        return False
    if unicodedata.category(before)[0] not in "LM" or before == "\u2139":
        emoji = marks in ("\u200d", "\ufe0e", "\ufe0f", "\ufe0f\u200d") and before >= "\xa9"
        return emoji or (before == "\U0001f3f4" and marks in _FLAGS)
    if marks in ("\u200e", "\u200f", "\u061c"):
        return unicodedata.bidirectional(before) in ("R", "AL")
    if marks in ("\u200c", "\u200d"):
        return "\u0590" <= before < "\u1d00"  # From Hebrew and Arabic to the Indic scripts.
    if len(marks) == 1 and "\u180b" <= marks <= "\u180f":
        return "\u1820" <= before <= "\u18aa"  # Mongolian.
    return len(marks) == 1 and marks >= "\U000e0100" and before >= "\u3400"  # A kanji's variant.
