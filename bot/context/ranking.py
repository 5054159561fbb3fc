"""How likely each file is to be one that the request needs.

A score is a weighted sum of signals, and reads as the logarithm of odds. Each signal runs from 0
to about 1. Cheap signals rank every file; the best few are then read again for the costly ones.
"""

import math
import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from bot.context.clues import Clues
from bot.context.passages import Passages, study
from bot.context.scope import Scope
from bot.context.survey import Corpus
from bot.context.words import bm25, rarity
from bot.project.file_kinds import FileKind, is_noise

WEIGHTS = {
    "body": 0.7, "prose": 1.6, "title": 1.4, "path": 1.3, "path_title": 0.5, "defines": 0.6,
    "defines_title": 1.1, "mentioned": 2.0, "module": 0.4, "size": 0.6,
    "passage": 1.8, "passage_title": 1.3, "names": 0.8, "names_title": 0.8, "quoted": 0.8,
    "imported": 2.5, "beside": 0.8,
}  # fmt: skip
HANDICAPS: dict[FileKind, float] = {"source": 0, "config": 1, "docs": 3.5, "test": 4, "data": 4.5}
"""Tests and docs repeat a request's words more than the code that has to change."""
SHORTLIST = 50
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
    studied: dict[str, Passages]


def rank(
    scope: Scope, corpus: Corpus, clues: Clues, pinned: Collection[str], longest: int
) -> Ranking:
    """`pinned` files come first, and `longest` is the most lines in a block."""
    scores = {
        path: -HANDICAPS[file.kind] * (0.2 if file.kind in clues.topics else 1)
        for path, file in corpus.files.items()
    }
    scores = _add(scores, broad(corpus, clues))
    order = _best_first(scores, pinned)
    shortlist = order[: SHORTLIST + min(len(pinned), MOST_PINNED)]
    studied = read_closely(scope, corpus, clues, shortlist, longest)
    scores = _add(scores, close(corpus, clues, studied, chances(scores, studied)))
    return Ranking(_best_first(scores, pinned), scores, studied)


def read_closely(
    scope: Scope, corpus: Corpus, clues: Clues, paths: Iterable[str], longest: int
) -> dict[str, Passages]:
    body, title = corpus.by_rarity(clues.body), corpus.by_rarity(clues.title)
    contents = scope.read(dict.fromkeys(paths))
    return {
        path: study(path, data, clues, body, title, longest)
        for path, data in contents
        if corpus.files[path].opened or not is_noise(path, data)
    }


def chances(scores: Signal, paths: Collection[str]) -> Signal:
    """Scores as shares that add up to 1 among these paths."""
    best = max((scores[path] for path in paths), default=0)
    odds = {path: math.exp(scores[path] - best) for path in paths}
    total = sum(odds.values())
    return {path: value / total for path, value in odds.items()}


def _add(scores: Signal, signals: dict[str, Signal]) -> Signal:
    total = dict(scores)
    for name, signal in signals.items():
        for path in signal.keys() & total.keys():
            total[path] += WEIGHTS[name] * signal[path]
    return total


def _best_first(scores: Signal, pinned: Collection[str]) -> list[str]:
    return sorted(scores, key=lambda path: (path not in pinned, -scores[path], path))


def broad(corpus: Corpus, clues: Clues) -> dict[str, Signal]:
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
        "size": {p: math.log10(1 + min(f.size, 100_000) / 1000) for p, f in corpus.files.items()},
    }


def close(
    corpus: Corpus, clues: Clues, studied: Mapping[str, Passages], chances: Signal
) -> dict[str, Signal]:
    """The signals that need a second reading, and those that the likeliest files pass on."""
    defined = {path: corpus.files[path].defined for path in studied}
    counts = {path: clues.vocabulary.count(" ".join(defined[path]).encode()) for path in studied}

    def in_names(terms: dict[str, float]) -> Signal:
        weights = corpus.by_rarity(terms)
        return {p: bm25(weights, counts[p], len(defined[p]) / USUAL_NAMES) for p in studied}

    folders: Signal = defaultdict(float)
    for path, chance in chances.items():
        folders[posixpath.dirname(path)] += chance
    quoted = {path: math.log1p(max(file.quoted)) for path, file in studied.items()}
    return {
        "passage": _scaled(corpus, {path: max(file.body) for path, file in studied.items()}),
        "passage_title": _scaled(corpus, {path: max(file.title) for path, file in studied.items()}),
        "names": _scaled(corpus, in_names(clues.body)),
        "names_title": _scaled(corpus, in_names(clues.title)),
        "quoted": _scaled(corpus, quoted, 2),
        "imported": _imported(corpus, studied, chances),
        "beside": {p: folders[posixpath.dirname(p)] - chance for p, chance in chances.items()},
    }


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


def _imported(corpus: Corpus, studied: Mapping[str, Passages], chances: Signal) -> Signal:
    """Being imported by a likely file says less of a file that everything imports."""
    importers = defaultdict(list)
    for path, file in studied.items():
        for target in corpus.resolve(path, file.imports):
            importers[target].append(chances.get(path, 0))
    return {path: sum(each) / math.log2(1 + len(each)) for path, each in importers.items()}


def _modules(corpus: Corpus, clues: Clues) -> Signal:
    signal: Signal = defaultdict(float)
    for dotted in clues.dotted:
        parts = dotted.replace("::", ".").split(".")[:10]
        names = ("/".join(parts[:end]) for end in range(len(parts), 1, -1))
        paths: list[str] = next(filter(None, map(corpus.modules.find, names)), [])
        for path in paths:
            signal[path] = max(signal[path], 1 / len(paths))
    return signal
