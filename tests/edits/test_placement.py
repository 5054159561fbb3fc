import pytest

from tests.edits.replies import CART, FIX, FIXED, diff, run, search

TWINS = "def a():\n    x = 1\n    return x\n\n\ndef b():\n    x = 1\n    return x\n"
SECOND = "def a():\n    x = 1\n    return x\n\n\ndef b():\n    x = 2\n    return x\n"
BUMP = "-    x = 1\n+    x = 2\n     return x\n"
CHANGE = "-    return round(amount)\n+    return amount\n"


@pytest.mark.parametrize(
    "hunk",
    [
        f"@@ -90,7 +90,1 @@\n{FIX}",
        " amount = sum(prices)\n-return round(amount)\n+return amount\n",
        " \tamount = sum(prices)\n-\treturn round(amount)\n+\treturn amount\n",
        f"def total(prices):\n    # Prices are in cents.\n    amount = sum(prices)\n{CHANGE}",
        f" def total(prices):\n     amount = sum(prices)\n{CHANGE}",
        f"     # Prices are in cent.\n     amount = sum( prices )\n{CHANGE}",
        f"{FIX} def tax(amount, rate):\n",
        f" import math\n ...\n{CHANGE}",
        f" def total(prices):\n     # ... existing code ...\n{CHANGE}",
        "+    return amount\n-    return round(amount)\n",
    ],
)
def test_sloppy_context_still_finds_the_place_and_is_not_written(hunk):
    assert run(diff(hunk)).files == {"cart.py": FIXED}


@pytest.mark.parametrize(
    ("real", "quoted"),
    [
        ("return a - b", "return b - a"),
        ("if count < limit:", "if count <= limit:"),
        ("retries = 10", "retries = 100"),
        ("say('a  b')", "say('a b')"),
        ("load(user)", "load(users)"),
    ],
)
def test_a_removed_line_with_another_meaning_is_rejected_with_the_real_lines(real, quoted):
    around = "prepare_everything()\n{}\nfinish_everything()\n"
    outcome = run(
        search(around.format(quoted), around.format("x")), {"cart.py": around.format(real)}
    )
    assert (outcome.files, outcome.statuses) == ({}, ["rejected"])
    assert real in outcome.applied.verdicts[0].closest


def test_context_that_names_another_function_is_not_a_slip():
    hunk = " def fee(amount, rate):\n     owed = amount * rate\n     owed = math.ceil(owed)\n"
    assert run(diff(hunk + "-    log_payment(owed)\n     return owed\n")).statuses == ["rejected"]


def test_an_insertion_next_to_a_line_that_the_hunk_leaves_out_is_rejected():
    hunk = " def total(prices):\n+    check(prices)\n     amount = sum(prices)\n"
    assert run(diff(hunk)).statuses == ["rejected"]


@pytest.mark.parametrize("head", ["@@ ... @@", "@@ -6,2 +6,2 @@", "@@ -7,5 +7,5 @@"])
def test_repeated_code_is_ambiguous_without_a_believable_number(head):
    outcome = run(diff(f"{head}\n{BUMP}"), {"cart.py": TWINS})
    assert not outcome.files
    assert "lines 2, 7" in outcome.reasons


@pytest.mark.parametrize("head", ["@@ -7,2 +7,2 @@", "@@ def b():", "@@ ... @@ def b"])
def test_a_right_number_or_a_heading_breaks_a_tie(head):
    assert run(diff(f"{head}\n{BUMP}"), {"cart.py": TWINS}).files == {"cart.py": SECOND}


def test_a_number_is_not_believed_when_another_hunk_has_a_wrong_one():
    reply = diff("@@ -4 +4 @@\n-def a():\n+def c():\n", f"@@ -7,2 +7,2 @@\n{BUMP}")
    assert run(reply, {"cart.py": TWINS}).statuses == ["placed", "rejected"]


def test_a_hunk_sent_again_does_not_land_on_its_twin():
    assert not run(diff(f"@@ -7,2 +7,2 @@\n{BUMP}"), {"cart.py": SECOND}).files


@pytest.mark.parametrize(
    ("file", "hunk", "expected"),
    [
        ("if a:\n\tb()\n", "-    b()\n+    if c:\n+        b()\n", "if a:\n\tif c:\n\t\tb()\n"),
        ("if a:\n    b()\n", "-  b()\n+  if c:\n+    d()\n", "if a:\n    if c:\n        d()\n"),
        ("if a:\n\tb()\n", " if a:\n+    c()\n", "if a:\n\tc()\n\tb()\n"),
        ("if a:\n    b()\n", "if a:\n    b()\n+    c()\n", "if a:\n    b()\n    c()\n"),
        ("/*\n * a\n */\n", " * a\n+* b\n", "/*\n * a\n * b\n */\n"),
        ("/*\n * a\n */\n", " * a\n+ * b\n", "/*\n * a\n * b\n */\n"),
        ("/*\n * a\n * b\n */\n", " * a\n-* b\n+* c\n", "/*\n * a\n * c\n */\n"),
        ("if a:\n\tb()\n", " if a:\n-\tb()\n+    b()\n", "if a:\n    b()\n"),
    ],
)
def test_added_lines_take_the_indentation_of_the_file(file, hunk, expected):
    assert run(diff(hunk), {"cart.py": file}).files == {"cart.py": expected}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\r\nold\r\nz\r\n", b"a\r\nnew\r\nmore\r\nz\r\n"),
        (b"a\nold\r\nz\n", b"a\nnew\r\nmore\r\nz\n"),
        (b"\xef\xbb\xbfold\n", b"\xef\xbb\xbfnew\nmore\n"),
        (b"caf\xe9\x0c\n\x0c\nold\n\x85\r", b"caf\xe9\x0c\n\x0c\nnew\nmore\n\x85\r"),
        (b"a\r\nold", b"a\r\nnew\r\nmore"),
    ],
)
def test_untouched_bytes_stay_identical(before, after):
    applied = run(diff("-old\n+new\n+more\n"), {"cart.py": before}).applied
    assert applied.changes["cart.py"].data == after


def test_a_file_that_is_not_utf8_keeps_its_encoding():
    files = {"cart.py": b"# caf\xe9\nx = 1\n"}
    applied = run(diff(" # café\n-x = 1\n+x = 'é'\n"), files).applied
    assert applied.changes["cart.py"].data == b"# caf\xe9\nx = '\xe9'\n"
    assert run(diff("-x = 1\n+x = '日'\n"), files).statuses == ["rejected"]


def test_a_file_in_two_encodings_takes_accents_only_if_it_is_mostly_utf8():
    head, reply = b"# caf\xe9\n", diff("-x = 'é1'\n+x = 'é2'\n")
    assert run(reply, {"cart.py": head + "x = 'é1'\n".encode()}).statuses == ["rejected"]
    applied = run(reply, {"cart.py": head + "# 日\nx = 'é1'\n".encode()}).applied
    assert applied.changes["cart.py"].data == head + "# 日\nx = 'é2'\n".encode()


@pytest.mark.parametrize(
    ("encoding", "old", "new"),
    [
        ("cp1252", "max = 10\nä\nö\nü\n", "max = 20\nä\nö\nü\n"),
        ("cp1252", "max = 10\nunit = Größe\n", "max = 20\nunit = Grüße\n"),
        ("cp1251", "max = 10\nПервый\nВторой\n", "max = 20\nПервый\nВторой\n"),  # noqa: RUF001
    ],
)
def test_a_whole_file_that_is_not_utf8_keeps_lines_apart_by_their_letters(encoding, old, new):
    reply = f"a.php\n```php\n{new.encode(encoding).decode('cp1252')}```\n"
    applied = run(reply, {"a.php": old.encode(encoding)}).applied
    assert applied.changes["a.php"].data == new.encode(encoding)


@pytest.mark.parametrize(
    ("hunk", "after"),
    [
        ("@@ -2,1 +2,0 @@\n-say ö\n", "begin\nsay ä\nsay €\nend\n"),
        (" say €\n+say é\n end\n", "begin\nsay ä\nsay ö\nsay €\nsay é\nend\n"),
    ],
)
def test_a_hunk_tells_lines_that_are_not_utf8_apart_by_their_letters(hunk, after):
    files = {"cart.py": "begin\nsay ä\nsay ö\nsay €\nend\n".encode("cp1252")}
    assert run(diff(hunk), files).applied.changes["cart.py"].data == after.encode("cp1252")


@pytest.mark.parametrize("seen_as", ["cp1251", "cp1252", "utf-8"])
def test_context_may_quote_a_file_in_another_encoding_than_gpte_shows(seen_as):
    before = "# Итог\nx = 1\n".encode("cp1251")
    remark = before.decode(seen_as, "replace").split("\n")[0]
    applied = run(diff(f" {remark}\n-x = 1\n+x = 2\n"), {"cart.py": before}).applied
    assert applied.changes["cart.py"].data == before.replace(b"1", b"2")


def test_a_later_hunk_may_build_on_an_earlier_one_but_not_the_reverse():
    second = "-    return amount\n+    return int(amount)\n"
    assert run(diff(FIX, second)).files == {"cart.py": CART.replace("round", "int")}
    assert run(diff(second, FIX)).statuses == ["rejected", "placed"]


def test_hunks_that_change_one_line_in_two_ways_are_both_rejected():
    outcome = run(diff(FIX, "-    return round(amount)\n+    return 0\n"))
    assert (outcome.files, outcome.statuses) == ({}, ["rejected", "rejected"])
    assert "overlaps" in outcome.reasons


def test_hunks_may_share_context():
    first = "-    amount = sum(prices)\n+    amount = 0\n     return round(amount)\n"
    assert run(diff(first, FIX)).files == {"cart.py": FIXED.replace("sum(prices)", "0")}


@pytest.mark.parametrize(
    ("reply", "file", "word"),
    [
        (diff(FIX), FIXED, "already"),
        (
            diff("@@ -1,1 +1,2 @@\n import math\n+import os\n"),
            "import math\nimport os\n",
            "already",
        ),
        (diff(" a = 1\n-b = 2\n c = 3\n"), "a = 1\nc = 3\n", "already"),
        (diff(" import math\n"), CART, "nothing"),
        (diff("-import math\n+import math\n"), CART, "nothing"),
    ],
)
def test_a_hunk_with_nothing_to_do_is_harmless(reply, file, word):
    outcome = run(reply, {"cart.py": file})
    assert (outcome.files, outcome.statuses) == ({}, ["harmless"])
    assert word in outcome.reasons


@pytest.mark.parametrize(
    ("first", "block", "last", "hunk"),
    [
        (
            "func a() {\n}\n",
            "func b() {\n\tone()\n\ttwo()\n}\n",
            "func c() {\n}\n",
            " }\n-func b() {\n-\t...\n-}\n func c() {\n",
        ),
        (
            "x = 1\n",
            "@cache\ndef b():\n    return 2\n",
            "@cache\ndef c():\n    pass\n@cache\ndef d():\n    pass\n",
            " x = 1\n-@cache\n-def b():\n-    return 20\n @cache\n",
        ),
    ],
)
def test_a_misquoted_deletion_is_applied_only_once_its_block_is_gone(first, block, last, hunk):
    assert run(diff(hunk), {"cart.py": first + block + last}).statuses == ["rejected"]
    assert run(diff(hunk), {"cart.py": first + last}).statuses == ["harmless"]


@pytest.mark.parametrize(
    ("hunk", "status"),
    [
        ("-def tax(amount, rate):\n ...\n-    return owed\n", "rejected"),
        ("-def total(prices):\n ...\n def tax(amount, rate):\n", "rejected"),
        ("-import math\n ...\n-    owed = math.ceil(owed)\n", "placed"),
        ("-def tax(amount, rate):\n+def tax(amount):\n ...\n-    log_payment(owed)\n", "placed"),
        ("-    # Prices are in cents.\n ...\n-    log_payment(owed)\n", "placed"),
    ],
)
def test_a_deletion_that_skips_a_body_does_not_leave_it_behind(hunk, status):
    assert run(diff(hunk)).statuses == [status]


def test_a_duplicate_lands_once():
    outcome = run(diff(" import math\n+import os\n") * 2)
    assert outcome.files["cart.py"].count("import os") == 1
    assert "duplicate" in outcome.reasons


def test_an_invented_hunk_is_not_taken_for_applied_because_its_result_is_common():
    assert run(search("    launch(rockets)\n", "    return owed\n")).statuses == ["rejected"]


def test_equal_blocks_change_just_as_many_equal_places():
    block = search("    x = 1\n", "    x = 2\n")
    assert run(block * 2, {"cart.py": TWINS}).files == {"cart.py": TWINS.replace("1", "2")}
    assert not run(block * 2, {"cart.py": TWINS + "def c():\n    x = 1\n"}).files


@pytest.mark.parametrize(
    ("between", "status"),
    [
        ("To sum up, the whole change is:", "rejected"),
        ("So `load` becomes:", "rejected"),
        ("Likewise in `save`:", "placed"),
    ],
)
def test_a_block_that_is_repeated_after_prose_changes_a_twin_only_if_that_is_named(between, status):
    block = search("    x = 1\n", "    x = 2\n")
    files = {"cart.py": "def load():\n    x = 1\n\n\ndef save():\n    x = 1\n"}
    assert run(f"In `load`:\n\n{block}\n{between}\n\n{block}", files).statuses == [status] * 2


@pytest.mark.parametrize("body", ["    return -self.x\n", "    return 0 - self.x\n"])
def test_a_definition_that_a_later_block_keeps_is_not_lost(body):
    old = "def neg(self):\n    return -self.x\n"
    reply = search("def neg(self):\n", "def twice(self):\n    return 2\n\n")
    outcome = run(reply + search(old, "def neg(self):\n" + body), {"cart.py": old})
    assert "def neg" in outcome.files.get("cart.py", old)
    assert outcome.statuses[0] == "rejected"


def test_new_lines_that_may_share_a_misquoted_indentation_are_rejected():
    file = "if a:\n        b = (a +\n                    1)\n"
    reply = search("    b = (a +\n                    1)\n", "    b = a + 2\n")
    assert run(reply, {"cart.py": file}).statuses == ["rejected"]


SAVE = "def save(a):\n    if a.old:\n        return\n    if a.new:\n        add(a)\n    commit(a)\n"


@pytest.mark.parametrize(
    "hunk",
    [
        "         return\n-    if a.new:\n     add(a)\n     commit(a)\n",
        "-    if a.new:\n     add(a)\n",
        "+    if a.done:\n         commit(a)\n",
        "         add(a)\n+    if a.done:\n         commit(a)\n",
        "-        add(a)\n+        add(a, now)\n         commit(a)\n",
    ],
)
def test_context_that_is_shown_moving_into_or_out_of_a_block_is_asked_for_again(hunk):
    outcome = run(diff(hunk), {"cart.py": SAVE})
    assert (outcome.statuses, outcome.files) == (["rejected"], {})


def test_context_keeps_its_nesting_when_all_of_a_hunk_is_shifted():
    outcome = run(diff("-if a.new:\n+if a.fresh:\n     add(a)\n commit(a)\n"), {"cart.py": SAVE})
    assert outcome.files == {"cart.py": SAVE.replace("a.new", "a.fresh")}


COPY = "+\n+def fee(amount, rate):\n+    owed = amount * rate\n+    owed = math.ceil(owed)\n"


def test_a_correction_to_new_code_does_not_land_in_the_code_that_it_was_copied_from():
    first = diff(f" import math\n{COPY}") + "\nOne correction:\n\n"
    hunk = "     owed = amount * rate\n-    owed = math.ceil(owed)\n+    owed = int(owed)\n"

    unclear = run(first + diff(hunk))
    assert (unclear.statuses, "ambiguous" in unclear.reasons) == (["placed", "rejected"], True)
    for name, in_old_code in (("fee", False), ("tax", True)):
        text = run(first + diff(f"@@ ... @@ def {name}(amount, rate):\n{hunk}")).files["cart.py"]
        assert (text.index("int(owed)") > text.index("def tax")) == in_old_code


@pytest.mark.parametrize(
    ("path", "file", "added"),
    [
        ("Makefile", "all:\n\tcc a.c\n", "\nifdef DEBUG\n    FLAGS = -g\nendif\n"),
        ("a.go", "func f() {\n\tg()\n}\n", "\nconst defaults = `\nserver:\n    port: 80\n`\n"),
        ("a.sh", "f() {\n\tg\n}\n", "cat > a.yml <<EOF\nserver:\n    port: 80\nEOF\n"),
        ("a.md", "Run:\n\n\tmake\n\nThen:\n", "\n- Wait.\n    - Or not.\n"),
    ],
)
def test_spaces_that_meet_no_tab_stay_spaces_in_a_file_with_tabs(path, file, added):
    hunk = f" {file.splitlines()[-1]}\n" + "".join(f"+{line}\n" for line in added.splitlines())
    assert run(diff(hunk, path=path), {path: file}).files == {path: file + added}


@pytest.mark.parametrize(
    ("anchor", "context", "statuses"),
    [
        (" import math\n", "", ["placed", "rejected"]),
        (" import maths\n import os\n", "     owed = amount * rate\n", ["rejected", "rejected"]),
    ],
)
def test_a_correction_is_held_without_context_or_without_its_new_code(anchor, context, statuses):
    correction = diff(f"{context}-    owed = math.ceil(owed)\n+    owed = int(owed)\n")
    outcome = run(f"{diff(anchor + COPY)}\nOne correction:\n\n{correction}")
    assert outcome.statuses == statuses
    assert "int(owed)" not in outcome.files.get("cart.py", "")


@pytest.mark.parametrize(
    "hunk",
    [
        "     owed = amount * rate\n-    owed = math.ceil(owed)\n+    owed = fee(amount, rate)\n",
        "-    owed = amount * rate\n-    owed = math.ceil(owed)\n",
    ],
)
def test_code_that_has_moved_into_a_new_function_can_leave_its_old_place(hunk):
    outcome = run(diff(f" import math\n{COPY}") + "\nNow use it:\n\n" + diff(hunk))
    assert outcome.statuses == ["placed", "placed"]
    assert "math.ceil" not in outcome.files["cart.py"].partition("def tax")[2]


def test_the_recipe_of_a_new_rule_gets_a_tab():
    file = "all:\n\tcc a.c\n\nclean:\n\trm a.out\n"
    outcome = run(
        diff("+test: all\n+    ./a.out\n+\n clean:\n", path="Makefile"), {"Makefile": file}
    )
    assert outcome.files == {"Makefile": file.replace("clean:", "test: all\n\t./a.out\n\nclean:")}


@pytest.mark.parametrize(
    "new",
    [
        "amount = sum(prices)\n    log(amount)\n",
        "if prices:\n        amount = sum(prices)\n",
    ],
)
def test_lines_are_not_indented_twice_if_only_the_first_lacks_its_indentation(new):
    outcome = run(search("amount = sum(prices)\n", new))
    assert (outcome.statuses, outcome.files) == (["rejected"], {})


@pytest.mark.parametrize(
    "new", [("amount = sum(prices)", "log(amount)"), ("if prices:", "    amount = sum(prices)")]
)
def test_a_hunk_that_stands_at_the_margin_as_a_whole_is_indented(new):
    outcome = run(search("amount = sum(prices)\n", "\n".join(new) + "\n"))
    assert outcome.files == {"cart.py": CART.replace("amount = sum(prices)", "\n    ".join(new))}
