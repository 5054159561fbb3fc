"""Reads what Jest, Vitest, Mocha, `node --test` and AVA print."""

import re
from collections.abc import Iterable
from dataclasses import replace

from bot.checks.cases import Counts
from bot.checks.tally import Tally, find_all, is_whole_file, read_counts


def read_jest(text: str) -> Tally | None:
    summaries = find_all(r"^Tests: +(.*\d+ total)$", text)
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
        read_counts(summaries, "passed", "failed", "skipped|todo") + unloaded,
        _unique(names),
        stopped=bool(find_all(r"^Test Suites: (?!.*skipped).*\d+ of \d+ total", text)),
    )


def read_vitest(text: str) -> Tally | None:
    summaries = find_all(r"^ +Tests  +(.*\(\d+\)|no tests)$", text)
    if not summaries:
        return None
    names = _unique(find_all(r"^ FAIL +(\S.*?)(?: \[ .* \])?$", text))
    lines = summaries + find_all(r"^ +Errors  +(.*)", text)
    unloaded = Counts(failed=sum(map(is_whole_file, names)))
    counts = read_counts(lines, "passed", "failed|errors?", "skipped|todo") + unloaded
    return Tally(len(summaries), counts, names)


def read_mocha(text: str) -> Tally | None:
    summaries = find_all(r"^  \d+ passing \(\d+\w+\)(?:\n  \d+ (?:pending|failing))*$", text)
    if not summaries:
        return None
    # Each failure's heading has one title on each line, and ends with a colon.
    listed = "".join(re.split(r"(?m)^  \d+ failing$", text)[1:])
    headings = find_all(r"^  \d+\) ((?:.*[^:\n]\n){0,9}?.*):$", listed)
    names = tuple(" > ".join(map(str.strip, heading.split("\n"))) for heading in headings)
    return Tally(len(summaries), read_counts(summaries, "passing", "failing", "pending"), names)


def read_node(text: str) -> Tally | None:
    def count(words: str) -> int:
        return sum(map(int, find_all(rf"^[#\u2139] (?:{words}) +(\d{{1,9}})$", text)))

    runs = len(find_all(r"^[#\u2139] tests \d+$", text))
    if not runs:
        return None
    # The spec reporter ends with the failures. TAP also fails each suite that holds one.
    listed = text.partition("✖ failing tests:")[2]
    names = find_all(r"^✖ (.+?)(?: \([\d.]+ms\))?$(?<!# TODO)", listed)
    for block in re.split(r"(?m)^(?= *(?:not )?ok \d+ )", text):
        found = re.match(r" *not ok \d+ - (.+)", block)
        if found and " # TODO" not in found[1] and "type: 'suite'" not in block:
            names.append(found[1])
    counts = Counts(count("pass"), count("fail|cancelled"), count("skip|skipped|todo"))
    return Tally(runs, counts, tuple(names))


def read_ava(text: str) -> Tally | None:
    """Its summary stands under a rule, and leaves out the passes if any test fails."""
    line = r"\n  \d+ (?:tests?|hooks?|known|uncaught|unhandled) .*"
    *pieces, _ = re.split(rf"(?m)^  ─\n(?:\n.*--fail-fast.*\n)?((?:{line})+)", text)
    if not pieces:
        return None
    counts, names = Counts(), []
    for report, summary in zip(pieces[::2], pieces[1::2], strict=True):
        failed = "(?:tests?|hooks?) failed|uncaught|unhandled"
        found = read_counts([summary], "tests? passed", failed, "tests? skipped|tests? todo|known")
        ticks = len(find_all(r"^  ✔ (?!\[expected fail\])", report))
        counts += replace(found, passed=found.passed or ticks)
        # A failure's line goes on with its error. Below the first rule, its title stands alone.
        titles = find_all(r"^  (\S.*)", report.rpartition("  ─\n")[2])
        for said in find_all(r"^  ✘ \[fail\]: (.*)", report):
            fitting = [title for title in titles if f"{said} ".startswith(f"{title} ")]
            names += sorted(fitting, key=len)[-1:]
    gave_up = find_all(r"^  (?:`--fail-fast` is on|✘ \d+ tests? remaining)", text)
    return Tally(len(pieces) // 2, counts, tuple(names), stopped=bool(gave_up))


def _unique(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
