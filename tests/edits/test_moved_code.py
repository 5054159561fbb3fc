import pytest

from tests.edits.replies import CART, create, run, search, tree_of

HEAD = "def tax(amount, rate):\n"
BODY = CART.partition(HEAD)[2]
DELETION = "```diff\n--- a/cart.py\n+++ /dev/null\n```\n"


@pytest.mark.parametrize("removal", [DELETION, search(HEAD + BODY, "")])
@pytest.mark.parametrize(
    "text",
    [
        HEAD + "    # same as before\n",
        HEAD + "    pass  # copy the body\n",
        HEAD + "    ...\n",
        HEAD + "    # sums, rounding\n",
        "import os\n\n# (the functions of cart.py go here, verbatim)\n",
        "import os\n\n# ... tax and its helpers\n",
    ],
)
def test_moved_code_cannot_become_a_placeholder(removal, text):
    outcome = run(create("taxes.py", text) + removal)
    assert "taxes.py" not in outcome.files
    assert "placeholder" in outcome.reasons


@pytest.mark.parametrize(
    "text",
    [
        "# Copyright The Shop\n\n# Moved from cart.py\n\n" + HEAD + BODY,
        HEAD + "    # Round once, at the end.\n    return round(amount * rate)\n",
        "# Put your own rates here.\n\nRATES = {}\n",
        "class Taxed(Protocol):\n    " + HEAD + "        ...\n",
    ],
)
def test_ordinary_comments_may_come_with_a_move(text):
    assert "taxes.py" in run(create("taxes.py", text) + DELETION).files


def test_a_placeholder_that_is_resent_without_the_deletion_is_still_one():
    reply = create("taxes.py", HEAD + "    # same as before\n")
    assert "placeholder" in run(reply, {}, first=tree_of({"cart.py": CART})).reasons
