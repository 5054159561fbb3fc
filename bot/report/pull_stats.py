"""What gpte's pull requests cost, and how they ended."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import Any

from bot.report.cost import money
from bot.report.layout import count
from bot.run import Spend

STATES = ("merged", "closed", "open")


@dataclass(frozen=True)
class PullRecord:
    number: int
    state: str
    created_at: str
    merged_at: str | None
    reactions: Mapping[str, int]
    spend: Spend

    @property
    def seconds_to_merge(self) -> float | None:
        if not (self.created_at and self.merged_at):
            return None
        took = datetime.fromisoformat(self.merged_at) - datetime.fromisoformat(self.created_at)
        return took.total_seconds()


@dataclass(frozen=True)
class Stats:
    pulls: Sequence[PullRecord]

    @property
    def states(self) -> dict[str, int]:
        return {state: sum(pull.state == state for pull in self.pulls) for state in STATES}

    @property
    def seconds_to_merge(self) -> float | None:
        times = [took for pull in self.pulls if (took := pull.seconds_to_merge) is not None]
        return median(times) if times else None

    @property
    def reactions(self) -> dict[str, int]:
        return dict(sum((Counter(pull.reactions) for pull in self.pulls), Counter()).most_common())

    @property
    def spend(self) -> Spend:
        return Spend.total(pull.spend for pull in self.pulls)

    @property
    def per_merge(self) -> Spend | None:
        """Pull requests that were never merged are part of what the merged ones cost."""
        spend, merged = self.spend, self.states["merged"]
        return spend.model_copy(update={"dollars": spend.dollars / merged}) if merged else None


def as_data(stats: Stats) -> dict[str, Any]:
    """A cost is null if any part of it has no known price."""
    return {
        "total": len(stats.pulls),
        **stats.states,
        "median_seconds_to_merge": stats.seconds_to_merge,
        "reactions": stats.reactions,
        "cost": stats.spend.cost,
        "known_cost": stats.spend.dollars,
        "estimated": stats.spend.estimated,
        "cost_per_merge": stats.per_merge.cost if stats.per_merge else None,
        "pulls": [
            {
                "number": pull.number,
                "state": pull.state,
                "seconds_to_merge": pull.seconds_to_merge,
                "reactions": dict(pull.reactions),
                "cost": pull.spend.cost,
            }
            for pull in stats.pulls
        ],
    }


def as_text(stats: Stats) -> str:
    if not stats.pulls:
        return "gpte has opened no pull requests in this repository."
    states = ", ".join(f"{number:,} {state}" for state, number in stats.states.items())
    reactions = ", ".join(f"{name} ({number:,})" for name, number in stats.reactions.items())
    took = stats.seconds_to_merge
    rows = {
        "Pull requests": f"{len(stats.pulls):,} ({states})",
        "Time to merge": None if took is None else f"{_duration(took)} (median)",
        "Reactions": reactions or "none",
        "Spent": money(stats.spend),
        "Per merged change": money(stats.per_merge) if stats.per_merge else None,
    }
    return "\n".join(f"{name:<19}{value}" for name, value in rows.items() if value)


def _duration(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= 2 * size:
            return count(round(seconds / size), unit)
    return count(round(seconds), "second")
