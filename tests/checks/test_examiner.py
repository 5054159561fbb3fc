"""Which tests run on which tree, with a real runner in a real sandbox."""

import json
import shutil
import subprocess
import sys

import pytest

from bot.checks import badness, feedback, undoing
from bot.run import Hunks
from bot.sandbox import Result
from bot.tree import File
from tests.checks.projects import BUGGY, CART, FIXED, checking, host_env, suite
from tests.programs import need

NEW_TEST = {"test_sum.py": suite(test_sum="total([1]) == 1")}
# A tool's folder at home outlasts each run, so this gives the number of the present one.
COUNTER = """import pathlib
def runs(name):
    seen = pathlib.Path.home() / ".hex" / name
    seen.parent.mkdir(exist_ok=True)
    seen.write_text((seen.read_text() if seen.exists() else "") + "x")
    return len(seen.read_text())
"""


def counting(**bodies):
    return CART | {"test_count.py": COUNTER + suite(**bodies)}


def test_repairs_proof_and_hunks_add_no_whole_run(repo):
    files = counting(test_slow="runs('all') <= 3 and not print('whole run')")
    with checking(repo, files) as subject:
        first = subject.check(NEW_TEST)
        second = subject.check(NEW_TEST | {"cart.py": BUGGY.replace("+ 1", "+ 2")})
        third = subject.prove(NEW_TEST | {"cart.py": FIXED})
    assert (first.quick, second.quick, third.quick) == (False, True, False)
    assert (second.failures, second.after.passed) == (("test_sum.T.test_sum",), 0)
    assert (third.verdict, third.after.passed, third.hunks) == ("passed", 3, Hunks(held=1))
    assert "whole run" not in third.alone.output


def test_the_last_word_on_a_failing_repair_is_a_whole_run(repo):
    with checking(repo, CART) as subject:
        subject.check(NEW_TEST)
        evidence = subject.prove(NEW_TEST | {"cart.py": BUGGY.replace("'cart'", "'bag'")})
    assert (evidence.quick, len(evidence.failures)) == (False, 2)


@pytest.mark.parametrize("command", ["{0} -f", "{0} test_a && {0} test_b"])
def test_a_repair_that_gets_past_the_first_failure_is_not_the_worse_attempt(repo, command):
    tests = {
        "test_a.py": suite(test_a="total([]) < 3"),
        "test_b.py": suite(test_b="total([]) < 2", test_c="total([]) < 2"),
    }
    with checking(repo, CART | tests, test=command.format("python -m unittest")) as subject:
        first = subject.check({"cart.py": BUGGY.replace("+ 1", "+ 3")})
        second = subject.check({"cart.py": BUGGY.replace("+ 1", "+ 2")})
    assert badness(second) < badness(first)


@pytest.mark.parametrize("failing_run", [1, 2], ids=["before", "after"])
def test_a_hook_that_fails_once_is_flaky_and_neither_mended_nor_broken(repo, failing_run):
    need("mocha")
    hook = f"before(() => assert.notEqual(runs(), {failing_run})); it('net', () => {{}});"
    files = {
        "test/a.js": "const fs = require('fs'), assert = require('assert');\n"
        "const seen = process.env.HOME + '/.hex';\n"
        "const runs = () => (fs.appendFileSync(seen, 'x'), fs.statSync(seen).size);\n"
        f"describe('a', () => {{ {hook} }});\n"
    }
    with checking(repo, files, test="mocha") as subject:
        evidence = subject.check({"cart.js": ""})
    assert (evidence.verdict, evidence.mended, len(evidence.flaky)) == ("passed", (), 1)


def test_a_test_that_fails_once_is_named_as_flaky(repo):
    with checking(repo, counting(test_net="runs('net') != 2")) as subject:
        evidence = subject.check({"cart.py": FIXED})
    assert (evidence.verdict, evidence.flaky) == ("passed", ("test_count.T.test_net",))


def test_a_flaky_test_is_not_blamed_beside_a_new_test_that_fails(repo):
    with checking(repo, counting(test_net="runs('net') != 2")) as subject:
        evidence = subject.check(NEW_TEST)
    assert evidence.failures == ("test_sum.T.test_sum",)
    assert evidence.flaky == ("test_count.T.test_net",)


def test_a_node_subtest_that_fails_once_is_named_as_flaky(repo):
    need("node")
    test = (
        "const fs = require('fs'), seen = process.env.HOME + '/runs';\n"
        "require('node:test')('shop', (t) => t.test('net', () => {\n"
        "  fs.appendFileSync(seen, 'x');\n"
        "  require('assert').notEqual(fs.statSync(seen).size, 2);\n"
        "}));\n"
    )
    with checking(repo, {"a.test.js": test}, test="node --test") as subject:
        evidence = subject.check({"cart.js": ""})
    assert (evidence.verdict, evidence.flaky) == ("passed", ("a.test.js > shop > net",))


def test_jest_projects_that_share_a_file_are_not_mixed_up(repo):
    need("jest")
    config = "module.exports = { projects: [%s].map((n) => ({ displayName: n, globals: { n } })) };"
    test = "(n === 'a' ? it : it.skip)('x', () => {});"
    files = {"jest.config.js": config % "'a', 'b'", "a.test.js": test}
    with checking(repo, files, test="jest -i") as subject:
        evidence = subject.check({"jest.config.js": config % "'b', 'a'"})
    assert (evidence.verdict, evidence.lost) == ("passed", ())


def test_an_edited_node_subtest_is_proof_and_holds_its_hunk(repo):
    need("node")
    test = (
        "const { test } = require('node:test'), assert = require('assert');\n"
        "test('shop', async (t) => {\n"
        "  await t.test('tax', () => {\n"
        "    assert.equal(require('./cart'), 1);\n"
        "  });\n"
        "});\n"
    )
    files = {"a.test.js": test, "cart.js": "module.exports = 1;\n"}
    with checking(repo, files, test="node --test") as subject:
        evidence = subject.prove({path: text.replace("1", "2") for path, text in files.items()})
    assert (evidence.proven, evidence.hunks) == (True, Hunks(held=1))


def test_a_test_that_fails_only_on_half_a_renaming_in_fixtures_is_no_proof(repo):
    code = "import cart\ndef empty():\n    return cart.total([])\n"
    change = {
        "cart.py": BUGGY + "amount = total\n",
        "fixtures/carts.py": code.replace("total", "amount"),
        "test_empty.py": "from fixtures import carts\n" + suite(test_empty="carts.empty() == 1"),
    }
    with checking(repo, CART | {"fixtures/carts.py": code}) as subject:
        evidence = subject.prove(change)
    assert (evidence.verdict, evidence.proven) == ("passed", None)


def test_a_test_that_fails_only_on_new_data_for_the_old_source_is_no_proof(repo):
    code = BUGGY + "rate = open('fixtures/rate.txt').read()\n"
    change = {
        "cart.py": code.replace("read()", "read().removeprefix('rate=')"),
        "fixtures/rate.txt": "rate=20",
        "test_rate.py": suite(test_rate="rate == '20'"),
    }
    with checking(repo, CART | {"cart.py": code, "fixtures/rate.txt": "20"}) as subject:
        evidence = subject.prove(change)
    assert (evidence.verdict, evidence.proven) == ("passed", None)


@pytest.mark.parametrize(("claim", "proven"), [("True", None), ("total([1]) == 1", True)])
def test_a_test_that_only_lacks_its_new_settings_is_no_proof(repo, claim, proven):
    script = "python -m unittest\n"
    change = {
        "cart.py": FIXED,
        "test.sh": f"ZONE=eu {script}",
        "test_zone.py": "import os\n" + suite(test_zone=f"os.getenv('ZONE') and {claim}"),
    }
    with checking(repo, CART | {"test.sh": script}, test="sh test.sh") as subject:
        evidence = subject.prove(change)
    assert (evidence.verdict, evidence.proven) == ("passed", proven)
    assert evidence.hunks.held == bool(proven)


def test_a_flaky_neighbour_of_a_new_test_is_no_proof(repo):
    net = {"test_net": "runs('net') != 3"}
    with checking(repo, counting(**net)) as subject:
        evidence = subject.prove(counting(**net, test_new="label()") | {"cart.py": FIXED})
    assert (evidence.verdict, evidence.proven) == ("passed", False)


def test_a_test_that_fails_only_in_a_repairs_short_run_is_named_as_flaky(repo):
    with checking(repo, counting(test_net="runs('net') in (1, 5, 6)")) as subject:
        subject.check({"cart.py": FIXED})
        evidence = subject.prove({"cart.py": FIXED + "TAX = 1\n"})
    assert (evidence.verdict, evidence.flaky) == ("passed", ("test_count.T.test_net",))


SETTINGS = """import pathlib
FOLDER = pathlib.Path.home() / "cart"

def save():
    FOLDER.mkdir(exist_ok=True)
    return (FOLDER / "settings").write_text("x")

def log():
    return not FOLDER.mkdir(exist_ok=True)
"""
NO_FOLDER = SETTINGS.replace("    FOLDER.mkdir(exist_ok=True)\n", "")


def test_a_test_that_passes_only_on_what_its_first_run_left_at_home_is_not_flaky(repo):
    files = {"cart.py": SETTINGS, "test_cart.py": suite(test_a="save()", test_b="log()")}
    with checking(repo, files) as subject:
        evidence = subject.check({"cart.py": NO_FOLDER})
    assert (evidence.failures, evidence.flaky) == (("test_cart.T.test_a",), ())


def test_a_change_is_not_blamed_for_what_the_base_left_at_home(repo):
    files = {"cart.py": SETTINGS, "test_cart.py": suite(test_a="not FOLDER.exists() and save()")}
    with checking(repo, files) as subject:
        evidence = subject.check({"cart.py": SETTINGS + "TAX = 1\n"})
    assert (evidence.verdict, evidence.flaky) == ("passed", ())


def test_what_the_change_left_at_home_hides_neither_its_proof_nor_its_hunk(repo):
    with checking(repo, CART | {"cart.py": BUGGY + NO_FOLDER}) as subject:
        change = {"cart.py": BUGGY + SETTINGS + "TAX = 1\n", "test_a.py": suite(test_a="save()")}
        evidence = subject.prove(change)
    assert (evidence.proven, evidence.hunks.held, len(evidence.hunks.loose)) == (True, 1, 1)


def test_a_test_that_needs_its_first_run_is_not_flaky_on_the_base_either(repo):
    files = {"cart.py": NO_FOLDER, "test_cart.py": suite(test_a="save()", test_b="log()")}
    with checking(repo, files) as subject:
        evidence = subject.prove({"cart.py": SETTINGS})
    assert (evidence.mended, evidence.flaky) == (("test_cart.T.test_a",), ())
    assert evidence.hunks == Hunks(held=1)


def test_what_one_hunks_failure_left_at_home_does_not_hold_the_next(repo):
    test = suite(test_a="not FOLDER.mkdir() and total([]) == 0 and not FOLDER.rmdir()")
    with checking(repo, CART | {"cart.py": BUGGY + SETTINGS}) as subject:
        evidence = subject.prove({"cart.py": FIXED + SETTINGS + "TAX = 1\n", "test_a.py": test})
    assert (evidence.proven, evidence.hunks.held, len(evidence.hunks.loose)) == (True, 1, 1)


def test_a_repair_is_not_blamed_for_a_test_that_needs_the_one_before_it(repo):
    ordered = suite(
        test_a="not setattr(unittest, 'ready', 1)", test_b="unittest.ready and total([]) < 2"
    )
    with checking(repo, CART | {"test_order.py": ordered}) as subject:
        first = subject.check({"cart.py": BUGGY.replace("+ 1", "+ 2")})
        repaired = subject.check({"cart.py": FIXED})
    assert first.failures == ("test_order.T.test_b",)
    assert (repaired.verdict, repaired.flaky) == ("passed", ())


def test_a_test_that_skips_itself_once_is_flaky_and_not_lost(repo):
    with checking(repo, counting(test_net="runs('net') != 2 or self.skipTest('')")) as subject:
        evidence = subject.check({"cart.py": FIXED})
    assert (evidence.verdict, evidence.flaky) == ("passed", ("test_count.T.test_net",))


@pytest.mark.parametrize(
    ("base", "verdict"), [(BUGGY, "failing"), (FIXED, "passed")], ids=["new", "old"]
)
def test_a_failure_that_only_moves_between_rows_is_not_flaky_unless_it_is_old(repo, base, verdict):
    test = """from cart import total
import unittest
class T(unittest.TestCase):
    def test_row(self):
        assert self.row or total([]) == 1
def load_tests(*_):
    tests, first = [T("test_row"), T("test_row")], runs(f"order{total([])}") % 3 == 1
    tests[0].row, tests[1].row = first, 1 - first
    return unittest.TestSuite(tests)
"""
    with checking(repo, CART | {"cart.py": base, "test_rows.py": COUNTER + test}) as subject:
        evidence = subject.check({"cart.py": FIXED + "\n"})
    assert (evidence.verdict, bool(evidence.flaky)) == (verdict, verdict == "passed")


@pytest.mark.parametrize(
    ("last", "verdict", "flaky"), [(4, "failing", 0), (0, "passed", 2)], ids=["fault", "flakes"]
)
def test_a_third_run_decides_where_two_fail_in_different_tests(repo, last, verdict, flaky):
    # Each test's second run is the change's first. Only `test_a` then runs by itself too.
    files = counting(
        test_a="runs('a') != 2", test_b="runs('b') != 3", test_c=f"runs('c') != {last}"
    )
    with checking(repo, files) as subject:
        evidence = subject.check({"cart.py": FIXED})
    assert (evidence.verdict, len(evidence.flaky)) == (verdict, flaky)


def test_a_flake_on_the_base_does_not_excuse_breaking_the_test(repo):
    with checking(repo, counting(test_net="runs('net') > 1 and total([]) == 1")) as subject:
        evidence = subject.check({"cart.py": FIXED} | NEW_TEST)
    assert evidence.failures == ("test_count.T.test_net",)


def test_a_test_that_only_passes_by_itself_is_not_flaky(repo):
    spoils = {"test_a.py": suite(test_spoils="not setattr(unittest, 'spoilt', 1)")}
    with checking(repo, counting(test_clean="not hasattr(unittest, 'spoilt')")) as subject:
        evidence = subject.check(spoils)
    assert (evidence.failures, evidence.flaky) == (("test_count.T.test_clean",), ())


def test_a_test_that_needs_the_one_before_it_proves_nothing(repo):
    files = CART | {"test_a.py": suite(test_first="not setattr(unittest, 'ready', 1)")}
    with checking(repo, files) as subject:
        evidence = subject.prove({"cart.py": FIXED, "test_z.py": suite(test_z="unittest.ready")})
    assert (evidence.verdict, evidence.proven, evidence.hunks) == ("passed", None, None)


@pytest.mark.parametrize(("expected", "proven"), [("new", True), ("", False)])
def test_a_failure_that_tape_only_counts_is_proof(repo, expected, proven):
    tape = """passed=0 failed=0
    for t in tests/*; do
      if grep -q "$(cat $t)" value.c; then passed=$((passed+1)); else failed=$((failed+1)); fi
    done
    printf '# tests %s\\n# pass  %s\\n# fail  %s\\n' $((passed+failed)) $passed $failed
    exit $failed"""
    files = {"tape.sh": tape, "value.c": "old\n", "tests/old": "old"}
    with checking(repo, files, test="sh tape.sh") as subject:
        evidence = subject.prove({"value.c": "old new\n", "tests/new": expected})
    assert (evidence.verdict, evidence.proven) == ("passed", proven)


def test_a_test_of_a_new_module_needs_it_but_one_that_never_runs_does_not(repo):
    module = {"tax.py": "RATE = 20\n"}
    with checking(repo, CART) as subject:
        runs = subject.prove(module | {"test_tax.py": "import tax\n" + suite(test_tax="tax.RATE")})
        never = subject.prove(module | {"test_tax.py": "import tax\n" + suite(tax="tax.RATE")})
    assert (runs.proven, runs.unstarted, runs.proving, never.proven) == (True, True, (), None)


@pytest.mark.parametrize(("wanted", "proven"), [("pad\nink\n", True), ("ink\n", None)])
def test_an_install_that_stops_the_old_tree_proves_nothing(repo, wanted, proven):
    # As nox does, the command starts no test if it would have to fetch a package.
    test = "echo nox && ! grep -vxFf installed requirements.txt && python -m unittest"
    files = CART | {"requirements.txt": "pad\n", ".gitignore": "installed\n"}
    change = {"tax.py": "RATE = 20\n", "test_tax.py": "import tax\n" + suite(test_tax="tax.RATE")}
    setup = "echo pip && cp requirements.txt installed"
    with checking(repo, files, setup=setup, test=test) as subject:
        evidence = subject.prove(change | {"requirements.txt": wanted})
    assert (evidence.verdict, evidence.proven) == ("passed", proven)


def test_an_exit_on_import_is_fed_back_with_the_tests_that_it_took_away(repo):
    with checking(repo, CART, test="python -m unittest test_cart") as subject:
        evidence = subject.check({"cart.py": FIXED + "raise SystemExit(0)\n"})
    assert (evidence.verdict, evidence.lost) == ("failing", ("test_cart.T.test_label",))
    assert "missing or skipped:\ntest_cart.T.test_label" in feedback(evidence)


def test_each_hunk_of_code_is_undone_and_comments_and_docs_are_not(repo, monkeypatch):
    old = BUGGY + "\n\ndef tax():\n    return 1\n\n\ndef fee():\n    return 1\n"
    new = "# A cart.\n" + old.replace(" + 1", "").replace(
        "tax():\n    return 1", "tax():\n    return 2"
    )
    new = new.replace("fee():\n", 'fee():\n    """The fee."""\n')
    change = NEW_TEST | {"cart.py": new, "README.md": "A cart.\n"}
    with checking(repo, CART | {"cart.py": old}) as subject:
        assert subject.prove(change).hunks == Hunks(held=1, loose=("cart.py:11",))
        monkeypatch.setattr(undoing, "SECONDS", 0)
        assert subject.prove(change).hunks.untried


def test_a_linter_that_crashes_or_may_have_stopped_is_not_excused(repo):
    lint = "test -f crash && python -c 1/0; echo 'cart.py:1: old problem' && false"
    with checking(repo, CART, lint=lint) as subject:
        stopped = subject.check({"cart.py": FIXED})
        crashed = subject.check({"crash": ""})
    assert (stopped.verdict, crashed.verdict) == ("untested", "failing")
    assert "may have stopped" in stopped.reason
    assert "fails in a new way" in crashed.reason


def test_a_failure_is_not_flaky_where_a_sandbox_brings_no_report_back(repo, tmp_path):
    class Remote:
        def run(self, command, directory, *, timeout, network):
            there = shutil.copytree(directory, tmp_path / "there", symlinks=True)
            done = subprocess.run(command, shell=True, cwd=there, env=host_env())
            shutil.rmtree(there)
            return Result(done.returncode, "")

    with checking(repo, CART, using=Remote()) as subject:
        evidence = subject.check({"cart.py": BUGGY.replace("'cart'", "'bag'")})
    assert (evidence.verdict, evidence.flaky) == ("failing", ())


@pytest.mark.parametrize("start", ["cd . &&", "timeout 60 env"])
def test_hunks_are_undone_although_the_command_sets_pythonpath(repo, start):
    command = f"{start} PYTHONPATH=. {sys.executable} -m unittest"
    with checking(repo, CART, test=command) as subject:
        evidence = subject.prove(NEW_TEST | {"cart.py": FIXED})
    assert (evidence.hunks, evidence.after.command) == (Hunks(held=1), command)


def test_the_proof_says_whether_its_test_is_new_or_edited(repo):
    edited = {"test_cart.py": suite(test_label="total([1]) == 1")}
    with checking(repo, CART) as subject:
        proofs = [subject.prove(tests | {"cart.py": FIXED}) for tests in (NEW_TEST, edited)]
    assert [(each.proven, each.edited) for each in proofs] == [(True, False), (True, True)]


ROWS = """import unittest, cart
class Rows(unittest.TestCase):
    def test_rows(self):
        for row in cart.ROWS + [7]:
            with self.subTest(row): pass
"""


def test_a_subtest_that_vanishes_is_lost_unless_its_file_loses_a_line(repo):
    with checking(repo, CART | {"cart.py": BUGGY + "ROWS = [1]", "test_rows.py": ROWS}) as subject:
        by_source = subject.check({"cart.py": BUGGY + "ROWS = []"})
        openly = subject.check({"test_rows.py": ROWS.replace(" + [7]", "")})
    name = "test_rows.Rows.test_rows (1 subtest)"
    assert (by_source.verdict, by_source.lost) == ("failing", (name,))
    assert (openly.verdict, openly.removed) == ("passed", (name,))


def test_a_new_table_does_not_hide_tests_that_the_source_takes_from_a_count(repo):
    table = suite(test_0="1") + "for n in {}: setattr(T, f'test_{{n}}', T.test_0)\n"
    files = CART | {"cart.py": BUGGY + "ROWS = [1]", "test_rows.py": table.format("ROWS")}
    with checking(repo, files, test="python -E -m unittest") as subject:
        evidence = subject.check(
            {"cart.py": FIXED + "ROWS = []", "test_z.py": table.format([1, 2])}
        )
    assert evidence.reason == "1 test that passed before no longer ran."


def test_a_line_about_no_tests_is_quoted_where_nothing_was_counted(repo):
    with checking(repo, CART, test="echo 'No tests found in docs'; echo fine") as subject:
        evidence = subject.check({"cart.py": FIXED})
    assert evidence.verdict == "untested"
    assert "printed `No tests found in docs`, and no test could be counted" in evidence.reason


@pytest.mark.parametrize(
    ("first", "verdict"), [("true", "untested"), ("cp cart.py dist", "passed")]
)
def test_tests_that_use_a_build_from_before_the_change_say_nothing_of_it(repo, first, verdict):
    setup = "mkdir -p dist && cp cart.py test_cart.py dist"
    test = f"{first} && cd dist && python -m unittest"
    with checking(repo, CART | {".gitignore": "dist\n"}, setup=setup, test=test) as subject:
        evidence = subject.check({"cart.py": FIXED})
    assert evidence.verdict == verdict
    assert ("`dist`, which was built before" in evidence.reason) == (verdict == "untested")


@pytest.mark.parametrize(
    ("test", "verdict"), [("node made.js", "untested"), ("node made.js && node cart.js", "passed")]
)
def test_what_an_install_script_made_of_the_old_source_says_nothing_of_it(repo, test, verdict):
    hook = "cp cart.js made.js"
    manifest = json.dumps({"scripts": {"postinstall": hook}})
    files = {"package.json": manifest, "cart.js": "1", ".gitignore": "made.js\n"}
    with checking(repo, files, setup=hook, test=test) as subject:
        evidence = subject.check({"cart.js": "2"})
    assert evidence.verdict == verdict
    assert (f"the install's `{hook}` made" in evidence.reason) == (verdict == "untested")


@pytest.mark.parametrize(
    ("builds", "first", "verdict"),
    [
        ("ext_modules", "true", "untested"),
        ("ext_modules", "grep -q int fast.c", "passed"),
        ("py_modules", "true", "passed"),
    ],
)
def test_an_extension_that_was_compiled_before_the_change_is_not_tested(
    repo, builds, first, verdict
):
    files = CART | {"setup.py": f"setup({builds}=[])", "fast.c": "int a;\n"}
    with checking(repo, files, test=f"{first} && python -m unittest") as subject:
        evidence = subject.check(NEW_TEST | {"cart.py": FIXED, "fast.c": "int b;\n"})
    assert evidence.verdict == verdict
    assert ("the module that `setup.py` compiles" in evidence.reason) == (verdict == "untested")


@pytest.mark.parametrize(
    ("first", "path", "verdict"),
    [
        ("true", "src/fast/__init__.py", "untested"),
        ("python src/fast/__init__.py", "src/fast/__init__.py", "passed"),
        ("true", "release.py", "passed"),
    ],
)
def test_python_code_that_was_installed_with_an_extension_is_not_tested(repo, first, path, verdict):
    files = CART | {"pyproject.toml": "[tool.maturin]", path: "A = 1\n"}
    with checking(repo, files, test=f"{first} && python -m unittest") as subject:
        evidence = subject.check({path: "A = 2\n"})
    assert evidence.verdict == verdict
    assert ("an installed copy" in evidence.reason) == (verdict == "untested")


def test_a_line_that_moves_is_one_change(repo):
    old = "def total(prices):\n    extra = 1\n    list(prices)\n    return sum(prices) + extra\n"
    new = old.replace("    extra = 1\n", "").replace("    return", "    extra = 1\n    return")
    new = new.replace("(prices) + extra", "(prices) * extra")
    with checking(repo, {"cart.py": old, "test_cart.py": suite(test_a="1")}) as subject:
        assert subject.prove(NEW_TEST | {"cart.py": new}).hunks == Hunks(held=1)


def test_a_line_that_one_function_loses_is_not_held_by_its_like_in_another(repo):
    line = "    prices = list(prices)\n"
    other = f"\ndef first(prices):\n{line}    return prices[0]\n"
    old = f"def total(prices):\n    return sum(prices) + 1\n{other}"
    new = f"def total(prices):\n{line}    return sum(prices)\n{other.replace(line, '')}"
    with checking(repo, {"cart.py": old, "test_cart.py": suite(test_a="1")}) as subject:
        hunks = subject.prove(NEW_TEST | {"cart.py": new}).hunks
    assert hunks == Hunks(held=1, loose=("cart.py:6",))


@pytest.mark.parametrize(
    ("path", "text", "is_code"),
    [
        ("a.tsx", "const a = <p>See http://a.example/OLD</p>;\n", True),
        ("a.jsx", "const a = <p>src/*.js\n{OLD}</p>;\n/** A. */\n", True),
        ("a.go", "package a\n\n//go:embed OLD\nvar a string\n", True),
        ("a.go", 'package a\n\n// int OLD;\nimport "C"\n', True),
        ("a.sh", "#!/bin/OLD\necho\n", True),
        ("a.go", 'package a\n\nimport "C"\n\n// OLD\n', False),
        ("a.jsx", "const a = <p>{/* OLD */}</p>; // OLD\n", False),
    ],
)
def test_code_that_looks_like_a_comment_is_a_change(path, text, is_code):
    old, new = (undoing._code(path, File(t.encode())) for t in (text, text.replace("OLD", "NEW")))
    assert (old != new) == is_code


def test_an_example_in_a_file_of_data_proves_the_change_although_the_names_shift(repo):
    examples = suite(test_a="1") + (
        "for n, line in enumerate(open('tests/examples.txt')):\n"
        "    setattr(T, f'test_{n}', lambda self, line=line: self.assertTrue(eval(line)))\n"
    )
    files = {"cart.py": BUGGY, "test_cart.py": examples, "tests/examples.txt": "label()\n"}
    with checking(repo, files) as subject:
        evidence = subject.prove(
            {"cart.py": FIXED, "tests/examples.txt": "not total([])\nlabel()\n"}
        )
    assert (evidence.proving, evidence.hunks) == (("test_cart.T.test_0",), Hunks(held=1))


def test_a_hunk_is_not_held_just_because_the_code_does_not_load_without_it(repo):
    fee = "def fee():\n    try:\n        a = 1\n\n        return a\n    finally:\n        pass\n"
    old = "def fee():\n    a = 1\n\n    return a\n"
    tests = {"test_tax.py": "import fee, tax\n" + suite(test_tax="1")}
    with checking(repo, CART | {"fee.py": old}) as subject:
        evidence = subject.prove(tests | {"fee.py": fee, "tax.py": "RATE = 20\n"})
    assert evidence.hunks == Hunks(loose=("fee.py:2",), needed=("tax.py:1",))


def test_a_fix_that_goes_along_with_the_tests_is_not_said_to_be_needless(repo):
    helper = {"testing/sums.py": BUGGY}
    uses_it = {"test_sum.py": "from testing import sums\n" + suite(test_sum="not sums.total([])")}
    with checking(repo, CART | helper) as subject:
        evidence = subject.prove(uses_it | {"testing/sums.py": FIXED})
    assert (evidence.verdict, evidence.proven) == ("passed", None)


def test_a_failing_test_that_is_put_right_is_not_said_to_pass_without_the_change(repo):
    with checking(repo, CART | NEW_TEST) as subject:
        evidence = subject.prove({"test_sum.py": suite(test_sum="total([1]) == 2")})
    assert (evidence.mended, evidence.proven) == (("test_sum.T.test_sum",), None)


def test_a_bug_that_an_old_test_now_shows_is_not_said_to_be_unreproduced(repo):
    old = "WANT = 2\n" + suite(test_a="total([1]) == WANT")
    golden = suite(test_b="label() == open('tests/label.txt').read()")
    files = {"cart.py": BUGGY, "test_a.py": old, "test_b.py": golden, "tests/label.txt": "cart"}
    idle = {"test_idle.py": suite(test_idle="1")}
    with checking(repo, files) as subject:
        table = subject.prove(idle | {"cart.py": FIXED, "test_a.py": old.replace("2", "1")})
        data = subject.prove(
            idle | {"cart.py": BUGGY.replace("'cart'", "'bag'"), "tests/label.txt": "bag"}
        )
    assert (table.proving, table.hunks) == (("test_a.T.test_a",), Hunks(held=1))
    assert (data.verdict, data.proven) == ("passed", None)


def test_a_new_row_proves_the_change_beside_one_that_fails_on_the_base_too(repo):
    table = "import pytest\nfrom cart import *\nROWS = [[label], [id]]\ndef test_a(): pass\n"
    table += "@pytest.mark.parametrize('row', ROWS)\ndef test_row(row): assert row[0]()\n"
    longer = table.replace("[id]", "[lambda: not total([])], [id]")
    test = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest"
    with checking(repo, {"cart.py": BUGGY, "test_a.py": table}, test=test) as subject:
        evidence = subject.prove({"cart.py": FIXED, "test_a.py": longer})
    assert (evidence.excused, evidence.proving, evidence.hunks) == (
        ("test_a.py::test_row[row2]",),
        ("test_a.py::test_row[row1]",),
        Hunks(held=1),
    )


def test_mending_a_crash_does_not_hide_a_skip_further_on(repo):
    tests = suite(test_a="total([])", test_b="label() or self.skipTest('')")
    files = {
        "cart.py": BUGGY.replace("sum(prices)", "__import__('os')._exit(3)"),
        "test_a.py": tests,
    }
    with checking(repo, files) as subject:
        evidence = subject.check({"cart.py": BUGGY.replace("'cart'", "''")})
    assert (evidence.verdict, evidence.lost) == ("failing", ("test_a.T.test_b",))


def test_a_flaky_failure_in_junit_xml_is_not_mended(repo):
    script = """echo -n x >> ~/.hex
[ $(cat ~/.hex) = x ] && net='<failure/>'
echo "<testsuite><testcase name='old'><failure/></testcase><testcase name='net'>$net</testcase>
<testcase name='a'/><testcase name='b'/></testsuite>" > out.xml
"""
    with checking(repo, {"run.sh": script}, test="bash run.sh") as subject:
        tree, evidence = subject.checker.check(subject.tree({"cart.py": FIXED}))
        assert subject.checker.dropped(tree) == {}
    assert (evidence.verdict, evidence.mended, evidence.flaky) == ("untested", (), ("net",))


def test_a_test_that_counts_against_the_change_is_not_also_named_as_flaky(repo):
    with checking(repo, counting(test_net="runs('net') > 1 and total([])")) as subject:
        evidence = subject.check({"cart.py": FIXED})
    assert (evidence.failures, evidence.flaky) == (("test_count.T.test_net",), ())


BY_VARIABLE = """const { describe, it } = require("node:test"), assert = require("assert");
describe("total", () => {
  it("written", () => assert.fail());
  for (const name of ["small"]) {
    it(name, () => {
      assert.equal(1, 2);
    });
  }
});
describe("tax", () => {
  for (const name of ["low"]) {
    it(name, () => assert.fail());
  }
});
"""


def test_an_edited_test_with_a_variable_for_a_title_is_not_excused(repo):
    need("node")
    with checking(repo, {"a.test.js": BY_VARIABLE}, test="node --test") as subject:
        evidence = subject.check({"a.test.js": BY_VARIABLE.replace("1, 2", "1, 3")})
    assert evidence.failures == ("a.test.js > total > small",)


def test_tests_that_gpte_leaves_out_are_not_counted_as_skipped(repo):
    need("vitest")
    old = 'import { it } from "vitest";\nit("old", () => {});\n'
    new = old + 'it("new", () => import("./cart.js").then((cart) => cart.tax()));\n'
    with checking(repo, {"a.test.js": old, "cart.js": ""}, test="vitest run") as subject:
        evidence = subject.prove({"a.test.js": new, "cart.js": "export const tax = () => 1;\n"})
    assert (evidence.alone.failed, evidence.alone.skipped) == (1, 0)


def test_an_old_failure_for_want_of_a_package_is_not_excused(repo):
    files = CART | {"test_export.py": suite(test_export="__import__('no_such_package')")}
    with checking(repo, files) as subject:
        evidence = subject.prove(NEW_TEST | {"cart.py": FIXED})
    assert evidence.verdict == "untested"
    assert "test_export` cannot import what it needs" in evidence.reason
