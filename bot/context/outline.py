"""Where else to look: the likeliest definitions and files that are not shown."""

import posixpath
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence

from bot.context.packing import Candidate
from bot.context.passages import Passage
from bot.context.survey import Facts
from bot.context.view import View, fenced, label
from bot.text.tokens import estimate

TOKENS_FOR_EACH_DEFINITION = 30
"""One takes about half of this, which leaves the rest to the names of files."""
MOST_FROM_ONE_FILE = 8
MOST_FOLDERS = 30


def outline(
    candidates: Sequence[Candidate], view: View, others: Sequence[Facts], tokens: int
) -> str:
    """`others` are the files that are not in the view, best first. Those that fit are named."""
    unseen = _unseen_definitions(candidates, view)[: max(tokens, 0) // TOKENS_FOR_EACH_DEFINITION]
    while unseen and estimate("\n".join(_definition_rows(unseen))) > tokens * 2 // 3:
        unseen.pop()
    described = {path for path, _ in unseen}
    # A file that was not opened may hold a credential, so it is only counted.
    files = sorted((f for f in others if f.path not in described), key=lambda f: not f.opened)
    folders = [_top_folder(file.path) for file in files]
    definition_rows = _definition_rows(unseen)

    def text(count: int) -> str:
        rows = [*definition_rows, *_file_rows(files[:count])]
        if rest := Counter(folders[count:]):
            counts = sorted(rest.most_common(min(MOST_FOLDERS, tokens // 120)))
            where = "".join(f", {n} in {label(folder)}/" for folder, n in counts)
            rows.append(f"{len(files) - count} more files{where}")
        listing = fenced("\n".join(rows))
        return f"## Not shown: where else to look\n{listing}"

    counts = range(min(sum(file.opened for file in files), tokens) + 1)
    fitting = bisect_right(counts, tokens, key=lambda n: estimate(text(n)))
    return text(fitting - 1) if fitting and (files or unseen) else ""


def _unseen_definitions(candidates: Sequence[Candidate], view: View) -> list[tuple[str, Passage]]:
    shown = {file.path: file.lines for file in view.shown}
    found: list[tuple[float, str, Passage]] = []
    for candidate in candidates:
        path = candidate.file.path
        ranges = shown.get(path, ())
        if ranges is None or candidate.sample is not None:
            continue
        own = [
            (candidate.chance * share, path, passage)
            for reading, share in zip(candidate.file.readings, candidate.shares, strict=True)
            if (passage := reading.passage).name
            and not any(first <= passage.last <= last for first, last in ranges)
        ]
        found += sorted(own, key=lambda row: -row[0])[:MOST_FROM_ONE_FILE]
    return [(path, passage) for _, path, passage in sorted(found, key=lambda row: -row[0])]


def _definition_rows(unseen: Sequence[tuple[str, Passage]]) -> list[str]:
    by_file = defaultdict(list)
    for path, passage in unseen:
        name = f"{passage.owner}.{passage.name}".removeprefix(".")
        by_file[path].append(f"{label(name)} {passage.first}-{passage.last}")
    return [f"{label(path)}: {', '.join(names)}" for path, names in by_file.items()]


def _file_rows(files: Sequence[Facts]) -> list[str]:
    names = defaultdict(list)
    for file in files:
        folder, name = posixpath.split(label(file.path))
        names[folder].append(name)
    return [f"{folder or '.'}/: {', '.join(sorted(names[folder]))}" for folder in sorted(names)]


def _top_folder(path: str) -> str:
    return "/".join(path.split("/")[:-1][:2]) or "."
