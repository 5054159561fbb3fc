"""The baseline for selection: Okapi BM25 over whole source files, with tests left out."""

import math
import re
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any

from releases import git

from bot.project.file_kinds import kind_of

K1, B = 1.2, 0.75


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


@lru_cache(maxsize=1)
def documents(tree: Path) -> dict[str, Counter[str]]:
    paths = git(tree, "ls-files", "-z").split("\0")[:-1]
    return {
        path: Counter(words(f"{path} {(tree / path).read_text('utf-8', 'replace')}"))
        for path in paths
        if kind_of(path) == "source"
    }


def bm25(tree: Path, issue: str) -> list[dict[str, Any]]:
    files = documents(tree)
    lengths = {path: counts.total() for path, counts in files.items()}
    usual = sum(lengths.values()) / len(files)
    scores = dict.fromkeys(files, 0.0)
    for word, repeats in Counter(words(issue)).items():
        holders = {path: counts[word] for path, counts in files.items() if word in counts}
        rarity = math.log(1 + (len(files) - len(holders) + 0.5) / (len(holders) + 0.5))
        for path, count in holders.items():
            damping = K1 * (1 - B + B * lengths[path] / usual)
            scores[path] += repeats * rarity * count / (count + damping)
    return [{"path": path} for path in sorted(scores, key=lambda path: -scores[path])[:100]]
