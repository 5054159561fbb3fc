"""One pass over the repository, which keeps a few facts about each file and not its content."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from bot.context.code import definitions
from bot.context.imports import imported_names
from bot.context.kinds import LARGE, Kind, is_noise, is_noise_name, kind_of, not_text
from bot.context.request import Clues
from bot.context.scope import Scope

DATA_BYTES = 1_000_000
"""Translations, fixtures and the like can outweigh the code, so only this much is searched."""


@dataclass(frozen=True)
class Facts:
    path: str
    kind: Kind
    size: int
    terms: Counter[str]
    path_terms: Counter[str]
    defined: tuple[str, ...] = ()
    """Outermost names first."""
    imports: tuple[str, ...] = ()


def survey(scope: Scope, paths: list[str], clues: Clues, first: Collection[str]) -> list[Facts]:
    """Leaves out noise, unless the person names it."""
    kinds = {
        path: kind_of(path)
        for path in paths
        if path in clues.named or not (is_noise_name(path) or scope.size(path) > LARGE)
    }
    path_terms = {path: clues.vocabulary.count(path.encode()) for path in kinds}
    data = [p for p, kind in kinds.items() if kind == "data" and p not in clues.named]
    room = DATA_BYTES
    for path in sorted(data, key=lambda path: (-len(path_terms[path]), scope.size(path))):
        room -= scope.size(path)
        if room < 0 and path not in first:
            del kinds[path]

    found = []
    for path, content in scope.read(kinds):
        if not_text(content) if path in clues.named else is_noise(path, content):
            continue
        terms = clues.vocabulary.count(content)
        shape = _shape(path, content) if kinds[path] == "source" else ((), ())
        found.append(Facts(path, kinds[path], len(content), terms, path_terms[path], *shape))
    return found


def _shape(path: str, content: bytes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    defined = sorted(definitions(path, content), key=lambda definition: definition.indent)
    names = dict.fromkeys(definition.name for definition in defined)
    return tuple(names), tuple(set(imported_names(path, content)))
