import pytest

from bot.checks.lint import new_problems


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
        ("bad: a\n1 file, 0.2s", "bad: a\nbad: b\n2 files, 0.3s", ["bad: b"]),
    ],
)
def test_a_problem_that_only_moved_is_not_new(before, after, new):
    assert new_problems(after, before) == new
