"""Finds the runs in a command's output that no probe reached, and merges them with the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.checks.cases import Case, Counts, RunnerSession, Status, is_unreachable
from bot.checks.go_and_cargo import read_cargo, read_go
from bot.checks.javascript_output import read_ava, read_jest, read_mocha, read_node, read_vitest
from bot.checks.python_output import read_pytest, read_unittest
from bot.checks.tally import Tally, is_whole_file, own_name
from bot.checks.tap_output import TAP_RESULT, count_tap, read_tap
from bot.checks.transcript import MAX_LINE
from bot.text.invisible import printable

_MOCHA_TAP = re.compile(r"(?m)^# tests \d+\n# pass \d+\n# fail \d+\n1\.\.\d+$")
"""Its summary is like that of Node and tape, but comes before the plan."""
_LABELLED = re.compile(r"(\[[^]]+\]:?|[\w@./#:-]+?(?: [\w:-]+)?:|[\w.-]+ +\|)(?: (.*))?")
"""A line as pnpm, Turborepo, Lerna, Yarn, concurrently or Compose passes it on."""


_READERS = {
    "pytest": read_pytest,
    "unittest": read_unittest,
    "jest": read_jest,
    "vitest": read_vitest,
    "mocha": read_mocha,
    "node": read_node,
    "ava": read_ava,
}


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
    if tally := read_tap(text):
        if known or sessions:
            sessions += _tap_beside([*known, *sessions], text)
        else:
            sessions.append(_session("tap", tally, text))
    return sessions


def count_passes(output: str) -> int:
    sessions = read_output(printable(output))
    named = sum(case.status == "passed" for session in sessions for case in session.cases)
    return named + sum(session.unnamed.passed for session in sessions)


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
    results = [(no, name) for no, name in TAP_RESULT.findall(unsummed) if not is_told(name)]
    if not results:
        return []
    counts, failures = count_tap(results)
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
