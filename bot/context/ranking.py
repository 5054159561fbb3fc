"""How likely each file is to be one that the request needs.

A score is a weighted sum of signals, and reads as the logarithm of odds. Cheap signals rank every
file; the best few are then read again for the costly ones.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from bot.context.kinds import Kind
from bot.context.passages import Passages, study
from bot.context.request import Clues
from bot.context.scope import Scope
from bot.context.signals import Corpus, Signal, broad, close

WEIGHTS = {
    "body": 3.0, "title": 2.0, "path": 1.0, "path_title": 1.0, "defines": 1.0,
    "defines_title": 1.0, "mentioned": 1.5, "last_frame": 1.0, "module": 1.0, "size": 0.5,
    "passage": 2.0, "passage_title": 1.0, "quoted": 1.0, "imported": 1.0, "imports": 0.5,
    "tested": 1.0,
}  # fmt: skip
HANDICAPS: dict[Kind, float] = {"source": 0, "config": 2, "docs": 5, "test": 5, "data": 6}
"""Tests and docs repeat a request's words more than the code that has to change."""
SHORTLIST = 40
SHORTLISTED_TESTS = 5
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
        path: -HANDICAPS[file.kind] * (0.3 if file.kind in clues.topics else 1)
        for path, file in corpus.files.items()
    }
    scores = _add(scores, broad(corpus, clues))
    order = _best_first(scores, pinned)
    tests = [path for path in order if corpus.files[path].kind == "test"]
    shortlist = order[: SHORTLIST + min(len(pinned), MOST_PINNED)]
    studied = read_closely(scope, corpus, clues, shortlist + tests[:SHORTLISTED_TESTS], longest)
    scores = _add(scores, close(corpus, studied, chances(scores, shortlist)))
    return Ranking(_best_first(scores, pinned), scores, studied)


def read_closely(
    scope: Scope, corpus: Corpus, clues: Clues, paths: Iterable[str], longest: int
) -> dict[str, Passages]:
    body, title = corpus.by_rarity(clues.body), corpus.by_rarity(clues.title)
    contents = scope.read(dict.fromkeys(paths))
    return {path: study(path, data, clues, body, title, longest) for path, data in contents}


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
