"""Runs the test command once, and gathers a result for each test from all that it left."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from bot.checks.cases import Case, Counts, RunnerSession
from bot.checks.junit import MAX_REPORT_BYTES, MAX_REPORTS, read_junit
from bot.checks.measurement import KEPT_OUTPUT, Measured, ends, is_one_program
from bot.checks.printed_sessions import read_output
from bot.checks.probing import (
    PRELUDE,
    Selection,
    install_probes,
    keeping_probes,
    read_installed_modules,
    read_probes,
    read_pythons,
)
from bot.checks.report_watcher import ReportWatcher
from bot.checks.transcript import Transcript
from bot.checks.tree_runner import TreeRunner
from bot.run import Check
from bot.workspace import GitTree

MAX_NAMES = 1000
"""In each list of a run's record."""
_NO_TESTS = re.compile(
    r"^(No tests found|No test files found|Error: no test specified|\[INFO\] No tests to run"
    r"|ERROR: file or directory not found|ImportError: Start directory is not importable"
    r"|No tests were found|Could not find '|(go: warning: \S+ matched )?no packages( to test)?$"
    r"|Error: No test files found|(ok  |\?   )\t.*\[no test).*",
    re.MULTILINE,
)
_GO_RAN_TESTS = re.compile(r"(?m)^ok  \t(?!.*\[no test)")
_FAIL_FAST = re.compile(
    r"(unittest|manage\.py).* -f\b|--?fail-?fast(?<!no-fail-fast)|--bail|(jest|mocha).* -b\b"
    r"|--stop-on-|pytest.* (-[qvs]*x|--exitfirst)"
)
_MAVEN_TOTALS = re.compile(
    r"(?m)^(?:\[\w+\] )?Tests run: \d+, Failures: (\d{1,9}), Errors: (\d{1,9}), Skipped: \d+"
    r"(?:, Flakes: \d+)?\s*$"
)
_BAIL_IN_SILENCE = ("mocha", "vitest")
"""Their config may make them stop at a failure, and their output does not say so."""


@dataclass(frozen=True)
class SuiteRun:
    """One run of the test command."""

    measured: Measured
    sessions: tuple[RunnerSession, ...]
    flaky: tuple[Case, ...] = ()
    """Tests that failed in this run or in another of the same tree, but not in both."""
    unsteady: bool = False
    """The command failed on this tree a moment before, and named no test."""
    pythons: tuple[dict[str, str], ...] = ()
    """The packages of each Python that ran the project's code."""
    installed_modules: frozenset[str] = frozenset()
    """The files that they loaded from those packages, or from outside the copy."""
    overwritten: tuple[str, ...] = ()
    """The JUnit reports that once held results of which nothing else tells."""

    @cached_property
    def cases(self) -> tuple[Case, ...]:
        seen: Counter[tuple[str, str]] = Counter()
        flaky = {case.key for case in self.flaky}
        cases = []
        for case in (case for session in self.sessions for case in session.cases):
            seen[case.file, case.name] += 1
            case = replace(case, nth=seen[case.file, case.name])
            if case.fails and case.key in flaky:
                case = replace(case, status="passed")
            cases.append(case)
        return tuple(cases)

    @cached_property
    def failures(self) -> tuple[Case, ...]:
        return tuple(case for case in self.cases if case.fails)

    @cached_property
    def unnamed(self) -> Counts:
        return sum((session.unnamed for session in self.sessions), Counts())

    def distinct(self, cases: Iterable[Case]) -> list[Case]:
        """Without the repeats of a test that runs in several sessions, as under tox."""
        room: Counter[tuple[str, str]] = Counter()
        for session in self.sessions:
            room |= Counter((case.file, case.name) for case in session.cases)
        taken: Counter[tuple[str, str]] = Counter()
        kept = []
        for case in cases:
            taken[case.file, case.name] += 1
            if taken[case.file, case.name] <= (room[case.file, case.name] or case.nth):
                kept.append(case)
        return kept

    @property
    def hearsay(self) -> set[str]:
        return {name for session in self.sessions for name in session.hearsay}

    @property
    def exit_code(self) -> int | None:
        return self.measured.check.exit_code

    @property
    def is_probed(self) -> bool:
        return bool(self.sessions) and all(session.source == "probe" for session in self.sessions)

    @property
    def can_select(self) -> bool:
        steered = (s.source == "probe" or s.runner == "surefire" for s in self.sessions)
        return bool(self.sessions) and all(steered)

    @property
    def unfinished(self) -> int:
        """How many runners began, and did not get to their last test."""
        return sum(not session.ended for session in self.sessions)

    @property
    def reached_end(self) -> bool:
        """Whether it is known that no failed test kept another from running.

        A probe that is told to keep going makes a runner exit with 0 although tests failed. If the
        whole command then exits with 0, it ran to its end, whatever it is made of.
        """
        if self.unfinished or self.exit_code is None:
            return False
        sources = {session.source for session in self.sessions if session.fails}
        command = self.measured.check.command
        if sources - {"probe"} and _FAIL_FAST.search(command):
            return False
        if "no-fail-fast" not in command and any(map(_may_have_stopped, self.sessions)):
            return False
        if "output" not in sources:
            return self.exit_code == 0
        runners = {session.runner for session in self.sessions}
        # Cargo leaves its remaining test programs out after a failure.
        stops = "cargo" in runners and "no-fail-fast" not in command
        return is_one_program(command) and not stops and runners.isdisjoint(_BAIL_IN_SILENCE)

    @property
    def tried_all(self) -> bool:
        """Whether it started every test and reached its end, or found that there are none."""
        has_none = self.check.status == "not-run" and not (self.unfinished or self.measured.missing)
        began = all(case.titles and case.status != "blocked" for case in self.failures)
        return has_none or (self.reached_end and began)

    @cached_property
    def no_tests(self) -> str:
        """The line in which a runner says that it has none. Go says so of each package."""
        found = _NO_TESTS.search(self.measured.output)
        return found[0] if found and not _GO_RAN_TESTS.search(self.measured.output) else ""

    @cached_property
    def check(self) -> Check:
        """For the record. The exit code cannot make a pass of what the tests contradict."""
        plain = self.measured.check
        statuses = Counter(case.status for case in self.cases)
        counts = self.unnamed + Counts(statuses["passed"], len(self.failures), statuses["skipped"])
        facts: dict[str, object] = {"status": self._status(counts)}
        if counts != Counts():
            facts |= vars(counts) | {"failures": labels(self.failures)}
        return plain.model_copy(update=facts)

    def _status(self, counts: Counts) -> str:
        plain = self.measured.check
        if plain.status == "timeout":
            return "timeout"
        if counts.failed:
            return "failed"
        if counts.passed:
            return "passed" if plain.exit_code == 0 else "failed"
        # `go test` without -v, out of a probe's reach, counts nothing that passes.
        counting = [s for s in self.sessions if (s.runner, s.source) != ("go", "output")]
        if (counting and plain.exit_code in (0, 5)) or self.no_tests:
            return "not-run"
        return plain.status


def run_suite(
    runner: TreeRunner,
    command: str,
    tree: GitTree,
    *,
    keep_going: bool,
    only: Selection | None = None,
    timeout: float | None = None,
    watch_reports: bool = False,
) -> SuiteRun:
    runner.lay_for_checks(tree)
    install_probes(runner.directory, keep_going=keep_going, only=only)
    transcript = Transcript()
    watcher = ReportWatcher(runner.directory)
    with runner.watching_home(), watcher if watch_reports else nullcontext():
        measured = runner.run(
            command,
            line=keeping_probes(command),
            prelude=PRELUDE,
            listen=transcript.listen,
            timeout=timeout,
        )
    probed, withheld = read_probes(runner.directory)
    if withheld:
        output = ends(measured.check.output + withheld, KEPT_OUTPUT)
        measured = replace(measured, check=measured.check.model_copy(update={"output": output}))
    reports = islice(runner.reports(MAX_REPORT_BYTES), MAX_REPORTS)
    run = gather(measured, probed, transcript.text(), reports)
    # A probe that keeps the command going hides the failures from its exit code.
    errors = "\n".join(case.error for case in run.failures)
    if measured.green and errors:
        run = replace(run, measured=runner.explain(measured, errors))
    sessions = tuple(_asked_for(session, only) for session in run.sessions)
    pythons, loaded = read_pythons(runner.directory), read_installed_modules(runner.directory)
    run = replace(run, sessions=sessions, pythons=pythons, installed_modules=loaded)
    return replace(run, overwritten=_overwritten(run, watcher.replaced()))


def gather(
    measured: Measured, probed: Sequence[RunnerSession], output: str, reports: Iterable[bytes]
) -> SuiteRun:
    """A runner may tell of the same tests in three ways. The most exact one is taken."""
    printed = read_output(output, probed)
    titles = {case.title for session in probed for case in session.cases if case.titles}
    written = [report for report in map(read_junit, reports) if report and report.cases]
    no_probe_failed = not any(session.fails for session in probed)
    written = [r for r in written if not _repeats(r, titles) or (r.fails and no_probe_failed)]
    unreported = _unreported_by_maven(output, written)
    written.sort(key=lambda report: report.cases[0].name)
    if written and len(printed) == 1 and sum(map(_size, written)) == _size(printed[0]):
        # What was printed still says which runner it was, and whether that gave up.
        cases = tuple(case for report in written for case in report.cases)
        printed, written = [replace(printed[0], cases=cases, unnamed=Counts())], []
    return SuiteRun(measured, (*probed, *printed, *written, *unreported))


def labels(cases: Iterable[Case]) -> tuple[str, ...]:
    return tuple(case.label for case in islice(cases, MAX_NAMES))


def _may_have_stopped(session: RunnerSession) -> bool:
    """XML does not say whether a runner gave up. Only a pass after the last failure shows it."""
    ran = [case for case in session.cases if case.status != "skipped"]
    return session.runner == "junit" and any(case.fails for case in ran[-1:])


def _asked_for(session: RunnerSession, only: Selection | None) -> RunnerSession:
    """Some runners report the tests that gpte filters out as skipped."""
    if not only or session.source != "probe":
        return session
    titles = {title for _, title in only.tests}
    cases = (
        case
        for case in session.cases
        if case.status != "skipped" or case.file in only.files or titles.intersection(case.titles)
    )
    return replace(session, cases=tuple(cases))


def _overwritten(run: SuiteRun, earlier: Iterable[tuple[str, RunnerSession]]) -> tuple[str, ...]:
    """The paths whose `earlier` reports are not made up for by a probe, the output or a copy."""
    told = {(case.name, case.status) for case in run.cases}
    probed = (case for s in run.sessions if s.source == "probe" for case in s.cases)
    titles = {case.title for case in probed if case.titles}
    lost = [
        (path, report)
        for path, report in earlier
        if not told.issuperset((case.name, case.status) for case in report.cases)
        and not _repeats(report, titles)
    ]
    printed, written = (
        sum(_size(session) for session in run.sessions if session.source == source)
        for source in ("output", "junit")
    )
    is_counted = printed >= written + sum(_size(report) for _, report in lost)
    return () if is_counted else tuple(sorted({path for path, _ in lost}))


def _unreported_by_maven(output: str, reports: Sequence[RunnerSession]) -> list[RunnerSession]:
    """Its exit code hides failures, and a second run of the same tests overwrites their reports."""
    failed = sum(int(number) for totals in _MAVEN_TOTALS.findall(output) for number in totals)
    failed -= sum(case.fails for report in reports for case in report.cases)
    return [RunnerSession("maven", "output", unnamed=Counts(failed=failed))] if failed > 0 else []


def _repeats(report: RunnerSession, titles: set[str]) -> bool:
    """Whether a probe has reported these tests."""
    sample = [case for case in report.cases[:20] if not case.fails] or report.cases[:1]
    return not any(titles.isdisjoint(_possible_titles(case)) for case in sample)


def _possible_titles(case: Case) -> set[str]:
    """Writers of XML join groups in many ways. Only parameters or a subtest follow the title."""
    endings = {case.name[gap.end() :] for gap in re.finditer(r"^|[ .:]", case.name)}
    return {*endings, case.title, case.title.partition("/")[0], case.title.rpartition(".")[2]}


def _size(session: RunnerSession) -> int:
    return len(session.cases) + sum(vars(session.unnamed).values())
