#!/usr/bin/env python3
"""Fuzz the reading and placing of replies with atheris, which must be installed separately.

python benchmarks/fuzz_edits.py -max_total_time=300 -max_len=120 -len_control=0
"""

import sys

import atheris

with atheris.instrument_imports(include=["bot.edits"]):
    from bot.edits import apply, parse, syntax_errors, unsettled
    from bot.tree import SYMLINK, File, MemoryTree

SOURCE = ["def total(prices):", "    # In cents.", "    x = 1", "", "    x = 1", "    return x"]
TREE = MemoryTree(
    {
        "src/cart.py": File("\n".join(SOURCE).encode()),
        "notes.md": File(b"\xef\xbb\xbfcaf\xe9\r\n```\r\n\r\n"),
        "empty.py": File(b""),
        "link": File(b"..", SYMLINK),
    }
)
NAMES = ("cart.py", "src/cart.py", "notes.md", "empty.py", "new.py", "link/x", "../x", "/dev/null")
NAMING = [
    "{}", "--- {}", "+++ {}", "--- {0}\n+++ {0}", "diff --git a/{0} b/{0}", "rename from {}",
    "rename to {}", "*** Add File: {}", "*** Update File: {}", "*** Delete File: {}",
]  # fmt: skip
LINES = [
    *(form.format(name) for form in NAMING for name in NAMES),
    *(op + line for op in ("", " ", "-", "+") for line in [*SOURCE, "...", "```"]),
    *["```diff", "@@", "@@ -3 +3 @@", "@@ -0,0 +1 @@", "@@ -6,0 +7 @@", "@@ def total"] * 3,
    *["<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "\\ No newline at end of file"] * 3,
    *["*** Begin Patch", "*** End of File", "<think>", "</think>", "new mode 100755"],
]


def one_input(data: bytes) -> None:
    """A byte stands for a line that replies often hold. What follows a NUL is taken as it is."""
    codes, _, raw = data.partition(b"\0")
    reply = "\n".join(LINES[code % len(LINES)] for code in codes) + raw.decode(errors="replace")
    applied = apply(TREE, parse(reply, TREE, cut_off=(None, True, False)[len(data) % 3]))
    for path in applied.changes:
        assert "\\" in reply or path.rpartition("/")[2] in reply
        assert not path.startswith(("/", "../", "link/", ".git/"))
    assert not applied.changes or any(v.status == "placed" for v in applied.verdicts)
    missing = unsettled([], applied, TREE)
    assert len(unsettled(missing, applied, TREE)) >= len(missing)
    syntax_errors(TREE, applied.changes)


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
