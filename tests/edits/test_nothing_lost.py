"""Every edit that a reply shows is applied, or asked about. All replies here are model-written."""

from random import Random
from textwrap import indent

import pytest

from bot.edits import admit, given_up, unsettled
from bot.tree import File
from tests.edits.replies import CART, FIX, applied_to, diff, run, search, tree_of

OLD = "def f():\n    keep()\n    old()\n"
FORMS = [
    lambda path, new: diff(f"     keep()\n-    old()\n+    {new}\n", path=path),
    lambda path, new: f"--- a/{path}\n+++ b/{path}\n@@ -3 +3 @@\n-    old()\n+    {new}\n",
    lambda path, new: search("    old()\n", f"    {new}\n", path),
    lambda path, new: (
        f"*** Begin Patch\n*** Update File: {path}\n@@\n-    old()\n+    {new}\n*** End Patch\n"
    ),
    lambda path, new: f"{path}\n```python\n{OLD.replace('old()', new)}```\n",
    lambda path, new: f"In `{path}` you need:\n```python\n    {new}\n```\n",
    lambda path, new: f"In `{path}`, replace\n```py\n    old()\n```\nwith\n```py\n    {new}\n```\n",
    lambda path, new: f"`{path}`:\n```diff\n-    old()\n+    {new}\n```\n",
]
SETTINGS = [
    lambda text: text,
    lambda text: text,
    lambda text: indent(text, "> "),
    lambda text: indent(text, "> > "),
    lambda text: indent(text, "    "),
    lambda text: indent(text, "\t"),
    lambda text: "- Next:\n" + indent(text, "  > "),
    lambda text: "1. " + indent(text, "   ").lstrip(),
    lambda text: f"Like so: {text}" if text.startswith("```") else text,
    lambda text: f"<details>\n\n{text}\n</details>\n",
    lambda text: f"````markdown\n{text}````\n",
    lambda text: f"````\n{indent(text, '  ')}````\n",
    lambda text: f"```lookup\nread a.py\n{text}" if text.startswith("```") else text,
    lambda text: f"Hm.\n<think>\n{text}</think>\n",
    lambda text: text.removesuffix("```\n") if text.startswith("```") else text,
]
REMARKS = [
    "", "And:", "There is no need for <start-over>.", "<start-over> is a marker.", "Scratch that.",
    "Alternatively:", "### Option B", "No change is needed here, for example:", "Nein, so:",
    "Ignore the diff above.", "```\n<start-over>\n```", "```bash\npytest\n```", "- One\n- Two",
]  # fmt: skip


@pytest.mark.parametrize("seed", range(4))
def test_every_edit_is_applied_or_asked_about_and_then_reported(seed):
    random = Random(seed)
    edits = {f"m{n}.py": f"new_{n}()" for n in range(3)}
    tree = tree_of(dict.fromkeys([*edits, "cart.py"], OLD) | {"cart.py": CART})
    for _ in range(100):
        reply = diff(FIX)
        for path, new in edits.items():
            edit = random.choice(SETTINGS)(random.choice(FORMS)(path, new))
            reply += f"\n{random.choice(REMARKS)}\n\n{edit}"
        applied = applied_to(tree, reply, cut_off=False)
        asked = [v for v in unsettled([], applied, tree) if v.reason]
        silence = applied_to(tree, "Done.")
        reported = unsettled(asked, silence, tree) + given_up(asked, silence, tree)
        assert sorted(v.hunk for v in reported) == sorted(v.hunk for v in asked)
        for path, new in (edits | {"cart.py": "return amount"}).items():
            landed = (file := applied.changes.get(path)) and new.encode() in file.data
            assert landed or any(new in v.hunk for v in asked), f"{path} in\n{reply}"


@pytest.mark.parametrize(
    "remark",
    [
        "> Totals are off:\n> - by one\n> + tax\n",
        "    >>> total([1])\n    1\n",
        indent(diff(FIX), "> "),
        "Then:\n```bash\nrm -rf build && mv notes.txt docs/\n```\n",
        "Now `cart.py` reads:\n```python\ndef total(prices):\n    # Prices are in cents.\n```\n",
        "In `cart.py`:\n```python\n# ... rest unchanged\n    return amount\n```\n",
        "Run `cart.py`:\n```\npython cart.py\n```\n",
    ],
)
def test_what_only_talks_or_repeats_the_edit_is_not_asked_about(remark):
    assert set(run(f"{diff(FIX)}\n{remark}").statuses) - {"harmless"} == {"placed"}


@pytest.mark.parametrize(
    "shown",
    [
        "```bash\nsed -i 's/math/cmath/' b.py\n```\n",
        "```bash\ncat > c.py <<EOF\nx = 1\nEOF\n```\n",
        "```python\n-x = 1\n+x = 2\n```\n",
        "Put it at the top of `b.py`.\n```python\nimport os\n```\n",
        f"And here:\n```diff\n def other():\n{FIX}```\n",
        "</think>\n",
    ],
)
def test_what_may_be_a_further_change_is_asked_about(shown):
    verdicts = run(f"{diff(FIX)}\n{shown}", {"cart.py": CART, "b.py": CART}).applied.verdicts
    assert verdicts[-1].cause == "withdrawn"


@pytest.mark.parametrize("tag", ["bash", "run keep"])
@pytest.mark.parametrize(
    "command", ["git mv a/cart.py b/cart.py", "mkdir b && mv a/cart.py b/", "git mv a b"]
)
def test_a_diff_for_a_file_that_a_command_is_to_move_does_not_create_it(tag, command):
    reply = f"```{tag}\n{command}\n```\n" + diff("+import os\n", path="b/cart.py")
    outcome = run(reply, {"a/cart.py": CART})
    assert (outcome.files, set(outcome.statuses)) == ({}, {"rejected"})


def test_a_command_that_the_edits_carry_out_is_not_asked_about():
    rename = "```diff\ndiff --git a/cart.py b/b.py\nrename from cart.py\nrename to b.py\n```\n"
    reply = f"As `git mv cart.py b.py` would:\n{rename}"
    assert run(reply).statuses == ["placed"]


def test_a_diff_that_is_applied_again_does_not_land_in_a_look_alike():
    files = {"cart.py": "a = 1\nb = 2\nstart()\nlog()\nend()\nstart()\nend()\n"}
    twin = " start()\n+log()\n end()\n"
    assert run(diff(" a = 1\n+b = 2\n", twin), files).statuses == ["harmless", "rejected"]
    assert run(diff(" a = 1\n+c = 3\n", twin), files).statuses == ["placed", "placed"]
    assert run(diff(twin), files).statuses == ["placed"]


def test_a_refused_file_holds_only_the_deletions_that_may_have_moved_to_it():
    tree = tree_of({"cart.py": CART, "old.py": OLD})
    moved = {"shop.py": File(CART.encode()), "no.py": File(OLD.encode())}
    changes = moved | {"cart.py": None, "old.py": None}
    applied = admit(tree, changes, refuse={"no.py": "No."}.get)
    assert set(applied.changes) == {"cart.py", "shop.py"}


@pytest.mark.parametrize(
    ("label", "path"),
    [
        ("Create shop/tax.py:", "shop/tax.py"),
        ("tax.py (continued)", "tax.py"),
        ("### shop/tax.py (helper)\n\nIt holds the rate.", "shop/tax.py"),
        ("=== tax.py ===", "tax.py"),
        ('<file path="shop/tax.py">', "shop/tax.py"),
        ("`cart.py:20`", "cart.py"),
        ("Add this at cart.py:20-22:", "cart.py"),
    ],
)
def test_code_under_a_new_files_bare_name_or_a_line_number_is_asked_about(label, path):
    outcome = run(f"{diff(FIX)}\n{label}\n```python\nRATE = 0.2\n```\n")
    assert outcome.statuses == ["placed", "rejected"]
    assert outcome.applied.verdicts[1].path == path


def test_a_path_with_a_line_number_names_the_file_of_the_edit_below():
    second = search("    old()\n", "    new()\n", "Likewise at `b.py:3`:")
    outcome = run(diff("+import os\n def f():\n", path="a.py") + second, {"a.py": OLD, "b.py": OLD})
    assert outcome.files == {"a.py": f"import os\n{OLD}", "b.py": OLD.replace("old", "new")}
