"""What a runner's own output tells: it names the tests that fail, and counts those that pass."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from bot.checks.cases import Counts

_WHOLE_FILE = re.compile(r"[^:\s]+\.(py|[cm]?[jt]sx?)|.*_FailedTest\..*")


@dataclass(frozen=True)
class Tally:
    """What all the runs of one runner printed."""

    runs: int
    counts: Counts
    failures: tuple[str, ...]
    stopped: bool = False
    """The runner gave up before it had tried every test."""
    blocked: tuple[str, ...] = ()
    """The own names of the tests whose fixtures failed."""


def is_whole_file(failure: str) -> bool:
    """Whether this names a file that could not be loaded, rather than a test."""
    return bool(_WHOLE_FILE.fullmatch(failure))


def own_name(failure: str) -> str:
    """A test's name without its file, groups and parameters."""
    failure = re.sub(r" \(\d+\)$", "", failure)
    if " > " in failure:
        return failure.rpartition(" > ")[2]
    if go := re.search(r"\.((?:Test|Example|Fuzz)\w*)(?:/\S*)?$", failure):
        return go[1]
    if path := re.match(r"(?:[^\s\[]+(?:\.|::)|(?=\w+\[))(\w+)(?:$|[ \[(])", failure):
        return path[1]
    return failure


def find_all(pattern: str, text: str) -> list[str]:
    return [found[found.lastindex or 0] for found in re.finditer(pattern, text, re.MULTILINE)]


def read_counts(summaries: Iterable[str], passed: str, failed: str, skipped: str) -> Counts:
    text = "\n".join(summaries)
    numbers = (
        find_all(rf"\b(\d{{1,9}}) (?:{words})\b", text) for words in (passed, failed, skipped)
    )
    return Counts(*(sum(map(int, found)) for found in numbers))
