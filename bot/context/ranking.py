"""How likely each file is to be one that the request needs.

A score is a weighted sum of signals, and reads as the logarithm of odds. Each signal runs from 0
to about 1. Cheap signals rank every file. The best few are then studied for the costly ones,
and last the likeliest of those lift the files that they import or stand beside.
"""

import math
import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from bot.context.clues import Clues
from bot.context.scope import Scope
from bot.context.study import USUAL_CODE, Reading, Study, as_shares, name_match, study
from bot.context.survey import Corpus, Facts, within
from bot.context.words import bm25, count_terms, rarity
from bot.project.file_kinds import FileKind, is_noise

WEIGHTS = {
    "body": 0.7, "prose": 1.6, "title": 1.4, "path": 1.3, "path_title": 0.5, "defines": 0.6,
    "defines_title": 1.1, "mentioned": 2.0, "module": 0.4, "size": 0.6,

    "passage": 1.5, "code": 0.65, "code_title": 0.55, "names": 0.8, "names_title": 0.9,
    "best_name": 0.9, "named_in_title": 0.35, "same_words": 0.6, "quoted": 0.6,
    "whole_path": 0.75, "branches": 1.1, "bulk": -1.5,

    "imported": 1.9, "beside": 1.2,
}  # fmt: skip
CAUTION = 0.85
"""Scores are a little surer than they should be."""
HANDICAPS: dict[FileKind, float] = {"source": 0, "config": 1, "docs": 3.5, "test": 4, "data": 4.5}
"""Tests and docs repeat a request's words more than the code that has to change."""
SETTINGS_HANDICAP = 4
"""For CI files, issue templates and the like, which share a bug report's words."""
FEWEST_STUDIED, MOST_STUDIED = 20, 50
STUDIED_BYTES = 600_000
"""Between those counts of files, this is what bounds the time."""
MOST_PINNED = 300

Signal = dict[str, float]
"""A value by path. A missing path has none of it."""

USUAL_NAMES = 25
CEILING = 1.5
"""How far tests and docs can outdo the best source file on one signal."""


@dataclass(frozen=True)
class Ranking:
    order: list[str]
    scores: Signal
    studied: dict[str, Study]


def rank(scope: Scope, corpus: Corpus, clues: Clues, pinned: Collection[str]) -> Ranking:
    """`pinned` files come first."""
    scores = {path: -_handicap(file, clues) for path, file in corpus.files.items()}
    scores = _add(scores, _broad(corpus, clues))
    order = _best_first(scores, pinned)
    count = max(FEWEST_STUDIED, len(within(scope, order[:MOST_STUDIED], STUDIED_BYTES)))
    studied = study_all(scope, corpus, clues, order[: count + min(len(pinned), MOST_PINNED)])
    scores = _add(scores, _close(corpus, clues, studied))
    scores = _add(scores, _passed_on(corpus, chances(scores, studied)))
    best = _best_first({path: scores[path] for path in studied}, pinned)
    return Ranking(best + [path for path in order if path not in studied], scores, studied)


def study_all(scope: Scope, corpus: Corpus, clues: Clues, paths: Iterable[str]) -> dict[str, Study]:
    return {
        path: study(path, data, clues)
        for path, data in scope.read(dict.fromkeys(paths))
        if corpus.files[path].opened or not is_noise(path, data)
    }


def chances(scores: Signal, paths: Collection[str]) -> Signal:
    """Scores as shares that add up to 1 among these paths."""
    return dict(zip(paths, as_shares([CAUTION * scores[path] for path in paths]), strict=True))


def _handicap(file: Facts, clues: Clues) -> float:
    if file.kind in clues.topics:
        return 0.2 * HANDICAPS[file.kind]
    in_title = (file.path_terms.keys() & clues.title.keys()) - {"github"}
    if file.path.startswith(".") and file.kind != "source" and not in_title:
        return HANDICAPS[file.kind] + SETTINGS_HANDICAP
    return HANDICAPS[file.kind]


def _add(scores: Signal, signals: dict[str, Signal]) -> Signal:
    total = dict(scores)
    for name, signal in signals.items():
        for path in signal.keys() & total.keys():
            total[path] += WEIGHTS[name] * signal[path]
    return total


def _best_first(scores: Signal, pinned: Collection[str]) -> list[str]:
    return sorted(scores, key=lambda path: (path not in pinned, -scores[path], path))


def _broad(corpus: Corpus, clues: Clues) -> dict[str, Signal]:
    """The signals that the survey's facts are enough for."""
    usual = 1 + sum(file.size for file in corpus.sources) / max(1, len(corpus.sources))

    matching = [file for file in corpus.files.values() if file.terms]

    def content(terms: dict[str, float]) -> Signal:
        weights = corpus.by_rarity(terms)
        return {file.path: bm25(weights, file.terms, file.size / usual) for file in matching}

    return {
        "body": _scaled(corpus, content(clues.body)),
        "prose": _scaled(corpus, content(clues.prose)),
        "title": _scaled(corpus, content(clues.title)),
        "path": _scaled(corpus, _path_words(corpus, clues.body)),
        "path_title": _scaled(corpus, _path_words(corpus, clues.title), 3),
        "defines": _scaled(corpus, _defines(corpus, clues.names, clues)),
        "defines_title": _scaled(corpus, _defines(corpus, clues.title_words, clues)),
        "mentioned": _mentioned(clues),
        "module": _modules(corpus, clues),
        "size": {path: _size(file) for path, file in corpus.files.items()},
    }


def _close(corpus: Corpus, clues: Clues, studied: Mapping[str, Study]) -> dict[str, Signal]:
    """The signals that need a file's passages."""
    body, title, prose = map(corpus.by_rarity, (clues.body, clues.title, clues.prose))
    defined = {path: corpus.files[path].defined for path in studied}
    counts = {path: clues.vocabulary.count(" ".join(defined[path]).encode()) for path in studied}

    def best_passage(measure: Callable[[Reading], float]) -> Signal:
        best = {path: max(map(measure, file.readings)) for path, file in studied.items()}
        return _scaled(corpus, best)

    def in_names(weights: dict[str, float]) -> Signal:
        found = {p: bm25(weights, counts[p], len(defined[p]) / USUAL_NAMES) for p in studied}
        return _scaled(corpus, found)

    branches = {path: sum(r.branches for r in file.readings) for path, file in studied.items()}
    return {
        "passage": best_passage(lambda reading: reading.match(prose)),
        "code": best_passage(lambda reading: reading.code_match(body)),
        "code_title": best_passage(lambda reading: reading.code_match(title)),
        "names": in_names(body),
        "names_title": in_names(title),
        "best_name": best_passage(lambda reading: name_match(reading.passage.name, body)),
        "named_in_title": best_passage(lambda reading: reading.passage.name in clues.title_words),
        "same_words": best_passage(_same_words(clues, studied)),
        "quoted": best_passage(lambda reading: math.log1p(reading.quoted)),
        "whole_path": {path: _share_of_path(corpus.files[path]) for path in studied},
        # Faults live in logic. A file that is long without it matched by its length alone.
        "branches": {path: math.log1p(count) / 3 for path, count in branches.items()},
        "bulk": {path: _size(corpus.files[path]) for path in studied},
    }


def _passed_on(corpus: Corpus, chances: Signal) -> dict[str, Signal]:
    folders: Signal = defaultdict(float)
    importers = defaultdict(list)
    for path, chance in chances.items():
        folders[posixpath.dirname(path)] += chance
        for target in corpus.resolve(path, corpus.files[path].imports):
            importers[target].append(chance)
    return {
        # Being imported by a likely file says less of a file that everything imports.
        "imported": {p: sum(each) / math.log2(1 + len(each)) for p, each in importers.items()},
        "beside": {p: folders[posixpath.dirname(p)] - chance for p, chance in chances.items()},
    }


def _same_words(clues: Clues, studied: Mapping[str, Study]) -> Callable[[Reading], float]:
    """Measures how many of the request's rarer identifiers a passage uses, letter for letter."""
    names = frozenset(name.encode() for name in clues.names)
    readings = [reading for file in studied.values() for reading in file.readings]
    holders = Counter(word for reading in readings for word in names & reading.words)

    def measure(reading: Reading) -> float:
        found = sum(rarity(holders[word], len(readings)) for word in sorted(names & reading.words))
        return found / math.sqrt(0.7 + 0.3 * reading.code_size / USUAL_CODE)

    return measure


def _share_of_path(file: Facts) -> float:
    """How much of the path is words of the request."""
    return len(file.path_terms) / max(1, len(count_terms(posixpath.splitext(file.path)[0])))


def _size(file: Facts) -> float:
    return math.log10(1 + min(file.size, 100_000) / 1000)


def _scaled(corpus: Corpus, signal: Signal, floor: float = 1.0) -> Signal:
    """Relative to the best source file. The floor keeps a faint best match faint."""
    best = max([floor, *(signal.get(file.path, 0) for file in corpus.sources)])
    return {path: min(value / best, CEILING) for path, value in signal.items() if value}


def _path_words(corpus: Corpus, terms: dict[str, float]) -> Signal:
    holders = Counter(term for file in corpus.sources for term in file.path_terms)
    weights = {t: n * rarity(holders[t], len(corpus.sources)) for t, n in terms.items()}
    return {
        path: sum(weights.get(term, 0) for term in file.path_terms)
        for path, file in corpus.files.items()
        if file.path_terms
    }


def _defines(corpus: Corpus, names: Iterable[str], clues: Clues) -> Signal:
    signal: Signal = defaultdict(float)
    for name in sorted(names):
        paths = corpus.definers.get(name, [])
        for path in paths:
            signal[path] += (1 if name in clues.names else 0.4) / len(paths)
    return {path: math.log1p(value) for path, value in signal.items()}


def _mentioned(clues: Clues) -> Signal:
    signal: Signal = defaultdict(float)
    for mention in clues.mentions:
        for path in mention.paths:
            signal[path] = max(signal[path], (1 if mention.exact else 0.3) / len(mention.paths))
    return signal


def _modules(corpus: Corpus, clues: Clues) -> Signal:
    signal: Signal = defaultdict(float)
    for dotted in clues.dotted:
        parts = dotted.replace("::", ".").split(".")[:10]
        names = ("/".join(parts[:end]) for end in range(len(parts), 1, -1))
        paths: list[str] = next(filter(None, map(corpus.modules.find, names)), [])
        for path in paths:
            signal[path] = max(signal[path], 1 / len(paths))
    return signal
