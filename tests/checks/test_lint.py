import json

import pytest

from bot.checks.change import renames
from bot.checks.lint import judge_style, new_problems
from bot.checks.measurement import read_result
from bot.sandbox import Result
from bot.tree import File
from bot.workspace import Workspace


@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        (
            "a.py:1:1: F401 os\nFound 1 error.",
            "a.py:5:1: F401 os\nb.py:1:1: F401 os\nFound 2 errors.",
            ["b.py:1:1: F401 os"],
        ),
        ("a.py:9: too long", "a.py:2: too long\na.py:9: too long", ["a.py:2: too long"]),
        ("a.py:1:1: E501 x", "a.py:1:1: E502 x", ["a.py:1:1: E502 x"]),
        ('a.py:1: x\nget("db:80 a")', 'a.py:1: x\nget("db:80 b")', []),
        ("a.py:1: x\nbin/b:1: y\n  b = 1", "bin/b:1: y\n  b = 1", []),
        ("a.py:1: x", "a.py:1: x\nbin/s3:2:1: y\nb c.py:1: z", ["bin/s3:2:1: y", "b c.py:1: z"]),
        ("a.py:1: x\nGemfile:1: y\nMon 23:59:59 x", "a.py:1: x\nGemfile:7: y\nTue 00:00:01 x", []),
        ("x\n --> a.py:1:1", "x\n --> a.py:1:1\ny\n --> b c.py:1:1", ["b c.py:1:1: y"]),
        (
            "warning: unused `a`\n --> src/lib.rs:1:5\n  |\n1 | let a;",
            "warning: unused `a`\n --> src/lib.rs:4:5\n  |\n3 | fn other()\n4 | let a;",
            [],
        ),
        (
            "/p/a.js\n  1:1  error  no x  rule\n\n✖ 1 problem",
            "/p/a.js\n  2:1  error  no x  rule\n/p/b.js\n  1:1  error  no x  rule\n✖ 2 problems",
            ["/p/b.js:1:1: error no x rule"],
        ),
        ("a.py:1:1: E5 x\nyaml....Passed", "a.py:1:1: E5 x\nyaml....Failed", ["yaml....Failed"]),
        ("bad: a\n1 file, 0.2s", "bad: a\nbad: b\n2 files, 0.3s", ["bad: b"]),
        ("a.js:9:1 lint/x ━━━", "a.js:10:1 lint/x ━━\nb.js format ━━\nci ━━", ["b.js format ━━"]),
        ("Diff in a.rs:1:\n one\n-f( )\n+f()", "Diff in a.rs:4:\n two\n-f( )\n+f()", []),
        (
            "--- a.py\t1\n+++ a.py\t1\n@@ -1 +1 @@\n-f( )\n one",
            "--- a.py\t2\n+++ a.py\t2\n@@ -1 +1 @@\n-f( )\n two\n+\nerror: cannot format b.py",
            ["a.py: +", "error: cannot format b.py"],
        ),
    ],
)
def test_a_problem_that_only_moved_is_not_new(before, after, new):
    assert new_problems(after, before) == new


@pytest.mark.parametrize(
    ("scripts", "verdict"),
    [
        ({"lint": "eslint ."}, "passed"),
        ({"lint": "eslint . && tsc"}, "untested"),
        ({"lint": "run-s lint:*"}, "untested"),
        ({"lint": "eslint .", "postlint": "tsc"}, "untested"),
        ({}, "untested"),
    ],
)
def test_old_problems_are_excused_if_a_package_script_is_one_tool(repo, scripts, verdict):
    commit = repo.commit({"web/package.json": json.dumps({"scripts": scripts}), "web/a.js": ""})
    tree = Workspace.find(repo.path).tree(commit)
    run = read_result("npm run lint", Result(1, "/p/a.js\n  1:1  error  no x  rule\n"), 0)
    assert (
        judge_style("lint", run, lambda: run, tree, strict=False, folder="web").verdict == verdict
    )


OLD = "a.py:1:1: F401 os\n"
NEW = "a.py:2:1: F821 x\n"
GAP = "\n[1,024 bytes left out]\n"
CAPPED = OLD + "Diagnostics not shown: 10.\n"
STOPPED = "a.py:2: error: EOF\nFound 1 error in 1 file (errors prevented further checking)\n"


@pytest.mark.parametrize(
    ("before", "after", "verdict", "words"),
    [
        (Result(1, OLD + GAP), OLD + GAP, "untested", "more problems than can be read"),
        (Result(1, OLD + GAP), NEW + GAP, "untested", "more problems than can be read"),
        (Result(1, OLD), OLD + GAP, "untested", "more problems than can be read"),
        (Result(1, CAPPED), CAPPED, "untested", "more problems than can be read"),
        (Result(1, OLD), NEW + GAP, "failing", "fails."),
        (Result(0, ""), CAPPED, "failing", "fails."),
        (Result(None, ""), OLD, "untested", "Raise `timeout`"),
        (Result(1, OLD), STOPPED, "failing", "in a new way"),
        (Result(2, STOPPED), STOPPED, "untested", "If it cannot run"),
    ],
)
def test_problems_are_compared_only_between_whole_reports(repo, before, after, verdict, words):
    tree = Workspace.find(repo.path).tree(repo.commit({"a.py": ""}))
    old, new = read_result("linter", before, 0), read_result("linter", Result(1, after), 0)
    judgement = judge_style("lint", new, lambda: old, tree, strict=False)
    assert (judgement.verdict, judgement.excused) == (verdict, ())
    assert words in judgement.reason


ANNOTATION = "::error title=ruff (F401),file=/p/a.py,line=1,col=8::a.py:1:8: F401 `os` unused\n"
ONE_LINE = json.dumps([{"file": "a.py"}] * 100, separators=(",", ":"))
BAD_OPTION = "tsconfig.json(1,9): error TS5102: Option 'out' has been removed.\n  Use 'outFile'.\n"
ONE_ERROR = OLD + "Found 1 error.\n"


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (ANNOTATION, ANNOTATION.replace("1", "7").replace("F407", "F401"), "passed"),
        (ANNOTATION, ANNOTATION + ANNOTATION.replace("`os`", "`re`"), "failing"),
        (OLD + "my a.py:1:1: F401 os\n", "my a.py:1:1: F401 os\n", "passed"),
        (ONE_LINE, ONE_LINE + "more", "untested"),
        (BAD_OPTION, BAD_OPTION, "untested"),
        (BAD_OPTION + OLD, BAD_OPTION + OLD, "passed"),
        (OLD + " " + "x" * 2000, OLD + " " + "x" * 2000, "passed"),
        (OLD, OLD + "b.py: error: Duplicate module\n", "failing"),
        (ONE_ERROR, OLD + "bin/my tool:1:1: F821 x\nFound 2 errors.\n", "failing"),
        (NEW + OLD + "Found 2 errors.\n", ONE_ERROR, "passed"),
    ],
)
def test_a_new_problem_counts_in_any_layout(repo, before, after, verdict):
    tree = Workspace.find(repo.path).tree(repo.commit({"a.py": "", "tsconfig.json": ""}))
    old, new = (read_result("linter", Result(1, output), 0) for output in (before, after))
    assert judge_style("lint", new, lambda: old, tree, strict=False).verdict == verdict


def hook(name, said):
    return f"{name}......Failed\n- hook id: {name}\n{said}\n"


NO_DOC = "a.py:4 in public function `f`:\n        D103: Missing docstring\n"
INDENTED = "standard: Use JavaScript Standard Style\n  /p/a.py:3:5: 'x' is unused. (unused)\n"
UNSORTED = "ERROR: /p/a.py Imports are incorrectly sorted and/or formatted.\n"
RISKY = ">> Issue: [B101] Use of assert.\n   Severity: Low\n   Location: a.py:1:0\n1\tassert x\n"
FLAKE8 = hook("flake8", f"\n{OLD}")
YAML = hook("yaml", "\nbad key in a.yml\n")
REWROTE = hook("format", "- files were modified by this hook\n\n2 files reformatted\n")


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (NO_DOC, NO_DOC.replace(":4", ":9"), "passed"),
        (NO_DOC, NO_DOC.replace("D103: Missing docstring", "D400: No period"), "failing"),
        (INDENTED, INDENTED, "passed"),
        (INDENTED, INDENTED + "  /p/a.py:4:1: Expected '==='. (eqeqeq)\n", "failing"),
        (UNSORTED, UNSORTED, "passed"),
        (UNSORTED, UNSORTED + UNSORTED.replace("a.py", "b.py"), "failing"),
        (RISKY, RISKY + "2\tif y:\n", "passed"),
        (RISKY, RISKY + RISKY.replace(":1:", ":7:"), "failing"),
        (FLAKE8 + YAML, FLAKE8 + "yaml......Passed\njs...(no files to check)Skipped\n", "passed"),
        (FLAKE8 + YAML, FLAKE8 + YAML + "bad key in b.yml\n", "failing"),
        (OLD, f"yaml......Passed\n{OLD}{NEW}", "failing"),
        (FLAKE8 + REWROTE, FLAKE8 + REWROTE.replace("2", "3"), "untested"),
    ],
)
def test_each_tool_is_read_in_its_own_layout(repo, before, after, verdict):
    tree = Workspace.find(repo.path).tree(repo.commit({"a.py": ""}))
    old, new = (read_result("linter", Result(1, output), 0) for output in (before, after))
    assert judge_style("lint", new, lambda: old, tree, strict=False).verdict == verdict


@pytest.mark.parametrize(
    ("code", "output", "verdict"),
    [
        (2, 'mypy.ini:2: error: Error importing plugin "orm"  [misc]\n', "untested"),
        (2, "a.py:1: error: Invalid syntax  [syntax]\n", "untested"),
        (1, "a.py:1: error: Missing return statement  [return]\n", "passed"),
        (2, "a.ts(1,7): error TS2322: Type 'number' is not 'string'.\n", "passed"),
        (1, "/p/a.ts\n  0:0  error  Parsing error: Cannot read file 'b.json'\n", "untested"),
        (1, "/p/a.ts\n  10:0  error  Parsing error: '}' expected\n", "passed"),
        (1, "E902 No such file or directory (os error 2)\n--> old/a.py:1:1\n", "untested"),
        (1, "old/a.py:0:1: E902 FileNotFoundError: [Errno 2] No such file\n", "untested"),
        (1, "old/a.py:1:0: F0001: No module named old/a.py (fatal)\n", "untested"),
        (1, "a.py:1:1: F401 'os' imported but unused\n", "passed"),
        (137, "a.py:1:0: W0611: Unused import os (unused-import)\n", "untested"),
        (-11, "a.py:1:0: W0611: Unused import os (unused-import)\n", "untested"),
    ],
)
def test_a_linter_that_cannot_get_to_the_code_is_not_excused(repo, code, output, verdict):
    tree = Workspace.find(repo.path).tree(repo.commit({"a.py": "", "a.ts": "", "mypy.ini": ""}))
    run = read_result("linter", Result(code, output), 0)
    assert judge_style("lint", run, lambda: run, tree, strict=False).verdict == verdict


def test_a_silent_linter_is_not_said_to_be_broken(repo):
    tree = Workspace.find(repo.path).tree(repo.commit({"a.go": ""}))
    run = read_result('test -z "$(gofmt -l .)"', Result(1, ""), 0)
    judgement = judge_style("lint", run, lambda: run, tree, strict=False)
    assert judgement.verdict == "untested"
    assert "mend the old problems" in judgement.reason


def test_old_problems_go_with_a_file_that_is_renamed(repo):
    files = {"web/a.py": "import os\n", "web/pkg/a.py": "import os  # Too.\n"}
    workspace = Workspace.find(repo.path)
    before = workspace.tree(repo.commit(files))
    after = workspace.change(before, {"web/a.py": None, "web/b.py": File(b"import os\n")})
    moved, kept = OLD.replace("a.py", "b.py"), f"pkg/{OLD}"

    def failures(output):
        old, new = (read_result("linter", Result(1, text), 0) for text in (OLD + kept, output))
        found = renames(workspace, before, after)
        return judge_style(
            "lint", new, lambda: old, after, strict=False, folder="web", renames=found
        ).problems

    assert failures(moved + kept) == ()
    assert failures(moved + moved + kept) == (moved.strip(),)
    assert failures(moved + kept + f"pkg/{moved}") == (f"pkg/{moved.strip()}",)
