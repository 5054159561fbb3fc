"""Tells a linter's new complaints from those that it had before."""

import re
from collections import Counter
from collections.abc import Iterator

from bot.checks.tally import MAX_LINE

_LOCATED = re.compile(r"\S+\.\w+(?::\d+|\(\d+,\d+\))[: ].*\S")
_ARROW = re.compile(r" *(?:-->|[╭┌]─+\[?) *(\S+:\d+)")
_UNDER_A_FILE = re.compile(r" +(\d+:\d+) +((?:error|warning) .*)")
_SUMMARY = re.compile(
    r"(?i)\b\d+ (files?|errors?|warnings?|problems?|issues?|fix\w*|hidden)\b|\b[\d.]+ ?m?s\b|^> "
)


def new_problems(after: str, before: str) -> list[str]:
    """Line numbers are left out of the comparison, since an edit moves old problems about."""
    old = Counter(map(_without_numbers, problems(before)))
    found = problems(after)
    # Where a message has only become more frequent, the one on a new line is the likelier.
    unmoved = set(problems(before))
    new = set()
    for index in sorted(range(len(found)), key=lambda index: found[index] not in unmoved):
        key = _without_numbers(found[index])
        old[key] -= 1
        if old[key] < 0:
            new.add(index)
    return [found[index] for index in sorted(new)]


def problems(output: str) -> list[str]:
    """One line for each. In an unknown layout, each line that is not a summary is one."""
    lines = [line[:MAX_LINE].rstrip() for line in output.split("\n") if line.strip()]
    located = list(_located(lines))
    files = [line for line in lines if re.match(r"(?i)would reformat|\[warn\] \S+$", line)]
    if located:
        return located + files
    return [line.strip() for line in lines if not _SUMMARY.search(line)]


def _located(lines: list[str]) -> Iterator[str]:
    heading = ""
    for line in lines:
        if found := _ARROW.match(line):
            yield f"{found[1]}: {heading}"
        elif found := _UNDER_A_FILE.fullmatch(line):
            yield f"{heading}:{found[1]}: {' '.join(found[2].split())}"
        elif _LOCATED.fullmatch(line):
            yield line
        elif not line.startswith(" "):
            heading = line


def _without_numbers(problem: str) -> str:
    return re.sub(r"(?<![A-Za-z_\d])\d+", "#", problem)
