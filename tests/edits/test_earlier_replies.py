"""A later reply's hunk still fits beside what an earlier reply added there."""

import pytest

from tests.agent.scripted import play
from tests.edits.replies import CART, create, diff, run, tree_of
from tests.shop import FIX

LOOK = "```lookup\nsearch total\n```"
END = "     log_payment(owed)\n     return owed\n"
FEE = "+\n+\n+def fee(amount):\n+    return 1\n"
HEAD = " def tax(amount, rate):\n"
GUARD = "+    if rate < 0:\n+        raise ValueError(rate)\n"
EDITED_END = "     log_payment(owed)\n-    return owed\n+    return round(owed)\n"
AUDIT = '+    audit.record("tax was computed for an order", amount, currency, customer, today())\n'
TIMEOUT = (
    '+\n+# Seconds to wait for the server.\n+SMTP_READ_TIMEOUT = env.int("SMTP_READ_TIMEOUT")\n'
)
BELOW = "     owed = amount * rate\n"


def later(earlier, *hunks, path="cart.py", text=CART):
    files = run(diff(earlier, path=path), {path: text}).files
    return run(diff(*hunks, path=path), files, first=tree_of({path: text}))


@pytest.mark.parametrize(
    ("earlier", "again"),
    [
        (END + FEE, END + "+\n+\n+def fee(amount, rate):\n+    return amount * rate\n"),
        (HEAD + GUARD, HEAD + GUARD.replace("<", "<=")),
        (GUARD + BELOW, GUARD.replace("<", "<=") + BELOW),
        (END + FEE, EDITED_END + FEE.replace("1", "2")),
        (
            END + "+    # Paid.\n" + FEE,
            END + "+    # Settled.\n" + FEE.replace("1", "amount // 100"),
        ),
        (END + "+\n+FEE = 1\n", END + "+\n+FEE = 2\n" + FEE),
        (HEAD + GUARD, HEAD + GUARD.replace("rate < 0", "0 > rate")),
        (HEAD + "+    let highest_rate = 30\n", HEAD + "+    const highest_rate = 60\n"),
        (END + "+const highestRate = 30\n", END + "+const highestRate int = 60\n"),
        (HEAD + GUARD + AUDIT, HEAD + GUARD.replace("<", "<=")),
    ],
)
def test_a_new_version_is_not_added_beside_the_old(earlier, again):
    outcome = later(earlier, again)
    assert (outcome.statuses, outcome.files) == (["rejected"], {})
    assert "An earlier reply added" in outcome.reasons


def test_a_function_is_known_again_though_it_ends_like_its_neighbour():
    hunk = " \treturn 1\n }\n+\n+func b() int {\n+\treturn 2\n+}\n"
    text = "func a() int {\n\treturn 1\n}\n"
    assert later(hunk, hunk.replace("2", "3"), path="a.go", text=text).statuses == ["rejected"]


@pytest.mark.parametrize(
    ("earlier", "hunks"),
    [
        (END + FEE, [END + FEE.replace("fee", "fees")]),
        (END + TIMEOUT, [END + TIMEOUT.replace("READ", "CONNECT")]),
        (END + '+"lint:js": "eslint src"\n', [END + '+"lint:ts": "eslint src"\n']),
        (END + FEE, [END + FEE.replace("1", "2"), "-def fee(amount):\n-    return 1\n"]),
        (HEAD + "+    owed = 0\n", ["-    owed = amount * rate\n+    owed = rate * amount\n"]),
        (HEAD + GUARD, [HEAD + '+    """In whole cents, rounded up."""\n']),
        (HEAD + GUARD, [HEAD + GUARD.replace("<", ">") + "     if rate < 0:\n"]),
    ],
)
def test_other_code_lands_and_so_does_a_version_that_shows_the_old(earlier, hunks):
    assert set(later(earlier, *hunks).statuses) == {"placed"}


TWIN = "def {}(rows):\n    rows = load(rows)\n{}    rows.sort()\n    return save(rows)\n"
TWINS = TWIN.format("one", "") + "\n\n" + TWIN.format("two", "    # Oldest first.\n")
SORT = "     rows = load(rows)\n-    rows.sort()\n+    rows = {}(rows)\n     return save(rows)\n"


@pytest.mark.parametrize("line", ["rows = shuffled(rows)", "mix(A, B,C)"])  # Or of equal size.
def test_a_second_try_does_not_land_in_a_look_alike(line):
    outcome = later(SORT.replace("rows = {}(rows)", line), SORT.format("by_date"), text=TWINS)
    assert (outcome.statuses, outcome.files) == (["rejected"], {})
    assert "an earlier reply has changed" in outcome.reasons
    assert line in outcome.applied.verdicts[0].closest


@pytest.mark.parametrize(
    ("number", "status"), [(2, "rejected"), (3, "rejected"), (8, "placed"), (9, "placed")]
)
def test_a_line_number_says_which_of_two_equal_places_a_later_reply_means(number, status):
    text = TWIN.format("one", "") + "\n\n" + TWIN.format("two", "")
    first, again = (f"@@ -{n},3 +{n},3 @@\n{SORT}" for n in (2, number))
    assert later(first.format("mixed"), again.format("by_date"), text=text).statuses == [status]


def test_a_number_that_names_one_twin_as_the_file_was_and_another_as_it_is_decides_nothing():
    text = "import os\n" + TWIN.format("one", "") + "\n\n" + TWIN.format("two", "")
    six_more = " import os\n" + "".join(f"+import {name}\n" for name in "abcdef")
    again = "@@ -9,3 +9,3 @@\n" + SORT.format("by_date")
    assert later(six_more, again, text=text).statuses == ["rejected"]


GONE = "-    amount = sum(prices)\n-    return round(amount)\n"
HELPER = "+\n+def rounded_sum(prices):\n" + GONE.replace("-", "+")
CALL = "+    return rounded_sum(prices)\n"
EXTRACT = GONE + CALL + "@@ ... @@\n" + END + HELPER
WRAP = "-    log_payment(owed)\n+    if owed > 0:\n+        log_payment(owed)\n"


@pytest.mark.parametrize(
    ("earlier", "again", "status"),
    [
        (EXTRACT, GONE + CALL, "rejected"),
        (EXTRACT, GONE + "+    return rounded_sum([*prices])\n", "rejected"),
        (EXTRACT, " def rounded_sum(prices):\n" + GONE + "+    return sum(prices)\n", "placed"),
        (EXTRACT, "     owed = amount * rate\n-    owed = math.ceil(owed)\n", "placed"),
        (EXTRACT, "-    amount = sum(prices)\n+    amount = math.fsum(prices)\n", "placed"),
        (GONE + CALL + HELPER, GONE + CALL, "rejected"),
        (WRAP, WRAP.replace(">", ">="), "rejected"),
        (WRAP, "-        log_payment(owed)\n+        log_payment(owed, rate)\n", "placed"),
    ],
)
def test_a_change_is_not_made_again_in_the_earlier_copy_of_its_lines(earlier, again, status):
    assert later(earlier, again).statuses == [status]


def test_a_look_alike_that_is_named_may_follow():
    again = "@@ def two(rows):\n" + SORT.format("by_date")
    assert later(SORT.format("shuffled"), again, text=TWINS).statuses == ["placed"]


def test_in_a_run_the_model_is_told():
    first = create("fees.py", "RATE = 1\n\n\ndef fee():\n    return 1\n") + LOOK
    again = diff(" RATE = 1\n+\n+\n+def fee():\n+    return 2\n", path="fees.py")
    mended = diff(" def fee():\n-    return 1\n+    return 2\n", path="fees.py")
    done, model = play(first, f"# Add a fee\n\nIt is two.\n{again}", mended)
    assert "An earlier reply added" in model.heard(2)
    assert (done.outcome, done.patch.count(b"def fee")) == ("passed", 1)


@pytest.mark.parametrize("words", [f"<start-over>\n{FIX}", "# Done\n\nIgnore my earlier diff."])
def test_words_that_take_back_an_earlier_reply_are_asked_about(words):
    undo = "# Done\n\nIt is undone.\n```diff\n--- a/draft.py\n+++ /dev/null\n```\n"
    done, model = play(create("draft.py", "x = 1") + LOOK, words, undo + FIX)
    assert "earlier replies stand" in model.heard(2)
    assert (done.outcome, b"draft.py" in done.patch, done.notes) == ("passed", False, [])


def test_a_model_that_only_repeats_such_words_is_noted():
    words = "# Done\n\nIgnore my earlier diff."
    done, _ = play(FIX + LOOK, words, words)
    assert any("still in the change" in note for note in done.notes)
