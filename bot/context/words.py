"""Text as search terms: identifiers split and stemmed, and CJK in pairs of characters."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, pairwise

from Stemmer import Stemmer

MOST_TERMS = 1500
MEMORY = 400_000
"""Words that a query remembers before it starts afresh."""

_BREAKS = bytes(b if b > 127 or b == ord("_") or chr(b).isalnum() else 32 for b in range(256))
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_CJK = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_SCRIPT_RUN = re.compile(rf"([{_CJK}]+)|([^\W{_CJK}]+)")
_ACCENT = re.compile("[\u0300-\u036f]")
_FILLER = """
    a about actually after all also am an and any are as at be because been but by can could did
    do does doesn don etc for from had has have he hello here hi how however i if in into is isn
    it its just like maybe me might more my no not of on one or our please really seem seems
    should so some something such sure than thank thanks that the their them then there these they
    think this those to too us ve very want was we were what when where which while who why will
    with would you your"""
_STOP = frozenset(_FILLER.split())
_stem = Stemmer("english", 0).stemWord


def split(data: bytes) -> list[bytes]:
    return data.translate(_BREAKS).split()


def terms_of(word: str) -> list[str]:
    """`cartTotals` and `cart_total` both give `cart`, `total` and `carttotal`."""
    if not word.isascii():
        return _foreign_terms(word)
    parts = _PART.findall(word)
    terms = [*filter(None, map(_term, parts))]
    if len(parts) > 1:
        terms.append("".join(parts).lower().removesuffix("s"))
    return terms


@lru_cache(maxsize=50_000)
def _term(part: str) -> str:
    lowered = part.lower()
    telling = len(part) > (2 if part.isdigit() else 1) and lowered not in _STOP
    return _stem(lowered) if telling else ""


def _foreign_terms(word: str) -> list[str]:
    terms: list[str] = []
    for unspaced, spaced in _SCRIPT_RUN.findall(unicodedata.normalize("NFKC", word)):
        if unspaced:
            terms += [a + b for a, b in pairwise(unspaced)] or [unspaced]
        elif (plain := _ACCENT.sub("", unicodedata.normalize("NFD", spaced))).isascii():
            terms += terms_of(plain)
        else:
            terms.append(plain.casefold()[:5])  # The language is unknown, and endings vary most.
    return terms


def count_terms(text: str) -> Counter[str]:
    words = split(text.encode(errors="replace"))
    return Counter(chain.from_iterable(terms_of(word.decode(errors="replace")) for word in words))


class Vocabulary(dict[bytes, tuple[str, ...]]):
    """Counts only the wanted terms. A word is analysed once; the rest runs at C speed."""

    def __init__(self, wanted: Iterable[str]) -> None:
        self._wanted = frozenset(wanted)

    def __missing__(self, word: bytes) -> tuple[str, ...]:
        if len(self) > MEMORY:
            self.clear()
        terms = terms_of(word.decode(errors="replace"))
        found = self[word] = tuple(filter(self._wanted.__contains__, terms))
        return found

    def count(self, data: bytes) -> Counter[str]:
        return self.count_words(split(data))

    def count_words(self, words: Iterable[bytes]) -> Counter[str]:
        return Counter(chain.from_iterable(filter(None, map(self.__getitem__, words))))


def weigh(text: str) -> dict[str, float]:
    """A text's terms, each weighted by how often it is said."""
    counts = count_terms(text)
    return {term: 1 + math.log(counts[term]) for term in list(counts)[:MOST_TERMS]}


def rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def bm25(weights: dict[str, float], counts: Counter[str], relative_length: float) -> float:
    damping = 1.2 * (0.25 + 0.75 * relative_length)
    return sum(weights[t] * n / (n + damping) for t, n in counts.items() if t in weights)
