"""Chooses what the model sees of a repository before it has asked for anything."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bot.context.clues import Clues, read_request
from bot.context.imports import module_of
from bot.context.mentions import PathIndex
from bot.context.packing import Candidate, outline, pack
from bot.context.passages import Passages
from bot.context.ranking import Ranking, Signal, chances, rank, read_closely
from bot.context.scope import Scope
from bot.context.survey import Corpus, survey
from bot.context.view import View, joined, show
from bot.context.words import split
from bot.errors import ConfigError
from bot.project.definitions import split_lines

MAP_SHARE = 0.04
PINNED_SHARE = 0.8
"""Named files are shown whole if together they take no more of the budget than this."""
CAUTION = 0.7
DOUBT = 0.15
LEFT_OUT = 10
MOST_BYTES_PER_TOKEN = 8


def select(scope: Scope, request: str, *, tokens: int, first: Sequence[str] = ()) -> View:
    """The request's first line is its title. `first` may name files that no longer exist."""
    paths = scope.paths()
    if not paths and scope.includes_nothing():
        globs = ", ".join(f"`{glob}`" for glob in scope.files.include) or "an empty list"
        outside = " outside files.exclude" if scope.files.exclude else ""
        raise ConfigError(
            f"files.include matches no file{outside}: {globs}.",
            "Write its patterns as in a .gitignore, from the repository's root.",
        )
    clues = read_request(request, PathIndex(paths))
    files = survey(scope, paths, clues, first)
    if not files and "**" not in scope.files.include:
        # To include nothing but vendored or generated files is to ask for them.
        files = survey(scope, paths, replace(clues, named=frozenset(paths)), first)
    return _choose(scope, Corpus({file.path: file for file in files}), clues, tokens, first)


def _choose(scope: Scope, corpus: Corpus, clues: Clues, tokens: int, first: Sequence[str]) -> View:
    pinned = {*clues.named, *first} & corpus.files.keys()
    longest = min(60, max(6, tokens // 60))
    ranking = rank(scope, corpus, clues, pinned, longest)
    if everything := _whole(scope, ranking.order, tokens):
        return everything

    wanted = _chances(corpus, ranking, pinned)
    tests = _tests(corpus, ranking)
    unread = [path for path in (*wanted, *tests) if path not in ranking.studied]
    studied = ranking.studied | read_closely(scope, corpus, clues, unread, longest)
    candidates = [
        Candidate(studied[path], tests[path], most=tokens // 10)
        if tests.get(path, 0) > wanted.get(path, 0)
        else Candidate(studied[path], wanted.get(path, 0))
        for path in ranking.order
        if path in studied and (scope.size(path) or path in pinned)
    ]
    whole = pinned if _whole(scope, sorted(pinned), int(tokens * PINNED_SHARE)) else ()
    packed = pack(candidates, tokens - int(tokens * MAP_SHARE), whole)

    seen = {file.path for file in packed.shown}
    rest = [path for path in ranking.order if path not in seen]
    room = tokens - sum(file.tokens for file in packed.shown)
    left_out = joined(show(p, split_lines(data)) for p, data in scope.read(rest[:LEFT_OUT]))
    listing = outline([corpus.files[path] for path in rest], min(room, max(1000, tokens // 10)))
    return View(packed.text + listing, packed.shown, left_out.shown)


def _whole(scope: Scope, paths: Sequence[str], tokens: int) -> View | None:
    """All of these files, if they fit."""
    if sum(map(scope.size, paths)) > MOST_BYTES_PER_TOKEN * tokens:
        return None
    view = joined(show(path, split_lines(data)) for path, data in scope.read(paths))
    return view if sum(file.tokens for file in view.shown) <= tokens else None


def _chances(corpus: Corpus, ranking: Ranking, pinned: set[str]) -> Signal:
    """How much each file is worth: its own chance, or a share of a likely neighbour's."""
    # Scores are surer than they should be, and many changes need a second file.
    wanted = chances(
        {path: CAUTION * ranking.scores[path] for path in ranking.studied}, ranking.studied
    )
    for place, path in enumerate(ranking.order, 1):
        if path in wanted:
            wanted[path] += DOUBT / place**1.5 + (path in pinned)
    leaders = [path for path in ranking.order[:3] if path in ranking.studied]
    for path in leaders:
        for place, other in enumerate(neighbours(corpus, ranking.studied[path], ranking.scores, 6)):
            wanted[other] = wanted.get(other, 0) + min(wanted[path], 1) * 0.03 / (place + 1)
    return wanted


def _tests(corpus: Corpus, ranking: Ranking) -> Signal:
    sources = [path for path in ranking.order[:10] if corpus.files[path].kind == "source"]
    worth: Signal = {}
    for source, chance in zip(sources, (0.05, 0.02), strict=False):
        for place, test in enumerate(nearest_tests(corpus, source, ranking.scores, 2)):
            worth.setdefault(test, chance / (1 + 3 * place))
    return worth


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


def subject(path: str) -> str:
    """What a file is about by its name: `cart` for cart.go, cart/index.ts and CartTest.java."""
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0].lower()
    for affix in ("tests", "test", "spec"):
        stem = stem.removeprefix(affix).removesuffix(affix).strip("_-")
    generic = stem in ("", "init", "index", "mod", "base")
    return subject(folder) if generic and folder else stem
