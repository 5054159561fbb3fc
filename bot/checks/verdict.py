"""What one command's result means for the change, given the base branch's."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.checks.lint import new_problems, problems
from bot.checks.results import Measured
from bot.run import Check
from bot.text.outbound import code

MAX_PROBLEMS = 200
_NEEDS_NETWORK = re.compile(
    r"(?i)resolv|resolution|network|offline|ENOT(FOUND|CACHED)|EAI_AGAIN|connect|dial tcp"
    r"|no matching distribution"
)

Base = Callable[[], Measured | None]
"""Runs the same command on the base branch, if that has not been done. None if it cannot run."""


@dataclass(frozen=True)
class Finding:
    verdict: Literal["passed", "failing", "untested"] = "passed"
    reason: str = ""
    failures: tuple[str, ...] = ()
    excused: tuple[str, ...] = ()


def combine(findings: Sequence[Finding]) -> Finding:
    worst = min((f.verdict for f in findings), key=("failing", "untested", "passed").index)
    return Finding(
        worst,
        " ".join(f.reason for f in findings if f.verdict == worst and f.reason),
        tuple(name for f in findings for name in f.failures),
        tuple(name for f in findings for name in f.excused),
    )


def judge_tests(
    after: Measured,
    before: Check | None,
    base: Base,
    concerned: Callable[[Sequence[str]], set[str]],
    *,
    strict: bool,
) -> Finding:
    """`concerned` picks the failures that the request is about. With `strict`, it is about all."""
    check = after.check
    if check.status == "passed":
        return Finding()
    if check.status == "timeout":
        return Finding("failing", _timed_out("test", check))
    if check.status == "not-run":
        if before and before.status in ("passed", "failed"):
            return Finding("failing", "Tests ran before this change, and none runs with it.")
        return Finding("untested", _why_none_ran(after))
    own = concerned(check.failures)
    old = None if strict or (own and own == set(check.failures)) else base()
    if not old or old.check.status != "failed":
        return _failing(check, check.failures)
    if not old.check.failures and not check.failures:
        if (check.failed or 0) > (old.check.failed or 0):
            return _failing(check, ())
        return Finding(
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
        return Finding(
            "untested",
            f"{code(check.command)} {ran} a failure that the base has too, so the change may not "
            "have been tried. Mend that failure, or use a command that goes on past it.",
            excused=excused,
        )
    return Finding(excused=excused)


def judge_style(key: str, after: Measured, base: Base, *, strict: bool) -> Finding:
    """For `lint` and `format`. Only the problems that the base lacks count."""
    check = after.check
    if check.status == "passed":
        return Finding()
    if check.status == "timeout":
        return Finding("failing", _timed_out(key, check))
    old = None if strict and not after.missing else base()
    if after.missing and (not old or old.missing):
        return Finding("untested", _not_found(key, check))
    if old and old.check.status == "failed" and not after.missing:
        found = new_problems(after.output, old.output)
        if not found:
            return Finding(excused=(f"{key}: its earlier problems",))
    else:
        found = problems(after.output)
    names = tuple(f"{key}: {problem}" for problem in found[:MAX_PROBLEMS])
    return Finding("failing", f"The {key} command, {code(check.command)}, fails.", names)


def judge_setup(setup: Check, *, broken_by_change: bool, offline: bool, withheld: bool) -> Finding:
    how = "timed out" if setup.status == "timeout" else "failed"
    cause = f"The setup command, {code(setup.command)}, {how}"
    if (offline or withheld) and _NEEDS_NETWORK.search(setup.output):
        why = (
            "which a stranger's code never gets. Install the dependencies in an earlier step."
            if offline
            else "which a private repository's edited manifests get only with `sandbox.network`."
        )
        return Finding("untested", f"{cause} without the network, {why}")
    if broken_by_change:
        return Finding("failing", f"{cause} with this change.")
    return Finding("untested", f"{cause}, as it does without this change. Mend `setup`.")


def _failing(check: Check, failures: tuple[str, ...], excused: tuple[str, ...] = ()) -> Finding:
    number = "1 test fails" if len(failures) == 1 else f"{len(failures):,} tests fail"
    reason = f"{number}." if failures else f"{code(check.command)} fails."
    return Finding("failing", reason, failures, excused)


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
