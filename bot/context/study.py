"""Reads one file closely: what each passage has in common with the request, and its chance."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bot.context.clues import Clues, phrases
from bot.context.passages import Passage, cut
from bot.context.survey import Corpus
from bot.context.words import bm25, rarity, split, terms_of
from bot.project.definitions import split_lines

WEIGHTS = {
    "body": 0.8, "title": 0.65, "prose": 0.6, "code": 1.3, "name": 0.55, "whole_name": 0.45,
    "owner": 0.85, "named": 0.3, "owner_in_title": 0.7, "in_traceback": 0.4, "pointed": 0.6,
    "quoted": 0.7, "length": 0.5, "branches": 0.15, "imports": 0.9, "type": -0.45,
}  # fmt: skip
"""A weighted sum of these signals reads as the logarithm of a passage's odds."""
CALLED = 0.9
BESIDE = 1.1
"""The weights of being used by a likely passage, and of standing next to one."""
USUAL_TEXT = 1000
USUAL_CODE = 700
"""Bytes of a passage, with and without its comments."""

_COMMENT = re.compile(
    rb'''( """ (?>(?:[^"]++|"(?!""))*) (?:""")?
         | /\*[*\s] (?>(?:[^*]++|\*(?!/))*)
         | \#\ .* | //[/ ].* )''',
    re.VERBOSE,
)
_IMPORT = re.compile(rb"(?m)^(?:import|from|use|#include|package) |require\(")
_BRANCHES = frozenset(b"if for while elif else switch match try except catch".split())


@dataclass(frozen=True)
class Reading:
    """A passage, and what was counted in it."""

    passage: Passage
    size: int
    code_size: int
    """Bytes, without comments and docstrings."""
    terms: Counter[str]
    code_terms: Counter[str]
    words: frozenset[bytes]
    """Those of its code, as they are written."""
    length: int
    """Its code's runs of characters between spaces."""
    branches: int
    quoted: int
    """Runs of words that the request has too."""
    is_imports: bool

    def match(self, weights: dict[str, float]) -> float:
        return bm25(weights, self.terms, self.size / USUAL_TEXT)

    def code_match(self, weights: dict[str, float]) -> float:
        return bm25(weights, self.code_terms, self.code_size / USUAL_CODE)


@dataclass(frozen=True)
class Study:
    path: str
    lines: list[bytes]
    readings: list[Reading]


def study(path: str, data: bytes, clues: Clues) -> Study:
    lines = split_lines(data)
    return Study(path, lines, [_read(passage, lines, clues) for passage in cut(path, data, lines)])


def shares(file: Study, corpus: Corpus, clues: Clues) -> list[float]:
    """The chance that each passage has to change, if the file has. They add up to 1."""
    scores = [0.0] * len(file.readings)
    signals = _word_signals(file.readings, corpus, clues) | _other_signals(file, clues)
    for name, values in signals.items():
        scores = [score + WEIGHTS[name] * v for score, v in zip(scores, values, strict=True)]

    own = as_shares(scores)
    called = _called(file.readings, own)
    padded = [0, *own, 0]
    for index in range(len(scores)):
        beside = padded[index] + padded[index + 2]
        scores[index] += CALLED * math.sqrt(called[index]) + BESIDE * math.sqrt(beside)
    return as_shares(scores)


def as_shares(scores: Sequence[float]) -> list[float]:
    """Logarithms of odds, as chances that add up to 1."""
    best = max(scores, default=0)
    odds = [math.exp(score - best) for score in scores]
    total = sum(odds)
    return [value / total for value in odds]


def name_match(name: str, weights: dict[str, float]) -> float:
    return sum(weights.get(term, 0) for term in dict.fromkeys(terms_of(name)))


def _read(passage: Passage, lines: list[bytes], clues: Clues) -> Reading:
    text = b"\n".join(lines[passage.first - 1 : passage.last])
    parts = _COMMENT.split(text)
    code = b" ".join(parts[::2])
    words = split(code)
    code_terms = clues.vocabulary.count_words(words)
    # A method's words include its class's name, even far below it.
    terms = clues.vocabulary.count(b" ".join([*parts[1::2], passage.owner.encode()]))
    terms.update(code_terms)
    return Reading(
        passage,
        size=len(text) + 1,
        code_size=len(code),
        terms=terms,
        code_terms=code_terms,
        words=frozenset(words),
        length=len(code.split()),
        branches=sum(map(_BRANCHES.__contains__, words)),
        quoted=len(clues.phrases.intersection(phrases(text))) if len(terms) > 1 else 0,
        is_imports=not passage.name and bool(_IMPORT.search(code)),
    )


def _word_signals(
    readings: list[Reading], corpus: Corpus, clues: Clues
) -> dict[str, Sequence[float]]:
    """Each is relative to the file's best passage."""
    holders = Counter(term for reading in readings for term in reading.terms)
    rarities = {term: rarity(count, len(readings)) for term, count in holders.items()}

    def within_file(terms: dict[str, float]) -> dict[str, float]:
        """A word that is all over the file says nothing about where in it to look."""
        weights = corpus.by_rarity({term: terms[term] for term in rarities if term in terms})
        return {term: weight * rarities[term] for term, weight in weights.items()}

    body, title, prose = map(within_file, (clues.body, clues.title, clues.prose))
    names = corpus.by_rarity(clues.body)
    signals = {
        "body": [reading.match(body) for reading in readings],
        "title": [reading.match(title) for reading in readings],
        "prose": [reading.match(prose) for reading in readings],
        "code": [reading.code_match(body) for reading in readings],
        "name": [name_match(reading.passage.name, names) for reading in readings],
        "owner": [name_match(reading.passage.owner, names) for reading in readings],
    }
    best = {name: max(1, *values) for name, values in signals.items()}
    return {name: [value / best[name] for value in signals[name]] for name in signals}


def _other_signals(file: Study, clues: Clues) -> dict[str, Sequence[float]]:
    readings = file.readings
    passages = [reading.passage for reading in readings]
    here = [mention for mention in clues.mentions if file.path in mention.paths]
    functions = {mention.function for mention in here}
    numbers = {mention.line for mention in here if mention.line}
    return {
        "whole_name": [_share_in_request(passage.name, clues) for passage in passages],
        "named": [passage.name in clues.names for passage in passages],
        "owner_in_title": [passage.owner in clues.title_words for passage in passages],
        "in_traceback": [passage.name in functions for passage in passages],
        "pointed": [any(p.first <= number <= p.last for number in numbers) for p in passages],
        "type": [passage.defines == "type" for passage in passages],
        "quoted": [math.log1p(reading.quoted) for reading in readings],
        "length": [math.log(5 + reading.length) for reading in readings],
        "branches": [math.log1p(reading.branches) for reading in readings],
        "imports": [reading.is_imports for reading in readings],
    }


def _share_in_request(name: str, clues: Clues) -> float:
    terms = set(terms_of(name))
    return len(terms & clues.body.keys()) / max(1, len(terms))


def _called(readings: list[Reading], chances: list[float]) -> list[float]:
    """For each passage, the chances of those that use its name. Namesakes share them."""
    names = [reading.passage.name.encode() for reading in readings]
    namesakes = Counter(names)
    defined = frozenset(names)
    passed = dict.fromkeys(names, 0.0)
    for reading, own, chance in zip(readings, names, chances, strict=True):
        for name in (defined & reading.words) - {own}:
            passed[name] += chance
    return [passed[name] / namesakes[name] for name in names]
