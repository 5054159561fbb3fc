"""Evidence as a repair needs it: what to tell the model, and which attempt is best."""

import re
from itertools import pairwise

from bot.checks.relevance import file_and_name
from bot.checks.results import ends
from bot.checks.tally import is_whole_file
from bot.run import Check, Evidence

MAX_OUTPUT = 8000
MAX_LISTED = 40
STYLE = ("format: ", "lint: ")
_HEADING = re.compile(
    r"(?m)^(?=_{3,} .+ _{3,}$|={3,} .+ ={3,}$|={70}$|-{70}\nRan |  ● | ?FAIL\s|ok  \t|Test Suites:"
    r"| *(not )?ok \d+ |# tests | *--- FAIL|---- .+ ----$|failures:$| *Test Files |✖ )"
)


def feedback(evidence: Evidence) -> str:
    """Only what counts against the change. An old failure would tempt the model to mend it."""
    if evidence.verdict != "failing":
        return ""
    parts = [evidence.reason]
    if evidence.setup and evidence.setup.status != "passed":
        parts.append(_transcript(evidence.setup, evidence.setup.output))
    for prefix, check in zip(STYLE, (evidence.format, evidence.lint), strict=True):
        found = [name.removeprefix(prefix) for name in evidence.failures if name.startswith(prefix)]
        if check and check.status != "passed" and (found or not _excuses(evidence, prefix)):
            parts.append(_transcript(check, _listed(found) or check.output))
    after, tests = evidence.after, _tests(evidence.failures)
    if after and _tests_count(evidence):
        parts.append(_transcript(after, _without(after.output, _tests(evidence.excused), tests)))
        parts.append(f"Failing:\n{_listed(tests)}" if tests else "")
    return "\n\n".join(filter(None, parts))


def badness(evidence: Evidence) -> tuple[int, ...]:
    """Lower is better: first how far the checks got, then how many tests and lint rules fail."""
    if evidence.verdict != "failing":
        return (int(evidence.verdict == "untested"), 0, 0)
    after, tests = evidence.after, _tests(evidence.failures)
    style = len(evidence.failures) - len(tests)
    if not after:
        only_style = any(c and c.status != "passed" for c in (evidence.format, evidence.lint))
        return (2 if only_style else 5, 0, style)
    if not _tests_count(evidence):
        return (2, 0, style)
    unloaded = not tests or any(map(is_whole_file, tests))
    stage = 4 if after.status != "failed" else 3 if unloaded else 2
    return (stage, len(tests) or after.failed or 1, style)


def _tests(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if not name.startswith(STYLE)]


def _excuses(evidence: Evidence, prefix: str) -> bool:
    return any(name.startswith(prefix) for name in evidence.excused)


def _tests_count(evidence: Evidence) -> bool:
    """Whether the test command is among the reasons for a `failing` verdict."""
    after, before = evidence.after, evidence.before
    if not after or after.status == "passed":
        return False
    style_fails = any(name.startswith(STYLE) for name in evidence.failures)
    as_before = before is not None and (before.status, before.failed) == (
        after.status,
        after.failed,
    )
    return bool(_tests(evidence.failures)) or not (style_fails and as_before)


def _transcript(check: Check, output: str) -> str:
    ending = "timed out" if check.exit_code is None else f"exit code {check.exit_code}"
    return f"$ {check.command}\n{ends(output.strip(), MAX_OUTPUT)}\n[{ending}]"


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
    names = (name if is_whole_file(name) else file_and_name(name)[1] for name in failures)
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, filter(None, names)))})(?!\w)")
