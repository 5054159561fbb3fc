"""Cuts a file into passages, so that no cut falls inside a function.

Cuts fall between statements, which indentation marks off. So a function that no pattern knows
still stays whole, and only lacks its name.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from bot.project.definitions import (
    Defines,
    definitions,
    indent_of,
    is_comment,
    statement_end,
)
from bot.project.file_kinds import is_code

SHORT = 700
"""Bytes. A class of this size stays in one piece, and loose statements are joined up to it."""
LONG = 12_000
"""Bytes. A longer function that is mostly other functions is really a module, and is opened."""
DEEPEST = 8
_DECORATORS = (b"@", b"#[")
_IN_BLOCK_COMMENT = (b"/*", b"* ", b"*/")


@dataclass(frozen=True)
class Passage:
    first: int
    last: int
    name: str = ""
    """Empty for loose statements, such as imports or a class's attributes."""
    defines: Defines | None = None
    owner: str = ""
    """The name of the class or the like around it."""
    heads: tuple[int, ...] = ()
    """The first line of each block around it."""


def cut(path: str, data: bytes, lines: list[bytes]) -> list[Passage]:
    """Every line is in one passage. A comment goes with the code below it."""
    passages = list(_Cutter(path, data, lines).passages(Passage(1, len(lines))))
    if not passages:
        return [Passage(1, len(lines))]
    firsts = [1, *(passage.first for passage in passages[1:]), len(lines) + 1]
    return [
        Passage(firsts[n], firsts[n + 1] - 1, p.name, p.defines, p.owner, p.heads)
        for n, p in enumerate(passages)
    ]


class _Cutter:
    def __init__(self, path: str, data: bytes, lines: list[bytes]) -> None:
        self._lines = lines
        self._is_code = is_code(path)
        found = definitions(path, data) if self._is_code else []
        self._defined = {definition.line: definition for definition in found}
        self._offsets = [0, *accumulate(map(len, lines))]

    def passages(self, block: Passage) -> Iterator[Passage]:
        """Those that start in a block's body. What is skipped belongs to the passage before."""
        # A class keeps its docstring: the loose statements at its start continue its head.
        loose_since = block.first if block.heads else None
        for start, head, end in self._statements(block):
            name, defines = "", None
            definition = self._defined.get(head)
            if definition and (definition.defines != "value" or end > head):
                name, defines = definition.name, definition.defines
            opens = len(block.heads) < DEEPEST and self._opens(head, end, defines)
            if name or opens:
                loose_since = None
            elif loose_since is None or self._is_enough(loose_since, start):
                loose_since = start
            else:
                continue
            yield Passage(start, end, name, defines, block.owner, block.heads)
            if opens:
                body = Passage(head + 1, end, heads=(*block.heads, head))
                yield from self.passages(replace(body, owner=name or block.owner))

    def _statements(self, block: Passage) -> Iterator[tuple[int, int, int]]:
        """For each: where its comments and decorators start, its own first line, and its last."""
        margin = indent_of(self._lines[block.heads[-1] - 1]) if block.heads else -1
        start, number = 0, block.first
        while number <= block.last:
            line, end = self._lines[number - 1], number
            text = line.strip()
            if text and indent_of(line) > margin:
                start = start or number
                if not self._is_code:  # In prose and data, each line stands alone.
                    yield number, number, number
                elif text.startswith(_DECORATORS):
                    end = statement_end(self._lines, number)
                elif not _is_remark(text) or number in self._defined:
                    end = min(statement_end(self._lines, number), block.last)
                    yield start, number, end
                    start = 0
            number = end + 1

    def _opens(self, head: int, end: int, defines: Defines | None) -> bool:
        """Whether the statement is cut into its members."""
        size = self._size(head, end)
        if size <= SHORT or head == end:
            return False
        if defines in ("function", "test"):
            return size > LONG and 2 * self._size_of_members(head, end) > size
        if size > LONG:
            return True
        if defines == "type":
            return size > 4 * SHORT or any(n in self._defined for n in range(head + 1, end + 1))
        return 2 * self._size_of_members(head, end) > size

    def _size_of_members(self, head: int, end: int) -> int:
        size, number = 0, head + 1
        while number <= end:
            if number in self._defined:
                last = statement_end(self._lines, number)
                size += self._size(number, last)
                number = last
            number += 1
        return size

    def _is_enough(self, loose_since: int, start: int) -> bool:
        """Whether a run of loose statements ends before this one. A blank line is preferred."""
        after_gap = not self._lines[start - 2].strip()
        return self._size(loose_since, start - 1) > (SHORT if after_gap else 2 * SHORT)

    def _size(self, first: int, last: int) -> int:
        line_ends = last - first + 1
        return self._offsets[last] - self._offsets[first - 1] + line_ends


def _is_remark(text: bytes) -> bool:
    return is_comment(text) or text.startswith(_IN_BLOCK_COMMENT) or text == b"*"
