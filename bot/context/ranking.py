"""How likely each file is to be one that the request needs.

A score is a weighted sum of signals, and reads as the logarithm of odds. Cheap signals rank every
file; the best few are then read again for the costly ones.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from bot.context.passages import Passages, study
from bot.context.request import Clues
from bot.context.scope import Scope
from bot.context.signals import Corpus, Signal, broad, close
from bot.project.file_kinds import Kind, is_noise

WEIGHTS = {
    "body": 0.7, "prose": 1.6, "title": 1.4, "path": 1.3, "path_title": 0.5, "defines": 0.6,
    "defines_title": 1.1, "mentioned": 2.0, "module": 0.4, "size": 0.6,
    "passage": 1.8, "passage_title": 1.3, "names": 0.8, "names_title": 0.8, "quoted": 0.8,
    "imported": 2.5, "beside": 0.8,
}  # fmt: skip
HANDICAPS: dict[Kind, float] = {"source": 0, "config": 1, "docs": 3.5, "test": 4, "data": 4.5}
"""Tests and docs repeat a request's words more than the code that has to change."""
SHORTLIST = 50
MOST_PINNED = 300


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
