"""Tests that the base's run never got to."""

from dataclasses import replace

import pytest

from bot.checks.accounting import account
from bot.checks.cases import Case, RunnerSession
from bot.checks.measurement import read_result
from bot.checks.printed_sessions import read_output
from bot.checks.probing import FOLDER, read_probes
from bot.checks.suite_run import SuiteRun
from bot.checks.unreached import judge_hidden, leaves_tests_out
from bot.sandbox import Result
from bot.tree import File, MemoryTree
from tests.checks.projects import BUGGY, FIXED, checking, suite
from tests.checks.test_accounting import ADDED, EUR, FILE, OLD, ONE, TEXT, case, diff, judge, run

CUT_OFF = RunnerSession("jest", "probe", ended=False)


def followed_by(first, session):
    return replace(first, sessions=(*first.sessions, session))


def test_mending_a_crash_does_not_hide_a_class_that_is_shadowed(repo):
    tests = suite(test_a="total([]) == 0", test_b="label()")
    crashes = BUGGY.replace("sum(prices)", "__import__('os')._exit(3)")
    with checking(repo, {"cart.py": crashes, "test_a.py": tests}) as subject:
        hidden = subject.check({"cart.py": FIXED, "test_a.py": tests + suite(test_c="1")})
        renamed = subject.check({"cart.py": FIXED, "test_a.py": tests.replace("_b", "_c")})
    assert (hidden.verdict, hidden.lost) == ("failing", ("test_a.T.test_a", "test_a.T.test_b"))
    assert renamed.verdict == "untested"
    assert renamed.partial_before


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        (followed_by(run(ONE), CUT_OFF), "untested"),
        (run(ONE), "untested"),
        (followed_by(run(ONE), RunnerSession("jest", "probe", (case("b", file="b"),))), "passed"),
    ],
    ids=["exits instead", "never starts", "mended"],
)
def test_a_runner_that_hangs_on_the_base_must_be_seen_to_end(after, verdict):
    assert judge(followed_by(run(ONE, code=None), CUT_OFF), after).verdict == verdict


def test_an_old_vitest_with_no_tests_is_not_taken_to_have_crashed():
    both = followed_by(run(ONE), replace(CUT_OFF, runner="vitest"))
    assert judge(both, both).verdict == "passed"


def test_a_removed_test_is_named_although_the_base_could_not_be_set_up():
    found = account(None, run(ONE), diff({FILE: TEXT.replace("test_two", "helper")}))
    assert [each.label for each in found.removed] == ["test_two"]


@pytest.mark.parametrize("base", [None, SuiteRun(read_result("jest", Result(127, ""), 0), ())])
def test_a_base_that_cannot_start_leaves_its_tests_out_if_it_has_any(base):
    assert leaves_tests_out(base, MemoryTree({FILE: File(b"")}))
    assert not leaves_tests_out(base, MemoryTree({"cart.py": File(b"")}))


@pytest.mark.parametrize(
    "blocked", [Case(FILE, "blocked", FILE), Case("unittest.loader._FailedTest.test_a", "blocked")]
)
def test_a_new_test_in_place_of_the_old_ones_does_not_mend_their_file(blocked):
    new = Case("test_a.A.test_new", "passed", FILE, ("A", "test_new"))
    assert not account(run(blocked), run(new), diff({FILE: f"class A:{ADDED}"})).mended


@pytest.mark.parametrize(
    ("command", "runner", "source", "reached"),
    [
        ("rspec --fail-fast || true", "junit", "junit", False),
        ("pytest -x --junitxml=a.xml || true", "junit", "junit", False),
        ("cargo nextest run --no-fail-fast || true", "junit", "junit", True),
        ("pytest -x", "pytest", "probe", True),
        ("mocha", "mocha", "output", False),
    ],
)
def test_only_a_probe_turns_fail_fast_off(command, runner, source, reached):
    session = RunnerSession(runner, source, (ONE, OLD))
    assert SuiteRun(read_result(command, Result(0, ""), 0), (session,)).reached_end is reached


@pytest.mark.parametrize(
    ("runner", "cases", "reached"),
    [("junit", (ONE, OLD), False), ("junit", (OLD, ONE), True), ("surefire", (ONE, OLD), True)],
)
def test_a_report_that_ends_in_a_failure_may_have_been_cut_short(runner, cases, reached):
    session = RunnerSession(runner, "junit", cases)
    assert SuiteRun(read_result("t || true", Result(0, ""), 0), (session,)).reached_end is reached


NEW = case("A::test_new")


@pytest.mark.parametrize(
    ("text", "after", "verdict"),
    [
        (f"{TEXT}class A:{ADDED}", run(NEW), "untested"),
        (TEXT.replace("test_one", "test_new"), run(NEW, EUR), "passed"),
        (TEXT + ADDED, run(NEW, EUR), "passed"),
    ],
    ids=["shadowed", "renamed", "always deselected"],
)
def test_the_old_tests_of_a_file_that_did_not_load_are_known_by_its_text(text, after, verdict):
    assert judge_hidden([after], diff({FILE: text})).verdict == verdict


def test_other_tests_that_now_start_do_not_mend_a_module_that_loses_its_own():
    blocked, other = Case("test_a", "blocked", "", ("", "test_a")), case("test_b", file="test_b.py")
    assert not account(run(blocked), run(NEW, other), diff({FILE: f"class A:{ADDED}"})).mended


@pytest.mark.parametrize(("end", "ended"), [("", False), ("\n== 1 passed in 0.1s ==\n", True)])
def test_a_pytest_that_prints_its_start_must_print_its_end(end, ended):
    (session,) = read_output(f"== test session starts ==\ntest_a.py .{end}")
    assert session.ended is ended


@pytest.mark.parametrize(
    ("text", "verdict"), [("it.only('a', f);", "untested"), ("users.only('id');", "passed")]
)
def test_a_focus_may_hide_tests_that_no_run_has_named(text, verdict):
    assert judge_hidden([run(ONE)], diff({"a.test.js": text})).verdict == verdict


@pytest.mark.parametrize("printed", ["   Compiling shop\n", "running 2 tests\ntest a ... ok\n"])
def test_a_cargo_that_hangs_is_one_runner_that_did_not_end(tmp_path, printed):
    reports = tmp_path / FOLDER / "reports"
    reports.mkdir(parents=True)
    (reports / "cargo.1").write_text(printed)
    assert [session.ended for session in read_probes(tmp_path)[0]] == [False]


@pytest.mark.parametrize(
    ("files", "printed", "mended", "lost"),
    [
        ({"go/cmd/main.go": "package main"}, "?   \tm/cmd\t[no test files]", 1, 0),
        ({"go/cmd/a_test.go": "//go:build ignore"}, "?   \tm/cmd\t[no test files]", 0, 1),
        ({"go/cmd/main.go": "//go:build ignore"}, "", 0, 1),
        ({"go/cmd/main.go": None}, "", 0, 0),
    ],
    ids=["builds", "hides its tests", "hides itself", "deleted"],
)
def test_a_go_package_that_did_not_build_may_have_no_tests(files, printed, mended, lost):
    before, after = (
        followed_by(run(ONE), *read_output(text)) if text else run(ONE)
        for text in ("FAIL\tm/cmd [build failed]", printed)
    )
    found = account(before, after, diff({"go/go.mod": "module m\n", **files}))
    assert (len(found.mended), len(found.lost)) == (mended, lost)
