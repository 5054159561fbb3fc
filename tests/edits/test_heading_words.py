import pytest

from tests.edits.replies import diff, run, search

CLASS = "class {}:\n    def total(self):\n        value = sum(self.{})\n        return value\n"
HUNK = "         value = sum(self.prices)\n-        return value\n+        return round(value)\n"
CART = CLASS.format("Cart", "prices")
ROUNDED = CART.replace("n value", "n round(value)")
INVOICE = CLASS.format("InvoiceLine", "charges")


@pytest.mark.parametrize(
    "heading",
    [
        "round what the invoice line returns",
        "dans la classe InvoiceLine, méthode total",
        "total() — the one for invoice lines",
        "def total(self):  ← InvoiceLine",
        "fix 2 of 3: [InvoiceLine]",
    ],
)
@pytest.mark.parametrize("cart", [CART, ROUNDED], ids=["fits", "is_done"])
def test_a_word_that_names_a_look_alike_rejects_the_place(heading, cart):
    outcome = run(diff(f"@@ {heading}\n{HUNK}"), {"cart.py": cart + INVOICE})
    assert (outcome.files, outcome.statuses) == ({}, ["rejected"])


@pytest.mark.parametrize(
    ("path", "stanza", "old"),
    [
        ("a.toml", "[tool.{}]\nline-length = {}\n", "line-length = 80"),
        ("a.yml", "- image: app\n  name: {}\n  workers: {}\n", "  workers: 80"),
    ],
)
def test_a_part_of_a_stanzas_name_is_enough(path, stanza, old):
    hunk = f"@@ the ruff one\n-{old}\n+{old}0\n"
    outcome = run(
        diff(hunk, path=path), {path: stanza.format("black", 80) + stanza.format("ruff", 88)}
    )
    assert outcome.files == {}
    assert "`ruff` in its heading points to line" in outcome.reasons


def test_a_name_that_the_file_lacks_rejects_the_place_wherever_it_stands():
    outcome = run(diff(f"@@ round what InvoiceLine returns\n{HUNK}"), {"cart.py": CART})
    assert outcome.files == {}
    assert "`InvoiceLine`, which the file does not have" in outcome.reasons


@pytest.mark.parametrize(
    "heading", ["round the cart's total", "round it for printing", "def total(self, max_items):"]
)
def test_words_that_say_nothing_against_the_place_leave_it(heading):
    unlike = "def printing():\n    show(everything, twice=True)\n"
    outcome = run(diff(f"@@ {heading}\n{HUNK}"), {"cart.py": CART + INVOICE + unlike})
    assert outcome.files == {"cart.py": ROUNDED + INVOICE + unlike}


def test_a_heading_may_name_the_look_alike_that_the_hunk_starts_to_call():
    helper = "def sum_up(self):\n    value = sum(self.charges)\n    return value\n"
    hunk = "@@ now use sum_up\n-        value = sum(self.prices)\n+        value = sum_up(self)\n"
    assert run(diff(hunk), {"cart.py": CART + helper}).statuses == ["placed"]


@pytest.mark.parametrize("cart", [CART, ROUNDED], ids=["fits", "is_done"])
def test_an_invented_comment_that_names_a_look_alike_rejects_the_place(cart):
    outcome = run(diff(f"@@ ... @@\n # in InvoiceLine.total\n{HUNK}"), {"cart.py": cart + INVOICE})
    assert (outcome.files, outcome.statuses) == ({}, ["rejected"])


@pytest.mark.parametrize("comment", ["in Cart.total", "add up each line of the invoice"])
def test_other_invented_comments_leave_the_place(comment):
    outcome = run(diff(f"@@ ... @@\n # {comment}\n{HUNK}"), {"cart.py": CART + INVOICE})
    assert outcome.files == {"cart.py": ROUNDED + INVOICE}


@pytest.mark.parametrize(
    ("sentence", "status"),
    [
        ("In `InvoiceLine`:", "rejected"),
        ("**Round `InvoiceLine.total`:**", "rejected"),
        ("Round it in `Cart`, as `InvoiceLine` should:", "placed"),
        ("In `InvoiceLine`, the total is not rounded.", "rejected"),
        ("In `CreditNote.total`:", "rejected"),
        ("In `cart.py`, round it for `CreditNote`:", "placed"),
        ("In `check_out`, cents get lost. Round the total:", "placed"),
        ("### InvoiceLine\n\nChange this:", "rejected"),
        ("cart.py (class InvoiceLine)", "rejected"),
        ("The total of `Cart` is off.\n`InvoiceLine` is fine as it is.", "placed"),
    ],
)
def test_the_sentence_that_leads_to_an_edit_may_name_a_look_alike(sentence, status):
    old = "        value = sum(self.prices)\n"
    for edit in (diff(HUNK), search(old, old + "        log(value)\n")):
        assert run(f"{sentence}\n\n{edit}", {"cart.py": CART + INVOICE}).statuses == [status]


@pytest.mark.parametrize("start", ["@@ class Cart:\n", "@@\n class Cart:\n     def total(self):\n"])
def test_a_hunk_that_names_its_block_outweighs_the_prose_above_it(start):
    reply = f"`InvoiceLine` is fine as it is.\n\n{diff(start + HUNK)}"
    assert run(reply, {"cart.py": CART + INVOICE}).files == {"cart.py": ROUNDED + INVOICE}


@pytest.mark.parametrize(
    ("sentence", "status"),
    [
        ("### InvoiceLine.total", "rejected"),
        ("In `Printer`:", "rejected"),
        ("Log it for `Printer`:", "placed"),
        ("In `Cart.total`:", "placed"),
    ],
)
def test_the_named_block_need_not_have_lines_like_those_of_the_hunk(sentence, status):
    old = "        audit()\n"
    printer = "class Printer:\n    pages = []\n"
    files = {"cart.py": CART.replace("        return", f"{old}        return") + INVOICE + printer}
    edit = search(old, old + "        log()\n")
    assert run(f"{sentence}\n\n{edit}", files).statuses == [status]
