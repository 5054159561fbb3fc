"""Counts and names, read from JUnit XML or the output of the common test runners."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from defusedxml import ElementTree

MAX_LINE = 1000
_WHOLE_FILE = re.compile(
    r"[^:\s]+\.(py|[cm]?[jt]sx?)|.*_FailedTest\..*|.* \[(build|setup) failed\]"
)


@dataclass(frozen=True)
class Tally:
    passed: int | None = 0
    """None where the runner names only its failures."""
    failed: int = 0
    skipped: int = 0
    failures: tuple[str, ...] = ()
    stopped: bool = False
    """The runner gave up before it had tried every test."""


def read_tally(output: str) -> Tally | None:
    """`output` is free of colour. A command may call several runners, so all are added up."""
    text = "\n".join(line[:MAX_LINE].rstrip() for line in output.split("\n"))
    if found := _pytest(text) or _unittest(text):
        # What a failing test printed may look like another runner's report.
        return total([found]) if found.failed else total([found, *_others(text)])
    return total(_others(text))


def total(parts: Iterable[Tally]) -> Tally | None:
    if not (parts := list(parts)):
        return None
    seen: Counter[str] = Counter()
    names = []
    for name in (name for part in parts for name in part.failures):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    passed = [part.passed for part in parts if part.passed is not None]
    return Tally(
        passed=sum(passed) if len(passed) == len(parts) else None,
        failed=sum(max(part.failed, len(part.failures)) for part in parts),
        skipped=sum(part.skipped for part in parts),
        failures=tuple(names),
        stopped=any(part.stopped for part in parts),
    )


def is_whole_file(failure: str) -> bool:
    """Whether this names a file or package that could not be loaded, rather than a test."""
    return bool(_WHOLE_FILE.fullmatch(failure))


def _others(text: str) -> list[Tally]:
    return [found for read in (_jest, _vitest, _node, _go, _cargo) if (found := read(text))]


def _all(pattern: str, text: str) -> list[str]:
    return [found[found.lastindex or 0] for found in re.finditer(pattern, text, re.MULTILINE)]


def _count(words: str, summaries: Iterable[str]) -> int:
    return sum(map(int, _all(rf"\b(\d{{1,9}}) (?:{words})\b", "\n".join(summaries))))


def _unique(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _pytest(text: str) -> Tally | None:
    summaries = _all(r"^(?:=+ )?(\d+ [a-z][\w ,]*|no tests ran) in [\d.]+ ?s[\w ():]*=*$", text)
    summaries = [s for s in summaries if re.search("passed|failed|error|skip|select|no tests", s)]
    _, mark, short = text.rpartition("= short test summary info =")
    if "- Captured std" in text:  # A test may have run pytest itself.
        summaries = summaries[-1:]
    elif mark:
        short = text.partition(mark)[2]
    named = r"^(?:FAILED|ERROR|SUBFAIL(?:ED)?(?:[(\[ ].{0,200}?[)\]])?) (\S[^\[\n]*?(?:\[.*?\])?)"
    names = _all(named + r"(?: - .*)?$", short) if mark else []
    if not summaries and not names:
        return None
    failed = _count("failed|errors?", summaries)
    if failed and not names:
        names = _all(r"^_{3,} (?:ERROR (?:collecting|at \w+ of) )?([^_ ].*?) _{3,}$", text)
    return Tally(
        passed=_count("passed|xpassed", summaries) if summaries else None,
        failed=failed,
        skipped=_count("skipped|xfailed", summaries),
        failures=tuple(names),
        stopped=bool(_all(r"^!+ (?:.*Interrupt|stopping after|_pytest\.outcomes\.Exit)", text)),
    )


def _unittest(text: str) -> Tally | None:
    runs = re.findall(r"(?m)^Ran (\d{1,9}) tests? in \S+\n+((?:OK|FAILED|NO TESTS RAN).*)", text)
    if not runs:
        return None

    def count(words: str) -> int:
        return sum(map(int, _all(rf"(?:\(|, )(?:{words})=(\d{{1,9}})", str(runs))))

    heads = re.findall(r"(?m)^={20,}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \((\S+)\)(.*)", text)
    # Before Python 3.11 the brackets hold only the class.
    tests = [place if place.endswith(f".{name}") else f"{place}.{name}" for name, place, _ in heads]
    failed = count("failures|errors|unexpected successes")
    skipped = count("skipped|expected failures")
    ran = sum(int(number) for number, _ in runs)
    return Tally(
        passed=max(0, ran - skipped - (len(set(tests)) or failed)),
        failed=failed,
        skipped=skipped,
        failures=tuple(test + head[2] for test, head in zip(tests, heads, strict=True)),
    )


def _jest(text: str) -> Tally | None:
    summaries = _all(r"^Tests: +(.*\d+ total)$", text)
    if not summaries:
        return None
    names, file = [], ""
    for path, title in re.findall(r"(?m)^ ?FAIL +(?:\S+ +)??(\S+\.\w+)(?: \(.*)?$|^  ● (.+)", text):
        file = path or file
        if title == "Test suite failed to run":
            names.append(file)
        elif title and title != "Console" and file:
            names.append(" > ".join([file, *title.split(" \u203a ")]))
    return Tally(
        passed=_count("passed", summaries),
        failed=_count("failed", summaries) + sum(map(is_whole_file, _unique(names))),
        skipped=_count("skipped|todo", summaries),
        failures=_unique(names),
        stopped=bool(_all(r"^Test Suites: (?!.*skipped).*\d+ of \d+ total", text)),
    )


def _vitest(text: str) -> Tally | None:
    summaries = _all(r"^ +Tests  +(.*\(\d+\)|no tests)$", text)
    if not summaries:
        return None
    names = _unique(_all(r"^ FAIL +(\S.*?)(?: \[ .* \])?$", text))
    loose = _count("errors?", _all(r"^ +Errors  +(.*)", text))
    return Tally(
        passed=_count("passed", summaries),
        failed=_count("failed", summaries) + sum(map(is_whole_file, names)) + loose,
        skipped=_count("skipped|todo", summaries),
        failures=names,
    )


def _node(text: str) -> Tally | None:
    def count(words: str) -> int:
        return sum(map(int, _all(rf"^[#\u2139] (?:{words}) (\d{{1,9}})$", text)))

    if not _all(r"^[#\u2139] tests \d+$", text):
        return None
    # The spec reporter ends with the failures. TAP also fails each suite that holds one.
    listed = text.partition("✖ failing tests:")[2]
    names = _all(r"^✖ (.+?)(?: \([\d.]+ms\))?$(?<!# TODO)", listed)
    for block in re.split(r"(?m)^(?= *(?:not )?ok \d+ )", text):
        found = re.match(r" *not ok \d+ - (.+)", block)
        if found and " # TODO" not in found[1] and "type: 'suite'" not in block:
            names.append(found[1])
    return Tally(count("pass"), count("fail|cancelled"), count("skipped|todo"), tuple(names))


def _go(text: str) -> Tally | None:
    package = r"^(ok|FAIL|\?) *\t(\S+)[\t ](.*)"
    if not _all(package, text):
        return None
    names: list[str] = []
    tests: list[str] = []
    for line in text.split("\n"):
        tests += _all(r"^ *--- FAIL: (\S+) \(", line)
        if found := re.match(package, line):
            leaves = [
                t for t in tests if not any(other.startswith(f"{t}/") for other in tests[:999])
            ]
            if found[1] == "FAIL":
                whole = f"{found[2]} {found[3]}" if found[3].startswith("[") else found[2]
                names += [f"{found[2]}.{test}" for test in leaves] or [whole]
            tests = []
    verbose = _all(r"^=== RUN ", text)
    ran = _all(r"^(?:ok *\t(?!.*no tests to run)|FAIL\t)", text)
    return Tally(
        passed=len(_all(r"^ *--- PASS: ", text)) if verbose or not ran else None,
        failed=len(names),
        skipped=len(_all(r"^ *--- SKIP: ", text)),
        failures=tuple(names),
        stopped=bool(_all(r"^panic: ", text)),
    )


def _cargo(text: str) -> Tally | None:
    summaries = _all(r"^test result: \w+\. (.*)", text)
    if not summaries:
        return None
    lists = _all(r"^failures:\n((?:    \S.*\n)+)\ntest result", text)
    names = [line.strip() for block in lists for line in block.splitlines()]
    crashed = _all(r"^ *process didn't exit successfully: .*signal", text)
    gave_up = _all(r"^error: test failed, to rerun", text) and not _all(r"targets? failed", text)
    return Tally(
        passed=_count("passed", summaries),
        failed=_count("failed", summaries) + len(crashed),
        skipped=_count("ignored", summaries),
        # A doctest's name holds its line, which any edit above it moves.
        failures=tuple(re.sub(r" \(line \d+\)", "", name) for name in names),
        stopped=bool(gave_up),
    )


MAX_REPORTS = 5000
MAX_REPORT_BYTES = 20 << 20


def read_reports(reports: Iterable[bytes]) -> Tally | None:
    return total(filter(None, map(_junit, islice(reports, MAX_REPORTS))))


def _junit(report: bytes) -> Tally | None:
    try:
        root = ElementTree.fromstring(report)
    except (ElementTree.ParseError, ValueError, LookupError):
        return None
    if root.tag not in ("testsuite", "testsuites"):
        return None
    passed, skipped, failures = 0, 0, []
    for case in root.iter("testcase"):
        marks = {child.tag for child in case}
        if marks & {"failure", "error"}:
            name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
            failures.append(" ".join(name.split())[:300] or "unnamed")
        elif "skipped" in marks:
            skipped += 1
        else:
            passed += 1
    return Tally(passed, len(failures), skipped, tuple(failures))
