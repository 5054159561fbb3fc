"""Finds where a test is written, by its groups as well as its title, which others may share."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath

from bot.checks import rust_source
from bot.checks.cases import Case
from bot.checks.computed_titles import GROUP
from bot.checks.shadowing import Titles
from bot.project.definitions import definitions, indent_of, is_comment, split_lines

Place = tuple[str, Titles]
"""A file, and the titles that a test would have in it."""


class Outlines:
    def __init__(
        self, paths: Iterable[str], before: Callable[[str], str], after: Callable[[str], str]
    ) -> None:
        """`before` and `after` give the text of a file, without the change and with it."""
        self._before, self._after = before, after
        self._outlines: dict[str, tuple[Counter[Titles], Counter[Titles]]] = {}
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            file = PurePosixPath(path)
            self._by_stem[file.parent.name if file.name == "mod.rs" else file.stem].append(path)

    def keeps(self, places: Iterable[Place]) -> bool:
        """Whether the test was written in these places, and is no less often with the change."""
        before = after = 0
        for path, titles in places:
            if path not in self._outlines:
                old, new = self._before(path), self._after(path)
                self._outlines[path] = outline(path, old), outline(path, new)
            was, now = self._outlines[path]
            before, after = before + was[titles], after + now[titles]
        return 0 < before <= after

    def named_places(self, case: Case) -> Iterator[Place]:
        """Cargo and JUnit XML give no file, but a file is named after its module or its class."""
        if "::" not in case.name:
            yield from ((path, case.titles) for path in self._by_stem.get(case.titles[0], ()))
            return
        for stem in {"lib", "main", case.file, case.file.replace("_", "-"), *case.titles[:-1]}:
            for path in self._by_stem.get(stem, ()):
                if path.endswith(".rs"):
                    yield path, tuple(rust_source.titles_inside(path, case.file, case.titles))


def outline(path: str, text: str) -> Counter[Titles]:
    """Each definition, after the names of those that it is indented under."""
    data = text.encode()
    names = {found.line: found.name for found in definitions(path, data)}
    found: Counter[Titles] = Counter()
    around: dict[int, str] = {}
    for number, line in enumerate(split_lines(data), 1):
        # A bracket may close the parameters of the definition that is open.
        if not line.strip() or is_comment(line.lstrip()) or re.match(rb"\s*[){]", line):
            continue
        around = {indent: name for indent, name in around.items() if indent < indent_of(line)}
        group = GROUP.match(line)
        if name := group[2].decode() if group else names.get(number):
            around[indent_of(line)] = name
            found[tuple(around.values())] += 1
    return found
