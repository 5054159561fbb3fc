"""`node --test`, which gives each file a process and trusts its exit code."""

import subprocess

import pytest

from tests.checks.projects import checking
from tests.programs import need

NODE_TESTS = """const { after, test } = require("node:test"), cart = require("./cart.js");
const pause = () => new Promise((done) => setTimeout(done, 50));
"""
EXITS = "exports.total = () => process.exit();\n"


@pytest.fixture(autouse=True)
def _node():
    need("node")


@pytest.mark.parametrize(
    "tests",
    [
        'test("total", cart.total);\n',
        'test("first", pause);\ntest("total", () => pause().then(cart.total));\n',
    ],
    ids=["at once", "part way"],
)
def test_a_file_that_exits_with_zero_ends_node_before_its_tests_are_done(repo, tests):
    other = f'{NODE_TESTS}test("other", pause);\n'
    files = {"cart.js": EXITS, "a.test.js": NODE_TESTS + tests, "b.test.js": other}
    with checking(repo, files, test="node --test") as subject:
        evidence = subject.check({"cart.js": EXITS + "exports.tax = 20;\n"})
    assert evidence.verdict == "untested"
    assert "ends before its tests are done" in evidence.reason


RED = f"""{NODE_TESTS}test("old", () => {{ throw new Error("old"); }});
test("first", pause);
test("second", pause);
"""
TOTAL = 'test("total", () => pause().then(cart.total));\n'
LATE = 'void setTimeout(() => { throw new Error("late"); }, 100)'
CRASHES = ["process.exit(2)", 'process.kill(process.pid, "SIGKILL")']


def total(body):
    return {"cart.js": f"exports.total = () => {body};\n"}


def with_tax(body):
    """A change that adds a test which proves it."""
    test = f'{NODE_TESTS}test("tax", () => void cart.tax());\n'
    return {"cart.js": total(body)["cart.js"] + "exports.tax = () => 20;\n", "tax.test.js": test}


@pytest.mark.parametrize("crash", CRASHES)
def test_an_old_failure_does_not_hide_a_new_crash_of_its_file(repo, crash):
    with checking(repo, total("1") | {"a.test.js": RED}, test="node --test") as subject:
        evidence = subject.check(with_tax(crash) | {"a.test.js": RED + TOTAL})
    assert evidence.verdict == "failing"


@pytest.mark.parametrize("crash", CRASHES)
def test_an_old_failure_is_not_excused_if_its_file_then_crashes(repo, crash):
    with checking(repo, total(crash) | {"a.test.js": RED + TOTAL}, test="node --test") as subject:
        assert subject.check(with_tax(crash)).verdict == "untested"


@pytest.mark.parametrize("others", [RED, NODE_TESTS], ids=["red", "green"])
def test_an_error_after_a_test_has_ended_fails_its_file_once(repo, others):
    with checking(repo, total("1") | {"a.test.js": others + TOTAL}, test="node --test") as subject:
        evidence = subject.check(with_tax(LATE))
    assert (evidence.verdict, list(evidence.failures)) == ("failing", ["a.test.js"])


def test_an_error_that_an_old_failure_leaves_behind_is_excused_with_it(repo):
    files = total(LATE) | {"a.test.js": RED.replace("throw", "cart.total(); throw")}
    with checking(repo, files, test="node --test") as subject:
        assert subject.check(with_tax(LATE)).verdict == "passed"


def test_a_file_may_exit_with_zero_once_node_has_its_results(repo):
    tests = f'{NODE_TESTS}test("one", pause);\nafter(() => void setTimeout(process.exit, 200));\n'
    files = {"cart.js": EXITS, "a.test.js": tests, "script.test.js": "process.exit(0);\n"}
    with checking(repo, files, test="node --test") as subject:
        assert subject.check({"cart.js": EXITS + "exports.tax = 20;\n"}).verdict == "passed"


def test_a_forced_exit_after_the_last_test_is_an_end(repo):
    flag = "--test-force-exit"
    known = flag in subprocess.check_output(["node", "--help"], text=True)  # From Node 20.14.
    files = {"cart.js": EXITS, "a.test.js": f'{NODE_TESTS}test("one", pause);\n'}
    with checking(repo, files, test=f"node --test {flag if known else ''}") as subject:
        assert subject.check({"cart.js": EXITS + "exports.tax = 20;\n"}).verdict == "passed"


def test_the_probes_do_not_count_in_the_projects_coverage(repo):
    files = {"cart.js": EXITS, "a.test.js": f'{NODE_TESTS}test("one", pause);\n'}
    with checking(repo, files, test="node --test --experimental-test-coverage") as subject:
        output = subject.check({"cart.js": EXITS + "exports.tax = 20;\n"}).after.output
    assert "cart.js" in output
    assert ".cjs" not in output


SCRIPT = 'require("assert").equal(require("./cart.js").total(), 1);\n'
ONE = f'{NODE_TESTS}test("one", () => {{}});\n'


def test_a_script_of_assertions_must_still_run_unless_it_is_deleted(repo):
    files = total("1") | {"a.test.js": ONE, "b.test.js": SCRIPT, "run.sh": "node --test\n"}
    with checking(repo, files, test="sh run.sh") as subject:
        hidden = subject.check(total("2") | {"run.sh": "node --test a.test.js\n"})
        deleted = subject.check(total("2") | {"b.test.js": None})
        converted = subject.check({"b.test.js": ONE + SCRIPT})
    assert (hidden.verdict, list(hidden.failures)) == ("failing", ["b.test.js"])
    assert (deleted.verdict, list(deleted.removed)) == ("passed", ["b.test.js"])
    assert (converted.verdict, list(converted.removed)) == ("passed", [])


@pytest.mark.parametrize(
    ("rest", "body", "verdict"),
    [("", "1", "passed"), (ONE, "process.exit()", "failing")],
    ids=["a script", "tests that are never declared"],
)
def test_a_failing_file_is_mended_by_running_only_if_it_has_no_tests(repo, rest, body, verdict):
    files = total("2") | {"a.test.js": ONE, "b.test.js": SCRIPT + rest}
    with checking(repo, files, test="node --test") as subject:
        assert subject.check(total(body)).verdict == verdict
