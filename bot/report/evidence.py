"""What gpte measured."""

import html

from bot.report.layout import count, folded, join, name, names, output
from bot.run import Check, Evidence, Hunks, Run

OUTPUT_ROOM = 9000
_CHOOSERS = {
    "config": "",
    "detection": "gpte detected the test command; set `test` in the config to choose another.",
    "model": "The model chose the commands; set `setup` and `test` in the config to choose others.",
}
_PARTIAL = (
    "Not every test was seen to run before the change, so one that the change skips or drops "
    "among the rest could go unnoticed."
)


def measured(run: Run) -> str:
    evidence = run.evidence
    if not evidence:
        return ""
    parts = []
    for part in evidence.parts:
        if evidence.suites:
            label = name(part.suite) if part.suite else "The top-level commands"
            parts.append(f"**{label}:** {part.verdict}.")
        parts.append(_measured(part, run.delivery.commit))
    if evidence.left_out:
        them = "it" if len(evidence.left_out) == 1 else "them"
        parts.append(
            f"Not run, because the change cannot affect {them}: {names(evidence.left_out)}."
        )
    return join(*parts)


def _measured(evidence: Evidence, commit: str | None) -> str:
    stages = _stages(evidence)
    others = _others(evidence)
    remarks = [
        f"Measured on {name(commit[:12])}." if commit and (stages or others) else "",
        *(f"{label} ({name(check.command)}): {_result(check)}." for label, check in others.items()),
        _PARTIAL if evidence.partial_before and evidence.verdict == "passed" else "",
        _CHOOSERS[evidence.chosen_by] if stages or evidence.setup else "",
    ]
    excused = names(evidence.excused, 15)
    return join(
        _table(stages),
        " ".join(filter(None, remarks)),
        _hunks(evidence.hunks) if evidence.hunks else "",
        f"Mended: {names(evidence.mended)}." if evidence.mended else "",
        f"Failing on the base too, and left alone: {excused}." if excused else "",
    )


def outputs(run: Run) -> str:
    if not run.evidence:
        return ""
    parts = run.evidence.parts
    return join(*(_outputs(part, OUTPUT_ROOM // len(parts)) for part in parts))


def _outputs(evidence: Evidence, room: int) -> str:
    red = {key: check for key, check in _others(evidence).items() if check.status != "passed"}
    checks = {**red, "After": evidence.after, "New tests alone": evidence.alone}
    if evidence.before and evidence.before.status != "passed":
        checks["Before"] = evidence.before
    shown = {label: check.output for label, check in checks.items() if check and check.output}
    parts = (f"{label}:\n\n{output(text, room // len(shown))}" for label, text in shown.items())
    proving = f"Failing without the change: {names(evidence.proving)}." if evidence.proving else ""
    title = f"Test output of {html.escape(evidence.suite)}" if evidence.suite else "Test output"
    return folded(title, join(proving, *parts))


def _hunks(hunks: Hunks) -> str:
    sentences = []
    if tried := hunks.held + len(hunks.loose):
        sentences.append(f"Tests hold {hunks.held:,} of {count(tried, 'change')}.")
    if hunks.loose:
        sentences.append(f"Not held: {names(hunks.loose, 15)}.")
    if hunks.needed:
        sentences.append(
            "Not judged, because without them the tests cannot start, or the command fails outside "
            f"those tests: {names(hunks.needed, 15)}."
        )
    if hunks.untried:
        untried = count(hunks.untried, "change")
        sentences.append(f"The time for undoing each change ran out, with {untried} not tried.")
    return " ".join(sentences)


def _stages(evidence: Evidence) -> dict[str, Check]:
    checks = {"Before": evidence.before, "New tests alone": evidence.alone, "After": evidence.after}
    return {label: check for label, check in checks.items() if check}


def _others(evidence: Evidence) -> dict[str, Check]:
    # `setup` also holds a lock or `generate` command that failed. The reason names the step.
    first = "Setup" if evidence.setup and evidence.setup.status == "passed" else "Preparation"
    checks = {first: evidence.setup, "Format": evidence.format, "Lint": evidence.lint}
    return {label: check for label, check in checks.items() if check}


def _table(stages: dict[str, Check]) -> str:
    if not stages:
        return ""
    command = name([*stages.values()][-1].command)
    results = " | ".join(map(_result, stages.values()))
    return f"| {command} | {' | '.join(stages)} |\n|{'---|' * (len(stages) + 1)}\n| | {results} |"


def _result(check: Check) -> str:
    if check.status == "timeout":
        return f"timed out after {check.seconds:,.0f} s"
    if check.status == "not-run":
        return "did not run"
    counts = {"failed": check.failed, "passed": check.passed, "skipped": check.skipped}
    parts = [f"{number:,} {word}" for word, number in counts.items() if number]
    if check.status == "failed" and not check.failed:
        parts.insert(0, f"failed (exit {check.exit_code})" if check.exit_code else "failed")
    return ", ".join(parts) or "succeeded"
