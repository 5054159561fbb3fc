"""Answers look-ups. A refusal, a miss or a cut is said in the text, so that the model can go on."""

import posixpath
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from bot.context.lookups import LAST_LINE, Grep, Lookup, grep_of, next_page
from bot.context.scope import Scope
from bot.context.search import Hit, Matcher, Place, defined, is_under, line_matcher, search
from bot.context.view import View, fenced, joined, label, show
from bot.project.definitions import split_lines
from bot.project.file_kinds import not_text
from bot.text.decoding import as_text
from bot.text.tokens import estimate
from bot.tree import SUBMODULE, SYMLINK

MOST_LOOKUPS = 20
MOST_HITS = 60
MOST_ENTRIES = 300
MOST_DEFINITIONS = 5
MOST_CONTEXT = 100
HIT_WIDTH = 200
GREP_USAGE = "grep [-iFw] [-A N] [-B N] [-C N] [--skip N] 'PATTERN' [PATH...]"
OR_GREP = "For a pattern or a path, write: grep 'PATTERN' PATH"

Answer = Callable[[int], View]
"""Gives as much as fits in so many tokens."""


def look_up(scope: Scope, lookups: Sequence[Lookup], *, tokens: int) -> View:
    asked = list(dict.fromkeys(lookups))
    answers = _answers(scope, asked[:MOST_LOOKUPS])
    if len(asked) > MOST_LOOKUPS:
        answers.append(
            _note(f"Only the first {MOST_LOOKUPS} were answered. Ask for the rest again.")
        )
    # The shortest go first, so that a long file cannot crowd out the rest.
    views = [answer(tokens) for answer in answers]
    by_length = sorted(range(len(views)), key=lambda n: len(views[n].text))
    for done, n in enumerate(by_length):
        views[n] = answers[n](tokens // (len(views) - done))
        tokens -= estimate(views[n].text)
    return joined(views)


def _answers(scope: Scope, asked: list[Lookup]) -> list[Answer]:
    answers: dict[Lookup, Answer] = {}
    greps: dict[Lookup, Grep] = {}
    basic: dict[Lookup, Grep] = {}
    for lookup in asked:
        if lookup.verb == "read":
            answers[lookup] = _read(scope, lookup)
        elif lookup.verb != "define":
            with suppress(ValueError):
                basic[lookup] = _usable(scope, grep_of(lookup, basic=True))
            try:
                greps[lookup] = _usable(scope, grep_of(lookup))
            except ValueError as error:
                answers[lookup] = _remark(lookup, f"{label(str(error))}. Write: {GREP_USAGE}")
    hits = search(scope, [*greps.values(), *basic.values()])
    # Models write both kinds of pattern, and the wrong reading must not give "no matches".
    for lookup, grep in basic.items():
        if hits[grep] and not (lookup in greps and hits[greps[lookup]]):
            greps[lookup] = grep
    for lookup, grep in greps.items():
        answers[lookup] = _matches(scope, lookup, grep, hits[grep])
    names = [lookup.target for lookup in asked if lookup.verb == "define"]
    for name, places in defined(scope, names).items():
        answers[Lookup("define", name)] = _definitions(scope, Lookup("define", name), places)
    return [answers[lookup] for lookup in asked]


def _read(scope: Scope, lookup: Lookup) -> Answer:
    path = lookup.target
    if not scope.tree.entry(path):
        path = posixpath.normpath(path.replace("\\", "/")).lstrip("/") or "."
    entry = scope.tree.entry(path)
    if not entry and (entries := _entries(scope, "" if path == "." else f"{path}/")):
        return _listing(f"{path}/", entries, lookup.lines)
    if path.split("/")[0] == "..":
        return _refusal(lookup, "outside the repository")
    if reason := scope.hidden(path):
        return _refusal(lookup, reason)
    if not entry:
        return _remark(lookup, f"no such file.{_similar(scope, path)}")
    if not scope.is_file(path):
        kinds = {SYMLINK: "a symbolic link", SUBMODULE: "a submodule"}
        return _refusal(lookup, kinds.get(entry.mode, "too large"))
    data = scope.tree.read(path)
    if reason := not_text(data):
        return _refusal(lookup, reason)
    lines = split_lines(data)
    first, last = lookup.lines or (1, len(lines))
    if first > len(lines):
        return _remark(lookup, f"the file has only {len(lines)} lines.")
    return _excerpt(path, lines, first, min(last, len(lines)))


def _excerpt(path: str, lines: list[bytes], first: int, last: int) -> Answer:
    def cut(count: int) -> View:
        end = first + count - 1
        view = show(path, lines, ((first, end),)) if count else View("", ())
        if end == last:
            return view
        missing = f"Lines {end + 1}-{last} of {label(path)} did not fit"
        return View(view.text + _more(missing, Lookup("read", path, (end + 1, last))), view.shown)

    return lambda tokens: _most(cut, min(last - first + 1, tokens), tokens)


def _entries(scope: Scope, folder: str) -> list[str]:
    inside = [path for path in scope.paths() if path.startswith(folder)]
    # Each file is opened, since one that holds a credential is not even named.
    names = [path.removeprefix(folder).partition("/") for path, _ in scope.read(inside)]
    folders = Counter(name for name, slash, _ in names if slash)
    counted = [f"{label(name)}/ ({n} file{'s' * (n > 1)})" for name, n in sorted(folders.items())]
    return counted + sorted(label(name) for name, slash, _ in names if not slash)


def _listing(folder: str, entries: list[str], span: tuple[int, int] | None) -> Answer:
    first, last = span or (1, len(entries))
    rows = entries[first - 1 : last]

    def cut(count: int) -> View:
        text = _rows(f"{label(folder)} (folder)", rows[:count])
        if count < len(rows):
            rest = Lookup("read", folder, (first + count, LAST_LINE))
            text += _more(f"{len(rows) - count} more entries did not fit", rest)
        return View(text, ())

    return lambda tokens: _most(cut, min(len(rows), MOST_ENTRIES), tokens)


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


def _usable(scope: Scope, grep: Grep) -> Grep:
    """A slip must not read as "no matches"."""
    line_matcher(grep)
    paths = scope.paths()
    for glob in (*grep.paths, *grep.names):
        if not any(is_under(path, glob) for path in paths):
            raise ValueError(f"{glob} is no file or folder that may be searched")
    return replace(grep, before=min(grep.before, MOST_CONTEXT), after=min(grep.after, MOST_CONTEXT))


def _matches(scope: Scope, lookup: Lookup, grep: Grep, hits: list[Hit]) -> Answer:
    page = hits[grep.skip : grep.skip + MOST_HITS]
    if not hits and lookup.verb == "search":
        return _remark(lookup, f"no matches for all of that as plain text. {OR_GREP}")
    if not page:
        return _remark(lookup, f"there are only {len(hits)} matches." if hits else "no matches.")
    contents = scope.read(dict.fromkeys(hit.path for hit in page))
    files = {path: as_text(data).removesuffix("\n").split("\n") for path, data in contents}
    matches = line_matcher(grep)

    def cut(count: int) -> View:
        text = _rows(label(str(lookup)), _hit_rows(page[:count], files, grep, matches))
        if (done := grep.skip + count) < len(hits):
            missing = f"{len(hits) - done} of {len(hits)} matches did not fit"
            text += _more(missing, next_page(lookup, done))
        return View(text, ())

    return lambda tokens: _most(cut, len(page), tokens)


def _hit_rows(
    hits: list[Hit], files: dict[str, list[str]], grep: Grep, matches: Matcher
) -> list[str]:
    """As grep prints them. With lines of context, the path stands once, above each group."""
    if not (grep.before or grep.after):
        texts = {hit: _narrowed(files[hit.path][hit.line - 1], matches) for hit in hits}
        return [f"{label(hit.path)}:{hit.line}: {text.strip()}" for hit, text in texts.items()]
    rows: list[str] = []
    path, done = "", 0
    for hit in hits:
        lines = files[hit.path]
        first = max(hit.line - grep.before, 1)
        last = min(hit.line + grep.after, len(lines))
        if hit.path == path and first <= done + 1:
            first = done + 1
        else:
            rows.append(f"-- {label(hit.path)}")
        for number in range(first, last + 1):
            line = lines[number - 1]
            rows.append(f"{number}{':' if matches(line) else '-'}{_narrowed(line, matches)}")
        path, done = hit.path, last
    return rows


def _narrowed(line: str, matches: Matcher) -> str:
    """A long line's part that holds the match, with a mark at each cut."""
    if len(line) <= HIT_WIDTH:
        return line
    starts = range(0, len(line), HIT_WIDTH // 2)
    start = next((n for n in starts if matches(line[n : n + HIT_WIDTH])), 0)
    end = start + HIT_WIDTH
    return "[…]" * (start > 0) + line[start:end] + "[…]" * (end < len(line))


def _definitions(scope: Scope, lookup: Lookup, places: list[Place]) -> Answer:
    if not places:
        return _remark(lookup, "no definition was found. A `search` finds any mention.")
    paths = dict.fromkeys(place.path for place in places[:MOST_DEFINITIONS])
    files = {path: split_lines(data) for path, data in scope.read(paths)}

    def cut(count: int) -> View:
        view = joined(show(p.path, files[p.path], ((p.first, p.last),)) for p in places[:count])
        rest = [Lookup("read", p.path, (p.first, p.last)) for p in places[count:]]
        if not rest:
            return view
        rows = [label(str(read)) for read in rest[:MOST_LOOKUPS]]
        if len(rest) > len(rows):
            rows.append(f"and {len(rest) - len(rows)} more: name the class too, as in Cart.total")
        listing = _rows(f"{label(str(lookup))}: not shown, for lack of room", rows)
        return View(view.text + listing, view.shown)

    return lambda tokens: _most(cut, min(len(places), MOST_DEFINITIONS), tokens)


def _rows(heading: str, rows: list[str]) -> str:
    listing = fenced("\n".join(rows))
    return f"## {heading}\n{listing}\n"


def _more(missing: str, lookup: Lookup) -> str:
    return f"{missing}. To go on: {label(str(lookup))}\n\n"


def _refusal(lookup: Lookup, reason: str) -> Answer:
    return _remark(lookup, f"not shown, because it is {reason}.")


def _remark(lookup: Lookup, text: str) -> Answer:
    return _note(f"{label(str(lookup))}: {text}")


def _note(text: str) -> Answer:
    return lambda tokens: _most(lambda _: View(f"{text}\n\n", ()), 0, tokens)


def _most(cut: Callable[[int], View], count: int, tokens: int) -> View:
    """The longest cut, of up to `count` lines or the like, that fits."""
    if estimate((whole := cut(count)).text) <= tokens:
        return whole
    fitting = bisect_right(range(count), tokens, key=lambda n: estimate(cut(n).text))
    return cut(fitting - 1) if fitting else View("", ())
