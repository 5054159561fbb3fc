import pytest

from bot.tree import EXECUTABLE, SUBMODULE, SYMLINK, File
from tests.edits.replies import CART, FIX, FIXED, create, diff, run, search

MOVE = "diff --git a/{0} b/{1}\nsimilarity index 90%\nrename from {0}\nrename to {1}\n"
DELETE = "```diff\n--- a/cart.py\n+++ /dev/null\n{}```\n"


def whole(text, path="cart.py"):
    return f"{path}\n```\n{text}```\n"


@pytest.mark.parametrize(
    "path",
    [
        "../x.py", "a/../../x.py", "..\\x.py", "C:\\x.py", "~/x.py", ".git/config", "a/.GIT/x",
        ".git./x", "GIT~1/x", ".g\u200cit/x", "link", "link/x.py", "vendor/x.py", "a\x1b.py",
        "x" * 300, "logo.png",
    ],
)  # fmt: skip
def test_unsafe_targets_are_refused(path):
    files = {"link": File(b"..", SYMLINK), "vendor": File(b"", SUBMODULE), "logo.png": b"\0"}
    outcome = run(create(path, "x"), files)
    assert (outcome.files, outcome.statuses) == ({}, ["refused"])


@pytest.mark.parametrize(
    "reply",
    [
        "--- /dev/null\n+++ /srv/x.py\n@@ -0,0 +1 @@\n+x\n",
        "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+..\n",
        "diff --git a/p b/p\nnew file mode 100644\nBinary files /dev/null and b/p differ\n",
        "Binary files a/p.png and b/p.png differ\n",
        MOVE.format("cart.py", "../cart.py"),
    ],
)
def test_absolute_paths_links_and_binary_changes_are_refused(reply):
    outcome = run(reply)
    assert (outcome.files, outcome.statuses) == ({}, ["refused"])


@pytest.mark.parametrize(
    "reply",
    [
        diff("-nothing like it\n+x\n", path="cart.py"),
        MOVE.format("shop/cart.py", "b.py"),
        MOVE.format("a.py", "shop/new.py"),
    ],
)
def test_a_forbidden_path_is_refused_by_any_route_and_never_quoted(reply):
    files = {"shop/cart.py": CART, "a.py": "x\n"}
    applied = run(reply, files, refuse=lambda path: "No." if "shop/" in path else None).applied
    assert not applied.changes
    assert [(v.status, v.reason, v.closest) for v in applied.verdicts] == [("refused", "No.", "")]


def test_a_partial_path_must_mean_one_file():
    assert run(diff(FIX), {"shop/cart.py": CART}).files == {"shop/cart.py": FIXED}
    assert "ambiguous" in run(diff(FIX), {"a/cart.py": CART, "c/cart.py": CART}).reasons


def test_folders_named_a_and_b_are_not_prefixes():
    reply = f"--- a/cart.py\n+++ a/cart.py\n@@\n{FIX}"
    assert run(reply, {"a/cart.py": CART, "cart.py": CART}).files == {"a/cart.py": FIXED}


@pytest.mark.parametrize("name", ["a/my café.py", '"a/my caf\\303\\251.py"'])
def test_names_may_have_spaces_and_accents(name):
    reply = f"--- {name}\n+++ {name.replace('a/', 'b/')}\n@@\n{FIX}"
    assert run(reply, {"my café.py": CART}).files == {"my café.py": FIXED}


def test_a_rename_keeps_the_run_bit_and_takes_its_edits():
    reply = MOVE.format("cart.py", "b.py") + f"--- a/cart.py\n+++ b/b.py\n@@\n{FIX}"
    changes = run(reply, {"cart.py": File(CART.encode(), EXECUTABLE)}).applied.changes
    assert changes == {"cart.py": None, "b.py": File(FIXED.encode(), EXECUTABLE)}


@pytest.mark.parametrize("name", ["cart.py", "b.py"])
def test_a_later_hunk_under_the_old_name_follows_a_rename(name):
    later = f"```diff\n--- a/cart.py\n+++ b/{name}\n@@\n{FIX}```\n"
    reply = f"```diff\n{MOVE.format('cart.py', 'b.py')}```\nThen:\n{later}"
    assert run(reply).files == {"cart.py": None, "b.py": FIXED}
    assert run(reply, {"cart.py": CART, "b.py": CART}).files == {}


@pytest.mark.parametrize(
    "later",
    [
        diff("+x = 1\n"),
        diff("".join(f"-{line}\n" for line in CART.splitlines()) + "+from b import *\n"),
        diff(FIX) + diff("-import math\n", path="b.py"),
        f"cart.py\n```\n{FIXED}```\n",
    ],
)
def test_a_hunk_that_may_be_for_a_file_left_behind_is_asked_about(later):
    outcome = run(f"```diff\n{MOVE.format('cart.py', 'b.py')}```\nThen:\n{later}")
    assert outcome.files["cart.py"] is None
    assert "return round(amount)" in outcome.files["b.py"]
    assert "renames this file to `b.py`" in outcome.reasons


def test_a_rename_onto_a_file_fails_together_with_its_edits():
    reply = MOVE.format("cart.py", "b.py") + f"--- a/cart.py\n+++ b/b.py\n@@\n{FIX}"
    outcome = run(reply, {"cart.py": CART, "b.py": CART})
    assert (outcome.files, outcome.statuses) == ({}, ["rejected", "rejected"])


def test_a_mode_can_be_set():
    changes = run(
        "diff --git a/cart.py b/cart.py\nold mode 100644\nnew mode 100755\n"
    ).applied.changes
    assert changes == {"cart.py": File(CART.encode(), EXECUTABLE)}


def test_a_deletion_lists_all_of_the_file_or_none():
    listing = "@@ ... @@\n" + "".join(f"-{line}\n" for line in CART.splitlines())
    assert run(DELETE.format(listing)).files == run(DELETE.format("")).files == {"cart.py": None}
    assert run(DELETE.format("@@\n-import math\n")).statuses == ["rejected"]


def test_a_name_is_never_both_a_file_and_a_folder():
    outcome = run(create("cart.py/x.py", "x") + create("src", "x"), {"cart.py": "", "src/a.py": ""})
    assert (outcome.files, outcome.statuses) == ({}, ["rejected", "rejected"])


@pytest.mark.parametrize("reply", [whole(FIXED), DELETE.format("") + create("cart.py", FIXED)])
def test_only_a_file_seen_in_full_can_be_replaced(reply):
    assert run(reply, seen={"cart.py"}).files == {"cart.py": FIXED}
    assert not run(reply, seen=()).files


def test_when_nobody_knows_what_was_seen_only_a_new_version_replaces_a_file():
    assert run(whole(FIXED)).files == {"cart.py": FIXED}
    for reply in (create("cart.py", FIXED), search("", FIXED), whole("print('other')\n" * 20)):
        assert run(reply).statuses == ["rejected"]


@pytest.mark.parametrize("seen", [None, {"cart.py"}])
@pytest.mark.parametrize(
    "part",
    [
        "    return amount\n",
        FIXED[FIXED.index("def total") :].replace("def tax", "def t"),
        "def free():\n    return 0\n",
    ],
)
def test_a_snippet_under_a_path_line_never_replaces_the_file(part, seen):
    assert run(whole(part), seen=seen).statuses == ["rejected"]


def test_a_new_test_under_a_path_line_does_not_displace_the_old_one():
    old, new = (f"import cart\n\ndef test_{name}():\n    assert cart.{name}()\n" for name in "ab")
    assert run(whole(new), {"cart.py": old}, seen={"cart.py"}).statuses == ["rejected"]


def test_a_whole_file_keeps_the_line_ends_and_mark_of_the_old_one():
    def windows(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    assert run(whole(FIXED), {"cart.py": windows(CART)}).files == {"cart.py": windows(FIXED)}


def test_a_verdict_gives_the_line_and_the_hunk():
    (verdict,) = run(diff(FIX)).applied.verdicts
    assert (verdict.path, verdict.line, verdict.hunk) == ("cart.py", 7, f"@@ ... @@\n{FIX[:-1]}")


@pytest.mark.parametrize("seen", [None, {"cart.py"}])
@pytest.mark.parametrize(
    "reply", [create("cart.py", FIXED), f"*** Add File: cart.py\n+{FIXED[:12]}*** End Patch\n"]
)
def test_a_new_file_never_replaces_one_that_exists(reply, seen):
    outcome = run(reply, seen=seen)
    assert (outcome.files, outcome.statuses) == ({}, ["rejected"])
    assert "already exists" in outcome.reasons


@pytest.mark.parametrize(
    "reply",
    [
        create("wip.py", "x = 1"),
        whole("x = 1\n", "wip.py"),
        search("", "x = 1\n", "wip.py"),
        MOVE.format("cart.py", "wip.py"),
        diff(FIX, path="wip.py"),
    ],
)
def test_a_file_that_the_tree_does_not_list_is_left_alone(reply):
    outcome = run(reply, unlisted=lambda path: path == "wip.py")
    assert (outcome.files, outcome.statuses) == ({}, ["rejected"])
    assert "untracked" in outcome.reasons


def test_an_empty_search_beside_another_block_gets_its_true_reason():
    outcome = run(search("import math\n", "import os\n") + search("", "def free(): pass\n"))
    assert outcome.statuses == ["placed", "rejected"]
    assert "no context lines" in outcome.reasons


@pytest.mark.parametrize("seen", [False, True])
@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (".gitignore", "dist/\n", "coverage/\n"),
        (".gitignore", "*.pyc\n.env\n", "*.pyc\n*.log\n"),
        ("h.yml", "hosts:\n  - web1.example.com\n", "hosts:\n  - web2.example.com\n"),
        ("requirements.txt", "requests==2.0\n", "requests-mock==2.0\n"),
        ("c.toml", "[a]\nx = 1\n\n[b]\ny = 2\n", "[a]\nx = 3\n"),
        ("c.toml", "[a]\nx = 1\ny = 2\nz = 3\n", "[a]\nx = 5\nz = 3\n"),
        ("p.json", '{\n  "a": 1,\n  "b": 2,\n  "c": 3\n}\n', '{\n  "a": 1,\n  "c": 4\n}\n'),
        ("c.yml", "dev:\n  on: true\n", "test:\n  on: true\n"),
        ("a.md", "# A\n\nOne.\n\n## B\n\nTwo.\n", "# A\n\nOne more.\n"),
        ("cart.py", CART, FIXED.removesuffix("    return owed\n")),
        ("cart.py", CART, FIXED.removeprefix("import math\n\n\n")),
        ("cart.py", CART, CART.replace("    log_payment(owed)\n", "")),
        ("cart.py", CART, CART.replace("math.ceil(owed)\n    log_payment(owed)", "int(owed)")),
        ("cart.py", "def f(a):\n    b = a\n    return b\n", "def f(a):\n    return a\n"),
        ("a.py", "register(User)\n", "register(Order)\n"),
        ("a.py", "import a\na.site.register(User)\n", "import a\na.site.register(Order)\n"),
        ("a.py", "register(model=User)\n", "register(model=Order)\n"),
        ("a.py", "urls += [users]\n", "urls += [orders]\n"),
        ("a.html", "<li>Users</li>\n", "<li>Orders</li>\n"),
        ("a.py", "start()\nregister(User)\nstop()\n", "start()\nregister(Order)\nstop()\n"),
        ("a.py", "urls = [\n    path('users/'),\n]\n", "urls = [\n    path('orders/'),\n]\n"),
        ("a.py", "def setup(app):\n    app.add(users)\n", "def setup(app):\n    app.add(orders)\n"),
        ("allowed.txt", "10.0.0.1\n", "10.0.0.2\n"),
    ],
)
def test_what_may_be_an_excerpt_or_an_addition_is_asked_for_as_a_diff(path, old, new, seen):
    outcome = run(whole(new, path), {path: old}, seen={path} if seen else None)
    assert (outcome.files, outcome.statuses) == ({}, ["rejected"])


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("VERSION.txt", "1.9.0\n", "2.0.0\n"),
        (".gitignore", "dist/\n", "dist/\ncoverage/\n"),
        ("c.toml", "[a]\nx = 1\n", "[a]\nx = 'other'\n"),
        ("cart.py", CART, CART.replace("log_payment(owed)", "audit.record()")),
        ("cart.py", "def f(a):\n    return a - 1\n", "def f(a):\n    return abs(a)\n"),
        ("a.py", "register(User)\n", "register(User, Admin)\n"),
        ("a.py", "register(User)\n", "register(User)\nregister(Order)\n"),
        ("a.py", "def f(a, b):\n    print(a - b)\n", "def f(a, b):\n    print(a + b)\n"),
        ("a.py", CART + "add(User)\nstop()\n", CART + "add(Users)\nstop()\n"),
    ],
)
def test_a_whole_file_that_accounts_for_every_line_lands(path, old, new):
    assert run(whole(new, path), {path: old}).files == {path: new}


@pytest.mark.parametrize(
    ("reply", "seen"),
    [
        (whole("def free():\n    return 0\n"), None),
        (search("", "def free():\n    return 0\n"), None),
        (whole("    def free(self):\n        return 0\n"), set()),
        (diff("+\n+def free():\n+    return 0\n"), set()),
        (diff("+\n+def free():\n+    return 0\n", path="shops/cart.py"), set()),
    ],
)
def test_an_addition_under_a_short_or_wrong_path_makes_no_stray_file(reply, seen):
    outcome = run(reply, {"shop/cart.py": CART}, seen=seen)
    assert (outcome.files, outcome.statuses) == ({}, ["rejected"])


def test_a_new_file_may_have_the_name_of_one_in_another_folder():
    files = {"shop/cart.py": CART, "docs/README.md": "# Docs\n"}
    assert run(create("cart.py", "x = 1"), files).files == {"cart.py": "x = 1\n"}
    assert run(whole("x = 1\n"), files, seen=set()).files == {"cart.py": "x = 1\n"}
    assert run(whole("# Shop\n", "README.md"), files).files == {"README.md": "# Shop\n"}


def test_a_hunk_for_the_contents_behind_an_lfs_pointer_is_refused_for_that():
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 400\n"
    outcome = run(diff(FIX), {"cart.py": pointer})
    assert outcome.statuses == ["refused"] and "Git LFS" in outcome.applied.verdicts[0].reason


@pytest.mark.parametrize(
    ("path", "old", "new", "status"),
    [
        ("a.py", "a = 1\n", "a = 1\n+b = 2\n", "rejected"),
        ("a.py", "a = 1\n", "-a = 1\n", "rejected"),
        ("a.py", "a = 1\n", "- a = 1\n", "rejected"),
        ("a.py", "if a:\n    b()\n", "if a:\n-   b()\n", "rejected"),
        ("a.py", "if a:\n    b()\n", "if a:\n    - b()\n    + c()\n", "rejected"),
        ("a.py", "a = (\n    b\n)\n", "a = (\n    b\n    + c\n)\n", "placed"),
        ("a.py", "a = (\n    b\n    + c\n)\n", "a = (\n    d\n    + b\n    + c\n)\n", "placed"),
        ("a.md", "One\n", "- One\n", "placed"),
        ("a.py", "", "+b = 2\n", "rejected"),
        ("a.md", "+ One\n", "++ One\n", "rejected"),
        ("a.md", "+ One\n", "+ One\n+ Two\n", "placed"),
        ("a.py", "a = (1\n)\n", "a = (1\n    + 2\n)\n", "placed"),
        ("a.patch", " One\n", " One\n+Two\n", "placed"),
    ],
)
def test_a_diffs_mark_in_the_replace_half_is_not_written(path, old, new, status):
    outcome = run(search(old, new, path), {path: old} if old else {})
    assert (outcome.statuses, outcome.files) == (
        [status],
        {path: new} if status == "placed" else {},
    )


@pytest.mark.parametrize("doubtful", ["+a = 3\n", "1 | a = 3\n"])
def test_a_draft_is_not_applied_in_place_of_a_doubtful_correction(doubtful):
    draft, correction = (search("a = 1\n", new, "a.py") for new in ("a = 2\n", doubtful))
    outcome = run(f"{draft}\nBesser so:\n\n{correction}", {"a.py": "a = 1\n"})
    assert (outcome.statuses[-1], outcome.files) == ("rejected", {})
