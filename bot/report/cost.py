"""What a run cost."""

import math
import re

from bot.report.layout import count, folded, name, names, rows
from bot.run import Call, Run, Spend

TOTAL_START, TOTAL_END = "<!-- gpte:total -->", "<!-- gpte:total-end -->"
_UNMARKED_TOTAL = re.compile(r"(?s)(.*\n\*\*Cost: [^\n]* )This pull request so far: [^\n]*")
"""A stored format: gpte 0.1 wrote the total with no marks around it."""

_STOPS = {
    "length": "reached its output limit",
    "cut": "cut short",
    "refused": "refused",
    "failed": "failed",
}


def money(spend: Spend) -> str:
    """Neither a small sum nor an unknown one reads as nothing."""
    mark = " (estimated)" if spend.estimated and spend.dollars else ""
    known = dollars(spend.dollars) + mark
    if not spend.unpriced:
        return known
    unknown = "price unknown (set `prices` in the config)"
    return f"at least {known}, the rest at a {unknown}" if spend.dollars else unknown


def dollars(amount: float, places: int = 2) -> str:
    """A sum too small for `places` gets as many more as it needs, so that it never reads as $0."""
    if 0 < amount < 10**-places:
        places = 1 - math.floor(math.log10(amount))
    return f"${amount:,.{places}f}"


def cost_line(run: Run, *, marked: bool = False) -> str:
    """With `marked`, a later run can bring the pull request's total up to date."""
    line = f"**Cost: {money(run.spend)}**{_bought(run)}."
    if not run.delivery.total:
        return line
    total = _total(run.delivery.total)
    return f"{line} {TOTAL_START}{total}{TOTAL_END}" if marked else f"{line} {total}"


def with_total(description: str, total: Spend) -> str:
    marked = f"{TOTAL_START}{_total(total)}{TOTAL_END}"
    before, start, rest = description.partition(TOTAL_START)
    if start:
        return before + marked + rest.partition(TOTAL_END)[2]
    return _UNMARKED_TOTAL.sub(lambda found: found[1] + marked, description, count=1)


def _total(total: Spend) -> str:
    return f"This pull request so far: {money(total)}."


def _bought(run: Run) -> str:
    if not run.calls:
        return ", no model call"
    sent = sum(call.usage.input for call in run.calls)
    received = sum(call.usage.output for call in run.calls)
    tokens = f"{sent:,} tokens in and {received:,} out"
    if any(call.usage.estimated for call in run.calls):
        tokens = f"an estimated {tokens}"
    models = names(list(dict.fromkeys(call.model for call in run.calls)))
    made = count(len(run.calls), "call")
    if replayed := sum(call.replayed for call in run.calls):
        made += f" ({replayed} replayed)"
    return f" for {tokens}, {models}, {made}"


def calls(run: Run) -> str:
    head = "| Call | Model | In | Cached | Out | Time | Cost |\n|---|---|--:|--:|--:|--:|--:|\n"
    return folded("Calls", head + rows(run.calls, _row, 5000)) if run.calls else ""


def _row(call: Call) -> str:
    usage = call.usage
    role, cached, out = name(call.role), f"{usage.cache_read:,}", f"{usage.output:,}"
    if call.replayed:
        role += " (replayed)"
    elif call.stop in _STOPS:
        role += f" ({_STOPS[call.stop]})"
    if usage.cache_write:
        cached += f", {usage.cache_write:,} written"
    if usage.reasoning:
        out += f" ({usage.reasoning:,} reasoning)"
    seconds = f"{call.seconds:.0f} s"
    cells = (role, name(call.model), f"{usage.input:,}", cached, out, seconds, _price(call))
    return f"| {' | '.join(cells)} |"


def _price(call: Call) -> str:
    if call.cost == 0:
        return dollars(0)
    price = "price unknown" if call.cost is None else dollars(call.cost, places=4)
    return f"{price} (estimated)" if call.usage.estimated or call.price_estimated else price
