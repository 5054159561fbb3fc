"""Reads JUnit XML, which nearly every runner can write."""

import re
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from bot.checks.cases import Case, RunnerSession, Status, is_unreachable

MAX_REPORTS = 5000
MAX_REPORT_BYTES = 20 << 20
_NOT_RUN = ("notrun", "disabled")
"""As GoogleTest and CTest mark a test that is turned off."""
_VARYING = re.compile(r"@[0-9a-f]+\b|0x\w+|(?<=[a-z]):\d+(?::\d+)?")
"""Addresses and line numbers."""


def read_junit(report: bytes) -> RunnerSession | None:
    """None for any other XML."""
    try:
        root = ElementTree.fromstring(report)
    except (ElementTree.ParseError, ValueError, LookupError):
        return None
    if root.tag not in ("testsuite", "testsuites"):
        return None
    # Node calls every class `test`. Only the suites around them tell its namesakes apart.
    for suite in root.iter("testsuite"):
        for case in suite.iterfind("testcase[@classname='test']"):
            case.set("classname", suite.get("name", "test"))
    # Failsafe names another schema. Its tests need phases that `-Dtest` would run them without.
    is_surefire = any("surefire-test-report" in value for value in root.attrib.values())
    runner = "surefire" if is_surefire else "junit"
    return RunnerSession(runner, "junit", tuple(map(_case, root.iter("testcase"))))


def _case(element: Element) -> Case:
    group, name = element.get("classname", ""), element.get("name", "")
    problems = [child for child in element if child.tag in ("failure", "error")]
    said = " ".join(f"{problem.get('message', '')} {problem.text or ''}" for problem in problems)
    function = re.split(r"[(\[]", name)[0].strip() or name
    status: Status = "passed"
    if element.find("failure") is not None:
        status = "failed"
    elif problems:
        # An error may be a fixture's. Only a stack that runs through the test shows that it began.
        began = re.search(rf"\bat \S+\.{re.escape(function)}\(", said)
        status = "failed" if began else "blocked"
    elif element.find("skipped") is not None or element.get("status") in _NOT_RUN:
        status = "skipped"
    return Case(
        ".".join(filter(None, (group, name))) or "unnamed",
        status,
        group,
        (group.rpartition(".")[2], function),
        unreachable=is_unreachable(said),
        error=" ".join(map(_error, problems)),
    )


def _error(problem: Element) -> str:
    """Its text has a stack, whose line numbers any edit moves."""
    message = problem.get("message") or (problem.text or "").strip().partition("\n")[0]
    return _VARYING.sub("", message)
