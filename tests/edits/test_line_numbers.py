import pytest

from tests.edits.replies import create, diff, run


@pytest.mark.parametrize(
    ("path", "old", "new", "status"),
    [
        ("a.py", "a = 1", "54 | b = 2", "rejected"),
        ("a.py", "a = 1", "     9\tb = 2\n    10\tc = 3", "rejected"),
        ("a.md", "One", "2:Two", "rejected"),
        ("a.py", "if a:", "  2:     b()", "rejected"),
        ("a.yml", "responses:", "  404: gone", "placed"),
        ("a.tsv", "1\tone", "2\ttwo", "placed"),
        ("a.txt", "error:", "54 | b = 2\n   | ^", "placed"),
    ],
)
def test_a_diff_does_not_write_a_listings_numbers(path, old, new, status):
    added = "".join(f"+{line}\n" for line in new.split("\n"))
    assert run(diff(f" {old}\n{added}", path=path), {path: f"{old}\n"}).statuses == [status]


def test_numbers_that_are_meant_can_be_sent_as_the_reason_says():
    reply = diff("-id\tname\n+id\tname\n+1\tone\n", path="a.tsv")
    assert run(reply, {"a.tsv": "id\tname\n"}).files == {"a.tsv": "id\tname\n1\tone\n"}


@pytest.mark.parametrize(("path", "status"), [("b.py", "rejected"), ("b.tsv", "placed")])
def test_a_new_file_of_numbered_lines_may_be_data_but_not_code(path, status):
    assert run(create(path, "1\ta\n2\tb")).statuses == [status]
