"""Finds functions and tests by their indentation, in any language that is laid out as usual."""

import re
from collections import defaultdict
from dataclasses import dataclass

_HEAD = re.compile(
    r"""
    \s*(?:
        (?:it|test)(?:\.\w+)*(?:\(.*\))?[ (]\s*(?P<quote>["'`])(?P<title>.+?)(?P=quote)
        | (?:[a-z()]+\ ){0,4}(?:def|fn|func|fun|function|void)\ (?:\(.*?\)\ )?(?P<name>\w+)
        | (?:export\ )?const\ (?P<arrow>\w+)\ =\ .*=>
    )""",
    re.VERBOSE,
)
_DECORATOR = ("@", "#[")


@dataclass(frozen=True)
class Definition:
    name: str
    lines: tuple[str, ...]
    """Stripped, without blank ones, and with the decorators above."""
    is_test: bool


def definitions(text: str) -> dict[str, Definition]:
    """By name. Namesakes, such as methods of two classes, count as one."""
    lines = [line[:500] for line in text.split("\n") if line.strip()]
    bodies: dict[str, list[str]] = defaultdict(list)
    tests = set()
    for number, line in enumerate(lines):
        if head := _HEAD.match(line):
            name = head["title"] or head["name"] or head["arrow"]
            first, last = _extent(lines, number)
            bodies[name] += [line.strip() for line in lines[first:last]]
            marked = re.search(r"(?i)(@|#\[)[\w:]*test\b(?!\.)", "".join(lines[first:number]))
            if head["title"] or marked or name.lower().startswith("test"):
                tests.add(name)
    return {name: Definition(name, tuple(body), name in tests) for name, body in bodies.items()}


def edited(old: str, new: str) -> set[str]:
    """The names that were defined before, and now differ or are gone."""
    after = definitions(new)
    return {name for name, before in definitions(old).items() if after.get(name) != before}


def _extent(lines: list[str], head: int) -> tuple[int, int]:
    depth = _indent(lines[head])

    def continues(line: str) -> bool:
        closer = _indent(line) == depth and line.lstrip().startswith((")", "}", "]", "{"))
        return _indent(line) > depth or closer

    first = head
    for above in range(head - 1, max(head - 200, -1), -1):
        line = lines[above]
        if _indent(line) == depth and line.lstrip().startswith(_DECORATOR):
            first = above
        elif not continues(line):
            break
    last = head + 1
    while last < min(len(lines), head + 2000) and continues(lines[last]):
        last += 1
    return first, last


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
