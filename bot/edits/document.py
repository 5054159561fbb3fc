"""A text file as lines that can be searched, and that turn back into the same bytes."""

import hashlib
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bot.edits.hunks import Rejected

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2018\u2019", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\ufeff\u200b", "")
    | {"\u2026": "..."}
)
_COMMENT_MARKS = (
    "//", "/*", "*/", "* ", "<!--", "-->", "--[[", "-- ", "{/*", "{#", "{-", "{*", "(*", ";", "% ",
    "%%", "<%#", "<%--", "<#", "{{!", "{{/*", "{{- /*", "@*", "# ", "#|", "#..", "::", "REM ",
    "@REM ", "rem ", "dnl ", "*> ", "! ", '.\\"', "\u235d",
)  # fmt: skip
_MARKS_BY_SUFFIX = {
    "#": ".py .pyi .rb .sh .bash .zsh .pl .r .yml .yaml .toml .ini .cfg .conf .ps1 .tf .ex .jl",
    "--": ".sql .lua .hs .elm .adb .vhd",
    "%": ".tex .erl .m",
    "'": ".vb .vbs .bas",
    '"': ".vim .vimrc",
    "!": ".f .f90 .f95",
}
"""Marks that start code in other languages, unless a space follows."""
_DATA = (".yml", ".yaml", ".toml", ".json", ".ini", ".cfg", ".conf", ".tf", ".xml")
_NOT_PROSE = re.compile(r"(?:cmakelists|requirements|constraints)[^/]*\.txt$")

BOM = "\ufeff"
_UNDECODED = re.compile("[\udc80-\udcff]")
_WINDOWS_1252 = {n: bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(0x80, 0xA0)}
"""Where it differs from Latin-1."""
_WESTERN = dict.fromkeys([*range(0x100), *map(ord, _WINDOWS_1252.values())])


def _without_letters(line: str) -> str:
    return re.sub(r"[^\0-\x7f]+", "?", fold(line))


def _as_shown(line: str) -> str:
    """A model sees a line that is not UTF-8 in Windows-1252, or else in Latin-1."""
    if _UNDECODED.search(line):
        line = line.encode(errors="surrogateescape").decode("latin-1")
    return line.translate(_WINDOWS_1252)


def fold(text: str) -> str:
    """The line without differences in spacing and typography. Empty for a blank line."""
    return " ".join((text if text.isascii() else text.translate(_TYPOGRAPHY)).split())


def printable(text: str) -> str:
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def indent_of(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))]


def opening(text: str) -> str:
    """The indentation and the first character after it."""
    return text[: len(indent_of(text)) + 1]


def is_comment(key: str, path: str) -> bool:
    """Whether a folded line holds only a comment, in any usual syntax."""
    if is_prose_file(path):  # There, `#` and `*` start titles and bullets.
        return key.startswith(("<!--", "-->", "{/*", "[//]:", "// ", ".. ")) and "::" not in key
    if key in ("#", "*", "--", "%") or key.startswith(_COMMENT_MARKS):
        return True
    if key[:2] in ("' ", '" ') and key.count(key[0]) == 1:  # A quote that opens no string.
        return True
    suffix = "." + path.rpartition(".")[2].lower()
    return any(
        key.startswith(m) and suffix in kinds.split() for m, kinds in _MARKS_BY_SUFFIX.items()
    )


def weight(keys: Iterable[str]) -> int:
    """How much text there is to recognise a place by."""
    return sum(len(key) - key.count(" ") for key in keys)


def is_data_file(path: str) -> bool:
    """In these files, values are what tells one stanza from the next."""
    return path.endswith(_DATA)


def is_prose_file(path: str) -> bool:
    path = path.lower()
    named_so = path.endswith((".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc", "readme"))
    return named_so and not _NOT_PROSE.search(path)


class Splice(NamedTuple):
    """Lines `start` up to `end` give way to `rows`, each a text and its line end."""

    start: int
    end: int
    rows: tuple[tuple[str, str], ...]


class LineIndex:
    """Finds runs of lines. Each distinct line becomes one character, for `str.find`."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._codes = {line: chr(n) for n, line in enumerate(dict.fromkeys(lines))}
        self._text = "".join(map(self._codes.__getitem__, lines))
        self._counts = Counter(lines)
        self._last = {line: at for at, line in enumerate(lines)}

    def __contains__(self, line: str) -> bool:
        return line in self._codes

    def find(self, run: Sequence[str], start: int, end: int) -> Iterator[int]:
        if not run or not all(map(self._codes.__contains__, run)):
            return
        needle = "".join(map(self._codes.__getitem__, run))
        # A line that stands only once leaves one place to look at, however long the file is.
        unique = next((at for at, line in enumerate(run) if self._counts[line] == 1), None)
        if unique is not None:
            only = self._last[run[unique]] - unique
            start, end = max(start, only), min(end, max(0, only + len(run)))
        while (start := self._text.find(needle, start, end)) >= 0:
            yield start
            start += 1


@dataclass(frozen=True, eq=False)
class Document:
    path: str
    lines: list[str]
    ends: list[str]
    """Each line's end. The last line has one here even if the file lacks it."""
    bom: str = ""
    final_newline: bool = True
    legacy: bool = False
    """It is not UTF-8. Its other bytes are kept as surrogates."""

    @classmethod
    def decode(cls, path: str, data: bytes) -> "Document":
        text = data.decode(errors="surrogateescape")
        bom = BOM if text.startswith(BOM) else ""
        *whole, rest = text.removeprefix(bom).split("\n")
        ends = ["\r\n" if line.endswith("\r") else "\n" for line in whole]
        lines = [line.removesuffix("\r") for line in whole]
        if rest:
            lines.append(rest)
            ends.append(ends[-1] if ends else "\n")
        return cls(path, lines, ends, bom, not rest, _UNDECODED.search(text) is not None)

    def encode(self) -> bytes:
        text = "".join(map(str.__add__, self.lines, self.ends))
        if self.lines and not self.final_newline:
            text = text.removesuffix(self.ends[-1])
        return (self.bom + text.removeprefix(self.bom)).encode(errors="surrogateescape")

    def spliced(self, splices: Iterable[Splice], final_newline: bool | None) -> "Document":
        lines: list[str] = []
        ends: list[str] = []
        done = 0
        for start, end, rows in sorted(splices):
            lines += [*self.lines[done:start], *(text for text, _ in rows)]
            ends += [*self.ends[done:start], *(ending for _, ending in rows)]
            done = end
        ended = self.final_newline if final_newline is None else final_newline
        lines, ends = lines + self.lines[done:], ends + self.ends[done:]
        return Document(self.path, lines, ends, self.bom, ended, self.legacy)

    def key(self, text: str) -> str:
        """The line as it is compared."""
        return fold(_as_shown(text) if self.legacy else text)

    def quoted_line(self, text: str) -> str:
        """The line that `text` quotes in an encoding that gpte cannot know, if just one fits."""
        key = self.key(text)
        if not self.legacy or key in self.loose or not key.translate(_WESTERN):
            return text
        fitting = self._undecoded.get(_without_letters(text), set())
        return next(iter(fitting)) if len(fitting) == 1 else text

    def keys_of(self, texts: Iterable[str]) -> list[str]:
        return [key for key in map(self.key, texts) if key]

    def holds(self, texts: Iterable[str]) -> bool:
        """Whether these lines stand together in the file, however they are spaced."""
        return next(self.loose.find(self.keys_of(texts), 0, len(self.lines)), None) is not None

    def filled_before(self, row: int) -> int:
        """How many lines above this one are not blank."""
        return bisect_left(self.filled, row)

    def spell(self, text: str) -> str:
        """A new line in the file's own encoding."""
        if not self.legacy or text.isascii() or _UNDECODED.search(text):
            return text
        try:
            if "\ufffd" not in text and self._encoding:
                return text.encode(self._encoding).decode(errors="surrogateescape")
        except UnicodeEncodeError:
            pass
        raise Rejected("The file is not UTF-8, so new lines must keep to ASCII.")

    def is_blob(self, prefix: str) -> bool:
        """Whether git's id for this file starts so, which proves a diff's line numbers."""
        return len(prefix) >= 7 and self._blob.startswith(prefix)

    def quote(self, start: int, end: int) -> str:
        lines = self.lines[max(0, start) : end]
        return "\n".join((_as_shown(line) if self.legacy else line)[:500] for line in lines)

    @cached_property
    def keys(self) -> list[str]:
        known = {line: self.key(line) for line in set(self.lines)}
        return [known[line] for line in self.lines]

    @cached_property
    def filled(self) -> list[int]:
        """The indexes of the lines that are not blank."""
        return [at for at, key in enumerate(self.keys) if key]

    @cached_property
    def filled_keys(self) -> list[str]:
        return [key for key in self.keys if key]

    @cached_property
    def exact(self) -> LineIndex:
        return LineIndex(self.lines)

    @cached_property
    def loose(self) -> LineIndex:
        """Over `filled_keys`."""
        return LineIndex(self.filled_keys)

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        """Where each key stands in `filled_keys`."""
        found = defaultdict(list)
        for at, key in enumerate(self.filled_keys):
            found[key].append(at)
        return dict(found)

    @cached_property
    def block_ends(self) -> dict[int, int]:
        """Where the block that a line opens ends, as far as headings have been looked up."""
        return {}

    @cached_property
    def sorted_keys(self) -> list[str]:
        return sorted(self.positions)

    @cached_property
    def openings(self) -> set[str]:
        return {opening(line) for line in set(self.lines) if line.strip()}

    @cached_property
    def indents(self) -> set[str]:
        return set(map(indent_of, self.openings))

    @cached_property
    def _undecoded(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for line in filter(_UNDECODED.search, self.lines):
            found[_without_letters(line)].add(line)
        return dict(found)

    @cached_property
    def _blob(self) -> str:
        data = self.encode()
        return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()

    @cached_property
    def _encoding(self) -> str | None:
        """Western text has its accents one or two at a time. Other encodings cannot be guessed."""
        text = "\n".join(self.lines)
        if re.search("[\udc80-\udcff]{3}", text):
            return None
        foreign = [line for line in self.lines if not line.isascii()]
        unicode = [line for line in foreign if not _UNDECODED.search(line)]
        if not unicode:
            return "cp1252"
        return "utf-8" if 2 * len(unicode) > len(foreign) else None
