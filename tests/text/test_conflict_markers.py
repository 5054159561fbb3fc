import pytest

from bot.text.conflict_markers import has_conflict

HEADING = b"Changes\n=======\n"
MARKED = HEADING + b"<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"


@pytest.mark.parametrize(
    ("data", "remains"),
    [
        (MARKED, True),
        (HEADING + b"a\n=======\nb\n", True),
        (HEADING + b"a\r\n=======\r\nb\r\n", True),
        (HEADING + b"a\n||||||| base\nb\n", True),
        (HEADING + b"a\nb\n", False),
    ],
)
def test_any_marker_that_is_left_counts_but_an_underline_does_not(data, remains):
    assert has_conflict(data, before=HEADING + b"a\n", marked=MARKED) == remains


def test_a_file_about_conflicts_may_keep_its_markers_and_gain_a_heading():
    assert not has_conflict(MARKED + HEADING, before=MARKED, marked=MARKED)
