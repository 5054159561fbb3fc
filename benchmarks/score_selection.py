"""Score file selection on "issue text -> the lines that the real fix changed".

    python benchmarks/score_selection.py selection.jsonl --tokens 8000
    python benchmarks/score_selection.py selection.jsonl -- other-tool --issue {}

Scores `gpte select`, or the command after `--`, and a BM25 baseline on the same cases. The command
runs inside the release, with {} replaced by a file that holds the issue. It prints
{"files": [{"path": ..., "lines": [[first, last], ...]}, ...]}, best first.

A case is a line of JSON: {"id", "package", "version", "issue", "lines": {PATH: [NUMBER, ...]}}.
make_selection_cases.py makes such cases from git history.

topK     every file of the real fix is among the first K
visible  every line that the real fix changed is shown within four characters for each of
         `--tokens`, which this script counts itself. gpte is given the same number as its budget

A selector that fails scores a miss, and the exit status is then 1.
"""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from bm25 import bm25
from releases import checkout

Row = dict[str, Any]
Selector = Callable[[Path, str], list[Row]]
CHARACTERS_PER_TOKEN = 4
GPTE = [sys.executable, "-I", "-m", "bot", "select", "--prompt-file", "{}", "--json"]


def run(command: list[str], tree: Path, issue: str) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "issue.md")
        path.write_bytes(issue.encode())
        argv = [word.replace("{}", str(path)) for word in command]
        done = subprocess.run(argv, cwd=tree, capture_output=True, timeout=600, check=False)
    if done.returncode:
        raise RuntimeError(f"exit {done.returncode}: {done.stderr.decode(errors='replace')[-300:]}")
    return list(json.loads(done.stdout)["files"])


def shown(tree: Path, files: list[Row], tokens: int) -> set[tuple[str, int]]:
    """The (path, line number) pairs that fit in the allowance, in the selector's order."""
    seen: set[tuple[str, int]] = set()
    left = CHARACTERS_PER_TOKEN * tokens
    for file in files:
        lines = (tree / file["path"]).read_bytes().split(b"\n")
        for first, last in file.get("lines") or [(1, len(lines))]:
            for number, line in enumerate(lines[first - 1 : last], first):
                left -= len(line) + 1
                if left < 0:
                    return seen
                seen.add((file["path"], number))
    return seen


def score(selector: Selector, tokens: int, case: Row) -> Row:
    """The rank is that of the worst-placed file of the fix, or None if one is missing."""
    tree = checkout(case["package"], case["version"])
    result: Row = {"id": case["id"], "half": case["half"], "rank": None, "visible": False}
    try:
        files = selector(tree, case["issue"])
        paths = [file["path"] for file in files]
        if set(case["lines"]) <= set(paths):
            result["rank"] = 1 + max(paths.index(path) for path in case["lines"])
        wanted = {(path, n) for path, numbers in case["lines"].items() for n in numbers}
        result["visible"] = wanted <= shown(tree, files, tokens)
    except Exception as error:  # One broken case must not lose the whole run.
        result["error"] = f"{type(error).__name__}: {error}"
        print(f"{case['id']}: {result['error']}", file=sys.stderr)
    return result


def summarise(results: list[Row]) -> Row:
    def share(count: int) -> float:
        return round(100 * count / len(results), 1)

    ranks = [result["rank"] for result in results if result["rank"]]
    return {
        "cases": len(results),
        "errors": sum("error" in result for result in results),
        **{f"top{k}": share(sum(rank <= k for rank in ranks)) for k in (1, 5, 10)},
        "visible": share(sum(result["visible"] for result in results)),
    }


def load(path: Path, limit: int | None) -> list[Row]:
    """Ordered by the hash of their ids, the first half are the cases that weights are tuned on."""
    cases = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    cases.sort(key=lambda case: hashlib.sha256(case["id"].encode()).digest())
    for place, case in enumerate(cases):
        case["half"] = "tuning" if place < len(cases) / 2 else "held out"
    return sorted(cases[:limit], key=lambda case: (case["package"], case["version"]))


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", type=Path, help="a .jsonl file of cases")
    parser.add_argument("--tokens", type=int, default=8000, help="the budget")
    parser.add_argument("--limit", type=int, help="score a fixed sample of this size")
    parser.add_argument("--jobs", type=int, default=1, help="cases at once")
    parser.add_argument("--json", action="store_true", help="print JSON, with each case's result")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args, command = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    name = Path(command[0]).name if command else "gpte"
    if command and Path(command[0]).parent != Path():
        command[0] = str(Path(command[0]).absolute())  # It runs in another folder.

    cases = load(args.cases, args.limit)
    releases = {(case["package"], case["version"]) for case in cases}
    selector = partial(run, command or [*GPTE, "--tokens", str(args.tokens)])
    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(lambda release: checkout(*release), releases))
        results = {name: list(pool.map(partial(score, selector, args.tokens), cases))}
    results["BM25"] = [score(bm25, args.tokens, case) for case in cases]

    table = [
        {"selector": name, "half": half, **summarise(part)}
        for name, rows in results.items()
        for half in ("tuning", "held out", "both")
        if (part := [row for row in rows if half in (row["half"], "both")])
    ]
    if args.json:
        print(json.dumps({"summary": table, "results": results}))
    else:
        for cells in [list(row) for row in table[:1]] + [list(row.values()) for row in table]:
            print("".join(f"{cell:<10}" for cell in cells).rstrip())
    return int(any(row["errors"] for row in table))


if __name__ == "__main__":
    sys.exit(main())
