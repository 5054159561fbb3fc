"""A project, replies and a terminal for the tests of `gpte run`."""

import json
import os
import pty
from pathlib import Path

from tests.repos import gpte

PROJECT = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "import unittest\n\n\nclass Test(unittest.TestCase):\n"
    "    def test_import(self):\n        import calc\n",
}
NO_SANDBOX = {".github/gpte.yml": "sandbox: none\n"}
FIX = """# Add instead of subtracting

The sign was wrong.

```diff
--- a/calc.py
+++ b/calc.py
@@ ... @@
 def add(a, b):
-    return a - b
+    return a + b
```
"""
QUESTION = "# Questions\n\n1. Which sign?"


def creating(path, text="x = 1"):
    lines = "".join(f"+{line}\n" for line in text.splitlines())
    return (
        f"# Add {path}\n\nIt is new.\n\n```diff\n--- /dev/null\n+++ b/{path}\n@@ @@\n{lines}```\n"
    )


def manual(*words, cwd, replies=(), env=None):
    """Runs with pasted replies, which needs no SDK. `data` is the JSON output."""
    pasted = "".join(f"{reply}\n/end\n" for reply in replies)
    done = gpte(*words, "--model", "manual", "--json", cwd=cwd, stdin=pasted, env=env)
    done.data = json.loads(done.stdout)
    return done


def last_prompt(repo):
    return (repo.path / ".git/gpte/prompt.md").read_text()


def on_a_terminal(*words, cwd, typed, env=None):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    try:
        return gpte(*words, cwd=cwd, env=env, stdin=Path(os.ttyname(theirs)))
    finally:
        os.close(ours)
        os.close(theirs)


def path_without_bubblewrap(folder):
    """A `bwrap` that cannot start, as on a machine without user namespaces."""
    folder.mkdir()
    (folder / "bwrap").write_text("#!/bin/sh\nexit 1\n")
    (folder / "bwrap").chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
