"""Reads the Test Anything Protocol."""

import re
from collections.abc import Sequence

from bot.checks.cases import Counts
from bot.checks.tally import Tally, find_all

TAP_RESULT = re.compile(r"(?m)^(not )?ok \d+\b(?: -)? ?(.*)")


def read_tap(text: str) -> Tally | None:
    """The Test Anything Protocol with no summary, as Bats writes it."""
    plans = find_all(r"^1\.\.(\d{1,9})$", text)
    results = TAP_RESULT.findall(text)
    if not plans or not results:
        return None
    return Tally(len(plans), *count_tap(results), stopped=len(results) < sum(map(int, plans)))


def count_tap(results: Sequence[tuple[str, str]]) -> tuple[Counts, tuple[str, ...]]:
    ran = [(no, name) for no, name in results if not re.search(r"(?i)# (skip|todo)", name)]
    failed = [name for no, name in ran if no]
    counts = Counts(len(ran) - len(failed), len(failed), len(results) - len(ran))
    return counts, tuple(filter(None, failed))
