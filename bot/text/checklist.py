"""Reads and ticks the checklist in a plan."""

import hashlib
import re
from dataclasses import dataclass

from bot.text.markdown import fenced_lines

ITEM = re.compile(r" ?(?:[-*+]|\d+[.)])\s*\[\s?([xX]?)\s?\]\s+(\S.*?)(?: \(([0-9a-f]{7,40})\))?\s*")
"""People type boxes with any spacing, as in `- []`."""


@dataclass(frozen=True)
class PlanStep:
    line: int
    text: str
    ticked: bool
    commit: str | None

    @property
    def key(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:12]


def steps(plan: str) -> list[PlanStep]:
    """Items in a code block are examples, unless the plan has no others."""
    found = ((number, ITEM.fullmatch(line)) for number, line in enumerate(plan.split("\n")))
    items = [PlanStep(number, m[2], bool(m[1]), m[3]) for number, m in found if m]
    code = fenced_lines(plan)
    return [item for item in items if item.line not in code] or items


def tick(plan: str, step: PlanStep, commit: str | None, *, done: bool = True) -> str:
    lines = plan.split("\n")
    lines[step.line] = f"- [{'x' if done else ' '}] {step.text}" + (
        f" ({commit[:7]})" if commit else ""
    )
    return "\n".join(lines)
