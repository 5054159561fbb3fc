"""The code that a failed check's output points to, for a repair."""

import re
from collections.abc import Sequence

from bot.context.code import split_lines
from bot.context.mentions import PathIndex, mentions
from bot.context.scope import Scope
from bot.context.view import Ranges, View, joined, merged, show
from bot.project.file_kinds import is_noise, is_noise_name
from bot.run import Shown

MOST_FILES = 8
MOST_LINES = 10
"""Places in one file."""
REACHES = (60, 20, 5)
"""Lines either side of a place, tried in turn until the excerpt fits."""
WHOLE = 3000
"""Tokens. A file up to this size is shown whole."""

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_FAILED = re.compile(r"fail|error|panic|[●✗✖]", re.IGNORECASE)


def pointed_at(scope: Scope, output: str, shown: Sequence[Shown], *, tokens: int) -> View:
    places = _places(scope, _COLOUR.sub("", output))
    whole = {file.path for file in shown if file.lines is None}
    unseen: dict[str, list[int]] = {}
    for path, numbers in places.items():
        seen = [span for file in shown if file.path == path for span in file.lines or ()]
        new = [n for n in numbers if not any(first <= n <= last for first, last in seen)]
        if path not in whole and (new or not seen):
            unseen[path] = new[:MOST_LINES]
    # A place with a line number says more than a file that is only named.
    paths = sorted(unseen, key=lambda path: not unseen[path])[:MOST_FILES]
    files = [
        (path, split_lines(data)) for path, data in scope.read(paths) if not is_noise(path, data)
    ]

    views = []
    for done, (path, lines) in enumerate(files):
        share = tokens // min(len(files) - done, 3)
        views.append(_excerpt(path, lines, unseen[path], share))
        tokens -= sum(file.tokens for file in views[-1].shown)
    return joined(views)


def _places(scope: Scope, output: str) -> dict[str, list[int]]:
    # All paths, so that a hidden file's name is not taken for a namesake that may be shown.
    index, visible = PathIndex(scope.tree.paths()), set(scope.paths())
    places: dict[str, dict[int, None]] = {}
    for row in output.split("\n"):
        for mention in mentions(row[:2000], index):
            ours = mention.exact and not mention.installed and len(mention.paths) <= 3
            if not ours or not (mention.line or _FAILED.search(row)):
                continue  # Runners also list the files that pass.
            for path in mention.paths:
                if path in visible and not is_noise_name(path):
                    places.setdefault(path, {}).update({mention.line: None} if mention.line else {})
    return {path: list(numbers) for path, numbers in places.items()}


def _excerpt(path: str, lines: list[bytes], numbers: list[int], tokens: int) -> View:
    whole = show(path, lines)
    if whole.shown[0].tokens <= min(tokens, WHOLE):
        return whole
    for count in (len(numbers), 1):
        for reach in REACHES:
            view = show(path, lines, _around(numbers[:count] or [1], reach, len(lines)))
            if view.shown[0].tokens <= tokens:
                return view
    return View("", (), whole.shown)


def _around(numbers: list[int], reach: int, length: int) -> Ranges:
    within = (min(n, length) for n in numbers)
    return merged((max(1, n - reach), min(length, n + reach)) for n in within)
