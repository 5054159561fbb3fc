import pytest

from tests.edits.replies import CART, FIX, FIXED, diff, run

FILES = {"shop/cart.py": CART, "shop/order.py": CART}
IMPORT = " import math\n+import os\n"


def outcome_of(between):
    return run(diff(f"{FIX}{between}\n{IMPORT}", path="shop/cart.py"), FILES)


@pytest.mark.parametrize("label", ["{}", "# {}", "--- a/{}", "+++ b/{}"])
def test_a_label_between_hunks_starts_the_next_file(label):
    outcome = outcome_of(label.format("shop/order.py") + "\n@@")
    with_import = CART.replace("math\n", "math\nimport os\n", 1)
    assert outcome.files == {"shop/cart.py": FIXED, "shop/order.py": with_import}


@pytest.mark.parametrize(
    "between",
    [
        "# The same in order.py:\n@@",
        "@@ shop/order.py @@",
        "--- shop/order.py ---\n@@",
        "@@ -1 +1,2 @@ order.py",
        "```\nAnd in the `order` module:\n```diff\n@@",
    ],
)
def test_a_hunk_for_another_file_does_not_land_in_the_last(between):
    outcome = outcome_of(between)
    assert (outcome.files, outcome.statuses) == ({"shop/cart.py": FIXED}, ["placed", "rejected"])


@pytest.mark.parametrize("heading", ["b/shop/cart.py", "cart.py", "for Response.json"])
def test_a_heading_may_name_its_own_file_or_a_method(heading):
    assert outcome_of(f"@@ {heading}").statuses == ["placed", "placed"]


@pytest.mark.parametrize("label", ["# b.py", "@@ b.py", "*** Create File: b.py", "+++ b/b.py"])
def test_a_new_file_does_not_take_in_the_next(label):
    outcome = run(f"```diff\n--- /dev/null\n+++ b/a.py\n@@\n+A = 1\n{label}\n+B = 2\n```\n")
    assert outcome.files == {"a.py": "A = 1\n", "b.py": "B = 2\n"} or outcome.statuses == [
        "rejected"
    ]
