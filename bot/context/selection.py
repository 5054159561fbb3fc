"""Chooses what the model sees of a repository before it has asked for anything."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from bot.context.clues import Clues, read_request
from bot.context.imports import module_of
from bot.context.mentions import PathIndex
from bot.context.outline import outline
from bot.context.packing import Candidate, pack
from bot.context.ranking import Ranking, Signal, chances, rank, study_all
from bot.context.scope import Scope
from bot.context.study import shares
from bot.context.survey import Corpus, survey
from bot.context.view import View, joined, show
from bot.errors import ConfigError
from bot.project.definitions import split_lines
from bot.project.paths import is_test

OUTLINE_SHARE = 0.06
MOST_OUTLINE = 2000
PINNED_SHARE = 0.6
"""Named files are shown whole if together they take no more of the budget than this."""
NAMED = 0.3
"""What it adds to a file's chance that the request names it."""
DOUBT = 0.1
"""What each of the best files gets for its place alone, since many changes need a second file."""
NEIGHBOUR = 0.03
MOST_NEIGHBOURS = 4
TESTS = (0.03, 0.01)
"""The chances given to the tests of the likeliest source file, and of the next."""
LEAST_WORTH = 160
"""Docs, config and further tests are shown only if their chance times the budget reaches this."""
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
    ranking = rank(scope, corpus, clues, pinned)
    if everything := _whole(scope, ranking.order, tokens):
        return everything

    wanted = _chances(corpus, ranking, clues, first)
    for path in wanted.keys() - pinned:
        is_code = corpus.files[path].kind in ("source", "test")
        unlikely = path != ranking.order[0] and wanted[path] * tokens < LEAST_WORTH
        # A mere neighbour's chance, spread over a long file, would win no passage a place.
        too_long = path not in ranking.studied and scope.size(path) > 2 * tokens
        if not scope.size(path) or too_long or (unlikely and not is_code):
            del wanted[path]
    candidates = _candidates(scope, corpus, clues, ranking, wanted, tokens)
    whole = pinned if _whole(scope, sorted(pinned), int(tokens * PINNED_SHARE)) else ()
    packed = pack(candidates, tokens - min(int(tokens * OUTLINE_SHARE), MOST_OUTLINE), whole)

    seen = {file.path for file in packed.shown}
    rest = [path for path in ranking.order if path not in seen]
    left_out = joined(show(p, split_lines(data)) for p, data in scope.read(rest[:LEFT_OUT]))
    room = min(tokens - packed.tokens, MOST_OUTLINE)
    listing = outline(candidates, packed, [corpus.files[path] for path in rest], room)
    return View(packed.text + listing, packed.shown, left_out.shown)


def _candidates(
    scope: Scope, corpus: Corpus, clues: Clues, ranking: Ranking, wanted: Signal, tokens: int
) -> list[Candidate]:
    """The wanted files, and samples of the nearest tests, best first."""
    tests = _tests(corpus, ranking, tokens)
    unread = [path for path in (*wanted, *tests) if path not in ranking.studied]
    studied = ranking.studied | study_all(scope, corpus, clues, unread)
    sample = tokens // 10
    candidates = []
    for path in ranking.order:
        if path not in studied or not (path in wanted or path in tests):
            continue
        file = studied[path]
        if tests.get(path, 0) > wanted.get(path, 0):
            candidates.append(Candidate(file, tests[path], shares(file, corpus, clues), sample))
        else:
            candidates.append(Candidate(file, wanted[path], shares(file, corpus, clues)))
    return candidates


def _whole(scope: Scope, paths: Sequence[str], tokens: int) -> View | None:
    """All of these files, if they fit."""
    if sum(map(scope.size, paths)) > MOST_BYTES_PER_TOKEN * tokens:
        return None
    view = joined(show(path, split_lines(data)) for path, data in scope.read(paths))
    return view if view.tokens <= tokens else None


def _chances(corpus: Corpus, ranking: Ranking, clues: Clues, first: Sequence[str]) -> Signal:
    """How much each file is worth: its own chance, and a share of a likely neighbour's."""
    wanted = chances(ranking.scores, ranking.studied)
    best = ranking.order[: len(wanted)]
    for place, path in enumerate(best, 1):
        wanted[path] += DOUBT / place**1.5 + NAMED * (path in clues.named)
    for path in wanted.keys() & first:
        wanted[path] += 1
    for path in best[:3]:
        passed_on = min(wanted[path], 1) * NEIGHBOUR
        for place, other in enumerate(_neighbours(corpus, ranking, path, clues), 1):
            wanted[other] = wanted.get(other, 0) + passed_on / place
    return wanted


def _tests(corpus: Corpus, ranking: Ranking, tokens: int) -> Signal:
    sources = [path for path in ranking.order[:10] if corpus.files[path].kind == "source"]
    worth: Signal = {}
    for source, chance in zip(sources, TESTS, strict=False):
        if worth and chance * tokens < LEAST_WORTH:
            break
        for place, test in enumerate(_nearest_tests(corpus, source, ranking.scores)[:2]):
            share = chance / (1 + 3 * place)
            if not worth or share * tokens >= LEAST_WORTH:
                worth.setdefault(test, share)
    return worth


def _neighbours(corpus: Corpus, ranking: Ranking, path: str, clues: Clues) -> list[str]:
    """What it imports and uses, what imports it, and its header or style sheet."""
    ties: Counter[str] = Counter(corpus.resolve(path, corpus.files[path].imports))
    # Files of one package in Go or Java use each other with no import.
    body = corpus.by_rarity(clues.body)
    words = max(ranking.studied[path].readings, key=lambda reading: reading.match(body)).words
    definers = (corpus.definers.get(word.decode(errors="replace"), []) for word in words)
    used = {paths[0] for paths in definers if len(paths) == 1}
    folder = posixpath.dirname(path)
    ties.update(other for other in used if other in ties or posixpath.dirname(other) == folder)

    stem = posixpath.splitext(path)[0]
    ending = posixpath.basename(module_of(path))
    for other in corpus.sources:
        names = [name for name in other.imports if name.endswith(ending)]
        if names and path in corpus.resolve(other.path, names):
            ties[other.path] += 1
        if posixpath.splitext(other.path)[0] == stem:
            ties[other.path] += 3
    del ties[path]
    return sorted(ties, key=lambda p: (-ranking.scores[p] - 2 * ties[p], p))[:MOST_NEIGHBOURS]


def _nearest_tests(corpus: Corpus, source: str, scores: Signal) -> list[str]:
    """By name and place first, and then by the request's words."""
    about, folders = _subject(source), set(source.lower().split("/")[:-1])

    def nearness(test: str) -> float:
        shared = folders.intersection(test.lower().split("/")[:-1])
        same_language = posixpath.splitext(test)[1] == posixpath.splitext(source)[1]
        beside = posixpath.dirname(test) == posixpath.dirname(source)
        by_name = 4 * (_subject(test) == about) + 2 * is_test(posixpath.basename(test))
        return scores[test] + by_name + len(shared) + same_language + beside

    tests = [path for path, file in corpus.files.items() if file.kind == "test" and file.size]
    return sorted(tests, key=lambda test: (-nearness(test), test))


def _subject(path: str) -> str:
    """What a file is about by its name: `cart` for cart.go, cart/index.ts and CartTest.java."""
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0].lower()
    for affix in ("tests", "test", "spec"):
        stem = stem.removeprefix(affix).removesuffix(affix).strip("_-")
    generic = stem in ("", "init", "index", "mod", "base")
    return _subject(folder) if generic and folder else stem
