"""Reads what pytest and unittest print."""

import re

from bot.checks.cases import Counts
from bot.checks.tally import Tally, find_all, own_name, read_counts


def read_pytest(text: str) -> Tally | None:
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
        found = find_all(named + r"(?: - .*)?$", short) if mark else []
        heading = r"^_{3,} (?:ERROR (?:collecting|at \w+ of) )?([^_ ].*?) _{3,}$"
        if not found and re.search("failed|error", counts):
            found = find_all(heading, failures + short)
        names += found
    broke_off = len(find_all(r"^=+ test session starts =+$", text)) > len(pieces) // 2
    if not summaries and not broke_off:
        return None
    gave_up = find_all(r"^!+ (?:.*Interrupt|stopping after|_pytest\.outcomes\.Exit)", text)
    return Tally(
        len(summaries) or 1,
        read_counts(summaries, "passed|xpassed", "failed|errors?", "skipped|xfailed"),
        tuple(names),
        stopped=broke_off or bool(gave_up),
        blocked=tuple(map(own_name, find_all(r"^(?:ERROR|_+ ERROR at setup of) (\S+)", text))),
    )


def read_unittest(text: str) -> Tally | None:
    runs = re.findall(r"(?m)^Ran (\d{1,9}) tests? in \S+\n+((?:OK|FAILED|NO TESTS RAN).*)", text)
    if not runs:
        return None

    def count(words: str) -> int:
        return sum(map(int, find_all(rf"(?:\(|, )(?:{words})=(\d{{1,9}})", str(runs))))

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
