"""A deletion neither fails in silence nor leaves half of a move."""

import pytest

from bot import apply_reply
from bot.edits import given_up, unsettled
from tests.edits.replies import CART, FIX, create, diff, run, tree_of


def delete(path):
    return f"```diff\n--- a/{path}\n+++ /dev/null\n```\n"


def test_a_misspelt_deletion_is_asked_about_and_the_right_path_answers_it():
    first = run(delete("carts.py"))
    assert (first.files, first.statuses) == ({}, ["rejected"])
    after = (first.applied.verdicts, run(delete("cart.py")).applied, tree_of({}))
    assert unsettled(*after) == given_up(*after) == []


def test_deleting_what_is_known_to_be_deleted_is_harmless():
    assert run(delete("cart.py") * 2).statuses == ["placed", "harmless"]
    assert run(delete("old.py"), existed={"old.py"}.__contains__).statuses == ["harmless"]


@pytest.mark.parametrize(
    ("others", "stays"),
    [
        (create("shop.py", CART), True),
        (create("../cart.py", CART), True),
        (diff(" absent = 1\n+total = sum\n", path="shop.py"), True),
        (diff(" x = 1\n+total = sum\n", path="shop.py"), False),
        (diff("-import cart\n", path="shop.py"), False),
        (create("basket.py", CART) + diff(FIX.replace("amount", "n"), path="shop.py"), False),
    ],
)
def test_apply_keeps_a_file_whose_replacement_failed(tmp_path, others, stays):
    (tmp_path / "cart.py").write_text(CART)
    (tmp_path / "shop.py").write_text("x = 1\n")
    verdicts = apply_reply(tmp_path, delete("cart.py") + others)
    assert verdicts[0].status == ("rejected" if stays else "placed")
    assert (tmp_path / "cart.py").exists() == stays
