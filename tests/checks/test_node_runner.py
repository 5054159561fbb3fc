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
