"""The evidence that a file matters to a request. Each signal runs from 0 to about 1."""

import math
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from bot.context.imports import Modules
from bot.context.passages import Passages
from bot.context.request import Clues
from bot.context.survey import Facts
from bot.context.words import bm25, rarity

Signal = dict[str, float]
"""A value by path. A missing path has none of it."""

USUAL_NAMES = 25
CEILING = 1.5
"""How far tests and docs can outdo the best source file on one signal."""


@dataclass(frozen=True)
class Corpus:
    files: Mapping[str, Facts]

    @cached_property
    def sources(self) -> list[Facts]:
        """The yardstick for all files. Where there is no code, any file is."""
        everything = list(self.files.values())
        return [file for file in everything if file.kind == "source"] or everything

    @cached_property
    def modules(self) -> Modules:
        return Modules(file.path for file in self.sources)

    @cached_property
    def definers(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for file in self.sources:
            for name in file.defined:
                found[name].append(file.path)
        return dict(found)

    @cached_property
    def _holders(self) -> Counter[str]:
        return Counter(term for file in self.sources for term in file.terms)

    def by_rarity(self, terms: dict[str, float]) -> dict[str, float]:
        return {t: n * rarity(self._holders[t], len(self.sources)) for t, n in terms.items()}

    def resolve(self, importer: str, names: Iterable[str]) -> set[str]:
        return {path for name in names for path in self.modules.find(name, importer)} - {importer}

    def scaled(self, signal: Signal, floor: float = 1.0) -> Signal:
        """Relative to the best source file. The floor keeps a faint best match faint."""
        best = max([floor, *(signal.get(file.path, 0) for file in self.sources)])
        return {path: min(value / best, CEILING) for path, value in signal.items() if value}


def broad(corpus: Corpus, clues: Clues) -> dict[str, Signal]:
    """The signals that the survey's facts are enough for."""
    usual = 1 + sum(file.size for file in corpus.sources) / max(1, len(corpus.sources))

    matching = [file for file in corpus.files.values() if file.terms]

    def content(terms: dict[str, float]) -> Signal:
        weights = corpus.by_rarity(terms)
        return {file.path: bm25(weights, file.terms, file.size / usual) for file in matching}

    return {
        "body": corpus.scaled(content(clues.body)),
        "prose": corpus.scaled(content(clues.prose)),
        "title": corpus.scaled(content(clues.title)),
        "path": corpus.scaled(_path_words(corpus, clues.body)),
        "path_title": corpus.scaled(_path_words(corpus, clues.title), 3),
        "defines": corpus.scaled(_defines(corpus, clues.names, clues)),
        "defines_title": corpus.scaled(_defines(corpus, clues.title_words, clues)),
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
        "passage": corpus.scaled({path: max(file.body) for path, file in studied.items()}),
        "passage_title": corpus.scaled({path: max(file.title) for path, file in studied.items()}),
        "names": corpus.scaled(in_names(clues.body)),
        "names_title": corpus.scaled(in_names(clues.title)),
        "quoted": corpus.scaled(quoted, 2),
        "imported": _imported(corpus, studied, chances),
        "beside": {p: folders[posixpath.dirname(p)] - chance for p, chance in chances.items()},
    }


def subject(path: str) -> str:
    """What a file is about by its name: `cart` for cart.go, cart/index.ts and CartTest.java."""
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0].lower()
    for affix in ("tests", "test", "spec"):
        stem = stem.removeprefix(affix).removesuffix(affix).strip("_-")
    generic = stem in ("", "init", "index", "mod", "base")
    return subject(folder) if generic and folder else stem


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
