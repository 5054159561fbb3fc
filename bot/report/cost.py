"""What a run cost."""

import math

from bot.report.layout import count, folded, name, names, rows
from bot.run import Call, Run, Spend

_STOPS = {
    "length": "reached its output limit",
    "cut": "cut short",
    "refused": "refused",
    "failed": "failed",
}


def money(spend: Spend) -> str:
    """Neither a small sum nor an unknown one reads as nothing."""
    mark = " (estimated)" if spend.estimated and spend.dollars else ""
    known = _dollars(spend.dollars, 2) + mark
    if not spend.unpriced:
        return known
    unknown = "price unknown (set `prices` in the config)"
    return f"at least {known}, the rest at a {unknown}" if spend.dollars else unknown


def _dollars(amount: float, places: int) -> str:
    if 0 < amount < 10**-places:
        places = 1 - math.floor(math.log10(amount))
    return f"${amount:,.{places}f}"


def cost_line(run: Run) -> str:
    line = f"**Cost: {money(run.spend)}**"
    if run.calls:
        sent = sum(call.usage.input for call in run.calls)
        received = sum(call.usage.output for call in run.calls)
        about = "an estimated " if run.spend.estimated else ""
        models = names(list(dict.fromkeys(call.model for call in run.calls)))
        replayed = sum(call.replayed for call in run.calls)
        line += f" for {about}{sent:,} tokens in and {received:,} out, {models}, "
        line += count(len(run.calls), "call") + (f" ({replayed} replayed)." if replayed else ".")
    else:
        line += ", no model call."
    if run.delivery.total:
        line += f" This pull request so far: {money(run.delivery.total)}."
    return line


def calls(run: Run) -> str:
    head = "| Call | Model | In | Cached | Out | Time | Cost |\n|---|---|--:|--:|--:|--:|--:|\n"
    return folded("Calls", head + rows(run.calls, _row, 5000)) if run.calls else ""


def _row(call: Call) -> str:
    usage = call.usage
    remark = "replayed" if call.replayed else _STOPS.get(call.stop)
    cost = "price unknown" if call.cost is None else _dollars(call.cost, 4 if call.cost else 2)
    cells = (
        name(call.role) + (f" ({remark})" if remark else ""),
        name(call.model),
        f"{usage.input:,}",
        f"{usage.cache_read:,}" + (f", {usage.cache_write:,} written" if usage.cache_write else ""),
        f"{usage.output:,}" + (f" ({usage.reasoning:,} reasoning)" if usage.reasoning else ""),
        f"{call.seconds:.0f} s",
        cost + (" (estimated)" if usage.estimated and call.cost != 0 else ""),
    )
    return f"| {' | '.join(cells)} |"
