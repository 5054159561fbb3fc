"""The three pages on GitHub. Each starts with the outcome and always has room for the cost."""

import base64
from collections import Counter
from urllib.parse import quote

from bot.report import evidence
from bot.report.commits import title
from bot.report.comparison import comparison
from bot.report.cost import calls, cost_line, money
from bot.report.layout import clip, count, folded, join, name, phrase, prose, rows
from bot.report.outcome import headline, warnings
from bot.run import Run, Shown, Spend, Verdict
from bot.text.outbound import block

LIMIT = 59_000
"""GitHub takes 65,536 characters. The rest is for markers and for what a person adds."""
MAX_URL = 8000
IN_THE_RECORD = "gpte keeps it only in the run record, which is the job's `run-file` output."


def description(run: Run) -> str:
    closes = f" Closes #{run.task.issue}." if run.task.issue else ""
    return _page(run, headline(run) + closes, footer=_log(run), patch=False)


def comment(run: Run) -> str:
    """The status comment's final text. It is short where a description holds the evidence."""
    delivery = run.delivery
    top = f"{headline(run)} {_whereabouts(run)}".strip()
    footer = f"{_next_step(run)} {_log(run)}".strip()
    unpushed = delivery.commit is None
    described = delivery.pr_url and run.task.pull is None and not (run.patch and unpushed)
    if described and run.outcome not in ("asked", "answered", "unchanged"):
        head = join(top, warnings(run), _notes(run), cost_line(run), footer)
        return join(head, _patches(run, LIMIT - len(head), main=False))
    if run.outcome == "planned":
        run = run.model_copy(update={"summary": "", "shown": [], "left_out": []})
    return _page(run, top, footer=footer, patch=unpushed)


def summary(run: Run) -> str:
    """The job summary."""
    top = f"{headline(run)} {_whereabouts(run)}".strip()
    others = ""
    if run.others:
        total = money(Spend.total(each.spend for each in (run, *run.others)))
        others = join(
            f"**This job: {total}** over {count(len(run.others) + 1, 'run')}. The others:",
            rows(run.others, _other, 10_000),
        )
    return _page(run, top, footer=others, patch=run.delivery.commit is None)


def overview(run: Run) -> str:
    """The first screen alone, for a terminal."""
    summary = prose(run.summary, LIMIT // 2)
    parts = (warnings(run), summary, evidence.measured(run), _notes(run), cost_line(run))
    return join(headline(run), *parts)


def _page(run: Run, top: str, *, footer: str, patch: bool) -> str:
    head = join(top, warnings(run))
    tail = join(evidence.measured(run), _notes(run), cost_line(run, marked=True), footer)
    room = LIMIT - len(head) - len(tail) - 1000
    if run.patch:
        room = min(room, 8000)
    page = join(head, prose(run.summary, room), tail)
    page = join(page, _patches(run, LIMIT - len(page), main=patch))
    for section in (comparison(run), calls(run), _hunks(run), _files(run), evidence.outputs(run)):
        if len(page) + len(section) < LIMIT:
            page = join(page, section)
    return page


def _notes(run: Run) -> str:
    bullet = "- " if len(run.notes) > 1 else "Note: "
    return rows(run.notes, lambda note: bullet + phrase(note, 1000), 3000)


def _other(run: Run) -> str:
    label = name(run.task.name or title(run))
    parts = (headline(run), phrase(run.problem), _whereabouts(run), f"Cost: {money(run.spend)}.")
    return f"- {label}: {' '.join(filter(None, parts))}"


def _whereabouts(run: Run) -> str:
    delivery = run.delivery
    branch = f" on {name(delivery.branch)}" if delivery.branch else ""
    parts = []
    if delivery.commit and run.patch:
        parts.append(f"The commit is {phrase(delivery.commit)}{branch}.")
    elif run.patch:
        parts.append("The change was not pushed.")
    if delivery.pr_url and delivery.pr_number != (run.task.pull or 0):
        label = f"pull request #{delivery.pr_number}" if delivery.pr_number else "the pull request"
        parts.insert(0, f"See {_link(label, delivery.pr_url)}.")
    elif delivery.open_url:
        parts.append(f"**{_link('Open the pull request', delivery.open_url)}** to review it.")
    return " ".join(parts)


def _next_step(run: Run) -> str:
    if run.task.name and not run.task.pull:
        if run.outcome == "error":
            return "Run the task again to retry."
        done = run.outcome in ("passed", "unchanged")
        return "" if done else "The task runs again when its inputs change, such as its prompt."
    label_does_it = not run.task.pull and run.task.mode == "edit"
    again = "add the label again" if label_does_it else "repeat the comment"
    if run.task.pull and not run.task.requester and (run.task.mode == "fix" or run.marks.merge):
        again = "comment `/gpte fix`"  # gpte followed up unasked, so there was no comment.
    match run.outcome:
        case "asked":
            return "To go on, reply with `/gpte` and your answer."
        case "planned":
            return "Edit the plan if you like, then comment `/gpte continue`."
        case "failing" if run.delivery.commit:
            return "To retry, comment `/gpte fix` on the pull request, or push your own commits."
        case "failing" | "partial" | "unchanged" if run.calls:
            return "To retry, comment `/gpte` with more detail on what you want."
        case "over-budget":  # The problem says which limit it was, and how to raise it.
            return f"To go on, {again}."
        case "error":
            return f"To retry, {again}."
        case _:
            return ""


def _log(run: Run) -> str:
    return _link("Job log", run.delivery.log_url) if run.delivery.log_url else ""


def _link(label: str, url: str) -> str:
    address = quote(url, safe=":/?#&=%+~,")
    if len(address) > MAX_URL:
        address = address.partition("&")[0][:MAX_URL]
    return f"[{label}]({address})"


def _hunks(run: Run) -> str:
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
    if verdict.status == "placed" and verdict.attempt > 1:
        return "placed in a later reply"
    return verdict.status


def _verdict(verdict: Verdict) -> str:
    where = name(verdict.path) + (f" line {verdict.line}" if verdict.line else "")
    reason = f". {phrase(verdict.reason, 300)}" if verdict.reason else ""
    return f"- {where}: {_fate(verdict)}{reason}"


def _lost(verdict: Verdict) -> str:
    return f"\nNever landed in {name(verdict.path)}:\n\n{block(clip(verdict.hunk, 1200), 'diff')}"


def _files(run: Run) -> str:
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


def _patches(run: Run, room: int, *, main: bool) -> str:
    """The held patches, and with `main` the run's own, in at most `room` characters."""
    if main and run.patch and run.marks.merge:
        return (
            "**No patch is shown,** because a patch cannot record a merge, and this one may still "
            f"have conflict markers. {IN_THE_RECORD}"
        )
    if run.secret_in_patch and ((main and run.patch) or run.held):
        return f"**No patch is shown,** because a changed file holds a secret. {IN_THE_RECORD}"
    own = ""
    if main and run.patch:
        own = _offer("The change", run.patch, "`patch`", room - 400)
    held = b"".join(file.patch for file in run.held)
    if not held:
        return own
    return join(own, _offer("The part held back", held, "`held`", room - len(own)))


def _offer(what: str, patch: bytes, key: str, room: int) -> str:
    if len(patch) < 4 * room:
        text = patch.decode(errors="replace")
        fenced, command = block(text, "diff"), "git apply gpte.patch"
        if f"diff\n{text}`" not in fenced or text.encode() != patch:
            # A page would alter these bytes: carriage returns, say, or one of gpte's markers.
            fenced = block(base64.encodebytes(patch).decode())
            command = "base64 -d < gpte.patch | git apply"
        offer = f"**{what}, as a patch.** Save it as `gpte.patch` and run `{command}`.\n\n{fenced}"
        if len(offer) <= room:
            return offer
    return (
        f"**{what} is too large to show as a patch.** "
        f"It is under {key} in the run record, which is the job's `run-file` output."
    )
