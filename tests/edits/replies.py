"""Builds replies, and applies them to files held in memory."""

from dataclasses import dataclass

from bot.edits import Applied, apply, parse
from bot.tree import File, MemoryTree

CART = """\
import math


def total(prices):
    # Prices are in cents.
    amount = sum(prices)
    return round(amount)


def tax(amount, rate):
    owed = amount * rate
    owed = math.ceil(owed)
    log_payment(owed)
    return owed
"""
FIX = "     amount = sum(prices)\n-    return round(amount)\n+    return amount\n"
FIXED = CART.replace("round(amount)", "amount")
HEADER = "--- a/cart.py\n+++ b/cart.py\n"


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def tree_of(files):
    return MemoryTree(
        {path: c if isinstance(c, File) else File(as_bytes(c)) for path, c in files.items()}
    )


def diff(*hunks, path="cart.py"):
    body = "".join(hunk if hunk.startswith("@@") else f"@@ ... @@\n{hunk}" for hunk in hunks)
    return f"```diff\n--- a/{path}\n+++ b/{path}\n{body}```\n"


def create(path, text):
    body = "".join(f"+{line}\n" for line in text.splitlines())
    return f"```diff\n--- /dev/null\n+++ b/{path}\n@@ ... @@\n{body}```\n"


def search(old, new, path="cart.py"):
    return f"{path}\n```\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n```\n"


@dataclass(frozen=True)
class Outcome:
    applied: Applied

    @property
    def files(self):
        """The changed files as text; None for a deleted one."""
        changes = self.applied.changes.items()
        return {path: f and f.data.decode(errors="surrogateescape") for path, f in changes}

    @property
    def statuses(self):
        return [verdict.status for verdict in self.applied.verdicts]

    @property
    def reasons(self):
        return " ".join(verdict.reason for verdict in self.applied.verdicts)


def applied_to(tree, reply, cut_off=None, **options):
    return apply(tree, parse(reply, tree, cut_off=cut_off), **options)


def run(reply, files=None, **options):
    tree = tree_of({"cart.py": CART} if files is None else files)
    return Outcome(applied_to(tree, reply, **options))


def prose(reply):
    return parse(reply, tree_of({"cart.py": CART})).prose
