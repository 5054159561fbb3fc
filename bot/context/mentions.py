"""The files and lines that a text names, be it a request, a traceback or a compiler's output."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from bot.context.scope import Scope
from bot.context.view import Ranges, View, joined, merged, show
from bot.project.definitions import split_lines
from bot.project.file_kinds import is_noise, is_noise_name
from bot.run import Shown
from bot.text.invisible import printable

_PATH = re.compile(
    r"""(?<![\w./\\@+%-])
    (?P<path> (?>(?: [\w./\\@+%-] | (?<=/)[\[(][\w.-]+[\])] )+) )  # Folders like [id] or (admin).
    (?: (?: ",\ line\ | :\ ?line\ | \ (?:on\ )?line\ | : | \( | :\[ | \#L ) (?P<line>\d{1,7}) )?
    (?= ,?:?\ in\ [`']?(?P<function>\w+) | )                     # As in a traceback.
    """,
    re.VERBOSE,
)
_QUOTED = re.compile(r"""["'`](?P<path>[^"'`\n]{3,300})["'`](?:, line (?P<line>\d{1,7}))?""")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_INSTALLED = re.compile(r"(site-packages|dist-packages|node_modules|pkg/mod|registry/src)/")
_RUNTIME = re.compile(r"/lib/python[\d.]*/|/rustc/|/go/src/(runtime|testing)/", re.IGNORECASE)
MOST_NAMESAKES = 20

MOST_FILES = 8
MOST_LINES = 10
"""Places in one file."""
REACHES = (60, 20, 5)
"""Lines either side of a place, tried in turn until the excerpt fits."""
WHOLE = 3000
"""Tokens. A file up to this size is shown whole."""

_FAILED = re.compile(r"fail|error|panic|[●✗✖]", re.IGNORECASE)


@dataclass(frozen=True)
class Mention:
    paths: tuple[str, ...]
    """Every file that it could mean."""
    written: str
    line: int | None
    function: str | None
    offset: int
    exact: bool
    """One name ends with the other, where otherwise they only share their last parts."""
    installed: bool
    """It lies in a folder of installed packages."""


class PathIndex:
    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[path.rpartition("/")[2]].append(path)

    def find(self, written: str) -> tuple[tuple[str, ...], bool]:
        """The files that share the longest ending with this path, and whether it is all of one."""
        parts = [part for part in written.split("/") if part not in ("", ".", "..")]
        found = self._by_name.get(parts[-1], []) if parts else []
        if (whole := "/".join(parts)) in found:
            return (whole,), True
        ending = ""
        for start in reversed(range(len(parts))):
            longer = f"/{parts[start]}{ending}"
            closer = [path for path in found if f"/{path}".endswith(longer)]
            if not closer and ending[1:] in found:
                return (ending[1:],), True
            if not closer:
                return tuple(found), False
            found, ending = closer, longer
        return tuple(found), True


def mentions(text: str, index: PathIndex) -> Iterator[Mention]:
    known: dict[str, tuple[tuple[str, ...], bool]] = {}
    for written, found in _candidates(text):
        if written not in known:
            known[written] = index.find(written)
        paths, exact = known[written]
        if not paths or len(paths) > MOST_NAMESAKES:
            continue
        installed = bool(_INSTALLED.search(written))
        if installed or not _RUNTIME.search(written):
            line = int(found["line"]) if found["line"] else None
            function = found.groupdict().get("function")
            yield Mention(paths, written, line, function, found.start(), exact, installed)


def _candidates(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    for found in _PATH.finditer(text):
        written = unquote(found["path"]).replace("\\", "/").rstrip(".")
        # A bare word is prose, unless it is written like Makefile or README.
        if "." in written or "/" in written or written.isupper() or written.endswith("file"):
            yield written, found
            if _UNSPACED.search(written):  # CJK prose runs straight into a path.
                yield from ((part, found) for part in _UNSPACED.split(written) if "." in part)
    for found in _QUOTED.finditer(text):
        if " " in found["path"]:
            yield found["path"].replace("\\", "/"), found


def pointed_at(scope: Scope, output: str, shown: Sequence[Shown], *, tokens: int) -> View:
    """The code that a failed check's output points to, unless it was shown already."""
    places = _places(scope, printable(output))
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
        tokens -= views[-1].tokens
    return joined(views)


def _places(scope: Scope, output: str) -> dict[str, list[int]]:
    # All paths, so that a hidden file's name is not taken for a namesake that may be shown.
    index, visible = PathIndex(scope.tree.paths()), set(scope.paths())
    places: dict[str, list[int]] = {}
    for row in output.split("\n"):
        for mention in mentions(row[:2000], index):
            ours = mention.exact and not mention.installed and len(mention.paths) <= 3
            if not ours or not (mention.line or _FAILED.search(row)):
                continue  # Runners also list the files that pass.
            for path in mention.paths:
                if path in visible and not is_noise_name(path):
                    numbers = places.setdefault(path, [])
                    if mention.line and mention.line not in numbers:
                        numbers.append(mention.line)
    return places


def _excerpt(path: str, lines: list[bytes], numbers: list[int], tokens: int) -> View:
    whole = show(path, lines)
    if whole.tokens <= min(tokens, WHOLE):
        return whole
    for count in (len(numbers), 1):
        for reach in REACHES:
            view = show(path, lines, _around(numbers[:count] or [1], reach, len(lines)))
            if view.tokens <= tokens:
                return view
    return View("", (), whole.shown)


def _around(numbers: list[int], reach: int, length: int) -> Ranges:
    within = (min(n, length) for n in numbers)
    return merged((max(1, n - reach), min(length, n + reach)) for n in within)
