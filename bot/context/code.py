"""The shape of source code, found by patterns that hold across languages."""

import re
from dataclasses import dataclass

_DEFINITION = re.compile(
    rb"""\n(?P<indent>[ \t]*+)(?:
      (?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|abstract|final
          |async|unsafe|const|data|sealed|open|override|typedef|declare|partial)\ )*
      (?:def|cp?def|defp|defmodule|class|function\*?|func|fn|fun|struct|enum|interface|trait|impl
          |type|module|record|object|\#define)
      \ (?:\([^)\n]*\)\ |self\.)?(?P<keyword>[A-Za-z_]\w*)(?!\ [a-z]+\ [a-z]+\ )
    | (?<=\n)(?:export\ )?(?:(?:const|let|var)\ )?(?:[\w.]+\.)?(?P<value>[A-Za-z_]\w++)
      (?::\ [^=\n]+)?[ ]=[ ]
    )""",
    re.VERBOSE,
)
# C, Java, C# and JavaScript's methods have no keyword: a name, parameters and then a brace.
_SIGNATURE = re.compile(
    rb"""\n(?P<indent>[ \t]*+)(?!(?:if|for|while|switch|catch|else|return|new|do|match|func)\b)
    (?:[\w<>\[\],.:*&?]++\ ){0,6}[*&]*(?:\w+::)*(?P<name>[A-Za-z_]\w++)
    \([^;(){}]{0,400}+\)[^;(){}=\n]{0,80}+\s{0,20}\{""",
    re.VERBOSE,
)
_PREAMBLE = (b"@", b"#", b"//", b"/*", b"*", b"[")


@dataclass(frozen=True)
class Definition:
    name: str
    line: int
    indent: int


@dataclass(frozen=True)
class Block:
    first: int
    last: int
    within: tuple[Definition, ...]
    """The definitions that it is part of, outermost first."""


def definitions(path: str, data: bytes) -> list[Definition]:
    text = b"\n" + data
    found = {m.start(): m for m in _DEFINITION.finditer(text)}
    if not path.endswith((".py", ".rb", ".go", ".rs")):
        found = {m.start(): m for m in _SIGNATURE.finditer(text)} | found
    result, line, counted = [], 1, 0
    for offset, match in sorted(found.items()):
        line += text.count(b"\n", counted, offset)
        counted = offset
        result.append(Definition(match[match.lastindex or 0].decode(), line, len(match["indent"])))
    return result


def split_lines(data: bytes) -> list[bytes]:
    """Lines as git and editors count them: a form feed or a lone CR ends none."""
    return data.removesuffix(b"\n").split(b"\n")


def blocks(lines: list[bytes], defined: list[Definition], longest: int) -> list[Block]:
    """Cuts a file where definitions start, and long stretches at blank lines."""
    starts: list[tuple[int, tuple[Definition, ...]]] = [(1, ())]
    within: tuple[Definition, ...] = ()
    for definition in defined:
        within = (*(outer for outer in within if outer.indent < definition.indent), definition)
        first = definition.line
        if first > 2 and not lines[first - 2].strip() and lines[first - 3].rstrip().endswith(b"*/"):
            first -= 1
        while first > starts[-1][0] + 1 and lines[first - 2].lstrip().startswith(_PREAMBLE):
            first -= 1
        if first - starts[-1][0] >= 4:
            starts.append((first, within))
    ends = [first - 1 for first, _ in starts[1:]] + [len(lines)]
    result = []
    for (first, within), end in zip(starts, ends, strict=True):
        while end - first >= longest:
            cuts = range(first + longest * 2 // 3, first + longest // 3, -1)
            last = next((n for n in cuts if not lines[n - 1].strip()), cuts[0])
            result.append(Block(first, last, within))
            first = last + 1
        result.append(Block(first, end, within))
    return result
