"""The files and lines that a text names, be it a request, a traceback or a compiler's output."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote

_PATH = re.compile(
    r"""(?<![\w./\\@+%-]) (?P<path> (?:[\w./\\@+%-] | (?<=/)[\[(][\w.-]+[\])])++ )
    (?: (?: ",\ line\ | :\ ?line\ | \ (?:on\ )?line\ | : | \( | :\[ | \#L ) (?P<line>\d{1,7}) )?
    (?= ,?:?\ in\ [`']?(?P<function>\w+) | )""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""["'`](?P<path>[^"'`\n]{3,300})["'`](?:, line (?P<line>\d{1,7}))?""")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_INSTALLED = re.compile(r"(site-packages|dist-packages|node_modules|pkg/mod|registry/src)/")
_RUNTIME = re.compile(r"/lib/python[\d.]*/|/rustc/|/go/src/(runtime|testing)/", re.IGNORECASE)
MOST_NAMESAKES = 20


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
            if not closer:
                return ((ending[1:],), True) if ending[1:] in found else (tuple(found), False)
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
