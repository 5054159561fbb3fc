"""Reads a runner's own output, for when no probe reached it.

That names the tests that fail, and only counts those that pass.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.checks.cases import Case, Counts, RunnerSession, Status, is_unreachable
from bot.checks.go_and_cargo import read_cargo, read_go
from bot.text.invisible import printable

MAX_LINE = 1000
KEPT_WHOLE = 2 << 20
"""Bytes of output that are kept as they are. Of the rest, only what a runner may have written."""
MAX_KEPT = 64 << 20
_WHOLE_FILE = re.compile(r"[^:\s]+\.(py|[cm]?[jt]sx?)|.*_FailedTest\..*")
_TAP_RESULT = re.compile(r"(?m)^(not )?ok \d+\b(?: -)? ?(.*)")
_MOCHA_TAP = re.compile(r"(?m)^# tests \d+\n# pass \d+\n# fail \d+\n1\.\.\d+$")
"""Its summary is like that of Node and tape, but comes before the plan."""
_LABELLED = re.compile(r"(\[[^]]+\]:?|[\w@./#:-]+?(?: [\w:-]+)?:|[\w.-]+ +\|)(?: (.*))?")
"""A line as pnpm, Turborepo, Lerna, Yarn, concurrently or Compose passes it on."""
_FROM_A_RUNNER = re.compile(
    rb"(?i)pass|fail|error|test|skip|pending|\bok\b|running|panic|===|---|!!!|___|\xe2|^ *\d+\) "
    rb"|^    \S+$|^$"
)


class Transcript:
    """Takes a command's output as it streams, and keeps what tests can be counted from."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._open_line = b""

    def listen(self, chunk: bytes) -> None:
        *lines, rest = (self._open_line + chunk).split(b"\n")
        self._open_line = rest[:MAX_LINE]
        for line in (line[:MAX_LINE] for line in lines):
            size = len(self._kept)
            if size < KEPT_WHOLE or (size < MAX_KEPT and _FROM_A_RUNNER.search(line)):
                self._kept += line + b"\n"

    def text(self) -> str:
        return printable((self._kept + self._open_line).decode(errors="replace"))


@dataclass(frozen=True)
class Tally:
    """What all the runs of one runner printed."""

    runs: int
    counts: Counts
    failures: tuple[str, ...]
    stopped: bool = False
    """The runner gave up before it had tried every test."""
    blocked: tuple[str, ...] = ()
    """The own names of the tests whose fixtures failed."""


def read_output(output: str, probed: Iterable[RunnerSession] = ()) -> list[RunnerSession]:
    """The sessions that `output` tells of, beyond those that were `probed`."""
    lines = [line[:MAX_LINE].rstrip() for line in output.split("\n")]
    return _read(_without_labels(lines), list(probed))


def _without_labels(lines: Sequence[str]) -> str:
    """A tool that runs several commands at once mixes their lines, and labels each.

    Much else looks like a label. It is one only if a runner's report stands behind it.
    """
    found = [_LABELLED.fullmatch(line) for line in lines]
    behind: dict[str, list[str]] = defaultdict(list)
    for match in filter(None, found):
        behind[match[1]].append(match[2] or "")
    texts = {label: "\n".join(said) for label, said in sorted(behind.items()) if said[1:]}
    reports = {label: text for label, text in texts.items() if _read(text, [])}
    rest = (line for line, m in zip(lines, found, strict=True) if not (m and m[1] in reports))
    return "\n".join([*rest, *reports.values()])


def _read(text: str, known: Sequence[RunnerSession]) -> list[RunnerSession]:
    has_mocha = any(session.runner == "mocha" for session in known)
    without_mochas_tap = _MOCHA_TAP.sub("", text) if has_mocha else text
    sessions = []
    for runner, read in _READERS.items():
        same = [session for session in known if session.runner == runner]
        tally = read(without_mochas_tap if runner == "node" else text)
        if not tally or tally.runs <= len(same):
            continue
        if same:
            sessions.append(_beside(same, tally))
        else:
            sessions.append(_session(runner, tally, text))
    for runner, read_all in (("go", read_go), ("cargo", read_cargo)):
        same = [session for session in known if session.runner == runner]
        sessions += _named_beside(same, read_all(text)) if same else read_all(text)
    if tally := _tap(text):
        if known or sessions:
            sessions += _tap_beside([*known, *sessions], text)
        else:
            sessions.append(_session("tap", tally, text))
    return sessions


def count_passes(output: str) -> int:
    sessions = read_output(printable(output))
    named = sum(case.status == "passed" for session in sessions for case in session.cases)
    return named + sum(session.unnamed.passed for session in sessions)


def is_whole_file(failure: str) -> bool:
    """Whether this names a file that could not be loaded, rather than a test."""
    return bool(_WHOLE_FILE.fullmatch(failure))


def own_name(failure: str) -> str:
    """A test's name without its file, groups and parameters."""
    failure = re.sub(r" \(\d+\)$", "", failure)
    if " > " in failure:
        return failure.rpartition(" > ")[2]
    if go := re.search(r"\.((?:Test|Example|Fuzz)\w*)(?:/\S*)?$", failure):
        return go[1]
    if path := re.match(r"(?:[^\s\[]+(?:\.|::)|(?=\w+\[))(\w+)(?:$|[ \[(])", failure):
        return path[1]
    return failure


def _beside(probed: Sequence[RunnerSession], tally: Tally) -> RunnerSession:
    """The runs that no probe saw. Only passes count, as a test may have printed a failure."""
    seen = [case for session in probed for case in session.cases]
    passed = max(tally.counts.passed - sum(case.status == "passed" for case in seen), 0)
    failing = [case.title for case in seen if case.fails]
    hearsay = tuple(name for name in tally.failures if own_name(name) not in failing)
    return RunnerSession(probed[0].runner, "output", unnamed=Counts(passed), hearsay=hearsay)


def _named_beside(
    probed: Sequence[RunnerSession], printed: Sequence[RunnerSession]
) -> list[RunnerSession]:
    """What Go or Cargo ran past the shim, as for `cargo hack test`. The shim's runs print too."""
    left = Counter((case.titles, case.variant) for session in probed for case in session.cases)
    sessions = []
    for session in printed:
        cases = []
        for case in session.cases:
            left[case.titles, case.variant] -= 1
            if left[case.titles, case.variant] < 0:
                cases.append(case)
        if any(case.status == "passed" for case in cases):
            sessions.append(replace(session, cases=tuple(cases)))
    return sessions


def _tap_beside(others: Sequence[RunnerSession], text: str) -> list[RunnerSession]:
    """Most runners can write TAP too, so only the results that no other tells of are counted."""

    def words(name: str) -> tuple[str, ...]:
        return tuple(re.findall(r"\w+", name))

    cases = [case for session in others for case in session.cases]
    told = {words(name) for case in cases for name in (case.title + case.variant, case.file)}

    def is_told(name: str) -> bool:
        said = words(name.partition(" # ")[0])
        return any(said[start:] in told for start in range(len(said)))

    streams = re.split(r"(?m)^(?=(?:not )?ok 1\b)", text)
    unsummed = "".join(s for s in streams if not re.search(r"(?m)^# tests \d+$", s))
    results = [(no, name) for no, name in _TAP_RESULT.findall(unsummed) if not is_told(name)]
    if not results:
        return []
    counts, failures = _count_tap(results)
    return [RunnerSession("tap", "output", unnamed=replace(counts, failed=0), hearsay=failures)]


def _session(runner: str, tally: Tally, text: str) -> RunnerSession:
    # Without a probe, which failure an error belongs to is not known.
    unreachable = bool(tally.failures) and is_unreachable(text)
    cases = []
    for name in tally.failures:
        if is_whole_file(name) or own_name(name) in ("setUpClass", "setUpModule"):
            cases.append(Case(name, "blocked", part=True, unreachable=unreachable))
        else:
            status: Status = "blocked" if own_name(name) in tally.blocked else "failed"
            cases.append(Case(name, status, "", (own_name(name),), True, unreachable))
    counts = tally.counts
    unnamed = Counts(counts.passed, max(counts.failed - len(cases), 0), counts.skipped)
    return RunnerSession(runner, "output", tuple(cases), unnamed, ended=not tally.stopped)


def _all(pattern: str, text: str) -> list[str]:
    return [found[found.lastindex or 0] for found in re.finditer(pattern, text, re.MULTILINE)]


def _counts(summaries: Iterable[str], passed: str, failed: str, skipped: str) -> Counts:
    text = "\n".join(summaries)
    numbers = (_all(rf"\b(\d{{1,9}}) (?:{words})\b", text) for words in (passed, failed, skipped))
    return Counts(*(sum(map(int, found)) for found in numbers))


def _unique(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _pytest(text: str) -> Tally | None:
    summaries, names, captured = [], [], 0
    named = r"^(?:FAILED|ERROR|SUBFAIL(?:ED)?(?:[(\[ ].{0,200}?[)\]])?) (\S[^\[\n]*?(?:\[.*?\])?)"
    summary = r"(?m)^(?:=+ )?(\d+ [a-z][\w ,]*|no tests ran) in [\d.]+ ?s[\w ():]*=*$"
    *pieces, _ = re.split(summary, text)
    for report, counts in zip(pieces[::2], pieces[1::2], strict=True):
        if not re.search("passed|failed|error|skip|select|no tests", counts):
            continue
        failures, mark, short = report.rpartition("= short test summary info =")
        captured += "- Captured std" in report
        if captured and not mark and counts is not pieces[-1]:
            continue  # A failing test printed this, having run pytest itself.
        captured = 0
        summaries.append(counts)
        found = _all(named + r"(?: - .*)?$", short) if mark else []
        heading = r"^_{3,} (?:ERROR (?:collecting|at \w+ of) )?([^_ ].*?) _{3,}$"
        if not found and re.search("failed|error", counts):
            found = _all(heading, failures + short)
        names += found
    broke_off = len(_all(r"^=+ test session starts =+$", text)) > len(pieces) // 2
    if not summaries and not broke_off:
        return None
    gave_up = _all(r"^!+ (?:.*Interrupt|stopping after|_pytest\.outcomes\.Exit)", text)
    return Tally(
        len(summaries) or 1,
        _counts(summaries, "passed|xpassed", "failed|errors?", "skipped|xfailed"),
        tuple(names),
        stopped=broke_off or bool(gave_up),
        blocked=tuple(map(own_name, _all(r"^(?:ERROR|_+ ERROR at setup of) (\S+)", text))),
    )


def _unittest(text: str) -> Tally | None:
    runs = re.findall(r"(?m)^Ran (\d{1,9}) tests? in \S+\n+((?:OK|FAILED|NO TESTS RAN).*)", text)
    if not runs:
        return None

    def count(words: str) -> int:
        return sum(map(int, _all(rf"(?:\(|, )(?:{words})=(\d{{1,9}})", str(runs))))

    text = re.sub(r"(?m)^(FAIL|ERROR) \[[\d.]+s\]:", r"\1:", text)  # As xmlrunner times them.
    heads = re.findall(r"(?m)^={20,}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \((\S+)\)(.*)", text)
    # Before Python 3.11 the brackets hold only the class.
    tests = [place if place.endswith(f".{name}") else f"{place}.{name}" for name, place, _ in heads]
    failed = count("failures|errors|unexpected successes")
    skipped = count("skipped|expected failures")
    ran = sum(int(number) for number, _ in runs)
    passed = max(0, ran - skipped - (len(set(tests)) or failed))
    names = tuple(test + head[2] for test, head in zip(tests, heads, strict=True))
    reports = re.split(r"(?m)^={20,}\n(?:FAIL|ERROR): ", text)[1:]
    blocked = [report for report in reports if re.search(r", in (setUp|asyncSetUp)\n", report)]
    titles = tuple(report.partition(" ")[0] for report in blocked)
    return Tally(len(runs), Counts(passed, failed, skipped), names, blocked=titles)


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
    unloaded = Counts(failed=sum(map(is_whole_file, _unique(names))))
    return Tally(
        len(summaries),
        _counts(summaries, "passed", "failed", "skipped|todo") + unloaded,
        _unique(names),
        stopped=bool(_all(r"^Test Suites: (?!.*skipped).*\d+ of \d+ total", text)),
    )


def _vitest(text: str) -> Tally | None:
    summaries = _all(r"^ +Tests  +(.*\(\d+\)|no tests)$", text)
    if not summaries:
        return None
    names = _unique(_all(r"^ FAIL +(\S.*?)(?: \[ .* \])?$", text))
    lines = summaries + _all(r"^ +Errors  +(.*)", text)
    unloaded = Counts(failed=sum(map(is_whole_file, names)))
    counts = _counts(lines, "passed", "failed|errors?", "skipped|todo") + unloaded
    return Tally(len(summaries), counts, names)


def _mocha(text: str) -> Tally | None:
    summaries = _all(r"^  \d+ passing \(\d+\w+\)(?:\n  \d+ (?:pending|failing))*$", text)
    if not summaries:
        return None
    # Each failure's heading has one title on each line, and ends with a colon.
    listed = "".join(re.split(r"(?m)^  \d+ failing$", text)[1:])
    headings = _all(r"^  \d+\) ((?:.*[^:\n]\n){0,9}?.*):$", listed)
    names = tuple(" > ".join(map(str.strip, heading.split("\n"))) for heading in headings)
    return Tally(len(summaries), _counts(summaries, "passing", "failing", "pending"), names)


def _node(text: str) -> Tally | None:
    def count(words: str) -> int:
        return sum(map(int, _all(rf"^[#\u2139] (?:{words}) +(\d{{1,9}})$", text)))

    runs = len(_all(r"^[#\u2139] tests \d+$", text))
    if not runs:
        return None
    # The spec reporter ends with the failures. TAP also fails each suite that holds one.
    listed = text.partition("✖ failing tests:")[2]
    names = _all(r"^✖ (.+?)(?: \([\d.]+ms\))?$(?<!# TODO)", listed)
    for block in re.split(r"(?m)^(?= *(?:not )?ok \d+ )", text):
        found = re.match(r" *not ok \d+ - (.+)", block)
        if found and " # TODO" not in found[1] and "type: 'suite'" not in block:
            names.append(found[1])
    counts = Counts(count("pass"), count("fail|cancelled"), count("skip|skipped|todo"))
    return Tally(runs, counts, tuple(names))


def _ava(text: str) -> Tally | None:
    """Its summary stands under a rule, and leaves out the passes if any test fails."""
    line = r"\n  \d+ (?:tests?|hooks?|known|uncaught|unhandled) .*"
    *pieces, _ = re.split(rf"(?m)^  ─\n(?:\n.*--fail-fast.*\n)?((?:{line})+)", text)
    if not pieces:
        return None
    counts, names = Counts(), []
    for report, summary in zip(pieces[::2], pieces[1::2], strict=True):
        failed = "(?:tests?|hooks?) failed|uncaught|unhandled"
        found = _counts([summary], "tests? passed", failed, "tests? skipped|tests? todo|known")
        ticks = len(_all(r"^  ✔ (?!\[expected fail\])", report))
        counts += replace(found, passed=found.passed or ticks)
        # A failure's line goes on with its error. Below the first rule, its title stands alone.
        titles = _all(r"^  (\S.*)", report.rpartition("  ─\n")[2])
        for said in _all(r"^  ✘ \[fail\]: (.*)", report):
            fitting = [title for title in titles if f"{said} ".startswith(f"{title} ")]
            names += sorted(fitting, key=len)[-1:]
    gave_up = _all(r"^  (?:`--fail-fast` is on|✘ \d+ tests? remaining)", text)
    return Tally(len(pieces) // 2, counts, tuple(names), stopped=bool(gave_up))


def _tap(text: str) -> Tally | None:
    """The Test Anything Protocol with no summary, as Bats writes it."""
    plans = _all(r"^1\.\.(\d{1,9})$", text)
    results = _TAP_RESULT.findall(text)
    if not plans or not results:
        return None
    return Tally(len(plans), *_count_tap(results), stopped=len(results) < sum(map(int, plans)))


def _count_tap(results: Sequence[tuple[str, str]]) -> tuple[Counts, tuple[str, ...]]:
    ran = [(no, name) for no, name in results if not re.search(r"(?i)# (skip|todo)", name)]
    failed = [name for no, name in ran if no]
    counts = Counts(len(ran) - len(failed), len(failed), len(results) - len(ran))
    return counts, tuple(filter(None, failed))


_READERS = {
    "pytest": _pytest,
    "unittest": _unittest,
    "jest": _jest,
    "vitest": _vitest,
    "mocha": _mocha,
    "node": _node,
    "ava": _ava,
}
