"""Each header of a reply does what it says, to its own file. All replies are model-written."""

import pytest

from bot.edits import unsettled
from bot.tree import EXECUTABLE, File
from tests.edits.replies import (
    CART,
    FIX,
    FIXED,
    HEADER,
    applied_to,
    create,
    diff,
    run,
    search,
    tree_of,
)

FILES = {"cart.py": CART, "old.sh": "echo\n", "docs/a.md": "A\n", "docs/b.md": "B\n"}
RENAME = "rename from old.sh\nrename to new.sh\n"
GIT_RENAME = f"diff --git a/old.sh b/new.sh\n{RENAME}"
RENAMED = {"old.sh": None, "new.sh": File(b"echo\n")}
WITHOUT_HUNKS = {
    GIT_RENAME: RENAMED,
    RENAME: RENAMED,
    "diff --git a/old.sh b/old.sh\nnew mode 100755\n": {"old.sh": File(b"echo\n", EXECUTABLE)},
    "diff --git a/old.sh b/old.sh\ndeleted file mode 100644\n": {"old.sh": None},
    "diff --git a/a/py.typed b/a/py.typed\nnew file mode 100644\n": {"a/py.typed": File(b"")},
}
WITHOUT_GIT_LINES = {
    f"{HEADER}@@ ... @@\n{FIX}": {"cart.py": File(FIXED.encode())},
    "--- /dev/null\n+++ b/tax.py\n@@ ... @@\n+RATE = 2\n": {"tax.py": File(b"RATE = 2\n")},
    "--- a/docs/a.md\n+++ /dev/null\n": {"docs/a.md": None},
}


def changes(text):
    outcome = run(f"```diff\n{text}```\n", FILES)
    assert set(outcome.statuses) == {"placed"}
    return outcome.applied.changes


@pytest.mark.parametrize("plain", WITHOUT_GIT_LINES)
@pytest.mark.parametrize("header", WITHOUT_HUNKS)
def test_a_header_without_hunks_stays_apart_from_the_next_file(header, plain):
    both = WITHOUT_HUNKS[header] | WITHOUT_GIT_LINES[plain]
    assert changes(header + plain) == changes(plain + header) == both


def test_a_header_stays_apart_from_a_namesake_in_another_folder():
    header = "diff --git a/v2/cart.py b/v2/cart.py\nnew file mode 100644\n"
    assert changes(f"{header}{HEADER}@@ ... @@\n{FIX}").keys() == {"cart.py", "v2/cart.py"}


def test_a_new_file_may_take_the_name_of_one_just_renamed():
    shim = "--- /dev/null\n+++ b/old.sh\n@@ ... @@\n+./new.sh\n"
    assert changes(GIT_RENAME + shim) == RENAMED | {"old.sh": File(b"./new.sh\n")}


@pytest.mark.parametrize("names", ["old new", "old old", "new new"])
@pytest.mark.parametrize("header", [GIT_RENAME, RENAME])
def test_the_hunks_of_a_renamed_file_may_use_either_name(header, names):
    hunk = "--- a/{}.sh\n+++ b/{}.sh\n@@ ... @@\n-echo\n+true\n".format(*names.split())
    assert changes(header + hunk) == {"old.sh": None, "new.sh": File(b"true\n")}


@pytest.mark.parametrize(
    "header",
    [
        "new file mode 100755\n--- /dev/null\n+++ b/bin/go\n",
        "--- /dev/null\n+++ b/bin/go\nnew file mode 100755\n",
        "diff --git a/go b/go\nnew file mode 100755\n--- /dev/null\n+++ b/bin/go\n",
    ],
)
def test_a_mode_counts_on_either_side_of_the_names(header):
    assert changes(f"{header}@@ ... @@\n+true\n") == {"bin/go": File(b"true\n", EXECUTABLE)}


@pytest.mark.parametrize("path", ["docs", "docs/", "docs/*.md"])
def test_deleting_many_files_at_once_is_outstanding_until_each_is_gone(path):
    def deleting(*paths):
        return "".join(f"```diff\n--- a/{name}\n+++ /dev/null\n```\n" for name in paths)

    first = run(deleting(path), FILES)
    assert (first.statuses, first.files) == (["rejected"], {})
    again = applied_to(tree_of(FILES), deleting("docs/a.md"))
    assert unsettled(first.applied.verdicts, again, tree_of({"docs/b.md": "B\n"}))
    assert not unsettled(first.applied.verdicts, again, tree_of({"cart.py": CART}))
    all_named = run(deleting("docs/a.md", "docs/b.md", path), FILES)
    assert all_named.statuses == ["placed", "placed", "harmless"]


@pytest.mark.parametrize(
    ("sentence", "status"),
    [
        ("`dev.txt` repeats `base.txt`, so it needs this:", "rejected"),
        ("Then the second pin:", "placed"),
        ("In the same file, for `.env` and `.flaskenv`:", "placed"),
    ],
)
def test_a_block_under_a_sentence_with_two_files_does_not_take_the_last_path(sentence, status):
    reply = search("a\n", "a>1\n", "base.txt") + f"\n{sentence}\n" + search("b\n", "b>1\n", "")
    outcome = run(reply, {"base.txt": "a\nb\n", "dev.txt": "b\n"})
    assert outcome.statuses == ["placed", status]


@pytest.mark.parametrize("below", ["", "\n"])
def test_an_empty_line_between_added_lines_is_kept(below):
    hunk = f' import re\n+HELP = """Usage\n\n+More"""\n{below} x = 1\n'
    outcome = run(diff(hunk), {"cart.py": f"import re\n{below}x = 1\n"})
    assert outcome.files == {"cart.py": f'import re\nHELP = """Usage\n\nMore"""\n{below}x = 1\n'}


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("And in b.md, the same:", "rejected"),
        ("In [b.md](docs/b.md):", "rejected"),
        ('<file path="docs/b.md">', "rejected"),
        ("Next is `docs/b.md`.\n\nFirst the import:", "rejected"),
        ("Further down in cart.py, as response.json() needs, e.g. for v1.2:", "placed"),
    ],
)
def test_an_edit_does_not_take_the_last_path_once_another_file_is_mentioned(text, status):
    later = search("import math\n", "import cmath\n", path=text)
    assert run(diff(FIX) + later, FILES).statuses == ["placed", status]


@pytest.mark.parametrize(
    ("name", "hunk", "again"),
    [
        ("carts.py", f"@@ ... @@\n{FIX}", diff(FIX)),
        ("tax.py", "@@ -0,0 +1 @@\n+RATE = 2\n", create("tax.py", "RATE = 2")),
        (
            "tax.py",
            f"@@ ... @@\n{FIX}",
            f"```diff\nrename from cart.py\nrename to tax.py\n@@ ... @@\n{FIX}```\n",
        ),
    ],
)
def test_two_names_above_a_hunk_do_not_move_the_file(name, hunk, again):
    first = run(f"```diff\n--- a/cart.py\n+++ b/{name}\n{hunk}```\n")
    assert (first.files, first.statuses) == ({}, ["rejected"])
    second = run(again)
    after = tree_of({p: t for p, t in ({"cart.py": CART} | second.files).items() if t})
    assert unsettled(first.applied.verdicts, second.applied, after) == []
