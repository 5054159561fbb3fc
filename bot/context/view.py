"""Files as they appear in a prompt."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from bot.run import Shown
from bot.text.decoding import as_text
from bot.text.tokens import estimate

Ranges = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class View:
    text: str
    """Exactly what goes in the prompt."""
    shown: tuple[Shown, ...]
    """Best first."""
    left_out: tuple[Shown, ...] = ()
    """The best files that did not fit, each with the size of the whole."""

    @property
    def tokens(self) -> int:
        """Of the files that it shows."""
        return sum(file.tokens for file in self.shown)


def label(text: str) -> str:
    """A path or a search that cannot break out of its line."""
    return text if text.isprintable() else json.dumps(text)


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("```+", text))])
    if not text:
        return f"{fence}\n{fence}\n"
    return f"{fence}\n{text}\n{fence}\n"


def merged(ranges: Iterable[tuple[int, int]], gap: int = 0) -> Ranges:
    """Sorted, and joined where no more than `gap` lines lie between."""
    result: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if result and first <= result[-1][1] + gap + 1:
            result[-1] = result[-1][0], max(last, result[-1][1])
        else:
            result.append((first, last))
    return tuple(result)


def show(path: str, lines: list[bytes], ranges: Ranges | None = None) -> View:
    """One file, whole or in part. Lines carry no numbers, as models copy those into diffs."""

    def quoted(first: int, last: int) -> str:
        return fenced(as_text(b"\n".join(lines[first - 1 : last]) + b"\n")[:-1])

    if ranges is None or ranges == ((1, len(lines)),):
        ranges, text = None, f"## {label(path)}\n{quoted(1, len(lines))}\n"
    else:
        parts = "".join(f"Lines {first}-{last}:\n{quoted(first, last)}" for first, last in ranges)
        text = f"## {label(path)} (excerpts of {len(lines)} lines)\n{parts}\n"
    return View(text, (Shown(path=path, tokens=estimate(text), lines=ranges),))


def joined(views: Iterable[View]) -> View:
    parts = list(views)
    return View(
        "".join(part.text for part in parts),
        tuple(shown for part in parts for shown in part.shown),
        tuple(left for part in parts for left in part.left_out),
    )
