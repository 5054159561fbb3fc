import pytest

from bot.edits import resent_hunks, unsettled
from bot.tree import MemoryTree
from tests.edits.replies import CART, FIX, FIXED, applied_to, create, diff, tree_of

BAD_TOTAL = "-    return round(total)\n+    return amount\n"
BAD_TAX = "-    owed = math.floor(owed)\n+    owed = int(owed)\n"
GOOD_TAX = "-    owed = math.ceil(owed)\n+    owed = int(owed)\n"


def outstanding(*replies, files=None):
    tree, missing = tree_of(files or {"cart.py": CART}), []
    for reply in replies:
        applied = applied_to(tree, reply, seen={"cart.py"})
        tree = MemoryTree({p: f for p, f in {**tree.files, **applied.changes}.items() if f})
        missing = unsettled(missing, applied, tree)
    return [verdict.hunk.partition("\n")[2] + "\n" for verdict in missing]


def test_a_retry_of_one_hunk_leaves_the_other_outstanding():
    assert outstanding(diff(BAD_TOTAL, BAD_TAX), diff(FIX)) == [BAD_TAX]
    assert outstanding(diff(BAD_TOTAL, BAD_TAX), diff(GOOD_TAX)) == [BAD_TOTAL]


def test_a_hunk_that_is_rejected_again_counts_once():
    assert outstanding(diff(BAD_TAX), diff(BAD_TAX), diff(BAD_TAX)) == [BAD_TAX]
    assert len(outstanding(create("../x.py", "x = 1"), create("../x.py", "x = 1"))) == 1


@pytest.mark.parametrize(
    "retry",
    ["Done.", diff(" import math\n+import os\n"), diff(" import math\n"), create("b.py", "x")],
)
def test_an_unrelated_reply_settles_nothing(retry):
    assert outstanding(diff(BAD_TAX), retry) == [BAD_TAX]


@pytest.mark.parametrize(
    ("first", "retry"),
    [
        (diff(FIX, path="basket.py"), diff(FIX)),
        (f"```diff\n{FIX}```\n", diff(FIX)),
        (diff(BAD_TOTAL), diff("-    return round(amount)\n+    return amount or 0\n")),
        (diff(BAD_TOTAL, BAD_TAX), diff(f"{FIX} ...\n{GOOD_TAX}")),
        (diff(BAD_TOTAL, BAD_TAX), f"cart.py\n```\n{FIXED}```\n"),
        (diff(FIX)[:-12], diff(FIX)),
        (diff(FIX)[:18], diff(FIX)),
        (diff(FIX)[:55], diff(FIX)),
    ],
)
def test_a_corrected_retry_settles_the_hunk(first, retry):
    assert outstanding(first)
    assert outstanding(first, retry) == []


def test_one_answer_does_not_settle_the_same_change_in_two_places():
    files = {"cart.py": "def a():\n    x = 1\n\ndef b():\n    x = 1\n\ndef c():\n    x = 1\n"}
    bump = "-    x = 1\n+    x = 2\n"
    assert outstanding(diff(bump, bump), diff(f" def a():\n{bump}"), files=files) == [bump]


def test_a_withdrawn_hunk_is_outstanding_until_the_model_has_had_its_say():
    draft = diff(GOOD_TAX, FIX) + "No, only this:\n" + diff(FIX)
    assert outstanding(draft) == outstanding(draft, "```lookup\nread a.py\n```") == [GOOD_TAX]
    assert outstanding(draft, "The tax is right as it is.") == []


def test_resent_hunks_are_matched_with_a_few_comparisons_each(monkeypatch):
    count, compared = 300, []
    kinship = resent_hunks._kinship
    monkeypatch.setattr(resent_hunks, "_kinship", lambda *a: compared.append(1) or kinship(*a))
    files = {"cart.py": "".join(f"item_{n} = {n}\n" for n in range(count))}
    wrong = [f"-item_{n} = -1\n+item_{n} = None\n" for n in range(count)]
    right = [f"-item_{n} = {n}\n+item_{n} = None\n" for n in reversed(range(1, count))]
    assert outstanding(diff(*wrong), diff(*right), files=files) == wrong[:1]
    assert len(compared) < 20 * count
