"""A tiny project with a bug, and model-written replies about it."""

TITLE = "Totals can be a cent off"
REQUEST = "`total([0.104, 0.104])` in cart.py gives 0.2. It should round once, and give 0.21."

CART = '''"""A shopping cart."""


def total(prices):
    return sum(round(price, 2) for price in prices)


def count(prices):
    return len(prices)
'''
TESTS = """import unittest

from cart import count, total


class CartTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2]), 3)

    def test_count(self):
        self.assertEqual(count([1, 2]), 2)
"""
FILES = {
    "README.md": "# Shop\n\nAdds up a cart.\n",
    ".gitignore": "__pycache__/\n",
    "cart.py": CART,
    "test_cart.py": TESTS,
}

BUGGY = "    return sum(round(price, 2) for price in prices)"
FIXED = "    return round(sum(prices), 2)"
WRONG = "    return round(sum(prices), 1)"


def change(path, old, new):
    """A diff that replaces the lines `old` with the lines `new`."""
    lines = [f"-{line}" for line in old.splitlines()] + [f"+{line}" for line in new.splitlines()]
    source = f"a/{path}" if old else "/dev/null"
    return "\n".join(["```diff", f"--- {source}", f"+++ b/{path}", "@@ ... @@", *lines, "```\n"])


def create(path, text):
    return change(path, "", text)


NEW_TEST = create(
    "test_rounding.py",
    """import unittest

from cart import total


class RoundingTest(unittest.TestCase):
    def test_rounds_once(self):
        self.assertEqual(total([0.104, 0.104]), 0.21)
""",
)
FIX = f"Totals are now rounded once.\n\n{change('cart.py', BUGGY, FIXED)}\n{NEW_TEST}"
WRONG_FIX = f"Totals are now rounded once.\n\n{change('cart.py', BUGGY, WRONG)}\n{NEW_TEST}"
"""Its new test fails until `REPAIR` follows."""
REPAIR = f"Totals keep their cents.\n\n{change('cart.py', WRONG, FIXED)}"
