"""Counts and names from JUnit XML, which nearly every runner can write."""

from collections.abc import Iterable
from itertools import islice

from defusedxml import ElementTree

from bot.checks.tally import Tally, total

MAX_REPORTS = 5000
MAX_REPORT_BYTES = 20 << 20


def read_reports(reports: Iterable[bytes]) -> Tally | None:
    return total(filter(None, map(_read, islice(reports, MAX_REPORTS))))


def _read(report: bytes) -> Tally | None:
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
