"""`outputs/` holds what each runner really printed for a small suite, with the paths shortened."""

from itertools import chain, zip_longest
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.checks import feedback
from bot.checks.cases import Case, RunnerSession
from bot.checks.go_and_cargo import read_go
from bot.checks.measurement import read_result
from bot.checks.probing import Selection, install_probes
from bot.checks.report_watcher import ReportWatcher
from bot.checks.suite_run import SuiteRun, gather
from bot.checks.transcript import Transcript
from bot.run import Evidence
from bot.sandbox import Result

OUTPUTS = {path.stem: path.read_text() for path in Path(__file__).with_name("outputs").iterdir()}
SCRIPT = {"a.test.js > subtracts", "a.test.js > cart > totals", "b.test.js"}
GO = {"m.TestB/x_y", "m/sub"}


def read(output, code=1, command="run", reports=()):
    transcript = Transcript()
    transcript.listen(output.encode())
    measured = read_result(command, Result(code, output), 0)
    return gather(measured, [], transcript.text(), [report.encode() for report in reports])


@pytest.mark.parametrize(
    ("runner", "counts", "names"),
    [
        ("jest", (1, 3, 1), {name.replace("a.", "./a.").replace("b.", "./b.") for name in SCRIPT}),
        ("vitest", (1, 3, 1), SCRIPT),
        ("go", (0, 2, 0), GO),
        ("go-verbose", (1, 2, 1), GO),
        (
            "unittest",
            (1, 4, 1),
            {"test_a.T.test_bad", "unittest.loader._FailedTest.test_b"}
            | {f"test_a.T.test_sub (i={i})" for i in (1, 2)},
        ),
        (
            "pytest",
            (2, 4, 1),
            {"test_b.py", "test_a.py::T::test_bad"}
            | {"test_a.py::T::test_sub", "test_a.py::T::test_sub (2)"},
        ),
    ],
)
def test_counts_and_names_are_read_from_real_output(runner, counts, names):
    check = read(OUTPUTS[runner]).check
    assert (check.passed, check.failed, check.skipped) == counts
    assert set(check.failures) == names


@pytest.mark.parametrize(
    ("events", "failures"),
    [
        ("+T +T/a +T/a/1 -T >-T/a >-T/a/1", {"T/a", "T/a/1"}),
        ("+T +T/a +T/a/1 -T >-T/a >>-T/a/1", {"T/a/1"}),
        ("+T +T/a +T/a/1 +T/a/1/x -T >-T/a >-T/a/1 >>-T/a/1/x", {"T/a", "T/a/1/x"}),
        ("+T +T/a -T/a +T/a/1 -T/a/1 -T", {"T/a", "T/a/1"}),
        ("+T +T/a/1 -T/a/1 +T/a -T/a -T", {"T/a", "T/a/1"}),
        ("+T +T/a +T/a/1 -T/a/1 -T/a -T", {"T/a/1"}),
    ],
)
def test_a_slash_in_a_go_subtests_name_does_not_make_its_sibling_its_parent(events, failures):
    """`+` starts a test, `-` fails it, and `>` indents, as `-json` no longer does."""
    output = ""
    for event in events.split():
        line = event.replace("-", "--- FAIL: ").replace("+", "=== RUN   ").replace(">", "    ")
        output += f"{line} (0.00s)\n" if "FAIL" in line else f"{line}\n"
    assert set(read(f"{output}FAIL\tm\t0.1s\n").check.failures) == {f"m.{n}" for n in failures}


@pytest.mark.parametrize(
    ("runner", "excused", "gone", "kept"),
    [
        ("jest", "totals", "a.test.js:2:49", "a.test.js:1:71"),
        ("vitest", "totals", "a.test.js:2:49", "a.test.js:1:71"),
        ("pytest", "test_bad", "1 != 2", "No module named 'nope'"),
        ("unittest", "test_bad", "1 != 2", "No module named 'nope'"),
        ("go", "TestB", "a_test.go:5", "undefined: x"),
    ],
)
def test_feedback_leaves_out_the_report_of_an_excused_failure(runner, excused, gone, kept):
    check = read(OUTPUTS[runner]).check
    old = tuple(name for name in check.failures if excused in name)
    new = tuple(name for name in check.failures if excused not in name)
    text = feedback(
        Evidence(verdict="failing", blamed=("test",), after=check, failures=new, excused=old)
    )
    assert gone in check.output
    assert (kept in text, gone in text, excused in text) == (True, False, False)


def test_a_parameter_with_a_dash_stays_in_its_tests_name():
    output = "=== short test summary info ===\nFAILED t.py::test[a - b] - no [x]\n1 failed in 0.1s"
    assert read(output).check.failures == ("t.py::test[a - b]",)


def test_a_summary_that_a_failing_test_printed_is_not_counted():
    output = "--- Captured stdout call ---\n9 passed in 0.1s\n=== 1 failed in 61.0s (0:01:01) ==="
    check = read(output).check
    assert (check.passed, check.failed) == (0, 1)


@pytest.mark.parametrize(
    ("output", "code"),
    [
        ("no tests ran in 0.01s", 5),
        ("3 skipped in 0.01s", 0),
        ("2 deselected in 0.01s", 5),
        ("Ran 0 tests in 0.000s\n\nOK", 0),
        ("No tests found, exiting with code 0", 0),
        ("# tests 0\n# pass 0\n# fail 0", 0),
        ("?   \tm\t[no test files]", 0),
        ("ok  \tm\t0.002s [no tests to run]", 0),
        ("running 1 test\ntest result: ok. 0 passed; 0 failed; 1 ignored; 0 measured", 0),
        ('npm error Missing script: "test"', 1),
        ("make: *** No rule to make target 'test'.  Stop.", 2),
    ],
)
def test_a_run_in_which_no_test_ran_is_not_a_pass(output, code):
    assert read(output, code).check.status == "not-run"


@pytest.mark.parametrize(
    ("command", "output", "stopped"),
    [
        ("pytest -x", "!!!! stopping after 1 failures !!!!\n1 failed in 0.1s", True),
        ("pytest", "!!!! Interrupted: 1 error during collection !!!!\n1 error in 0.1s", True),
        ("pytest && npm test", "1 failed in 0.1s", True),
        ("make test", "1 failed in 0.1s", True),
        ("sh run.sh", "1 failed in 0.1s", True),
        ("pytest || exit 1; true", "1 failed in 0.1s", True),
        ("cd test && pytest -k 'a; b' 2>&1 | tail", "1 failed in 0.1s", False),
    ],
)
def test_a_run_that_gave_up_early_is_known_as_such(command, output, stopped):
    assert read(output, command=command).reached_end is not stopped


def test_junit_reports_are_added_up_and_other_xml_is_passed_over():
    cases = "<testcase name='a'/><testcase name='b'><skipped/></testcase>"
    reports = [
        f"<testsuites><testsuite>{cases}</testsuite></testsuites>",
        "<testsuite><testcase classname='C' name='c'><error/></testcase></testsuite>",
        "<!DOCTYPE x [<!ENTITY e 'e'>]><testsuite><testcase name='&e;'/></testsuite>",
        "<coverage><testcase/></coverage>",
        "<testsuite>",
    ]
    check = read("", reports=reports).check
    assert (check.passed, check.skipped, check.failures) == (1, 1, ("C.c",))


def test_namesakes_in_nodes_report_are_told_apart_by_their_suites():
    suite = "<testsuite name='{}'><testcase classname='test' name='works'/></testsuite>"
    run = read("", 0, reports=[f"<testsuites>{suite.format('a')}{suite.format('b')}</testsuites>"])
    assert [case.label for case in run.cases] == ["a.works", "b.works"]


def test_xmlrunners_failed_subtests_do_not_count_every_test_twice():
    heads = "".join(f"{'=' * 70}\nFAIL [0.001s]: test_b (m.T.test_b) [{n}]\n" for n in "xy")
    rows = "".join(f"<testcase name='test_b [{n}]'><failure/></testcase>" for n in "xy")
    report = f"<testsuite><testcase name='test_a'/>{rows}</testsuite>"
    check = read(f"{heads}Ran 2 tests in 0.1s\n\nFAILED (failures=2)", reports=[report]).check
    assert (check.passed, check.failed) == (1, 2)


def test_a_report_names_the_tests_that_the_output_only_counts():
    report = "<testsuite><testcase name='a'/><testcase name='b'/></testsuite>"
    run = read("2 passed in 0.1s", 0, reports=[report])
    assert ([case.name for case in run.cases], run.check.passed) == (["a", "b"], 2)


def test_every_run_of_a_runner_is_counted_however_much_was_printed_between():
    noise = ("x" * 99 + "\n") * 30_000
    first = "--- Captured stdout call ---\n=== short test summary info ===\nFAILED a.py::one\n"
    output = f"{noise}{first}1 failed, 2 passed in 0.1s\n{noise}3 passed in 0.1s\n"
    check = read(output).check
    assert (check.passed, check.failures) == (5, ("a.py::one",))


def test_mocha_is_read_from_its_output():
    output = "  2 passing (7ms)\n  1 failing\n\n  1) shop\n       adds up:\n\n      Error: no\n"
    check = read(output).check
    assert (check.passed, check.failures) == (2, ("shop > adds up",))


@given(st.lists(st.sampled_from(sorted(set("\n".join(OUTPUTS.values()).split("\n")))), max_size=30))
def test_no_jumble_of_output_makes_a_pass_of_a_failing_exit(lines):
    check = read("\n".join(lines)).check
    assert check.status != "passed"
    assert len(check.failures) <= (check.failed or 0)


@pytest.mark.parametrize(
    ("output", "counts"),
    [
        ("ok 1 a\nok 2 b\n\n1..2\n# tests 2\n# pass  2\n\n# ok", ("passed", 2, 0, 0)),
        ("ok 1 a\nnot ok 2 b\n\n1..2\n# tests 2\n# pass  1\n# fail  1", ("failed", 1, 1, 0)),
        ("1..3\nok 1 a\nnot ok 2 b\nok 3 c # skip", ("failed", 1, 1, 1)),
    ],
)
def test_tap_is_counted_with_a_summary_or_without(output, counts):
    check = read(output, 0).check
    assert (check.status, check.passed, check.failed, check.skipped) == counts


@pytest.mark.parametrize(
    ("output", "counts"),
    [
        ("1..2\nok 1 starts\nok 2 stops # skip", (2, 1)),
        ("1..1\nok 1 starts\nok 1 - group\n1..1\n# tests 1\n# pass 1", (2, 0)),
        ("1..1\nok 1 - a.test.js > cart > adds up # time=1ms", (1, 0)),
        ("1..1\nok 1 - a.test.js # time=1ms {", (1, 0)),
    ],
)
def test_tap_beside_a_probe_is_counted_unless_it_tells_of_the_same_tests(output, counts):
    case = Case("a.test.js > cart > adds up", "passed", "a.test.js", ("cart", "adds up"))
    probed = RunnerSession("node", "probe", (case,))
    check = gather(read_result("run", Result(0, ""), 0), [probed], output, []).check
    assert (check.passed, check.skipped) == counts


@pytest.mark.parametrize(
    ("output", "code", "counts"),
    [
        ("  ✔ a\n  - [skip] b\n  ─\n\n  1 test passed\n  1 test skipped\n", 0, (1, 0, 1)),
        ("  ✔ a\n  ✘ [fail]: b\n  ─\n\n  b\n\n  ─\n\n  1 test failed\n", 1, (1, 1, 0)),
        ("  ✔ [expected fail] a\n  ─\n\n  1 hook failed\n  1 known failure\n", 1, (0, 1, 1)),
    ],
)
def test_avas_tests_are_counted(output, code, counts):
    check = read(output, code).check
    assert (check.passed, check.failed, check.skipped) == counts


def test_avas_failures_are_named_without_their_errors():
    output = "  ✘ [fail]: adds up Error thrown\n  ─\n\n  adds up\n\n  ─\n\n  1 test failed\n"
    assert [case.name for case in read(output, 1).failures] == ["adds up"]


def test_mochas_tap_is_not_taken_for_a_run_of_node():
    probed = RunnerSession("mocha", "probe", (Case("a#b", "passed", titles=("a#b",)),))
    output = "ok 1 ab\n# tests 1\n# pass 1\n# fail 0\n1..1"
    assert gather(read_result("run", Result(0, ""), 0), [probed], output, []).sessions == (probed,)


def test_a_go_run_past_the_shim_is_read_beside_one_through_it():
    first, second = (
        f"=== RUN   {test}\n--- PASS: {test} (0.00s)\nok  \t{package}\t0.1s\n"
        for package, test in (("m", "TestA"), ("m/it", "TestB"))
    )
    run = gather(read_result("run", Result(0, ""), 0), read_go(first), first + second, [])
    assert [case.name for case in run.cases] == ["m.TestA", "m/it.TestB"]


def test_a_report_may_mark_a_skip_by_an_attribute():
    report = "<testsuite><testcase name='a'/><testcase name='b' status='notrun'/></testsuite>"
    check = read("", 0, reports=[report]).check
    assert (check.passed, check.skipped) == (1, 1)


def test_a_report_with_a_failure_that_no_probe_saw_is_not_taken_for_a_repeat():
    probed = RunnerSession("pytest", "probe", (Case("test_a", "passed", titles=("test_a",)),))
    report = b"<testsuite><testcase name='test_a'/><testcase><failure/></testcase></testsuite>"

    run = gather(read_result("run", Result(0, ""), 0), [probed], "", [report])

    assert [session.fails for session in run.sessions] == [False, True]


@pytest.mark.parametrize(
    ("problem", "status"),
    [
        ("<failure/>", "failed"),
        (
            "<error message='failed on setup'>def adds(db): fixture 'db' not found</error>",
            "blocked",
        ),
        ("<error>NullPointerException at shop.CartTest.setUp(CartTest.java:5)</error>", "blocked"),
        ("<error>NullPointerException at shop.CartTest.adds(CartTest.java:9)</error>", "failed"),
    ],
)
def test_an_error_in_a_report_is_the_tests_own_only_if_the_test_began(problem, status):
    report = f"<testsuite><testcase name='adds'>{problem}</testcase></testsuite>"
    assert [case.status for case in read("", reports=[report]).cases] == [status]


@pytest.mark.parametrize(
    "output",
    [
        "= short test summary info =\nFAILED a.py::test_a\nERROR a.py::test_b[1] - KeyError\n"
        "1 failed, 1 error in 0.1s",
        f"{'=' * 70}\nERROR: test_a (a.T.test_a)\n  File 'a.py', line 9, in test_a\n"
        f"{'=' * 70}\nERROR: test_b (a.U.test_b)\n  File 'a.py', line 5, in setUp\n"
        "Ran 2 tests in 0.1s\n\nFAILED (errors=2)",
    ],
)
def test_a_failed_fixture_is_told_from_a_failed_test_in_the_output(output):
    assert [case.status for case in read(output).cases] == ["failed", "blocked"]


def test_one_go_package_without_tests_does_not_speak_for_the_others():
    assert read("?   \tm/cmd\t[no test files]\nok  \tm\t0.002s", 0).check.status == "passed"


@pytest.mark.parametrize(
    ("error", "unreachable"), [("getaddrinfo ENOTFOUND db", True), ("FileNotFoundError", False)]
)
def test_a_missing_file_is_no_missing_server(error, unreachable):
    report = f"<testsuite><testcase><failure>{error}</failure></testcase></testsuite>"
    assert read("", reports=[report]).cases[0].unreachable is unreachable


def beside_a_probe(title, group, name):
    probed = RunnerSession("jest", "probe", (Case(title, "passed", titles=(title,)),))
    report = f"<testsuite><testcase classname='{group}' name='{name}'/></testsuite>"
    return gather(read_result("run", Result(0, ""), 0), [probed], "", [report.encode()])


@pytest.mark.parametrize("title", ["", ".", "a", "test", "shop"])
def test_a_short_title_does_not_make_a_repeat_of_the_report_of_another_runner(title):
    assert beside_a_probe(title, "shop.CartTest", "testTotal").check.passed == 2


@pytest.mark.parametrize(
    ("title", "group", "name"),
    [
        ("test_a", "tests.test_cart.Cart", "test_a[1.5-x]"),
        ("adds (twice)", "cart adds (twice)", "cart adds (twice)"),
        ("adds up", "a.test.js", "cart > adds up"),
        ("TestA", "example.com/m", "TestA/x_y"),
        ("adds", "m", "tests::adds"),
    ],
)
def test_a_report_of_what_a_probe_saw_is_not_counted_again(title, group, name):
    assert beside_a_probe(title, group, name).check.passed == 1


@pytest.mark.parametrize(
    ("said", "failures"),
    [("undefined: gone", ("m.TestOld", "m/cmd")), ("warning: x", ("m.TestOld",))],
)
def test_a_failed_test_does_not_hide_a_go_package_that_only_fails_to_build(said, failures):
    output = f"# m/cmd\ncmd/m.go:2:13: {said}\n--- FAIL: TestOld (0.00s)\nFAIL\nFAIL\tm\t0.007s\n"
    assert read(output).check.failures == failures


@pytest.mark.parametrize("label", ["packages/{} test: ", "@shop/{}:test: ", "[{}] ", "{}-1  | "])
def test_the_mixed_lines_of_several_runners_are_read_without_their_labels(label):
    outputs = OUTPUTS | {"tap": "ok 1 - eu\nok 2 - uk # SKIP\n1..2\n"}
    plain = {name: outputs[name] for name in ("jest", "pytest", "tap", "unittest", "vitest")}
    labelled = ([label.format(n) + line for line in text.split("\n")] for n, text in plain.items())
    mixed = "\n".join(chain.from_iterable(zip_longest(*labelled, fillvalue="")))
    assert read(mixed).sessions == read("\n".join(plain.values())).sessions


def test_a_test_that_runs_in_two_environments_counts_once():
    twins = RunnerSession("jest", "probe", (Case("a", "passed"), Case("a", "passed")))
    both = SuiteRun(read("").measured, (twins, twins))
    assert [case.label for case in both.distinct(both.cases)] == ["a", "a (2)"]


@pytest.mark.parametrize(("second", "replaced"), [("b", ["out.xml"]), ("ab", [])])
def test_a_report_that_is_overwritten_is_noticed_unless_it_only_grows(tmp_path, second, replaced):
    def write(names):
        cases = "".join(f"<testcase name='{name}'/>" for name in names)
        (tmp_path / "out.xml").write_text(f"<testsuite>{cases}</testsuite>")

    watcher = ReportWatcher(tmp_path)
    for names in ("aa", second):
        write(names)
        watcher.look()
        (tmp_path / "out.xml").write_text("<testsuite>")
        watcher.look()
    assert [path for path, _ in watcher.replaced()] == replaced


def test_surefire_is_asked_for_classes(tmp_path):
    report = "<testsuite schema='surefire-test-report.xsd'><testcase classname='a.B$C' name='d'/>"
    run = read("", reports=[report + "</testsuite>"])
    only = Selection(Selection.of(run.cases).tests, frozenset({"src/test/java/a/E.java"}))
    install_probes(tmp_path, keep_going=True, only=only)
    assert run.can_select
    assert (tmp_path / ".git/gpte/only.classes").read_text() == "B*,E"
