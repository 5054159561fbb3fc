#!/usr/bin/env python3
"""Score gpte, `git apply` and GNU `patch` on the same cases, and print a Markdown table.

The two programs read only unified diffs. They are handed each fenced diff by itself, and told
how many folders to strip, which is more help than gpte gets.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from score_edits import Record, classify, read_tree

from bot.work.apply_reply import apply_reply

NOUNS = {"udiff": "diffs", "search_replace": "SEARCH/REPLACE", "whole": "whole files"}


def gnu_patch(directory: Path, reply: str) -> None:
    quiet = ["--force", "--no-backup-if-mismatch", "--reject-file=-"]
    feed(["patch", "--fuzz=3", "-l", *quiet], directory, reply)


def git_apply(directory: Path, reply: str) -> None:
    feed(["git", "apply", "--recount"], directory, reply)


def feed(command: list[str], directory: Path, reply: str) -> None:
    blocks = re.findall(r"^```diff\n(.*?)(?:^```$|\Z)", reply, re.MULTILINE | re.DOTALL)
    for patch in blocks or [reply]:
        strip = "-p1" if re.search(r"^(--- a|\+\+\+ b)/", patch, re.MULTILINE) else "-p0"
        subprocess.run([*command, strip], cwd=directory, input=patch.encode(), capture_output=True)


def score(applier: Callable[[Path, str], object], case: Record) -> str:
    before = {path: text.encode() for path, text in case["files"].items()}
    after = (case["files"] | case["expected"]).items()
    with tempfile.TemporaryDirectory() as folder:
        for path, data in before.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(data)
        applier(Path(folder), case["reply"])
        got = read_tree(Path(folder))
    return classify(before, {path: text.encode() for path, text in after if text is not None}, got)


APPLIERS: list[tuple[str, Callable[[Path, str], object], str]] = [
    ("gpte", apply_reply, "udiff"),
    ("gpte", apply_reply, "search_replace"),
    ("gpte", apply_reply, "whole"),
    ("GNU `patch --fuzz=3 -l`", gnu_patch, "udiff"),
    ("`git apply --recount`", git_apply, "udiff"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="JSON Lines from make_edit_cases.py")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    args = parser.parse_args()
    with args.cases.open(encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines]
    print("| Applier | Cases | Exact | Missed | Wrong file written |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(args.jobs) as pool:
        for name, applier, form in APPLIERS:
            chosen = [case for case in cases if case["format"] == form]
            counts = Counter(pool.map(partial(score, applier), chosen, chunksize=8))
            shares = (f"{counts[key] / len(chosen):.1%}" for key in ("exact", "missed", "wrong"))
            print(f"| {name} | {len(chosen)} {NOUNS[form]} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
