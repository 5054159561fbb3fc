#!/usr/bin/env python3
"""Measure the CPU time of placing edits: a corpus's median case, and large repetitive files."""

import argparse
import json
import statistics
import time
from pathlib import Path

from bot.edits import apply, parse
from bot.tree import File, MemoryTree

STYLES = ("exact", "unindented", "misremembered", "numbered", "ambiguous", "invented")


def repetitive(lines: int, hunks: int, style: str) -> tuple[MemoryTree, str]:
    """A file of ten-line functions that differ only in their names, and a reply that edits it."""
    body = ["    # Add up the order.", *["    total += step(order)"] * 6, "    return total", ""]
    count = lines // 10
    text = "".join("\n".join([f"def order_{n}(order):", *body, ""]) for n in range(count))
    reply = ["```diff", "--- a/orders.py", "+++ b/orders.py"]
    for n in range(0, count, count // hunks):
        context = [f"def order_{n}(order):", body[0]]
        hunk = [*(" " + line for line in context), "-" + body[1], "+    total = 0", " " + body[1]]
        if style == "unindented":
            hunk = [line[0] + line[1:].lstrip() for line in hunk]
        elif style == "misremembered":
            hunk[1] = hunk[1].replace("order", "ordr")
        elif style == "invented":
            hunk[2] = "-    total -= refund(order)"
        elif style in ("numbered", "ambiguous"):
            del hunk[0]
        reply += [f"@@ -{10 * n + 2},3 +{10 * n + 2},3 @@" if style == "numbered" else "@@", *hunk]
    return MemoryTree({"orders.py": File(text.encode())}), "\n".join([*reply, "```"])


def timed(tree: MemoryTree, reply: str) -> tuple[float, int]:
    """Seconds, and the number of hunks placed."""
    started = time.process_time()
    verdicts = apply(tree, parse(reply, tree)).verdicts
    return time.process_time() - started, sum(v.status == "placed" for v in verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="JSON Lines from make_edit_cases.py")
    times = []
    with parser.parse_args().cases.open(encoding="utf-8") as rows:
        for case in map(json.loads, rows):
            tree = MemoryTree({path: File(text.encode()) for path, text in case["files"].items()})
            times.append(timed(tree, case["reply"])[0])
    print(f"median of {len(times)} cases: {1000 * statistics.median(times):.1f} ms")
    for style in STYLES:
        for lines, hunks in ((25_000, 100), (50_000, 200), (100_000, 400)):
            seconds, placed = timed(*repetitive(lines, hunks, style))
            print(f"{style:<14}{lines:>8,} lines {placed:>4} of {hunks} placed {seconds:6.2f} s")


if __name__ == "__main__":
    main()
