"""The top of every report: how the run ended, and what a reviewer must know before reading on."""

from bot.report.cost import dollars
from bot.report.layout import count, join, name, names, phrase, prose, rows
from bot.run import FINISHED, Evidence, Held, Outcome, Run, Verdict

_FIXED: dict[Outcome, str] = {
    "ignored": "**Ignored.** This event asks nothing of gpte.",
    "refused": "**Refused.** gpte did not start.",
    "unchanged": "**No change** was made.",
    "asked": "**A question** before anything is changed.",
    "planned": "**A plan.** Nothing has been changed yet.",
}


def headline(run: Run) -> str:
    """The outcome, in one line of Markdown."""
    evidence = run.evidence
    match run.outcome:
        case "passed":
            return _passed(evidence) if evidence else "**Done.** The record holds no evidence."
        case "untested":
            reason = phrase(evidence.reason) if evidence else ""
            return f"**Untested.** {reason or 'No test ran on this change.'}"
        case "unchanged" if evidence and evidence.verdict == "untested":
            return f"{_FIXED['unchanged']} What exists is untested. {phrase(evidence.reason)}"
        case "failing":
            reason = phrase(evidence.reason) if evidence else ""
            return f"**Failing.** {reason or 'The checks fail with this change.'}"
        case "partial":
            return f"**Partial:** {_lacking(run)}."
        case "over-budget":
            limit = "" if run.budget is None else f" of {dollars(run.budget)}"
            return f"**Over budget:** the budget{limit} was spent, or nearly. {_so_far(run)}"
        case "error":
            return f"**{'Cancelled' if run.cancelled else 'Error'}.** {_so_far(run)}"
        case "answered":
            return f"**{'Review' if run.task.mode == 'review' else 'Answer'}.** No code changed."
        case _:
            return _FIXED[run.outcome]


def _lacking(run: Run) -> str:
    parts = []
    if run.missing:
        parts.append(f"{count(len(run.missing), 'hunk')} never landed")
    if run.held:
        parts.append(f"{count(len(run.held), 'file')} held back")
    return ", ".join(parts) or "a part is missing"


def _so_far(run: Run) -> str:
    if run.patch and run.delivery.solved_as in FINISHED:
        return "The change was finished, and its delivery failed."
    return "This is the unfinished work so far." if run.patch else "This run changed nothing."


def _passed(evidence: Evidence) -> str:
    """It claims no more than was measured."""
    runs = [part.after for part in evidence.parts if part.after]
    if not any(run.passed for run in runs):
        command = f"The command {name(runs[0].command)}" if len(runs) == 1 else "Each command"
        line = f"**{command} succeeded.** It named no tests that gpte could count."
        return " ".join([line, *_caveats(evidence)])
    # In a change that passes, a linter that fails is excused, and is listed once among the tests.
    checks = [check for part in evidence.parts for check in (part.format, part.lint) if check]
    linters = [check.command for check in checks if check.status == "failed"]
    line = "**Tests pass**"
    if len(evidence.excused) > len(linters):
        failures = count(len(evidence.excused) - len(linters), "failure")
        line += f" apart from {failures} that the base has too"
    sentences = [f"{line}{_proof(evidence)}."]
    if uncounted := [run.command for run in runs if not run.passed]:
        sentences.append(f"{names(uncounted)} succeeded, with no tests to count.")
    skipped = sum(run.skipped or 0 for run in runs)
    if skipped > (passed := sum(run.passed or 0 for run in runs)):
        sentences.append(f"**Most tests were skipped:** {skipped:,}, and {passed:,} passed.")
    if linters:
        sentences.append(f"{names(linters)} finds only problems that the base has too.")
    return " ".join([*sentences, *_caveats(evidence)])


def _proof(evidence: Evidence) -> str:
    if evidence.proven is None:
        return ""
    kind, number = _own_tests(evidence), len(evidence.proving)
    if not evidence.proven:
        return (
            f", but the {kind} tests also pass without this change: if it is meant to fix a bug, "
            "**the bug was not reproduced**"
        )
    if evidence.unstarted:
        some = any(part.only_some or part.proven is False for part in evidence.parts)
        return (
            f". {'Some of the' if some else 'The'} {kind} tests do not build or load without this "
            "change, so they were not tried on the old code"
        )
    if not number:
        return ", and the changed tests fail without this change"
    if any(part.only_some or part.unstarted or part.proven is False for part in evidence.parts):
        verb = "fails" if number == 1 else "fail"
        return f", and {number:,} of the {kind} tests {verb} without this change"
    if number == 1:
        return f", and the {kind} test fails without this change"
    return f", and the {number:,} {kind} tests fail without this change"


def _own_tests(evidence: Evidence) -> str:
    parts = [part for part in evidence.parts if part.proven == evidence.proven]
    return "changed" if any(part.edited for part in parts) else "new"


def _caveats(evidence: Evidence) -> list[str]:
    caveats = []
    if evidence.removed:
        tests = count(evidence.removed_count, "test")
        caveats.append(f"The change **removes or renames {tests}**: {names(evidence.removed, 3)}.")
    if evidence.flaky:
        caveats.append(f"**Flaky**, failing once and passing once: {names(evidence.flaky, 3)}.")
    return caveats


def warnings(run: Run) -> str:
    """Everything that counts against the change, worst first."""
    return join(
        prose(run.problem, 3000),
        _verdict(run),
        _listed("Never landed", rows(run.missing, _missing, 2500)),
        _listed("Held back", rows(run.held, _held, 2000)),
        _tests(run),
        _diagnosis(run),
        _listed("The reviewer still objects", rows(run.objections, _objection, 6000)),
        _look_at(run),
    )


def _tests(run: Run) -> str:
    evidence = run.evidence
    if not evidence:
        return ""
    lost = set(evidence.lost)
    failures = [failure for failure in evidence.failures if failure not in lost]
    lines = []
    if failures:
        lines.append(f"**Failures:** {names(failures, 10)}.")
    if lost:
        lines.append(f"**Vanished or skipped:** {names(evidence.lost, 10)}.")
    if run.outcome != "passed":  # Otherwise the headline has them.
        lines += _caveats(evidence)
    return join(*lines)


def _diagnosis(run: Run) -> str:
    return join("**The model says:**", prose(run.diagnosis, 3000)) if run.diagnosis else ""


def _look_at(run: Run) -> str:
    points = _doubts(run)
    if run.evidence:
        points = [*run.evidence.flags, *points]
    if len(points) == 1:
        return f"**Look at:** {phrase(points[0]).rstrip('.')}."
    return _listed("Look at", rows(points, _item, 3000))


def _verdict(run: Run) -> str:
    """Where the headline is about something else, the state of the checks still needs saying."""
    if not run.patch or run.outcome in ("passed", "untested", "failing"):
        return ""
    if not run.evidence:
        return "What exists is untested."
    if run.evidence.verdict == "passed":
        return (
            "The checks found no new failure in what exists, but it may not be all you asked for."
        )
    return f"What exists is {run.evidence.verdict}. {phrase(run.evidence.reason)}".strip()


def _doubts(run: Run) -> list[str]:
    evidence = run.evidence
    if not evidence or evidence.verdict != "passed" or evidence.proven or not run.patch:
        return []
    if evidence.proven is False:
        kind = _own_tests(evidence)
        return [f"the {kind} tests also pass without this change, so they do not prove it"]
    if evidence.mended:
        return []
    if run.task.mode in ("fix", "undo") or run.task.name:
        return []
    return ["no new test was seen to fail without this change, so nothing proves it"]


def _missing(verdict: Verdict) -> str:
    return f"- {name(verdict.path)}: {phrase(verdict.reason, 300)}"


def _held(file: Held) -> str:
    return f"- {name(file.path)}: {phrase(file.reason)}"


def _objection(text: str) -> str:
    """Below its first paragraph may stand the command that shows it."""
    claim, _, rest = text.partition("\n\n")
    return f"{_item(claim)}\n\n{prose(rest, 2000)}\n" if rest else _item(claim)


def _item(text: str) -> str:
    return f"- {phrase(text)}"


def _listed(label: str, items: str) -> str:
    return f"**{label}:**\n{items}" if items else ""
