"""Equal words in another block are other code, and no hunk is passed over for them."""

import pytest

from bot.edits import given_up, unsettled
from tests.edits.replies import CART, FIX, FIXED, diff, run, search, tree_of

SAVE = "def save(file):\n    if file:\n        file.flush()\n    file.close()\n    return 1\n"
FLUSH, CLOSE = "        file.flush()\n", "    file.close()\n"
STEPS = "steps:\n  - uses: checkout\n    with:\n      depth: 0\n"
GO = "func a() int {\n\tstart()\n\treturn 1\n}\n"
NEW = "def load():\n    return 2\n"


def test_a_line_that_moves_into_the_block_above_it_is_not_lost():
    reply = search(FLUSH, f"{FLUSH}    {CLOSE}") + search(
        f"{CLOSE}    return 1\n", "    return 1\n"
    )
    assert run(reply, {"cart.py": SAVE}).files == {"cart.py": SAVE.replace(CLOSE, f"    {CLOSE}")}


@pytest.mark.parametrize(
    ("hunk", "status"),
    [
        (f" {FLUSH}-    file.shut()\n+    {CLOSE}     return 1\n", "rejected"),
        (f" {FLUSH}-    {CLOSE}+    {CLOSE}     return 1\n", "rejected"),
        (f" {FLUSH}-    file.shut()\n+{CLOSE}     return 1\n", "harmless"),
        ("     file.flush()\n+file.close()\n return 1\n", "harmless"),
        (f" {FLUSH}+  file.close()\n", "harmless"),
    ],
)
def test_a_result_stands_only_in_the_block_that_the_hunk_shows(hunk, status):
    outcome = run(diff(hunk), {"cart.py": SAVE})
    assert (outcome.files, outcome.statuses) == ({}, [status])


def test_a_hunk_that_lost_its_marker_is_asked_about_and_any_edit_answers_it():
    first = run(diff("     amount = sum(prices)\n     amount += 1\n     return round(amount)\n"))
    assert (first.files, first.statuses) == ({}, ["rejected"])
    after = (first.applied.verdicts, run(diff(FIX)).applied, tree_of({"cart.py": FIXED}))
    assert unsettled(*after) == given_up(*after) == []


@pytest.mark.parametrize(
    "hunks",
    [
        (FIX, "     amount = sum(prices)\n     return amount\n"),
        (FIX, "     owed = amount * rate\n     ...\n     return owed\n"),
        (" def total(...):\n", FIX),
    ],
)
def test_a_hunk_that_only_quotes_or_leads_in_is_harmless(hunks):
    outcome = run(diff(*hunks), {"cart.py": CART})
    assert (outcome.files, sorted(outcome.statuses)) == ({"cart.py": FIXED}, ["harmless", "placed"])


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "lands"),
    [
        ("a.py", SAVE, FLUSH, f"{FLUSH}\n\n{NEW}", False),
        ("a.py", SAVE, FLUSH + CLOSE, f"{FLUSH}\n\n{NEW}{CLOSE}", True),
        ("a.py", SAVE, FLUSH, f"{FLUSH}\n\ndef close(file):\n", True),
        ("a.py", SAVE, "    return 1\n", f"    return 1\n\n\n{NEW}", True),
        ("a.yml", STEPS, "  - uses: checkout\n", "  - uses: checkout\n  - run: make\n", False),
        ("a.yml", STEPS, "steps:\n", "steps:\n  - name: make\n    run: make\n", True),
        ("a.go", GO, "\treturn 1\n", "\treturn 1\n\nfunc b() {\n\tstop()\n}\n", False),
        ("a.go", GO, "\treturn 1\n", "\treturn 1\n}\n\nfunc b() {\n\tstop()\n", True),
        ("a.py", f"@cache\n{SAVE}", "def save(file):\n", f"{NEW}\n\ndef save(file):\n", False),
        ("a.py", f"@cache\n{SAVE}\n\n{NEW}", f"{SAVE}\n\n", "", False),
        ("a.py", f"@cache\n{SAVE}", "def save(file):\n", "@retry\ndef save(file):\n", True),
        ("a.py", f"@cache\n{SAVE}", "def save(file):\n", "def store(file):\n", True),
        ("a.py", f"@cache\n{SAVE}", "@cache\n", f"{NEW}\n\n@cache\n", True),
        (
            "a.go",
            f"// a is one.\n{GO}",
            "func a() int {\n",
            "func b() {\n}\nfunc a() int {\n",
            False,
        ),
    ],
)
def test_a_new_block_takes_no_lines_that_the_hunk_does_not_show(path, text, old, new, lands):
    outcome = run(search(old, new, path), {path: text})
    assert outcome.statuses == ["placed" if lands else "rejected"]
    assert outcome.files == ({path: text.replace(old, new)} if lands else {})


@pytest.mark.parametrize("path", ["pyproject.toml", "tox.ini", ".coveragerc"])
@pytest.mark.parametrize(
    ("hunk", "status"),
    [
        (" a = 1\n+\n+[new]\n+x = 1\n", "rejected"),
        (" c = 3\n+\n+[new]\n+x = 1\n", "placed"),
        (" b = 2\n+\n+[new]\n+x = 1\n", "placed"),
        (" a = 1\n+\n+[new]\n+x = 1\n b = 2\n", "placed"),
        (" a = 1\n+\n+[new]\n", "placed"),
        ("-[one]\n+[new]\n+x = 1\n", "placed"),
    ],
)
def test_a_new_section_takes_no_settings_that_the_hunk_does_not_show(path, hunk, status):
    files = {path: "[one]\na = 1\nb = 2\n\n# The other.\n[two]\nc = 3\n"}
    assert run(diff(hunk, path=path), files).statuses == [status]
