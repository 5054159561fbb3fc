"""`mocha --parallel`, whose workers have no probe."""

import pytest

from tests.checks.projects import checking
from tests.programs import need

HEAD = 'const assert = require("assert"), cart = require("../cart.js");\n'
CART = "exports.tax = 20;\nexports.total = 2;\n"
NEW = {"test/a.js": HEAD + 'it("total", () => assert.equal(cart.total, 1));\n'}


def project(setting=""):
    tests = f"""describe("cart", function () {{
  {setting}
  it("old", () => assert.fail());
  it("tax", () => assert.equal(cart.tax, 20));
}});
"""
    fine = 'it("one", () => {});\nit("two", () => {});\n'
    return {"cart.js": CART, "test/b.js": fine, "test/c.js": HEAD + fine + tests}


@pytest.mark.parametrize(
    ("flag", "setting", "verdict"),
    [("--bail", "", "failing"), ("", "this.bail(true);", "untested")],
)
def test_an_old_failure_hides_no_later_test(repo, flag, setting, verdict):
    need("mocha")
    with checking(repo, project(setting), test=f"mocha --parallel --jobs 2 {flag}") as subject:
        evidence = subject.check(NEW | {"cart.js": "exports.tax = 0;\nexports.total = 1;\n"})
    assert evidence.verdict == verdict
    assert evidence.failures == (("test/c.js > cart > tax",) if flag else ())


def test_a_suite_that_bails_cuts_off_no_other_file(repo):
    """Mocha would drop the results of whichever files were still running."""
    need("mocha")
    waits = 'it("waits", (done) => setTimeout(done, cart.delay || 0)).timeout(60000);\n'
    files = project("this.bail(true);") | {"test/b.js": HEAD + waits}
    with checking(repo, files, test="mocha --parallel --jobs 2") as subject:
        evidence = subject.check({"cart.js": CART + "exports.delay = 1500;\n"})
    assert (evidence.verdict, evidence.failures) == ("untested", ())
    assert (evidence.before.passed, evidence.after.passed) == (3, 3)


def test_only_the_files_of_the_new_tests_run_for_the_proof(repo):
    need("mocha")
    with checking(repo, project(), test="mocha --parallel --jobs 2") as subject:
        evidence = subject.prove(NEW | {"cart.js": CART.replace("2;", "1;")})
    assert (evidence.verdict, evidence.proven) == ("passed", True)
    assert (evidence.alone.failed, evidence.alone.passed) == (1, 0)


def test_a_file_that_does_not_load_is_no_old_failure_to_excuse(repo):
    need("mocha")
    files = project() | {"test/d.js": 'require("missing");\n'}
    with checking(repo, files, test="mocha --parallel --jobs 2") as subject:
        evidence = subject.check(NEW | {"cart.js": CART.replace("2;", "1;")})
    assert evidence.verdict == "untested"
    assert "cannot start" in evidence.reason
