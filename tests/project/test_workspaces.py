import pytest

from bot.project.workspaces import is_member


@pytest.mark.parametrize(
    ("folder", "patterns", "expected"),
    [
        ("packages/a", ["packages/**/*"], True),
        ("packages/a/b", ["packages/**/*"], True),
        ("a", ["**/*"], True),
        ("apps/a", ["{packages,apps}/*"], True),
        ("docs/a", ["{packages,apps}/*"], False),
        ("packages/a/b", ["./packages/*/"], False),
        ("packages/a/test", ["packages/**", "!**/test/**"], False),
    ],
)
def test_a_pattern_matches_as_the_tools_do(folder, patterns, expected):
    assert is_member(folder, "", patterns) == expected
