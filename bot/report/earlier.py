"""Reads back what an earlier run wrote, to keep a description current."""

import re

from bot.report.cost import money
from bot.run import Spend

TOTAL = re.compile(r"(?s)(.*\n\*\*Cost: [^\n]* so far: )[^\n]*")


def summary_in(commit_message: str) -> str:
    """What stands between the subject and the trailers, unwrapped."""
    subject, *body = commit_message.split("\n\n")[:-1] or [""]
    return re.sub(r"(?<=\S)\n(?![-*\s]|\d+\.)", " ", "\n\n".join(body)) or subject


def with_total(description: str, total: Spend) -> str:
    return TOTAL.sub(lambda found: f"{found[1]}{money(total)}.", description, count=1)
