"""Make selection cases from the fixes in git repositories, in any language.

    python benchmarks/make_selection_cases.py CLONE... --each 40 > commits.jsonl

A case is a recent commit that says "fix", explains itself, and changes up to 60 lines in up to four
existing source files. Its message stands in for the issue. A message is written after the fix, so
it names the right code more often than an issue does.
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from releases import git
from unidiff.patch import PatchedFile, PatchSet

from bot.project.file_kinds import is_noise_name, kind_of

SHORTEST_MESSAGE = 200
MOST_FILES = 4
MOST_LINES = 60
TRAILER = re.compile(r"(?m)^[\w-]+-(?i:by|id|on|result|submit): .*\n?")


def cases(clone: Path) -> Iterator[dict[str, Any]]:
    log = git(clone, "log", "--no-merges", "--min-parents=1", "-z", "--format=%H %B")
    for entry in log.split("\0")[:-1]:
        commit, _, message = entry.partition(" ")
        message = TRAILER.sub("", message).strip()
        if len(message) < SHORTEST_MESSAGE or not re.search(r"(?i)\bfix", message):
            continue
        if lines := changed_lines(clone, commit):
            parent = git(clone, "rev-parse", f"{commit}^").strip()
            case = {"id": commit, "package": f"git:{clone}", "version": parent}
            yield case | {"issue": message, "lines": lines}


def changed_lines(clone: Path, commit: str) -> dict[str, list[int]]:
    """By source file, as numbered before the commit. Empty if the commit is no small fix."""
    names = git(clone, "diff", "--name-only", "--no-renames", "-z", f"{commit}^", commit)
    paths = [path for path in names.split("\0")[:-1] if kind_of(path) == "source"]
    if not 0 < len(paths) <= MOST_FILES or any(map(is_noise_name, paths)):
        return {}
    diff = git(clone, "diff", "--text", "-U0", "--no-renames", f"{commit}^", commit, "--", *paths)
    patch = PatchSet(diff)
    if patch.added_files or patch.removed_files or patch.added + patch.removed > MOST_LINES:
        return {}
    found = {
        file.path: touched(file, git(clone, "show", f"{commit}^:{file.path}")) for file in patch
    }
    return {path: numbers for path, numbers in found.items() if numbers}


def touched(file: PatchedFile, before: str) -> list[int]:
    """The lines that were removed, or that lines were added below. Rust's own tests don't count."""
    code = re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", before)[0]
    numbers: set[int] = set()
    for hunk in file:
        first = max(hunk.source_start, 1)
        numbers.update(range(first, first + max(hunk.source_length, 1)))
    lines = code.split("\n")
    return sorted(number for number in numbers if number < len(lines))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--each", type=int, default=40, help="cases from each repository")
    args = parser.parse_args()
    for clone in args.clones:
        for case in islice(cases(clone.resolve()), args.each):
            sys.stdout.write(json.dumps(case) + "\n")


if __name__ == "__main__":
    main()
