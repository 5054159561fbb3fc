"""A compact map of the files that are not shown, so that the model knows what to ask for."""

import posixpath
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence

from bot.context.survey import Facts
from bot.context.view import fenced, label
from bot.text.tokens import estimate

DESCRIBED = 15
"""The likeliest files also have their definitions listed."""
MOST_NAMES = 8
MOST_FOLDERS = 30


def outline(files: Sequence[Facts], tokens: int) -> str:
    """Lists as many of the files as fit, best first, and counts the rest by folder."""
    files = sorted(files, key=lambda file: not file.opened)  # Those are only counted.
    folders = [_top_folder(file.path) for file in files]

    def text(count: int, most_folders: int) -> str:
        names = defaultdict(list)
        for place, file in enumerate(files[:count]):
            folder, name = posixpath.split(label(file.path))
            defined = (
                ", ".join(file.defined[:MOST_NAMES])
                if place < min(DESCRIBED, tokens // 150)
                else ""
            )
            names[folder].append(f"{name} ({defined})" if defined else name)
        rows = [f"{folder or '.'}/: {', '.join(sorted(names[folder]))}" for folder in sorted(names)]
        if rest := Counter(folders[count:]):
            counts = sorted(rest.most_common(most_folders))
            where = "".join(f", {n} in {label(folder)}/" for folder, n in counts)
            rows.append(f"{len(files) - count} more{where}")
        listing = fenced("\n".join(rows))
        return f"## Other files, not shown\n{listing}"

    most_folders = min(MOST_FOLDERS, tokens // 60)
    counts = range(min(sum(file.opened for file in files), tokens) + 1)
    fitting = bisect_right(counts, tokens, key=lambda n: estimate(text(n, most_folders)))
    return text(fitting - 1, most_folders) if files and fitting else ""


def _top_folder(path: str) -> str:
    return "/".join(path.split("/")[:-1][:2]) or "."
