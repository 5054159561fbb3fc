"""Evidence as a repair needs it: what to tell the model, and which attempt is best."""

import re
from itertools import pairwise

from bot.checks.measurement import ends
from bot.checks.tally import is_whole_file, own_name
from bot.run import Check, Evidence

MAX_OUTPUT = 8000
MAX_LISTED = 40
_HEADING = re.compile(
    r"(?m)^(?=_{3,} .+ _{3,}$|={3,} .+ ={3,}$|={70}$|-{70}\nRan |  ● | ?FAIL\s|ok  \t|Test Suites:"
    r"| *(not )?ok \d+ |# tests | *--- FAIL|---- .+ ----$|failures:$| *Test Files |✖ |  \d+\) )"
)


def feedback(evidence: Evidence) -> str:
    """Only what counts against the change. An old failure would tempt the model to mend it."""
    if evidence.verdict != "failing":
        return ""
    if evidence.suites:
        return "\n\n".join(filter(None, map(feedback, evidence.suites)))
    parts = [f"In the folder of `{evidence.suite}`:"] if evidence.suite else []
    parts.append(evidence.reason)
    steps = {"setup": evidence.setup, "format": evidence.format, "lint": evidence.lint}
    for step, check in steps.items():
        if check and step in evidence.blamed:
            parts.append(_transcript(check, _listed(list(check.failures)) or check.output))
    after = evidence.after
    if after and "test" in evidence.blamed:
        counted = _among(evidence.failures, after)
        output = _without(after.output, _among(evidence.excused, after), counted)
        parts.append(_transcript(after, output))
        if counted:
            parts.append(f"Failing:\n{_listed(counted)}")
        if evidence.lost:
            parts.append(f"Ran before, and now missing or skipped:\n{_listed(list(evidence.lost))}")
    return "\n\n".join(parts)


def badness(evidence: Evidence) -> tuple[int, ...]:
    """Lower is better: first how far the checks got, then how many tests and lint rules fail."""
    if evidence.verdict != "failing":
        return (int(evidence.verdict == "untested"), 0, 0)
    if evidence.suites:
        stages, tests_failing, problems = zip(*map(badness, evidence.suites), strict=True)
        return (max(stages), sum(tests_failing), sum(problems))
    style = sum(len(check.failures) for check in (evidence.format, evidence.lint) if check)
    after = evidence.after
    if "setup" in evidence.blamed:
        return (5, 0, style)
    if not after or "test" not in evidence.blamed:
        return (2, 0, style)
    tests = _among(evidence.failures, after)
    if after.status in ("timeout", "not-run"):
        stage = 4
    elif not (tests or evidence.lost) or any(map(is_whole_file, tests)):
        stage = 3
    else:
        stage = 2
    return (stage, len(tests) + len(evidence.lost) or after.failed or 1, style)


def _among(names: tuple[str, ...], check: Check) -> list[str]:
    failed = set(check.failures)
    return [name for name in names if name in failed]


def _transcript(check: Check, output: str) -> str:
    transcript = f"$ {check.command}\n{ends(output.strip(), MAX_OUTPUT)}"
    if check.exit_code is None:
        return f"{transcript}\n[timed out]"
    return f"{transcript}\n[exit code {check.exit_code}]" if check.exit_code else transcript


def _listed(names: list[str]) -> str:
    more = [f"and {len(names) - MAX_LISTED:,} more"] if len(names) > MAX_LISTED else []
    return "\n".join(names[:MAX_LISTED] + more)


def _without(output: str, excused: list[str], counted: list[str]) -> str:
    """Drops the report of each excused failure, and the lines that name it."""
    if not excused:
        return output
    old, new = _mentions(excused), _mentions(counted)

    def is_excused(text: str) -> bool:
        return bool(old.search(text)) and not (counted and new.search(text))

    starts = [0, *(found.start() for found in _HEADING.finditer(output)), len(output)]
    blocks = (output[start:end] for start, end in pairwise(starts))
    kept = "".join(b for b in blocks if not is_excused(b.lstrip("=\n").partition("\n")[0]))
    return "\n".join(line for line in kept.split("\n") if not is_excused(line))


def _mentions(failures: list[str]) -> re.Pattern[str]:
    names = (name if is_whole_file(name) else own_name(name) for name in failures)
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, filter(None, names)))})(?!\w)")
