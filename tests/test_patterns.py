import re

from tests.reference import ROOT

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_pattern_repeats_a_group_possessively():
    """Debian 12's Python, 3.11.2, matches `(?:a)*+` wrongly. `(?>(?:a)*)` means the same."""
    sources = (ROOT / "bot").rglob("*.py")
    assert [path for path in sources if POSSESSIVE_GROUP.search(path.read_text())] == []
