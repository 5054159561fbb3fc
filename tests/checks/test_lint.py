import json

import pytest

from bot.checks.lint import judge_style, new_problems
from bot.checks.measurement import read_result
from bot.sandbox import Result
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
