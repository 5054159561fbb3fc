"""The formats that models send. All replies here are model-written."""

import textwrap

import pytest

from bot.edits import FencedBlock, parse
from tests.edits.replies import CART, FIX, FIXED, HEADER, create, diff, prose, run, search, tree_of

HUNK = f"@@ -6,2 +6,2 @@\n{FIX}"
BLOCK = "<<<<<<< SEARCH\n    return round(amount)\n=======\n    return amount\n>>>>>>> REPLACE\n"
ENVELOPE = f"*** Begin Patch\n*** Update File: cart.py\n@@ def total(prices):\n{FIX}*** End Patch\n"
WAYS = {
    "tildes": f"~~~diff\n{HEADER}{HUNK}~~~\n",
    "four backticks": f"````diff\n{HEADER}{HUNK}````",
    "wrong language": f"```python\n{HEADER}{HUNK}```\n",
    "in a list": "1. Do this:\n" + textwrap.indent(diff(FIX), "   "),
    "crlf": diff(FIX).replace("\n", "\r\n"),
    "git header": f"```\ndiff --git a/cart.py b/cart.py\nindex 123..456 100644\n{HEADER}{HUNK}```",
    "git header alone": f"```\ndiff --git a/cart.py b/cart.py\n{HUNK}```",
    "timestamps": f"--- cart.py.orig\t2020-01-01 10:00:00\n+++ cart.py\t2020-01-02\n{HUNK}",
    "two folders": f"--- old/cart.py\n+++ new/cart.py\n{HUNK}",
    "no @@": f"```diff\n{HEADER}{FIX}```\n",
    "path line for header": f"**cart.py**\n```diff\n{HUNK}```\n",
    "path line alone": f"`cart.py`:\n```diff\n{FIX}```\n",
    "path in a comment": f"```diff\n# cart.py\n{HUNK}```\n",
    "path in a comment alone": f"```diff\n# cart.py\n{FIX}```\n",
    "path in a sentence": f"In `cart.py`, stop rounding:\n\n```diff\n{HUNK}```\n",
    "header above the fence": f"{HEADER}```diff\n{HUNK}```\n",
    "space after marks": diff("-     return round(amount)\n+     return amount\n"),
    "bullets after": f"{HEADER}@@ ... @@\n{FIX}\n- Removed the rounding\n- Kept `tax`\n",
    "bullets right after": f"{HEADER}{HUNK}- Removed the rounding\n",
    "bullets after prose": f"{HEADER}@@\n{FIX}\nChanges:\n- One\n  - Two\n\n---\n+ Three\n",
    "tags": f"<diff>\n{HEADER}{HUNK}</diff>\n",
    "markdown wrapper": f"````markdown\nHere:\n\n{diff(FIX)}````\n",
    "envelope": ENVELOPE,
    "envelope in a heredoc": f"```bash\napply_patch <<'EOF'\n{ENVELOPE}EOF\n```\n",
    "block, path inside": f"```python\ncart.py\n{BLOCK}```\n",
    "block, heading": f"### File: `cart.py`\n\n```python\n{BLOCK}```\n",
    "block, path in the fence": f"```python:cart.py\n{BLOCK}```\n",
    "block, unfenced": f"cart.py\n{BLOCK}",
    "after thinking": f"<think>\n{diff('-import math', '+import os')}</think>\n{diff(FIX)}",
    "after a thought": f"<thought>\n{create('draft.py', 'x = 1')}</thought>\n{diff(FIX)}",
    "after [THINK]": f"[THINK]Hm.\n{create('draft.py', 'x = 1')}[/THINK]{diff(FIX)}",
    "after an analysis": f"<|channel|>analysis<|message|>Hm.\n{create('draft.py', 'x = 1')}"
    f"<|end|><|start|>assistant<|channel|>final<|message|>{diff(FIX)}",
    "after unopened thinking": f"{create('draft.py', 'x = 1')}</think>\n{diff(FIX)}",
    "whole file": f"cart.py\n```python\n{FIXED}```\n",
    "whole file, step": f"### 1. Update `cart.py`\n```python\n{FIXED}```\n",
    "remark after the hunk": f"```diff\n{HEADER}{HUNK}\n# That is all.\n```\n+ A bullet\n",
    "whole file, bold": f"**File: cart.py**\n\n```\n{FIXED}```\n",
    "whole file, sentence": f"Here's the updated `cart.py`:\n```python\n{FIXED}```\n",
    "whole file, title": f'```python title="cart.py"\n{FIXED}```\n',
}


@pytest.mark.parametrize("way", WAYS)
def test_one_edit_lands_however_it_is_written(way):
    outcome = run(WAYS[way])
    assert (outcome.files, outcome.statuses) == ({"cart.py": FIXED}, ["placed"])


def test_one_fence_may_hold_several_files_despite_wrong_counts():
    other = "--- a/b.py\n+++ b/b.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"
    reply = f"```diff\n{HEADER}@@ -6,3 +6,3 @@\n{FIX}{other}```\n"
    outcome = run(reply, {"cart.py": CART, "b.py": "x = 1\n"})
    assert outcome.files == {"cart.py": FIXED, "b.py": "x = 2\n"}


def test_an_envelope_adds_moves_and_deletes():
    reply = (
        "*** Begin Patch\n*** Add File: new.py\n+x = 1\n*** Delete File: old.py\n"
        f"*** Update File: cart.py\n*** Move to: shop/cart.py\n@@\n{FIX}"
        "@@\n+# The end.\n*** End of File\n*** End Patch"
    )
    assert run(reply, {"cart.py": CART, "old.py": "y\n"}).files == {
        "new.py": "x = 1\n",
        "old.py": None,
        "cart.py": None,
        "shop/cart.py": FIXED + "# The end.\n",
    }


@pytest.mark.parametrize(
    "body",
    [
        "+def f():\n+    a = 1\n\n+    return a\n",
        "+def f():\n    a = 1\n\n    return a\n",
        "+def f():\n     a = 1\n \n+    return a\n",
        "def f():\n    a = 1\n\n    return a\n",
    ],
)
def test_a_new_file_survives_missing_plus_signs(body):
    reply = f"```diff\n--- /dev/null\n+++ b/f.py\n@@ -0,0 +1,9 @@\n{body}```\n"
    assert run(reply).files == {"f.py": "def f():\n    a = 1\n\n    return a\n"}


def test_added_lines_for_a_missing_file_create_it():
    assert run(diff("+a = 1\n\n+b = 2\n", path="n.py")).files == {"n.py": "a = 1\n\nb = 2\n"}
    assert run(search("", "a = 1\n", "n.py")).files == {"n.py": "a = 1\n"}


@pytest.mark.parametrize("name", ["pkg/__init__.py", "__init__.py", "Makefile", "app/[id].tsx"])
def test_a_path_line_keeps_the_name_whole(name):
    assert run(f"{name}\n```\nx\n```\n").files == {name: "x\n"}


@pytest.mark.parametrize(
    "inner", ["```sh\nmake\n```\n", "```\nmake\n```\n", "```diff\n" + HEADER + HUNK + "```\n"]
)
def test_a_whole_file_may_hold_fences(inner):
    text = f"# Title\n\nLike so:\n{inner}\nThe end.\n"
    outcome = run(f"README.md\n```markdown\n{text}```\n\nb.py\n```\nx\n```\n")
    assert outcome.files == {"README.md": text, "b.py": "x\n"}


def test_a_whole_file_with_an_unclear_end_is_rejected():
    outcome = run("README.md\n```\nText\n```\nmake\n```\nMore\n```\n")
    assert not outcome.files
    assert "longer fence" in outcome.reasons


def test_content_may_look_like_diff_headers():
    hunk = "@@ -1,2 +1,2 @@\n select 1;\n--- old note\n+++ new note\n"
    files = {"q.sql": "select 1;\n-- old note\n\n\nend;\n"}
    outcome = run(diff(hunk, "@@ -5 +5 @@\n-end;\n+stop;\n", path="q.sql"), files)
    assert outcome.files == {"q.sql": "select 1;\n++ new note\n\n\nstop;\n"}


def test_a_fence_that_lost_its_mark_does_not_halve_a_hunk():
    files = {"a.md": "one\n```\ntwo\n```\n"}
    outcome = run(diff("-one\n+1\n```\n-two\n+2\n", path="a.md"), files)
    assert (outcome.files, outcome.statuses) == ({}, ["rejected"])


def test_a_block_may_resolve_a_merge_conflict():
    conflict = "<<<<<<< ours\na = 1\n=======\na = 2\n>>>>>>> theirs\n"
    assert run(search(conflict, "a = 3\n", "m.py"), {"m.py": conflict}).files == {"m.py": "a = 3\n"}


@pytest.mark.parametrize(
    "reply",
    [
        "Call it so:\n```python\ntotal([1, 2])\n```",
        "Run `cart.py`:\n```\npython cart.py\n```",
        "cart.py\n```bash\npython cart.py\n```",
        "### Cart.total\n```python\nx = 1\n```",
        "A list:\n- one\n+ two\n\n---\n\n@@someone said so",
    ],
)
def test_code_that_only_illustrates_is_prose(reply):
    assert (run(reply).statuses, prose(reply)) == ([], reply)


def test_the_prose_has_neither_edits_nor_their_path_lines():
    reply = f"<think>Hm.</think># Title\n\nWhy.\n\n**cart.py**\n{diff(FIX)}\nDone.\n"
    assert prose(reply) == "# Title\n\nWhy.\n\nDone."


@pytest.mark.parametrize(
    "reply",
    [
        f"```diff\n{FIX}```\n",
        f"```\n{BLOCK}```\n",
        f"```diff\n{HEADER}```\n",
        "cart.py\n<<<<<<< SEARCH\nimport math\n>>>>>>> REPLACE\n",
        "Add this to `cart.py`:\n```python\ndef free(): ...\n```\n",
        "```python\n# cart.py\ndef free(): ...\n```\n",
        diff("+import os\n"),
        "--- /dev/null\n+++ b/f.py\n@@\n+def f():\n    a = 1\n\n    return a\n",
        "```diff\n--- /dev/null\n+++ b/a.md\n@@\n# A\n```sh\nmake\n```\nMore\n```\n",
        f"<think>\n{diff(FIX)}",
    ],
)
def test_what_looks_like_an_edit_but_cannot_be_used_gets_a_verdict(reply):
    outcome = run(reply)
    assert (outcome.files, outcome.statuses) == ({}, ["rejected"])


def test_a_loose_block_for_another_file_is_not_dropped_beside_a_real_edit():
    reply = diff(FIX) + "I also add `tests/t.py`:\n```python\ndef test(): pass\n```\n"
    assert run(reply).statuses == ["placed", "rejected"]


def test_quoting_a_change_or_a_file_beside_the_real_edit_is_harmless():
    quote = "cart.py\n```python\n    return round(amount)\n```\n"
    outcome = run(f"{quote}{diff(FIX)}In short:\n```diff\n{FIX}```\n")
    assert outcome.files == {"cart.py": FIXED}
    assert sorted(outcome.statuses) == ["harmless", "harmless", "placed"]


@pytest.mark.parametrize(
    "last",
    [
        create("new.py", "first = 1\nsecond = 2"),
        diff("@@ -1,1 +1,2 @@\n import math\n+import os\n"),
        search("import math\n", "import os\n"),
        "new.py\n```python\nfirst = 1\nsecond = 2\n```\n",
        "*** Begin Patch\n*** Add File: new.py\n+first = 1\n+second = 2\n*** End Patch\n",
    ],
)
def test_wherever_a_reply_is_cut_no_part_of_a_hunk_lands(last):
    whole = run(diff(FIX) + last).files
    for size in range(len(last)):
        for told in (True, None):
            outcome = run(diff(FIX) + last[:size], cut_off=told)
            assert outcome.files in ({"cart.py": FIXED}, whole), last[:size]
            if size > len(last) * 0.6 and outcome.files != whole:
                assert "cut off" in outcome.reasons, last[:size]


def test_an_unfenced_last_hunk_is_rejected_when_the_provider_cut_the_reply():
    assert run(f"{HEADER}@@\n{FIX}", cut_off=True).statuses == ["rejected"]


def test_an_enormous_reply_is_refused():
    outcome = run(diff(FIX) + "x" * 4_000_000)
    assert (outcome.files, outcome.statuses) == ({}, ["refused"])


@pytest.mark.parametrize("info", ["lookup", "run", "run keep", "run cart.py"])
def test_a_request_is_never_an_edit_whatever_stands_above_it_or_in_it(info):
    body = f"git apply <<EOF\n{HEADER}@@ ... @@\n{FIX}EOF"
    parsed = parse(f"cart.py\n```{info}\n{body}\n```\n", tree_of({"cart.py": CART}))
    assert (parsed.hunks, parsed.prose) == ((), "cart.py")
    assert parsed.blocks == (FencedBlock(info, body),)


def test_a_reply_is_split_into_edits_prose_and_other_blocks():
    reply = f"Fixed.\n{diff(FIX)}Try:\n```python\ntotal([1])\n```\n```run\npytest"
    parsed = parse(reply, tree_of({"cart.py": CART}))
    assert [hunk.path for hunk in parsed.hunks] == ["cart.py"]
    assert parsed.prose == "Fixed.\n\nTry:\n```python\ntotal([1])\n```"
    assert parsed.blocks == (
        FencedBlock("python", "total([1])"),
        FencedBlock("run", "pytest", closed=False),
    )


@pytest.mark.parametrize("after", ["", "\n", "\n\nThat mends it:\n- no rounding\n"])
def test_a_finished_reply_may_leave_its_fence_open(after):
    outcome = run(diff(FIX).removesuffix("\n```\n") + after, cut_off=False)
    assert (outcome.files, outcome.statuses) == ({"cart.py": FIXED}, ["placed"])


@pytest.mark.parametrize(
    "after", [" \n \n def tax(amount, rate):\n", "\nDone.\n", "\nAnd:\n" + create("b.py", "x")]
)
def test_what_follows_a_hunk_in_an_open_fence_can_show_that_it_is_whole(after):
    outcome = run(diff(FIX).removesuffix("```\n") + after)
    assert (outcome.files["cart.py"], set(outcome.statuses)) == (FIXED, {"placed"})


def test_a_whole_file_in_an_open_fence_lands_unless_prose_may_follow_it():
    reply = f"cart.py\n```python\n{FIXED}"
    assert run(reply, cut_off=False).files == {"cart.py": FIXED}
    assert "never closed" in run(reply + "\nThat mends it.\n", cut_off=False).reasons


@pytest.mark.parametrize(
    "reply",
    ["cart.py\n<<<<<<< SEARCH\nimport math\n=======\n", "<think>\nHm", f"```diff\n{HEADER}"],
)
def test_a_finished_reply_is_never_said_to_be_cut_off(reply):
    outcome = run(reply, cut_off=False)
    assert outcome.statuses == ["rejected"]
    assert "cut off" not in outcome.reasons


@pytest.mark.parametrize("prose", ["", "\nThen run:\n"])
def test_a_diff_that_is_left_open_ends_at_the_next_block(prose):
    reply = f"```diff\n{HEADER}@@ ... @@\n{FIX}{prose}```bash\npytest\n```\n"
    assert run(reply, cut_off=False).files == {"cart.py": FIXED}


def test_a_block_among_unmarked_context_does_not_end_a_diff():
    reply = "```diff\n--- a/a.md\n+++ b/a.md\n@@\n-One\n+Two\n```sh\nls\n```\n-End\n+Fin\n```\n"
    outcome = run(reply, {"a.md": "One\n```sh\nls\n```\nEnd\n"}, cut_off=False)
    assert (outcome.files, outcome.statuses[0]) == ({}, "rejected")


@pytest.mark.parametrize(
    ("above", "lost"),
    [
        ("### `rates.py` (new file)\n\nThis holds the rates.", ["rates.py"]),
        ("**`rates.py`** - a new module", ["rates.py"]),
        ("### 2. Tests (`test_cart.py`)\n\nA regression test:", ["test_cart.py"]),
        ("Also add this at the top of `cart.py`:", ["cart.py"]),
        ("### `cart.py`\n\nThen add:", ["cart.py"]),
        ("I changed `cart.py` so that this works:", ["cart.py"]),
        ("Ergänze in `cart.py`:", ["cart.py"]),
        ("You also need this in `cart.py`:", ["cart.py"]),
        ("### `rates.py`\n\nNo change.\n\n### Usage\n\nLike so:", []),
        ("### `test_cart.py`\n\nYou could add this later:", ["test_cart.py"]),
    ],
)
def test_code_that_is_offered_for_a_file_is_not_lost_unnoticed(above, lost):
    reply = f"{diff(FIX)}\n{above}\n\n```python\nimport os\n```\n"
    verdicts = run(reply, {"cart.py": CART, "test_cart.py": "x = 1\n"}).applied.verdicts
    assert [verdict.path for verdict in verdicts if verdict.status == "rejected"] == lost


def test_a_quote_under_the_name_of_its_file_is_prose():
    quote = "### Why `cart.py` stays\n\nIt rounds:\n```python\n    return round(amount)\n```\n"
    assert run(quote).statuses == []
    assert run(create("a.py", "x") + quote, {"a/cart.py": CART}).statuses == ["placed", "harmless"]


def test_a_diff_without_a_header_is_for_the_file_in_its_title():
    second = "### tax.py\n\nIt needs the import.\n\n```diff\n@@\n import math\n+import os\n```\n"
    outcome = run(diff(FIX) + second, {"cart.py": CART, "tax.py": "import math\n"})
    assert outcome.files == {"cart.py": FIXED, "tax.py": "import math\nimport os\n"}


NEW_LIST = "```diff\n--- /dev/null\n+++ b/a.txt\n@@ ... @@\n+one\n"


@pytest.mark.parametrize(
    "reply",
    [
        f"{NEW_LIST}\nAnd the cart:\n\n{HEADER}@@ ... @@\n{FIX}```\n",
        f"{NEW_LIST} --- a/cart.py\n+++ b/cart.py\n@@ ... @@\n{FIX}```\n",
        f"{NEW_LIST}\nThen run:\n\n```\nmake\n```\n",
        f"{NEW_LIST}new mode 100755\n```\n",
        f"{NEW_LIST}+```\n",
        f"{NEW_LIST}+```\n\nAnd the cart:\n\n{diff(FIX)}",
        "*** Begin Patch\n*** Add File: a.txt\n+one\n+*** End Patch\n",
    ],
)
def test_the_replys_own_text_is_not_written_into_a_new_file(reply):
    outcome = run(reply, cut_off=False)
    assert "a.txt" not in outcome.files
    assert outcome.statuses[0] == "rejected"


def test_a_closing_fence_with_a_plus_is_not_added_to_a_file():
    outcome = run(diff(FIX).removesuffix("```\n") + "+```\n\nThat is all.\n", cut_off=False)
    assert not outcome.files
    assert "should close the diff" in outcome.reasons


def test_an_unclosed_diff_may_end_in_a_code_block_of_its_own():
    outcome = run(f"{NEW_LIST}+```sh\n+make\n+```\n", cut_off=False)
    assert outcome.files == {"a.txt": "one\n```sh\nmake\n```\n"}
