import pytest

from tests.edits.replies import CART, FIX, FIXED, create, diff, prose, run

DROP = "     owed = math.ceil(owed)\n-    log_payment(owed)\n"
IMPORT = " import math\n+import os\n"
RENAME = "```diff\ndiff --git a/{0} b/{1}\nrename from {0}\nrename to {1}\n```\n"
AGAIN = "\nNein, so:\n\n"


@pytest.mark.parametrize(
    "draft",
    [
        diff(DROP, FIX),
        diff(DROP) + "And:\n" + diff(FIX),
        diff(f"{FIX} ...\n{DROP}"),
        diff(FIX) + create("b.py", "x = 1"),
        diff("-    return round(amount)\n+    return 0\n"),
        diff("-    amount = sum(prices)\n+    amount = 0\n"),
        diff("     amount = sum(prices)\n+    amount += 1\n"),
    ],
)
@pytest.mark.parametrize("final", [diff(FIX), f"cart.py\n```\n{FIXED}```\n"])
def test_the_later_diff_is_taken_and_what_it_does_not_repeat_is_asked_about(draft, final):
    outcome = run(draft + AGAIN + final)
    assert outcome.files == {"cart.py": FIXED}
    assert [v.cause for v in outcome.applied.verdicts if v.status == "rejected"] == ["withdrawn"]


@pytest.mark.parametrize("draft", [IMPORT, IMPORT + "+\n"])
def test_a_hunk_that_is_only_restated_lands_once_with_no_question(draft):
    outcome = run(diff(draft) + AGAIN + diff(IMPORT))
    assert outcome.files == {"cart.py": CART.replace("math\n", "math\nimport os\n", 1)}
    assert outcome.statuses == ["harmless", "placed"]


def test_an_addition_that_is_restated_a_line_away_lands_once():
    outcome = run(diff("+import os\n import math\n") + AGAIN + diff(IMPORT))
    assert outcome.files == {"cart.py": CART.replace("math\n", "math\nimport os\n", 1)}


def test_a_new_file_that_is_written_twice_is_the_later_one():
    assert run(create("b.py", "x = 1") + AGAIN + create("b.py", "y")).files == {"b.py": "y\n"}


@pytest.mark.parametrize("context", ["", "     return owed\n"])
def test_a_hunk_that_a_later_diff_undoes_is_asked_about(context):
    undo = DROP.replace("-    log", "+    log")
    outcome = run(diff(IMPORT, DROP + context) + "To undo it:\n" + diff(undo + context))
    assert outcome.files == {"cart.py": CART.replace("math\n", "math\nimport os\n", 1)}
    assert outcome.statuses == ["placed", "rejected", "harmless"]


@pytest.mark.parametrize(
    ("change", "undo"),
    [
        (create("b.py", "x = 1"), "```diff\n--- a/b.py\n+++ /dev/null\n```\n"),
        (RENAME.format("cart.py", "b.py"), RENAME.format("b.py", "cart.py")),
    ],
)
def test_so_is_a_new_file_or_a_rename(change, undo):
    outcome = run(change + "To undo it:\n" + undo)
    assert (outcome.files, outcome.statuses) == ({}, ["rejected", "harmless"])


def test_a_file_that_is_renamed_twice_takes_the_later_name():
    first, second = (RENAME.format("cart.py", name) for name in ("a.py", "b.py"))
    outcome = run(f"{first}A better name:\n{second}")
    assert outcome.files == {"cart.py": None, "b.py": CART}
    assert outcome.statuses == ["rejected", "placed"]


def test_a_line_that_comes_back_at_another_place_has_moved():
    back = diff("     owed = amount * rate\n+    log_payment(owed)\n")
    assert run(diff("-    log_payment(owed)\n") + "Then:\n" + back).statuses == ["placed"] * 2


def test_separate_changes_with_prose_between_them_all_land():
    assert run(diff(DROP) + "And:\n" + diff(FIX)).statuses == ["placed", "placed"]


@pytest.mark.parametrize(
    "final", [f"Here's the corrected `cart.py`:\n{diff(FIX)}", f"Only this:\n```diff\n{FIX}```\n"]
)
def test_the_later_diff_may_be_named_by_a_sentence_or_not_at_all(final):
    assert run(diff(DROP, FIX) + final).files == {"cart.py": FIXED}


def test_a_later_step_that_shows_what_an_earlier_one_did_withdraws_nothing():
    hunk = " def tax(amount, rate):\n     owed = amount * rate\n     owed = math.ceil(owed)\n"
    hunk += "     return owed\n+# The end.\n"
    assert run(diff(DROP) + "Then:\n" + diff(hunk)).statuses == ["placed", "placed"]


def test_a_draft_is_left_out_even_if_the_hunk_that_restates_it_fails():
    bad = "-    return round(the_total_amount)\n+    return amount\n"
    outcome = run(diff(DROP, bad) + AGAIN + diff(bad))
    assert (outcome.files, outcome.statuses) == ({}, ["rejected"] * 3)


def test_a_diff_that_is_restated_with_no_prose_between_is_a_draft_too():
    outcome = run(diff(DROP, FIX) + diff(FIX))
    assert outcome.files == {"cart.py": FIXED}
    assert outcome.statuses == ["rejected", "harmless", "placed"]
    moved = run(diff("+import os\n import math\n") + diff(IMPORT))
    assert moved.files == {"cart.py": CART.replace("math\n", "math\nimport os\n", 1)}


def test_neighbours_in_blocks_of_their_own_both_land():
    above = "-    amount = sum(prices)\n+    amount = 0\n     return round(amount)\n"
    assert run(diff(above) + diff(FIX)).statuses == ["placed", "placed"]


@pytest.mark.parametrize(
    "words",
    [
        "Actually, ignore the diff above. Use this instead:",
        "Scratch that: the import is enough.",
        "Please disregard my previous patch.",
        "Don't apply that diff.",
        "That hunk targets the wrong method. Here is the corrected diff:",
        "The diff above was a mistake.",
        "That fails on an empty cart, so here is a corrected diff:",
        "This replaces the above:",
        "The previous diff was wrong.",
        "Instead of the above, do this:",
        "Wait, that's the wrong class.",
        "Oops, wrong place.",
        "But wait, that would break the callers.",
        "Wait - that would break the callers.",
        "No, that breaks the callers.",
        "Actually that's not right.",
        "Hmm, wait. I also see that it is wrong.",
        "That was wrong. Use:",
        "Revised patch (replaces the one above):",
        "I misread the issue; the diff above is not needed.",
        "That mutates the list. Hmm, better to leave `clear` alone:",
        "On second thought, the caller should round:",
    ],
)
def test_a_diff_that_is_dismissed_in_words_is_asked_about(words):
    outcome = run(f"{diff(DROP)}{words}\n{diff(FIX)}")
    assert outcome.files == {"cart.py": FIXED}
    assert [v.cause for v in outcome.applied.verdicts if v.status == "rejected"] == ["withdrawn"]
    assert run(f"{diff(FIX)}{words}\n{diff(FIX)}").statuses == ["harmless", "placed"]
    assert run(f"{words}\n{diff(FIX)}").statuses == ["placed"]


@pytest.mark.parametrize(
    "words",
    [
        "Callers ignore that value, and we discard the first line.",
        "Ignore the above warning.",
        "Wait, the total also needs it:",
        "Clients now wait, and then retry.",
        "Wait times are rounded in the same way:",
        "The diff above fixes the incorrect name.",
        "The parser now reads `<start-over>`.",
    ],
)
def test_other_words_take_nothing_back(words):
    assert run(f"{diff(DROP)}{words}\n{diff(FIX)}").statuses == ["placed", "placed"]


@pytest.mark.parametrize(
    "marker",
    [
        "No. <start-over>\n",
        "That is wrong, let me <start-over>.\n",
        "<start-over> ",
        "There is no need for <start-over>.\n",
        "```\n<start-over>\n```\n",
    ],
)
def test_the_marker_beside_words_or_in_a_fence_only_makes_gpte_ask(marker):
    reply = f"{diff(DROP)}\n{marker}# Keep the cents\n{diff(FIX)}"
    assert (run(reply).files, run(reply).statuses) == ({"cart.py": FIXED}, ["rejected", "placed"])


@pytest.mark.parametrize("marker", ["<start-over>", "`<start-over/>`", "<start-over></start-over>"])
@pytest.mark.parametrize(
    "draft", [diff(DROP), create("b.py", "x = 1"), diff(DROP).removesuffix("```\n")]
)
def test_starting_over_takes_back_every_edit_and_word_above(draft, marker):
    reply = f"# Drop the log\n{draft}{marker}\n# Keep the cents\n{diff(FIX)}"
    assert (run(reply).files, run(reply).statuses) == ({"cart.py": FIXED}, ["placed"])
    assert prose(reply) == "# Keep the cents"


def test_a_file_may_hold_the_marker_for_starting_over():
    reply = diff(FIX) + create("a.md", "<start-over>") + "b.md\n```\n<start-over>\n```\n"
    assert run(reply).statuses == ["placed"] * 3


@pytest.mark.parametrize(
    "offer",
    [
        "Alternatively, if you prefer:",
        "### Option B: no log\n\nThis is quieter.",
        "If you'd rather have it quiet, use this:",
        "If you prefer whole numbers:",
    ],
)
@pytest.mark.parametrize("other", [DROP, "-    return round(amount)\n+    return int(amount)\n"])
def test_an_alternative_is_not_applied_with_or_in_place_of_the_first_choice(offer, other):
    outcome = run(f"{diff(FIX)}\n{offer}\n\n{diff(other)}\nIn either case:\n{diff(IMPORT)}")
    assert outcome.statuses == ["placed", "rejected", "placed"]
    assert outcome.applied.verdicts[1].cause == "withdrawn"
    assert outcome.files == {"cart.py": FIXED.replace("math\n", "math\nimport os\n", 1)}


@pytest.mark.parametrize("warning", ["**Do NOT do this:**", "A tempting but wrong fix would be:"])
def test_an_edit_that_is_shown_as_a_warning_is_not_applied(warning):
    outcome = run(f"{warning}\n{diff(DROP)}\nThis is the fix:\n{diff(FIX)}")
    assert (outcome.files, outcome.statuses) == ({"cart.py": FIXED}, ["rejected", "placed"])


def test_an_alternative_to_no_edit_is_applied():
    assert run(f"Round later. Or not.\n\nAlternatively:\n{diff(FIX)}").files == {"cart.py": FIXED}


FIRST_TEST = "def test_total():\n    assert total([1]) == 1\n"
SECOND_TEST = "def test_tax():\n    assert tax(0, 1) == 0\n"


def test_an_addition_to_a_file_that_the_reply_creates_does_not_replace_it():
    more = diff("".join(f"+{line}\n" for line in SECOND_TEST.splitlines()), path="t.py")
    outcome = run(create("t.py", FIRST_TEST) + "And one more:\n" + more)
    assert outcome.files == {"t.py": FIRST_TEST}
    assert outcome.statuses == ["placed", "rejected"]


def test_a_new_file_that_a_second_text_does_not_repeat_is_asked_about():
    outcome = run(create("t.py", FIRST_TEST) + "And for the tax:\n" + create("t.py", SECOND_TEST))
    assert [v.cause for v in outcome.applied.verdicts if v.status == "rejected"] == ["withdrawn"]


@pytest.mark.parametrize("line", ["log()", "log(items)", "check(items)"])
def test_an_addition_that_a_wider_hunk_repeats_is_made_once(line):
    head = "```diff\n--- a/a.py\n+++ b/a.py\n@@ ... @@\n"
    first = f"{head} def total():\n+    log()\n```\n"
    second = f"{head}-def total():\n+def total(items):\n+    {line}\n```\n"
    result = run(f"{first}With the parameter:\n{second}", {"a.py": "def total():\n    return 1\n"})
    assert line in result.files["a.py"]
    assert result.files["a.py"].count("log(") == 1


@pytest.mark.parametrize(
    ("path", "head", "form", "count"),
    [
        ("a.py", "class Item:", "    {} = {}", 1),
        ("a.json", '"dependencies": {', '  "{}": {},', 1),
        ("a.toml", "[dependencies]", "{} = {}", 1),
        ("a.py", "def run():", "    {} = {}", 2),
    ],
)
def test_a_class_or_stanza_gains_a_name_once(path, head, form, count):
    lines = [form.format(name, 0) for name in ("alpha", "beta", "gamma", "delta", "omega")]
    first, second = (
        diff(f" {lines[at]}\n+{form.format('size', at)}\n", path=path) for at in (0, 4)
    )
    result = run(first + AGAIN + second, {path: "\n".join([head, *lines, ""])})
    assert form.format("size", 4) in result.files[path]
    assert result.files[path].count("size") == count


@pytest.mark.parametrize(
    ("head", "indent", "added"),
    [
        ("import os", "", ["# In bytes.", "def size(): return {}"]),
        ("import os", "", ["def other{}(): pass", "@cache", "def size(): return {}"]),
        ("import os", "", ["MAX_SIZE = {}"]),
        ("class Item:", "    ", ["@property", "def size(self): return {}"]),
    ],
)
def test_a_definition_is_added_once_whatever_stands_above_it(head, indent, added):
    lines = [f"{indent}{name} = 0" for name in ("alpha", "beta", "gamma", "delta", "omega")]
    new = "".join(f"+{indent}{line}\n" for line in added)
    first, second = (
        diff(f" {lines[at]}\n" + new.replace("{}", str(at)), path="a.py") for at in (0, 4)
    )
    result = run(first + AGAIN + second, {"a.py": "\n".join([head, *lines, ""])})
    assert added[-1].format(4) in result.files["a.py"]
    assert result.files["a.py"].lower().count("size") == 1


SEARCH = "cart.py\n```\n<<<<<<< SEARCH\n    return round(amount)\n"
OPENED = diff(FIX).removesuffix("```\n")


@pytest.mark.parametrize(
    ("correction", "cut_off"),
    [
        (f"{SEARCH}    return amount\n>>>>>>> REPLACE\n```\n", False),
        (f"{SEARCH}=======\n", True),
        (OPENED[:-4], True),
        (OPENED.partition("-    return")[0], True),
        (OPENED.partition("     amount")[0], True),
        (f"{OPENED}+```\n", False),
        (f"{OPENED}```\n+    x\n```\n", False),
        (f"cart.py\n```\n{FIXED[:30]}", True),
        (f"cart.py\n```\n{FIXED}```py\n```js\n```\n", False),
    ],
)
def test_a_correction_withdraws_its_draft_whatever_its_fault(correction, cut_off):
    draft = diff(FIX.replace("+    return amount", "+    return 0"))
    outcome = run(draft + AGAIN + correction, cut_off=cut_off)
    assert (outcome.files, outcome.statuses) == ({}, ["rejected", "rejected"])


def test_so_does_a_new_file_with_a_fault():
    again = create("b.py", "x = 2\ny").replace("+y", "-y")
    assert run(create("b.py", "x = 1") + AGAIN + again).files == {}


def test_a_hunk_with_a_fault_at_another_place_withdraws_nothing():
    outcome = run(diff(DROP) + AGAIN + OPENED[:-4], cut_off=True)
    assert outcome.statuses == ["placed", "rejected"]
