"""What a run of the tests means for the change.

`passed` means that every test that passed before was seen to pass after. Doubt is `untested`.
"""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from bot.checks.accounting import Account
from bot.checks.cases import Case, RunnerSession
from bot.checks.counting import shortfall
from bot.checks.suite_run import SuiteRun, labels
from bot.report.layout import count, name, names
from bot.run import Check, Step
from bot.sandbox.relay import closed_ports
from bot.text.outbound import code

NEARLY = 0.8
"""A base that takes this share of the time allowed would time out on a slower day."""
FEWEST_TO_CONDEMN = 3
"""Old failures that it takes to call one suite of several broken."""
_NO_PACKAGE = re.compile(
    r"""No\ module\ named | Cannot\ find\ (?:module|package)\ ' | Failed\ to\ load\ url
    | \bImportError:\ (?!cannot\ import\ name|attempted\ relative)
    | ERR_DLOPEN_FAILED | Could\ not\ locate\ the\ bindings\ file | UnsatisfiedLinkError
    | cannot\ open\ shared\ object\ file | Library\ not\ loaded""",
    re.VERBOSE,
)
"""A package that is missing or cannot load. A name that one lacks is the code's fault."""
_NAME_THEM = "Have it write JUnit XML, so that each is named."


@dataclass(frozen=True)
class Judgement:
    verdict: Literal["passed", "failing", "untested"] = "passed"
    reason: str = ""
    failures: tuple[str, ...] = ()
    excused: tuple[str, ...] = ()
    blamed: tuple[Step, ...] = ()
    problems: tuple[str, ...] = ()
    """What a linter or formatter finds, and does not find on the base."""
    lost: tuple[str, ...] = ()


def combine(judgements: Sequence[Judgement]) -> Judgement:
    worst = min((j.verdict for j in judgements), key=("failing", "untested", "passed").index)
    return Judgement(
        worst,
        " ".join(j.reason for j in judgements if j.verdict == worst and j.reason),
        failures=tuple(name for j in judgements for name in j.failures),
        excused=tuple(name for j in judgements for name in j.excused),
        blamed=tuple(step for j in judgements for step in j.blamed),
        lost=tuple(name for j in judgements for name in j.lost),
    )


def judge_tests(
    before: SuiteRun | None,
    after: SuiteRun,
    account: Account,
    old: Sequence[Case],
    *,
    strict: bool,
    is_to_mend: Callable[[Case], bool],
    is_proven: Callable[[], bool],
) -> Judgement:
    """`old` are the failures that the base branch has too, and that the change is not about.

    With `strict`, the change is about whatever the command finds.
    """
    check = after.check
    if check.status == "timeout":
        return judge_timeout("test", check, before.check if before else None)
    if check.status == "not-run":
        if before and before.check.status in ("passed", "failed"):
            reason = "Tests ran before this change, and none runs with it."
            lost = labels(account.lost)
            return Judgement("failing", reason, lost, blamed=("test",), lost=lost)
        return Judgement("untested", _why_none_ran(after))
    judgement = _against(before, after, account, old, strict=strict)
    if not judgement and (doubt := _doubt(before, after, account, old)):
        judgement = Judgement("untested", doubt)
    dropped = account.dropped
    if not judgement and (evaded := [case for case in dropped if is_to_mend(case)]):
        judgement = Judgement(
            "untested",
            f"This change is to mend {name(evaded[0].label)}, and removes or renames it instead. "
            "See whether that test should go.",
        )
    if not judgement and (old or dropped) and not account.mended and not is_proven():
        judgement = Judgement(
            "untested",
            f"The base has {count(len(old) + len(dropped), 'failing test')}. This change mends "
            "none, and adds no test that fails without it. Ask for such a test, or mend the base.",
        )
    removed = [case for case in account.unreached if case.status != "skipped"]
    if not judgement and removed and not account.mended and not is_proven():
        judgement = not_reached(removed, after, "removes or renames")
    return replace(judgement or Judgement(), excused=labels(old))


def judge_old_tests(before: SuiteRun, old_tests: SuiteRun) -> Judgement:
    """`old_tests` ran on the change with the tests as they were, so no new one is in its count."""
    missing = shortfall(before, old_tests)
    if not missing:
        return Judgement()
    if old_tests.exit_code == 0 and not old_tests.failures:
        return Judgement("failing", _no_longer_ran(missing), blamed=("test",))
    return Judgement(
        "untested",
        f"{code(before.check.command)} only counts its passes, and {count(missing, 'test')} of "
        f"the base could not be seen to run with this change. {_NAME_THEM}",
    )


def judge_skipped_mends(skipped: Sequence[Case]) -> Judgement:
    if not skipped:
        return Judgement()
    return Judgement(
        "untested",
        f"This change is to mend {name(skipped[0].label)}, which is skipped, or fails as it is "
        "marked to. Take off its mark, or give it what it needs to run.",
    )


def judge_set_aside(cases: Sequence[Case]) -> Judgement:
    if not cases:
        return Judgement()
    return Judgement(
        "untested",
        f"{name(cases[0].label)} failed in an earlier attempt, and the repair skips it, marks it "
        "as expected to fail or takes it out of the run. See whether the fault that it showed is "
        "still there.",
    )


def judge_timeout(step: Step, check: Check, base: Check | None) -> Judgement:
    what = f"The {step} command, {code(check.command)}, timed out after {check.seconds:,.0f} s"
    if base and base.status == "timeout":
        reason = f"{what}, as it does without this change. Raise `timeout`, or mend what hangs."
        return Judgement("untested", reason)
    if base and base.seconds >= NEARLY * check.seconds:
        reason = f"{what}, and takes {base.seconds:,.0f} s without this change. Raise `timeout`."
        return Judgement("untested", reason)
    return Judgement("failing", f"{what}.", blamed=(step,))


def blame(failures: Sequence[Case], lost: Sequence[Case] = ()) -> Judgement:
    sentences = []
    if failures:
        verb = "fails" if len(failures) == 1 else "fail"
        sentences.append(f"{count(len(failures), 'test')} {verb}.")
    if lost:
        verb = "was" if len(lost) == 1 else "were"
        sentences.append(f"{count(len(lost), 'test')} that ran before vanished or {verb} skipped.")
    every = labels(failures) + labels(lost)
    return Judgement("failing", " ".join(sentences), every, blamed=("test",), lost=labels(lost))


def not_found(step: Step, check: Check) -> str:
    return (
        f"The {step} command, {code(check.command)}, was not found or cannot start. Install it in "
        "`setup` or an earlier step, or show its folder with `sandbox.paths`."
    )


def not_reached(cases: Sequence[Case], run: SuiteRun, verb: str) -> Judgement:
    return Judgement(
        "untested",
        f"This change {verb} tests that {code(run.check.command)} does not get through on the "
        f"base: {names(labels(cases), 3)}. See whether they should still run.",
    )


def _against(
    before: SuiteRun | None, after: SuiteRun, account: Account, old: Sequence[Case], *, strict: bool
) -> Judgement | None:
    """What is the change's fault, if anything is."""
    excusable = {case.key for case in old}
    failures = [case for case in after.failures if case.key not in excusable]
    lost = _unexplained(account.lost, failures, after)
    command = code(after.check.command)
    if failures or lost:
        blamed = blame(failures, lost)
        if not failures and after.exit_code != 0 and before and before.exit_code == 0:
            # As in `a && b`, where `a` misses its coverage. The lost tests may be only the result.
            return replace(blamed, reason=f"{command} fails. {blamed.reason}")
        return blamed
    fails_by_itself = after.exit_code != 0 and (after.is_probed or not after.failures)
    was_whole = strict or not before or before.exit_code == 0
    unnamed_before = before.unnamed.failed if before and not strict else 0
    fails_more = after.unnamed.failed > unnamed_before
    if account.counted.missing and not fails_more:
        reason = _no_longer_ran(account.counted.missing)
    elif fails_more or (fails_by_itself and was_whole):
        reason = f"{command} fails."
    elif after.unfinished > (before.unfinished if before else 0):
        reason = f"{command} ends before its tests are done, whatever its exit code."
    else:
        return None
    return Judgement("failing", reason, blamed=("test",))


def _no_longer_ran(number: int) -> str:
    return f"{count(number, 'test')} that passed before no longer ran."


def _unexplained(lost: Sequence[Case], failures: Sequence[Case], after: SuiteRun) -> list[Case]:
    """Without the tests that a failure kept from running. They would only distract a repair."""
    if failures and (not after.reached_end or any(case.status == "blocked" for case in failures)):
        return []
    failing = {case.function for case in failures}
    failing |= {(case.file, case.titles[:-1]) for case in failures}
    return [case for case in lost if case.function not in failing]


def _names_file(error: str, path: str) -> bool:
    words = {word.rstrip(".") for word in re.findall(r"[\w.@+-]+", error)}
    return posixpath.basename(path) in words


def _doubt(before: SuiteRun | None, after: SuiteRun, account: Account, old: Sequence[Case]) -> str:
    """Why the change may not have been tried, although nothing counts against it."""
    command = code(after.check.command)
    if ports := closed_ports(after.measured.output):
        return (
            f"{command} tried port {ports[0]}, which `sandbox.ports` lists, and nothing listens "
            "there. Start that service in the job, as under `services:`."
        )
    if unreachable := [case for case in old if case.unreachable]:
        return (
            f"{count(len(unreachable), 'test')}, such as {name(unreachable[0].label)}, cannot "
            "reach a server or a browser, with this change or without. Give the tests what they "
            "need with `sandbox.ports`, `sandbox.network` or `sandbox.paths`."
        )
    for path in after.measured.hidden:
        if denied := [case for case in old if _names_file(case.error, path)]:
            return (
                f"{name(denied[0].label)} fails with this change or without, and its error names "
                f"{code(path)}, which gpte keeps out of the sandbox. If the tests need it, list "
                "it in `sandbox.paths`."
            )
    if lacking := [
        case for case in old if case.status == "failed" and _NO_PACKAGE.search(case.error)
    ]:
        return (
            f"{name(lacking[0].label)} cannot import what it needs, with this change or without. "
            "Install that in `setup`, or skip the test where it is missing."
        )
    cut_off = {
        case.key for session in after.sessions if not session.ended for case in session.cases
    }
    if died := [case for case in old if not case.titles and case.key in cut_off]:
        return (
            f"{name(died[0].label)} crashes or runs out of time, with this change or without. Mend "
            "that, or see in its output what it needs."
        )
    if blocked := [case for case in old if case.status == "blocked"]:
        return (
            f"{name(blocked[0].label)} cannot start, with this change or without. Install what it "
            "needs in `setup`, or pass its variables with `sandbox.env`."
        )
    if any(session.runner == "maven" for session in after.sessions):
        return (
            f"{command} counts more failures than its XML reports name, with this change or "
            "without. Mend the base, or give each run of the tests its own `reportNameSuffix`."
        )
    if overwritten := after.overwritten or (before.overwritten if before else ()):
        return (
            f"{command} writes {name(overwritten[0])} more than once, so the earlier results are "
            "lost. Give each run of the tests its own report."
        )
    fails_by_itself = after.exit_code != 0 and not old
    if after.unnamed.failed or (fails_by_itself and not after.sessions):
        return (
            f"{command} fails without this change too, and names no tests, so old failures "
            "cannot be told from new ones. Mend the base, or have it write JUnit XML."
        )
    if fails_by_itself:
        what = "ends before its tests are done" if after.unfinished else "names no failing test"
        return (
            f"{command} exits with {after.exit_code} and {what}. It fails without this change "
            "too, so mend what stops it on the base."
        )
    if old and not after.reached_end:
        return (
            f"{command} may stop at a failure that the base has too, so the change may not have "
            "been tried. Mend that failure, or set `test` to a command that goes on past it."
        )
    if any(_broke_off(session, before) for session in after.sessions):
        return f"{command} ends before its tests are done, also without this change. Mend `test`."
    if before and before.unfinished and len(after.sessions) < len(before.sessions):
        return (
            f"{command} hangs or crashes without this change, and starts fewer runners with it. "
            "See whether their tests should still run."
        )
    if _mostly_fails(before, after, account, old):
        return (
            f"Most tests of a suite fail without this change too, so {command} shows little. Give "
            "them what they need with `setup`, `sandbox.env` or `sandbox.ports`."
        )
    if before and (printed := after.hearsay - before.hearsay):
        return (
            f"{command} prints {name(min(printed))} as failed only with this change, in a run "
            f"whose tests gpte can only count. {_NAME_THEM}"
        )
    if account.unplaced:
        return (
            f"{name(account.unplaced[0].label)} is skipped, and is known only by its number, so it "
            "may be an old row that ran before. Give the rows of that table names."
        )
    if account.counted.in_doubt:
        return (
            f"{command} only counts its passes, and has {account.counted.in_doubt:,} fewer than "
            f"this change leads one to expect. {_NAME_THEM}"
        )
    if account.counted.blurred:
        return (
            f"{command} only counts its passes, so the tests that this change adds could make up "
            f"for old ones that it takes out of the run. {_NAME_THEM}"
        )
    return ""


def _broke_off(session: RunnerSession, before: SuiteRun | None) -> bool:
    """Up to version 2, Vitest reports no end where it has no tests."""
    is_idle = session.runner == "vitest" and not session.cases
    return not session.ended and not (is_idle and before and before.exit_code == 0)


def _mostly_fails(
    before: SuiteRun | None, after: SuiteRun, account: Account, old: Sequence[Case]
) -> bool:
    """A failing table counts once, however many rows it has."""
    failing = {case.function for case in old}
    new = {case.function for case in account.own}

    def passing(cases: Sequence[Case]) -> int:
        return sum(case.status == "passed" and case.function not in new for case in cases)

    if before and len(failing) > (before.check.passed or 0) + len(account.mended):
        return True
    for session in after.sessions:
        here = len(failing & {case.function for case in session.cases if case.fails})
        if here >= FEWEST_TO_CONDEMN and here > passing(session.cases) + session.unnamed.passed:
            return True
    return bool(old) and not after.check.passed


def _why_none_ran(after: SuiteRun) -> str:
    command = code(after.check.command)
    if after.measured.missing:
        return not_found("test", after.check)
    if after.check.skipped:
        return f"{command} skipped every test. Give them what they need through `sandbox`."
    if not after.sessions and after.no_tests:
        return (
            f"{command} printed {code(after.no_tests[:200])}, and no test could be counted. Add "
            "one, or have the runner that has some write JUnit XML."
        )
    return f"{command} found no tests. Add one, or set `test` to the command that runs them."
