"""Reads `go test -v` and `cargo test`, whose output names every test."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from bot.checks.cases import Case, Counts, RunnerSession, Status, is_unreachable

_GO_PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)(?:[\t ](.*))?")
_GO_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_GO_SPEAKER = re.compile(r"=== (RUN|CONT|NAME) +(\S+)$")
_GO_LOG = re.compile(r" +\S+\.go:\d+: (.*\S)")
_GO_BUILD_ERROR = re.compile(r"(?m)^# (\S+)\n(?:vet: )?\S+\.\w+(?::\d+)+: (?!warning|note)")
_GO_STATUSES: dict[str, Status] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}

_CARGO_PROGRAM = re.compile(r"(?m)^ +(?:Running .*?([\w-]+)-[0-9a-f]{16}\S*|Doc-tests (\S+))$")
_CARGO_TEST_PROGRAM = re.compile(r" +Running (?:[^`]* \(|`)\S*/deps/\S+")
"""With `--verbose`, Cargo also says that it runs the compiler and build scripts."""
_CARGO_START = re.compile(r"(?m)^running \d+ tests?$")
_CARGO_TEST = re.compile(r"(?m)^test (\S.*?)(?: - (should panic|compile(?: fail)?))? \.\.\. (.*)")
_CARGO_AFTER_PRINT = re.compile(r"(?m)^.+(?=test [\w:#]+(?: - should panic)? \.\.\. )")
_CARGO_END = re.compile(r"(?m)^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored")
_DOCTEST = re.compile(r"((\S+) - .*?) ?\(line (\d+)\).*")
_PANIC = re.compile(r"panicked at (?:'.*', )?(\S+\.rs):\d.*((?:\n(?!note: |stack backtrace:).+)*)")
_CARGO_FAILED = re.compile(r"(?m)^failures:\n((?:    \S.*\n)+)\ntest result")
_CARGO_PROGRAM_FAILED = "error: test failed, to rerun pass"


def read_go(output: str) -> list[RunnerSession]:
    """One session for each package."""
    sessions, reported = [], set()
    lines: list[str] = []
    for line in _without_json(output):
        if package := _GO_PACKAGE.fullmatch(line):
            sessions.append(_go_package(package[2], lines, failed=package[1] == "FAIL"))
            reported.add(package[2])
            lines = []
        else:
            lines.append(line)
    if any(session.fails for session in sessions):
        # Older Go gives no result for a package that has no tests and does not build. Only the
        # exit code would tell, and a failed test hides that.
        unbuilt = sorted(set(_GO_BUILD_ERROR.findall(output)) - reported)
        sessions += [_go_package(name, [], failed=True) for name in unbuilt]
    return sessions


def _without_json(output: str) -> Iterator[str]:
    """With `-json` the same text comes wrapped, and the packages' lines are mixed."""
    packages: dict[str, list[str]] = defaultdict(list)
    for line in output.split("\n"):
        if not line.startswith('{"Time":'):
            yield line
            continue
        with suppress(ValueError, KeyError, RecursionError):
            event = json.loads(line)
            packages[str(event["Package"])].append(str(event["Output"]))
    for parts in packages.values():
        yield from "".join(parts).split("\n")


def _go_package(package: str, lines: list[str], *, failed: bool) -> RunnerSession:
    results: list[tuple[str, Status]] = []
    started, unreachable, speaker = set(), set(), ""
    logged: dict[str, str] = {}
    for line in lines:
        if found := _GO_SPEAKER.search(line):
            speaker = found[2]
            started.add(speaker)
        elif found := _GO_RESULT.search(line):
            speaker = found[2]
            results.append((speaker, _GO_STATUSES[found[1]]))
        elif is_unreachable(line):
            unreachable.add(speaker)
        elif found := _GO_LOG.match(line):
            logged[speaker] = re.sub(r"0x\w+", "", found[1])
    # A test fails when one of its subtests does, and that failure is not one more.
    parents = _failed_parents(lines)
    cases = [
        Case(
            f"{package}.{name}",
            status,
            package,
            (name.partition("/")[0],),
            part=not started,
            unreachable=name in unreachable,
            error=logged.get(name, "failed") if status == "failed" else "",
        )
        for name, status in results
        if name not in parents
    ]
    if failed and not any(
        case.fails for case in cases
    ):  # It did not build, or died outside a test.
        cases.append(Case(package, "blocked", package, unreachable=bool(unreachable)))
    panicked = failed and any(line.startswith("panic: ") for line in lines)
    ended = not panicked and started <= {name for name, _ in results}
    empty = () if cases else (package,)
    return RunnerSession("go", "output", tuple(cases), ended=ended, empty=empty)


def _failed_parents(lines: list[str]) -> set[str]:
    """The names alone do not tell: the subtests `users` and `users/1` may stand side by side."""
    parents = set()
    last_at_depth: dict[int, str] = {}
    failed_during: dict[str, list[str]] = {}
    for line in lines:
        if (found := _GO_SPEAKER.search(line)) and found[1] == "RUN":
            failed_during[found[2]] = []
        elif found := _GO_RESULT.search(line):
            name, inner = found[2], failed_during.pop(found[2], [])
            if found[1] != "FAIL":
                continue
            depth = (len(line) - len(line.lstrip(" "))) // 4 if "/" in name else 0
            last_at_depth[depth] = name
            if depth:
                parents.add(last_at_depth.get(depth - 1, ""))
                continue
            # From Go 1.20, `-json` indents nothing, and gives each result as its test ends.
            if any(other.startswith(f"{name}/") for other in inner):
                parents.add(name)
            for failures in failed_during.values():
                failures.append(name)
    return parents


def read_cargo(output: str) -> list[RunnerSession]:
    """One session for each test program, and one for those that fail and name no test.

    Such a program has a harness of its own, or crashes outside its tests.
    """
    before, *runs = _CARGO_START.split(output)
    sessions, program = [], ""
    silent = before.count(_CARGO_PROGRAM_FAILED)
    for run in runs:
        if headings := _CARGO_PROGRAM.findall(before):
            program = "".join(headings[-1])
        sessions.append(session := _cargo_program(program, run))
        explained = session.fails or not session.ended
        silent += max(run.count(_CARGO_PROGRAM_FAILED) - explained, 0)
        before = run
    if sessions:
        sessions[0] = replace(sessions[0], empty=tuple(_with_own_harness(output)))
    if silent:
        sessions.append(RunnerSession("cargo", "output", unnamed=Counts(failed=silent)))
    return sessions


def _with_own_harness(output: str) -> Iterator[str]:
    """The test programs that Cargo starts, and that announce no tests."""
    headings = list(_CARGO_PROGRAM.finditer(output))
    ends = [heading.start() for heading in headings[1:]] + [len(output)]
    for heading, end in zip(headings, ends, strict=False):
        announces = _CARGO_START.search(output, heading.end(), end)
        if _CARGO_TEST_PROGRAM.fullmatch(heading[0]) and not announces:
            yield heading[1]


def _cargo_program(program: str, output: str) -> RunnerSession:
    failed = Counter(map(str.strip, "".join(_CARGO_FAILED.findall(output)).split("\n")[:-1]))
    end = _CARGO_END.search(output)
    statuses: dict[str, list[Status]] = defaultdict(list)
    results = _CARGO_TEST.findall(output)
    if end and len(results) < sum(map(int, end.groups())):
        # Cargo does not capture a child process or a logger, which may leave a line unfinished.
        results = _CARGO_TEST.findall(_CARGO_AFTER_PRINT.sub("", output))
    compiled = {name for name, mode, _ in results if mode == "compile"}  # It is marked `no_run`.
    for name, _, rest in results:
        # With `--nocapture`, what a test prints stands where its result would.
        if rest.startswith("ignored"):
            statuses[name].append("skipped")
        elif rest == "FAILED":
            statuses[name].append("failed")
        elif rest == "ok" or end:
            statuses[name].append("skipped" if name in compiled else "passed")
    quiet = not statuses
    tests = [
        (name, status)
        for name in dict.fromkeys([*statuses, *sorted(failed)])
        for status in _worst_first(name, statuses[name], failed[name])
    ]
    cases = []
    for name, status in sorted(tests, key=lambda pair: _place(compiled, *pair)):
        case = _cargo_case(program, name, status)
        case = replace(case, part=quiet, only_compiled=name in compiled)
        if case.fails:
            said = output.partition(f"---- {name} stdout ----")[2].partition("\n---- ")[0]
            panic = _PANIC.search(said)
            error = "".join(panic.groups()) if panic else said.strip().partition("\n")[0]
            case = replace(case, unreachable=is_unreachable(said), error=error)
        cases.append(case)
    unnamed = Counts(int(end[1]), 0, int(end[3])) if end and quiet else Counts()
    return RunnerSession("cargo", "output", tuple(cases), unnamed, ended=bool(end))


def _worst_first(name: str, printed: list[Status], failures: int) -> list[Status]:
    """The doctests that one call of a macro makes can share a name, line and all."""
    statuses = sorted(printed, key=("failed", "passed", "skipped").index)
    statuses[:failures] = ["failed"] * failures
    return statuses if _DOCTEST.fullmatch(name) else statuses[:1]


def _place(compiled: set[str], name: str, status: Status) -> tuple[bool, int]:
    """The doctests of one item are told apart by their order, and are printed as they finish."""
    doctest = _DOCTEST.fullmatch(name)
    return (status == "skipped" or name in compiled, int(doctest[3])) if doctest else (False, 0)


def _cargo_case(program: str, name: str, status: Status) -> Case:
    # A doctest's name holds its line and its type's parameters, which other edits change.
    if doctest := _DOCTEST.fullmatch(name):
        item = re.sub(r"<.*>", "", doctest[1])
        return Case(item, status, doctest[2], (item,))
    return Case(f"{program}::{name}".removeprefix("::"), status, program, tuple(name.split("::")))
