"""What one command's result means for the change, given the base branch's."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.checks.measurement import Measured
from bot.checks.tally import MAX_LINE
from bot.run import Check, Step
from bot.text.outbound import code

MAX_PROBLEMS = 200

Base = Callable[[], Measured | None]
"""Runs the same command on the base branch, if that has not been done. None if it cannot run."""


@dataclass(frozen=True)
class Judgement:
    verdict: Literal["passed", "failing", "untested"] = "passed"
    reason: str = ""
    failures: tuple[str, ...] = ()
    excused: tuple[str, ...] = ()
    blamed: tuple[Step, ...] = ()
    problems: tuple[str, ...] = ()
    """What a linter or formatter finds, and does not find on the base."""


def combine(findings: Sequence[Judgement]) -> Judgement:
    worst = min((f.verdict for f in findings), key=("failing", "untested", "passed").index)
    return Judgement(
        worst,
        " ".join(f.reason for f in findings if f.verdict == worst and f.reason),
        tuple(name for f in findings for name in f.failures),
        tuple(name for f in findings for name in f.excused),
        tuple(step for f in findings for step in f.blamed),
    )


def judge_tests(
    after: Measured,
    before: Check | None,
    base: Base,
    concerned: Callable[[Sequence[str]], set[str]],
    *,
    strict: bool,
) -> Judgement:
    """`concerned` picks the failures that the request is about. With `strict`, it is about all."""
    check = after.check
    if check.status == "passed":
        return Judgement()
    if check.status == "timeout":
        return Judgement("failing", _timed_out("test", check), blamed=("test",))
    if check.status == "not-run":
        if before and before.status in ("passed", "failed"):
            reason = "Tests ran before this change, and none runs with it."
            return Judgement("failing", reason, blamed=("test",))
        return Judgement("untested", _why_none_ran(after))
    own = concerned(check.failures)
    old = None if strict or (own and own == set(check.failures)) else base()
    if not old or old.check.status != "failed":
        return _failing(check, check.failures)
    if not old.check.failures and not check.failures:
        if (check.failed or 0) > (old.check.failed or 0):
            return _failing(check, ())
        return Judgement(
            "untested",
            f"{code(check.command)} fails without this change too, and names no tests, so old "
            "failures cannot be told from new ones. Mend the base, or have it write JUnit XML.",
        )
    unrelated = set(old.check.failures) - own
    excused = tuple(name for name in check.failures if name in unrelated)
    failures = tuple(name for name in check.failures if name not in unrelated)
    if failures or not excused or _unnamed(check) > _unnamed(old.check):
        return _failing(check, failures, excused)
    if after.stopped or check.passed == 0:
        ran = "stops at" if after.stopped else "passes no test, and shows only"
        return Judgement(
            "untested",
            f"{code(check.command)} {ran} a failure that the base has too, so the change may not "
            "have been tried. Mend that failure, or use a command that goes on past it.",
            excused=excused,
        )
    return Judgement(excused=excused)


def judge_style(key: Step, after: Measured, base: Base, *, strict: bool) -> Judgement:
    """For `lint` and `format`. Only the problems that the base lacks count."""
    check = after.check
    if check.status == "passed":
        return Judgement()
    if check.status == "timeout":
        return Judgement("failing", _timed_out(key, check), blamed=(key,))
    old = None if strict and not after.missing else base()
    if after.missing and (not old or old.missing):
        return Judgement("untested", _not_found(key, check))
    if old and old.check.status == "failed" and not after.missing:
        found = new_problems(after.output, old.output)
        if not found:
            return Judgement(excused=(f"{key}: its earlier problems",))
    else:
        found = problems(after.output)
    kept = tuple(found[:MAX_PROBLEMS])
    reason = f"The {key} command, {code(check.command)}, fails."
    names = tuple(f"{key}: {problem}" for problem in kept)
    return Judgement("failing", reason, names, blamed=(key,), problems=kept)


def _failing(check: Check, failures: tuple[str, ...], excused: tuple[str, ...] = ()) -> Judgement:
    number = "1 test fails" if len(failures) == 1 else f"{len(failures):,} tests fail"
    reason = f"{number}." if failures else f"{code(check.command)} fails."
    return Judgement("failing", reason, failures, excused, blamed=("test",))


def _unnamed(check: Check) -> int:
    return (check.failed or 0) - len(check.failures)


def _timed_out(key: str, check: Check) -> str:
    return f"The {key} command, {code(check.command)}, timed out after {check.seconds:,.0f} s."


def _not_found(key: str, check: Check) -> str:
    return (
        f"The {key} command, {code(check.command)}, was not found or cannot start. Install it in "
        "`setup` or an earlier step, or show its folder with `sandbox.paths`."
    )


def _why_none_ran(after: Measured) -> str:
    command = code(after.check.command)
    if after.missing:
        return _not_found("test", after.check)
    if after.check.skipped:
        return f"{command} skipped every test. Give them what they need through `sandbox`."
    return f"{command} found no tests. Add one, or set `test` to the command that runs them."


_LOCATED = re.compile(r"\S+\.\w+(?::\d+|\(\d+,\d+\))[: ].*\S")
_ARROW = re.compile(r" *(?:-->|[╭┌]─+\[?) *(\S+:\d+)")
_UNDER_A_FILE = re.compile(r" +(\d+:\d+) +((?:error|warning) .*)")
_SUMMARY = re.compile(
    r"(?i)\b\d+ (files?|errors?|warnings?|problems?|issues?|fix\w*|hidden)\b|\b[\d.]+ ?m?s\b|^> "
)


def new_problems(after: str, before: str) -> list[str]:
    """Line numbers are left out of the comparison, since an edit moves old problems about."""
    old = Counter(map(_without_numbers, problems(before)))
    found = problems(after)
    # Where a message has only become more frequent, the one on a new line is the likelier.
    unmoved = set(problems(before))
    new = set()
    for index in sorted(range(len(found)), key=lambda index: found[index] not in unmoved):
        key = _without_numbers(found[index])
        old[key] -= 1
        if old[key] < 0:
            new.add(index)
    return [found[index] for index in sorted(new)]


def problems(output: str) -> list[str]:
    """One line for each. In an unknown layout, each line that is not a summary is one."""
    lines = [line[:MAX_LINE].rstrip() for line in output.split("\n") if line.strip()]
    located = list(_located(lines))
    files = [line for line in lines if re.match(r"(?i)would reformat|\[warn\] \S+$", line)]
    if located:
        return located + files
    return [line.strip() for line in lines if not _SUMMARY.search(line)]


def _located(lines: list[str]) -> Iterator[str]:
    heading = ""
    for line in lines:
        if found := _ARROW.match(line):
            yield f"{found[1]}: {heading}"
        elif found := _UNDER_A_FILE.fullmatch(line):
            yield f"{heading}:{found[1]}: {' '.join(found[2].split())}"
        elif _LOCATED.fullmatch(line):
            yield line
        elif not line.startswith(" "):
            heading = line


def _without_numbers(problem: str) -> str:
    return re.sub(r"(?<![A-Za-z_\d])\d+", "#", problem)
