"""A pass over the repository that keeps a few facts about each file, and not its content."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_lowercase, ascii_uppercase
from typing import get_args

from bot.context.clues import Clues
from bot.context.imports import Modules, imported_names
from bot.context.scope import Scope
from bot.context.words import rarity
from bot.project.definitions import definitions
from bot.project.file_kinds import LARGE, FileKind, is_noise, is_noise_name, kind_of, not_text

ALLOWANCE = 400_000
"""Bytes. Tests, docs and data often outweigh the code, so only the likeliest of each are
counted word by word. The rest are skimmed for a few telling words."""
SKIMMED: dict[FileKind, int] = {"test": 1_000_000, "docs": 1_000_000, "data": 100_000}
"""Bytes. Beyond this a file is known by its path alone, unless the request is about its kind."""
TELLING_WORDS = 10

_LOWER = bytes.maketrans(ascii_uppercase.encode(), ascii_lowercase.encode())


@dataclass(frozen=True)
class Facts:
    path: str
    kind: FileKind
    size: int
    terms: Counter[str]
    path_terms: Counter[str]
    defined: tuple[str, ...] = ()
    """Outermost names first."""
    imports: tuple[str, ...] = ()
    opened: bool = True
    """Until it is, the file may yet turn out to be hidden, or noise."""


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


def survey(scope: Scope, paths: list[str], clues: Clues, first: Collection[str]) -> list[Facts]:
    """Leaves out noise, unless the person names it."""
    groups: dict[FileKind, list[str]] = {kind: [] for kind in get_args(FileKind)}
    for path in paths:
        if path in clues.named or not (is_noise_name(path) or scope.size(path) > LARGE):
            groups[kind_of(path)].append(path)
    pinned = {*clues.named, *first}

    found = [
        _counted(path, "source", content, clues)
        for path, content in _texts(scope, groups.pop("source"), clues)
    ]
    telling = _telling(clues, found)
    for kind, group in groups.items():
        if kind in SKIMMED and kind not in clues.topics:
            unopened = [_unopened(path, kind, scope.size(path), clues) for path in group]
            unopened.sort(key=lambda f: (f.path not in pinned, -len(f.path_terms), f.size))
            group = within(scope, [file.path for file in unopened], SKIMMED[kind])
            group += [file.path for file in unopened[len(group) :] if file.path in pinned]
            found += unopened[len(group) :]
        if sum(map(scope.size, group)) > ALLOWANCE:
            skimmed = [_skimmed(p, kind, c, clues, telling) for p, c in _texts(scope, group, clues)]
            skimmed.sort(key=lambda file: (file.path not in pinned, -_promise(file, telling)))
            group = within(scope, [file.path for file in skimmed], ALLOWANCE)
            found += skimmed[len(group) :]
        found += [_counted(p, kind, content, clues) for p, content in _texts(scope, group, clues)]
    return found


def _texts(scope: Scope, paths: Iterable[str], clues: Clues) -> Iterator[tuple[str, bytes]]:
    for path, content in scope.read(paths):
        if not (not_text(content) if path in clues.named else is_noise(path, content)):
            yield path, content


def within(scope: Scope, paths: list[str], allowance: int) -> list[str]:
    """The first paths, up to the one that uses up the allowance."""
    for count, path in enumerate(paths, 1):
        if (allowance := allowance - scope.size(path)) < 0:
            return paths[:count]
    return paths


def _counted(path: str, kind: FileKind, content: bytes, clues: Clues) -> Facts:
    count = clues.vocabulary.count
    facts = Facts(path, kind, len(content), count(content), count(path.encode()))
    if kind != "source":
        return facts
    defined = sorted(definitions(path, content), key=lambda definition: definition.indent)
    names = tuple(
        dict.fromkeys(definition.name for definition in defined if definition.defines != "test")
    )
    return replace(facts, defined=names, imports=tuple(set(imported_names(path, content))))


def _skimmed(
    path: str, kind: FileKind, content: bytes, clues: Clues, telling: dict[str, float]
) -> Facts:
    plain = content.translate(_LOWER, b"_")
    # A stem is the start of its word, except that a last y becomes i.
    terms = Counter(term for term in telling if term.removesuffix("i").encode() in plain)
    return Facts(path, kind, len(content), terms, clues.vocabulary.count(path.encode()))


def _unopened(path: str, kind: FileKind, size: int, clues: Clues) -> Facts:
    return Facts(path, kind, size, Counter(), clues.vocabulary.count(path.encode()), opened=False)


def _telling(clues: Clues, sources: list[Facts]) -> dict[str, float]:
    """The request's terms that are rarest in the code, with the title's before others."""
    holders = Counter(term for file in sources for term in file.terms)
    weights = {
        term: (weight + 3 * (term in clues.title)) * rarity(holders[term], len(sources))
        for term, weight in clues.body.items()
        if len(term.encode()) > 2
    }
    return dict(Counter(weights).most_common(TELLING_WORDS))


def _promise(file: Facts, telling: dict[str, float]) -> float:
    words = sum(telling.get(term, 0) for term in (*file.terms, *file.path_terms))
    return words / (1 + file.size / 100_000)
