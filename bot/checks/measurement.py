"""Turns what a command printed, and how it ended, into a Check."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from bot.checks.tally import Tally, read_tally
from bot.run import Check
from bot.sandbox import Result
from bot.text.invisible import printable

KEPT_OUTPUT = 24_000
MAX_NAMES = 5000

_MISSING = re.compile(
    r"""
    ^\S*python[\d.]*:\ (No\ module\ named|can't\ open\ file) | ^error:\ Failed\ to\ spawn
    | ^npm\ (error|ERR!)\ (Missing\ script|canceled\ due\ to\ missing|code\ (ENOTCACHED|ENOENT))
    | ^error:\ no\ such\ command | ^error\ Command\ "\S+"\ not\ found | ERR_PNPM_NO_SCRIPT
    | ^make\S*\ \*\*\*\ (No\ rule\ to\ make\ target\ .[^\s']+'\.|.*Error\ 127$)
    | ^Command\ not\ found: | ^error:\ could\ not\ find\ `Cargo\.toml`
    """,
    re.VERBOSE | re.MULTILINE,
)
_NO_TESTS = re.compile(
    r"^(No tests found|No test files found|Error: no test specified|\[INFO\] No tests to run"
    r"|ERROR: file or directory not found|ImportError: Start directory is not importable"
    r"|No tests were found|Could not find '|(go: warning: \S+ matched )?no packages( to test)?$)",
    re.MULTILINE,
)
_FAIL_FAST = re.compile(r"unittest.* -f\b|manage\.py.* --failfast|--?failfast|--bail")
_RUNNER = re.compile(r"(?<![\w/.-])(py|vi|unit)?test\b(?! +[-!])|\b(jest|mocha|tox)\b|--test\b")


@dataclass(frozen=True)
class Measured:
    check: Check
    output: str
    """All that the sandbox kept. The check holds less, as it goes into the run's record."""
    missing: bool = False
    stopped: bool = False

    @property
    def green(self) -> bool:
        return self.check.status == "passed"


def read_result(command: str, result: Result, seconds: float) -> Measured:
    output = printable(result.output)
    check = Check(
        command=command,
        status="passed",
        exit_code=result.exit_code,
        seconds=round(seconds, 2),
        output=ends(output, KEPT_OUTPUT),
    )
    if result.exit_code == 0:
        return Measured(check, output)
    if result.exit_code is None:
        return Measured(check.model_copy(update={"status": "timeout"}), output)
    missing = result.exit_code in (126, 127) or bool(_MISSING.search(output[-4000:]))
    status = "not-run" if missing else "failed"
    return Measured(check.model_copy(update={"status": status}), output, missing)


def read_tests(plain: Measured, reports: Callable[[], Tally | None]) -> Measured:
    """Adds counts and names. The exit code alone cannot make a pass of what they contradict."""
    check = plain.check
    tally = read_tally(plain.output)
    if not tally or tally.failed > len(tally.failures):
        tally = reports() or tally
    if check.status == "timeout":
        return plain
    if not tally:
        empty = _NO_TESTS.search(plain.output) or _is_quiet_pytest_without_tests(check)
        status = "not-run" if empty else check.status
        return replace(plain, check=check.model_copy(update={"status": status}))
    if tally.failed:
        status = "failed"
    elif tally.passed == 0 and (check.exit_code in (0, 5) or _NO_TESTS.search(plain.output)):
        status = "not-run"
    else:
        status = check.status
    counts = {"passed": tally.passed, "failed": tally.failed, "skipped": tally.skipped}
    facts = counts | {"status": status, "failures": tally.failures[:MAX_NAMES]}
    stopped = tally.stopped or (status == "failed" and _stops_at_a_failure(check.command))
    missing = plain.missing and status == "not-run"
    return Measured(check.model_copy(update=facts), plain.output, missing, stopped)


def ends(text: str, limit: int) -> str:
    """A quarter from the start and the rest from the end, cut at lines so no secret is halved."""
    if len(text) <= limit:
        return text
    head = text[: limit // 4].rpartition("\n")[0]
    tail = text[-(limit * 3 // 4) :]
    tail = tail.partition("\n")[2] or tail
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out]\n{tail}"


def _is_quiet_pytest_without_tests(check: Check) -> bool:
    return check.exit_code == 5 and "pytest" in check.command


def _stops_at_a_failure(command: str) -> bool:
    """By a flag that the output does not echo, or because more commands follow the runner."""
    *earlier, _ = re.split(r"&&|;|(?<!\\)\n", command.strip())
    steps = (step for step in earlier if not re.search(r"\b(cd|export|install|mkdir)\b|\|\|", step))
    return bool(_FAIL_FAST.search(command)) or any(map(_RUNNER.search, steps))
