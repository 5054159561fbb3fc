"""The model's requests to see more, and their answers.

Refusals and misses are said in the answer, so that the model can go on.
"""

import posixpath
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bot.context.scope import Scope
from bot.context.view import View, fenced, joined, label, show
from bot.project.definitions import split_lines
from bot.project.file_kinds import LARGE, is_noise, is_noise_name, kind_of, not_text
from bot.text.decoding import as_text
from bot.text.tokens import estimate
from bot.tree import SUBMODULE, SYMLINK

_REQUEST = re.compile(
    r"(?:[-*] |\d+[.)] )?\**(?P<verb>read|search|list|ls|cat|open|view|grep|find)"
    r"\**:?\**\s+(?P<rest>.+)",
    re.IGNORECASE,
)
_RANGE = re.compile(
    r"(?P<path>.+?)(?:: ?L?|#L|,? \(?lines? | (?=\d+-))(?P<first>\d{1,9})"
    r"(?P<to> ?(?:[-\u2013:,]|\.\.|to) ?L?(?P<last>\d{1,9}|end)?)?\)?",
    re.IGNORECASE,
)
AROUND = 30
"""Lines either side, when one line is asked for."""
LAST_LINE = 999_999_999

MOST_LOOKUPS = 20
MOST_HITS = 60
HITS_PER_FILE = 8
MOST_ENTRIES = 300
HIT_WIDTH = 200

Answer = Callable[[int], View]
"""Gives as much as fits in so many tokens."""


@dataclass(frozen=True)
class Lookup:
    verb: Literal["read", "search"]
    target: str
    lines: tuple[int, int] | None = None

    def __str__(self) -> str:
        if not self.lines:
            return f"{self.verb} {self.target}"
        first, last = self.lines
        return f"{self.verb} {self.target}:{first}-{'' if last == LAST_LINE else last}"


def parse_lookup_block(body: str) -> list[Lookup]:
    """The look-ups in the text between a `lookup` block's fences. Other lines are skipped."""
    found = (_parse(line.strip()) for line in body.split("\n"))
    return list(dict.fromkeys(filter(None, found)))


def _parse(line: str) -> Lookup | None:
    found = _REQUEST.fullmatch(_unquoted(line)) if len(line) < 1000 else None
    if not found:
        return None
    if found["verb"].lower() in ("search", "grep", "find"):
        return Lookup("search", _unquoted(found["rest"]))
    rest = _unquoted(re.sub(r"\s+(#|//) .*", "", found["rest"]))
    ranged = _RANGE.fullmatch(rest)
    if not ranged:
        return Lookup("read", rest)
    first = int(ranged["first"])
    if ranged["to"]:
        last = int(ranged["last"]) if (ranged["last"] or "").isdigit() else LAST_LINE
    else:
        first, last = first - AROUND, first + AROUND
    lines = max(1, min(first, last)), max(1, first, last)
    return Lookup("read", _unquoted(ranged["path"]), lines)


def _unquoted(text: str) -> str:
    quoted = len(text) > 2 and text[0] in "`\"'" and text[-1] == text[0]
    return text[1:-1] if quoted and text[0] not in text[1:-1] else text


@dataclass
class Hits:
    rows: list[str] = field(default_factory=list)
    lines: int = 0


def look_up(scope: Scope, lookups: Sequence[Lookup], *, tokens: int) -> View:
    asked = list(dict.fromkeys(lookups))
    skipped = ""
    if len(asked) > MOST_LOOKUPS:
        skipped = _note(f"Only the first {MOST_LOOKUPS} look-ups were answered.")(tokens).text
        asked = asked[:MOST_LOOKUPS]
    hits = _search(scope, [lookup.target for lookup in asked if lookup.verb == "search"])
    answers = [
        _found(lookup, hits[lookup.target]) if lookup.verb == "search" else _read(scope, lookup)
        for lookup in asked
    ]
    # The shortest go first, so that a long file cannot crowd out the rest.
    room = tokens - estimate(skipped)
    views = [answer(room) for answer in answers]
    by_length = sorted(range(len(views)), key=lambda n: len(views[n].text))
    for done, n in enumerate(by_length):
        views[n] = answers[n](room // (len(views) - done))
        room -= estimate(views[n].text)
    return joined([*views, View(skipped, ())])


def _read(scope: Scope, lookup: Lookup) -> Answer:
    path = posixpath.normpath(lookup.target.replace("\\", "/")).lstrip("/") or "."
    path = lookup.target if scope.tree.entry(lookup.target) else path
    entry = scope.tree.entry(path)
    if not entry and (entries := _entries(scope, "" if path == "." else f"{path}/")):
        return _rows(f"{label(path)}/ (folder)", entries[:MOST_ENTRIES], len(entries))
    if path.split("/")[0] == "..":
        return _refusal(lookup, "outside the repository")
    if reason := scope.hidden(path):
        return _refusal(lookup, reason)
    if not entry:
        return _note(f"{label(str(lookup))}: no such file.{_similar(scope, path)}")
    if not scope.is_file(path):
        kinds = {SYMLINK: "a symbolic link", SUBMODULE: "a submodule"}
        return _refusal(lookup, kinds.get(entry.mode, "too large"))
    data = scope.tree.read(path)
    if reason := not_text(data):
        return _refusal(lookup, reason)
    lines = split_lines(data)
    first, last = lookup.lines or (1, len(lines))
    if first > len(lines):
        return _note(f"{label(str(lookup))}: the file has only {len(lines)} lines.")
    return _excerpt(path, lines, first, min(last, len(lines)))


def _excerpt(path: str, lines: list[bytes], first: int, last: int) -> Answer:
    def cut(count: int) -> View:
        end = first + count - 1
        view = show(path, lines, ((first, end),)) if count else View("", ())
        note = f"Lines {end + 1}-{last} of {label(path)} did not fit.\n\n" if end < last else ""
        return View(view.text + note, view.shown)

    return lambda tokens: _most(cut, min(last - first + 1, tokens), tokens)


def _entries(scope: Scope, folder: str) -> list[str]:
    inside = [path for path in scope.paths() if path.startswith(folder)]
    # Each file is opened, since one that holds a credential is not even named.
    names = [path.removeprefix(folder).partition("/") for path, _ in scope.read(inside)]
    folders = Counter(name for name, slash, _ in names if slash)
    counted = [f"{label(name)}/ ({n} file{'s' * (n > 1)})" for name, n in sorted(folders.items())]
    return counted + sorted(label(name) for name, slash, _ in names if not slash)


def _similar(scope: Scope, path: str) -> str:
    from rapidfuzz import fuzz, process  # Slow to import, and rarely needed.

    paths, name = scope.paths(), posixpath.basename(path)
    namesakes = [other for other in paths if posixpath.basename(other) == name]
    cutoff = 0 if namesakes else 75
    near = process.extract(
        path, namesakes or paths, scorer=fuzz.ratio, limit=3, score_cutoff=cutoff
    )
    visible = [label(other) for other, _ in scope.read(match[0] for match in near)]
    return f" Nearest: {', '.join(visible)}" if visible else ""


def _search(scope: Scope, texts: list[str]) -> dict[str, Hits]:
    """One pass for all the searches, with source code before tests and docs."""
    found = {text: Hits() for text in texts}
    if not texts:
        return found
    paths = [p for p in scope.paths() if not is_noise_name(p) and scope.size(p) <= LARGE]
    order = ("source", "config", "test", "docs", "data")
    for path, data in scope.read(sorted(paths, key=lambda p: (order.index(kind_of(p)), p))):
        if is_noise(path, data):
            continue
        content = as_text(data)
        lowered = content.lower()
        for text, hits in found.items():
            if (needle := text.lower()) not in lowered:
                continue
            numbers = [n for n, line in enumerate(lowered.split("\n")) if needle in line]
            hits.lines += len(numbers)
            if len(hits.rows) < MOST_HITS:
                lines = content.split("\n")
                rows = (f"{label(path)}:{n + 1}: {_around(lines[n], needle)}" for n in numbers)
                hits.rows += [row for row, _ in zip(rows, range(HITS_PER_FILE), strict=False)]
    return found


def _around(line: str, needle: str) -> str:
    start = 0 if len(line) <= HIT_WIDTH else max(0, line.lower().find(needle) - HIT_WIDTH // 2)
    return line[start : start + HIT_WIDTH].strip()


def _found(lookup: Lookup, hits: Hits) -> Answer:
    if not hits.lines:
        return _note(f"{label(str(lookup))}: no matches.")
    return _rows(label(str(lookup)), hits.rows, hits.lines)


def _rows(heading: str, rows: list[str], total: int) -> Answer:
    def cut(count: int) -> View:
        part = f" ({count} of {total})" if count < total else ""
        listing = fenced("\n".join(rows[:count]))
        return View(f"## {heading}{part}\n{listing}\n", ())

    return lambda tokens: _most(cut, len(rows), tokens)


def _refusal(lookup: Lookup, reason: str) -> Answer:
    return _note(f"{label(str(lookup))}: not shown, because it is {reason}.")


def _note(text: str) -> Answer:
    return lambda tokens: _most(lambda _: View(f"{text}\n\n", ()), 0, tokens)


def _most(cut: Callable[[int], View], count: int, tokens: int) -> View:
    """The longest cut, of up to `count` lines, that fits."""
    if estimate((whole := cut(count)).text) <= tokens:
        return whole
    fitting = bisect_right(range(count), tokens, key=lambda n: estimate(cut(n).text))
    return cut(fitting - 1) if fitting else View("", ())
