"""The files that a change to the likeliest ones will also need, whatever words they hold."""

import posixpath
from collections import Counter

from bot.context.imports import module_of
from bot.context.passages import Passages
from bot.context.signals import Corpus, Signal, subject
from bot.context.words import split


def neighbours(corpus: Corpus, file: Passages, scores: Signal, most: int) -> list[str]:
    """What it imports and uses, what imports it, and its header or style sheet."""
    ties: Counter[str] = Counter(corpus.resolve(file.path, file.imports))
    # Files of one package in Go or Java use each other with no import.
    best = file.blocks[file.body.index(max(file.body))]
    words = set(split(b"\n".join(file.lines[best.first - 1 : best.last])))
    definers = (corpus.definers.get(word.decode(errors="replace"), []) for word in words)
    used = {paths[0] for paths in definers if len(paths) == 1}
    folder = posixpath.dirname(file.path)
    ties.update(path for path in used if path in ties or posixpath.dirname(path) == folder)

    stem = posixpath.splitext(file.path)[0]
    ending = posixpath.basename(module_of(file.path))
    for other in corpus.sources:
        names = [name for name in other.imports if name.endswith(ending)]
        if names and file.path in corpus.resolve(other.path, names):
            ties[other.path] += 1
        if posixpath.splitext(other.path)[0] == stem:
            ties[other.path] += 3
    del ties[file.path]
    return sorted(ties, key=lambda path: (-scores[path] - 2 * ties[path], path))[:most]


def nearest_tests(corpus: Corpus, source: str, scores: Signal, most: int) -> list[str]:
    """By name and place first, and then by the request's words."""
    about, folders = subject(source), set(source.lower().split("/")[:-1])

    def nearness(test: str) -> float:
        shared = folders.intersection(test.lower().split("/")[:-1])
        same_language = posixpath.splitext(test)[1] == posixpath.splitext(source)[1]
        beside = posixpath.dirname(test) == posixpath.dirname(source)
        return scores[test] + 4 * (subject(test) == about) + len(shared) + same_language + beside

    tests = [path for path, file in corpus.files.items() if file.kind == "test" and file.size]
    return sorted(tests, key=lambda test: (-nearness(test), test))[:most]
