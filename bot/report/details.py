"""The folded sections on hunks and files."""

from collections import Counter

from bot.report.layout import clip, count, folded, join, name, phrase, rows
from bot.run import Run, Shown, Verdict
from bot.text.outbound import block


def hunks(run: Run) -> str:
    if not run.verdicts and not run.missing:
        return ""
    tally = Counter(_fate(v) for v in run.verdicts if v.status in ("placed", "harmless"))
    tally["never landed"] = len(run.missing)
    label = ", ".join(f"{number:,} {fate}" for fate, number in tally.items() if number)
    lost = [verdict for verdict in run.missing if verdict.hunk]
    return folded(
        f"Hunks ({label or 'none placed'})",
        join(rows(run.verdicts, _verdict, 4000), rows(lost, _lost, 4000)),
    )


def _fate(verdict: Verdict) -> str:
    if verdict.status == "harmless":
        return "not needed"
    retried = verdict.status == "placed" and verdict.attempt > 1
    return "placed on retry" if retried else verdict.status


def _verdict(verdict: Verdict) -> str:
    where = name(verdict.path) + (f" line {verdict.line}" if verdict.line else "")
    reason = f". {phrase(verdict.reason, 300)}" if verdict.reason else ""
    return f"- {where}: {_fate(verdict)}{reason}"


def _lost(verdict: Verdict) -> str:
    return f"\nNever landed in {name(verdict.path)}:\n\n{block(clip(verdict.hunk, 1200), 'diff')}"


def files(run: Run) -> str:
    groups = {
        "Shown to the model": rows(run.shown, _file, 3500),
        "Looked up by the model": rows(run.looked_up, lambda path: f"- {name(path)}", 1500),
        "Left out": rows(run.left_out, _file, 2000),
    }
    body = join(*(f"{label}:\n{items}" for label, items in groups.items() if items))
    return folded(f"Files shown ({len(run.shown):,}) and left out ({len(run.left_out):,})", body)


def _file(file: Shown) -> str:
    spans = clip(", ".join(f"{first}-{last}" for first, last in file.lines or ()), 100)
    lines = f", lines {spans}" if spans else ""
    return f"- {name(file.path)} ({count(file.tokens, 'token')}{lines})"
