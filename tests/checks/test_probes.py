"""Each probe, in its real runner. `benchmarks/verdict_grid.py` tries many more shapes."""

import subprocess
import sys
from pathlib import Path

import pytest

from bot.checks import probing
from bot.checks.cases import is_unreachable
from bot.checks.probing import FOLDER, PRELUDE, Selection, install_probes, read_probes
from tests.checks.dialects import DIALECTS, Shop, Spec
from tests.checks.projects import host_env
from tests.programs import need

SHOP = Shop(
    a=(Spec("old", "tax", 0), Spec("tax", "tax", 20), Spec("off", "tax", 20, "skipped")),
    b=(Spec("heavy", "shipping", 15), Spec("db", "tax", 20, "server")),
)


def probe(folder, files, command, *, keep_going=True, only=None):
    """The exit code, and the sessions."""
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    subprocess.run(["rm", "-rf", folder / ".git"], check=True)
    install_probes(folder, keep_going=keep_going, only=only)
    env = host_env(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", PRELUDE + command], cwd=folder, env=env)
    return done.returncode, read_probes(folder)[0]


def results(sessions):
    cases = (case for session in sessions for case in session.cases)
    return {case.title.lower().removeprefix("test").strip("_"): case for case in cases}


@pytest.mark.parametrize("runner", DIALECTS)
def test_a_probe_names_every_test_keeps_going_and_picks_tests_out(tmp_path, runner):
    dialect, folder = DIALECTS[runner], tmp_path / "a shop"
    need(dialect.program.split()[0])
    flags = f"{dialect.quiet} {dialect.fail_fast}"
    command = f"{dialect.command(flags=flags)} >/dev/null && touch reached"
    code, sessions = probe(folder, dialect.write(SHOP), command)
    found = results(sessions)
    assert {name: case.status for name, case in found.items()} == {
        "old": "failed",
        "tax": "passed",
        "off": "skipped",
        "heavy": "passed",
        "db": "failed",
    }
    assert [name for name, case in found.items() if case.unreachable] == ["db"]
    assert (code, (folder / "reached").exists()) == (0, True)
    assert all(session.ended for session in sessions)

    code, sessions = probe(folder, {}, dialect.command(), only=Selection.of([found["heavy"]]))
    ran = [name for name, case in results(sessions).items() if case.status != "skipped"]
    assert (code, ran) == (0, ["heavy"])


def test_unless_it_is_to_keep_going_a_runner_stops_and_fails_as_it_would(tmp_path):
    files = DIALECTS["unittest"].write(SHOP)
    code, (session,) = probe(tmp_path, files, "python -m unittest -f", keep_going=False)
    assert (code, session.ended, list(results([session]))) == (1, False, ["off", "old"])


def test_a_probe_gets_through_tox_and_a_makefile_that_sets_its_variable(tmp_path):
    need("tox")
    files = DIALECTS["unittest"].write(SHOP) | {
        "tox.ini": "[tox]\nno_package = true\n[testenv]\nallowlist_externals = make\n"
        "commands = make\nset_env = PYTHONPATH = .\n",
        "Makefile": "test:\n\tPYTHONPATH=. python -m unittest\n",
    }
    code, sessions = probe(tmp_path, files, "VIRTUALENV_NO_SEED=1 tox --no-list-dependencies")
    assert (code, len(results(sessions))) == (0, 5)


def test_a_runner_that_a_test_starts_is_left_alone(tmp_path):
    outer = f"""import subprocess, unittest
class T(unittest.TestCase):
    def test_outer(self):
        assert subprocess.run([{sys.executable!r}, "-m", "unittest", "a.test_a"]).returncode == 1
"""
    files = DIALECTS["unittest"].write(SHOP) | {"outer.py": outer}
    _, sessions = probe(tmp_path, files, "python -m unittest outer")
    assert {name: case.status for name, case in results(sessions).items()} == {"outer": "passed"}


def test_the_projects_own_sitecustomize_still_runs(tmp_path):
    files = {"own/sitecustomize.py": "open('ran', 'w')"}
    probe(tmp_path, files, "PYTHONPATH=own python -c pass")
    assert (tmp_path / "ran").exists()


def test_pytest_tells_fixtures_subtests_and_an_exit_apart(tmp_path):
    text = """import pytest
@pytest.fixture
def broken():
    raise KeyError
def test_fixture(broken): pass
def test_rows(subtests):
    for n in (0, 1):
        with subtests.test(n=n):
            assert n
@pytest.mark.xfail
def test_expected(): assert 0
def test_exit(): pytest.exit("done", 0)
"""
    _, (session,) = probe(tmp_path, {"test_a.py": text, "test_b.py": "import nope"}, "pytest")
    assert not session.ended
    assert [(case.name, case.status) for case in session.cases] == [
        ("test_b.py", "blocked"),
        ("test_a.py::test_fixture", "blocked"),
        ("test_a.py::test_rows (n=0)", "failed"),
        ("test_a.py::test_expected", "skipped"),
    ]


@pytest.mark.parametrize("command", ["pytest", "python -m unittest"])
def test_each_failure_of_a_test_with_subtests_has_its_own_name(tmp_path, command):
    text = """import unittest
class T(unittest.TestCase):
    def test_rows(self):
        for n in (1, 0, 1):
            with self.subTest():
                assert n
        assert 0
"""
    _, (session,) = probe(tmp_path, {"test_a.py": text}, command)
    failures = [case.variant for case in session.cases if case.fails]
    assert failures == [" (<subtest> 2)", ""]


@pytest.mark.parametrize("command", ["pytest", "python -m unittest"])
def test_a_skipped_subtest_is_named(tmp_path, command):
    text = """import unittest
class T(unittest.TestCase):
    def test_rows(self):
        for n in (0, 1):
            with self.subTest(n=n):
                if n: self.skipTest("off")
"""
    _, (session,) = probe(tmp_path, {"test_a.py": text}, command)
    assert [case.variant for case in session.cases if case.status == "skipped"] == [" (n=1)"]


def test_reports_that_are_links_pipes_or_nonsense_are_not_believed(tmp_path):
    (tmp_path / "secret").write_text('{"name": "x", "status": "passed"}\n')
    command = f"cd {FOLDER}/reports; ln -s ../../../secret json.a; mkfifo json.b; echo [ >json.c"
    _, sessions = probe(tmp_path, {}, command)
    assert [(session.cases, session.ended) for session in sessions] == [((), False)]


@pytest.mark.parametrize(
    ("runner", "flags", "files"),
    [
        (
            "pytest",
            "",
            {"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 1\n"},
        ),
        ("jest", """--coverage --coverageThreshold '{"./none.js": {"lines": 9}}'""", {}),
        (
            "vitest",
            "",
            {
                "vitest.config.mjs": "export default {test: {globalSetup: './end.mjs'}}",
                "end.mjs": "export function teardown() { process.exitCode = 1 }",
            },
        ),
        (
            "mocha",
            "--require ./end.cjs",
            {
                "end.cjs": "process.once('beforeExit', () => "
                "process.on('exit', () => process.exitCode = 3))"
            },
        ),
        (
            "cargo",
            "",
            {
                "tests/own.rs": "#[test]\nfn a() { unsafe { atexit(end) }; }\n"
                'extern "C" fn end() { std::process::abort() }\n'
                'unsafe extern "C" { fn atexit(f: extern "C" fn()) -> i32; }\n'
            },
        ),
    ],
)
def test_keeping_going_hides_no_failure_that_is_not_a_test(tmp_path, runner, flags, files):
    dialect = DIALECTS[runner]
    need(dialect.program.split()[0])
    code, sessions = probe(tmp_path, dialect.write(SHOP) | files, dialect.command(flags=flags))
    assert results(sessions)["old"].status == "failed"
    assert code != 0


def test_the_workers_of_xdist_keep_going_and_are_not_started_for_a_few_tests(tmp_path):
    # With the usual temporary folder, it would spend minutes on erasing those of earlier runs.
    command = "python -m pytest -p xdist.plugin -n 1 -x --basetemp=.tmp"
    code, sessions = probe(tmp_path, DIALECTS["pytest"].write(SHOP), command)
    found = results(sessions)
    assert (code, len(found), sessions[0].ended) == (0, 5, True)
    code, sessions = probe(tmp_path, {}, command, only=Selection.of([found["heavy"]]))
    assert (code, list(results(sessions))) == (0, ["heavy"])


def test_a_few_tests_are_picked_from_a_suite_like_djangos_parallel_one(tmp_path):
    text = """import unittest
class T(unittest.TestCase):
    def test_a(self): pass
    def test_b(self): pass
class Parallel(unittest.TestSuite):
    subsuites = [unittest.defaultTestLoader.loadTestsFromTestCase(T)]
    def run(self, result): self.subsuites[0].run(result)
unittest.TextTestRunner().run(Parallel())
"""
    only = Selection(frozenset({("run.py", "test_b")}))
    _, sessions = probe(tmp_path, {"run.py": text}, "python run.py", only=only)
    assert list(results(sessions)) == ["b"]


def test_a_failure_in_one_of_djangos_workers_can_be_sent_back():
    script = """
import pickle, unittest, gpte_unittest, copyreg, sys, types
copyreg.pickle(types.TracebackType, gpte_unittest.reduce_traceback)
def setUp(): 1 / 0
try: setUp()
except Exception: error = pickle.loads(pickle.dumps(sys.exc_info()))
result = unittest.TestResult()
result.addError(unittest.FunctionTestCase(setUp), error)
print(gpte_unittest.was_setting_up(error), result.errors[0][1])
"""
    folder = Path(probing.__file__).with_name("probes") / "python"
    said = subprocess.check_output([sys.executable, "-Bc", script], cwd=folder, text=True)
    assert said.startswith("True Traceback")
    assert "line 4, in setUp" in said


JEST_29 = """\
it.failing("plain", () => {});
it("about it.failing", () => {});
it.failing.each([
  [1],
])("row", () => {});
it.each([
  [1],
])("other row", () => {});
"""
HAND_TO_JESTS_PROBE = """\
const probe = require(process.env.GPTE_PROBES + "/node_modules/jest.cjs");
probe.attach(process.cwd() + "/jest/bin/jest.js");
const facts = { ancestorTitles: [], status: "passed", failureMessages: [] };
const located = process.argv.includes("--testLocationInResults=true");
const test = (line) => ({ ...facts, title: `${line}`, location: located ? { line } : null });
probe({ testResults: [{ testFilePath: "a.test.js", testResults: [1, 2, 5, 8].map(test) }] });
"""
HAND_TO_NODES_PROBE = """\
const facts = { nesting: 0, details: {} };
const test = (name, more) => ({ type: "test:pass", data: { name, ...facts, ...more } });
const events = [test("a", { expectFailure: true }), test("b")];
require(process.env.GPTE_PROBES + "/node_modules/builtin.cjs")(events).next();
"""


@pytest.mark.parametrize(
    ("script", "statuses"),
    [
        (HAND_TO_JESTS_PROBE, ["skipped", "passed"] * 2),
        (HAND_TO_NODES_PROBE, ["skipped", "passed"]),
    ],
    ids=["jest 29", "node 24"],
)
def test_an_expected_failure_is_no_pass(tmp_path, script, statuses):
    """The results are shaped as by these versions, which need not be the installed ones."""
    need("node")
    files = {"jest/package.json": '{"version": "29.7.0"}', "a.test.js": JEST_29, "run.cjs": script}
    _, (session,) = probe(tmp_path, files, "node run.cjs", keep_going=False)
    assert [case.status for case in session.cases] == statuses


def test_a_failure_has_one_error_whether_or_not_jest_runs_it_in_a_worker(tmp_path):
    need("node")
    stacks = '["Error: no\\n    at runTest (r.js)" + "\\n    at worker (w.js)".repeat(line)]'
    script = HAND_TO_JESTS_PROBE.replace("title:", f"failureMessages: {stacks}, title:")
    files = {"jest/package.json": '{"version": "30.0.0"}', "run.cjs": script}
    _, (session,) = probe(tmp_path, files, "node run.cjs")
    assert {case.error for case in session.cases} == {"Error: no"}


def test_jest_tells_of_a_server_out_of_reach_although_its_message_does_not(tmp_path):
    need("node")
    errors = """...{
      1: { failureMessages: ["AggregateError: "], failureDetails: [{ code: "ECONNREFUSED" }] },
      2: { failureMessages: ["TypeError: fetch failed"], failureDetails: [{}] },
      5: { failureMessages: ["thrown: null"], failureDetails: [null] },
    }[line], title:"""
    script = HAND_TO_JESTS_PROBE.replace("title:", errors)
    files = {"jest/package.json": '{"version": "30.0.0"}', "run.cjs": script}
    _, (session,) = probe(tmp_path, files, "node run.cjs")
    assert [case.unreachable for case in session.cases] == [True, True, False, False]


def test_vitests_copy_of_an_error_without_a_message_is_reported(tmp_path):
    need("node")
    script = """
    const { begin, messageOf } = require(process.env.GPTE_PROBES + "/node_modules/report.cjs");
    const error = { message: "", code: "ECONNREFUSED", toString: "Function<toString>" };
    begin("vitest").add("failed", "a.test.js", ["a"], messageOf(error));
    """
    _, (session,) = probe(tmp_path, {"run.cjs": script}, "node run.cjs")
    assert [case.unreachable for case in session.cases] == [True]


MOCKS_PATHS = """import unittest
from unittest import mock

class Test(unittest.TestCase):
    def setUp(self):
        patch = mock.patch("os.path.relpath", return_value="/mocked")
        patch.start()
        self.addCleanup(patch.stop)

    def test_wrong(self):
        self.fail()
"""


def test_a_pytest_failure_is_reported_while_a_fixture_mocks_paths(tmp_path):
    test = "def test_wrong(monkeypatch):\n"
    test += "    monkeypatch.setattr('os.path.join', lambda *_: '/mocked')\n    assert False\n"
    _, (session,) = probe(tmp_path, {"test_a.py": test}, "python -m pytest --tb=native")
    assert [(case.file, case.status) for case in session.cases] == [("test_a.py", "failed")]


def test_a_unittest_failure_keeps_its_file_while_paths_are_mocked(tmp_path):
    _, (session,) = probe(tmp_path, {"test_a.py": MOCKS_PATHS}, "python -m unittest")
    assert [(case.file, case.status) for case in session.cases] == [("test_a.py", "failed")]


def test_mocha_is_read_while_the_file_system_is_mocked_and_whatever_is_thrown(tmp_path):
    need("mocha")
    test = """const [binding, path] = [process.binding("fs"), require("path")];
    const [{ writeString }, { resolve }] = [binding, path];
    beforeEach(() => {
      binding.writeString = () => { throw new Error("EBADF"); };
      path.resolve = () => "/mocked";
    });
    afterEach(() => { binding.writeString = writeString; path.resolve = resolve; });
    it("right", () => {});
    it("wrong", () => { throw Object.assign(new Error(), { code: Object.create(null) }); });
    """
    code, (session,) = probe(tmp_path, {"test/a.js": test}, "mocha -R json | cat")
    found = [(case.name, case.status) for case in session.cases]
    assert found == [("test/a.js > right", "passed"), ("test/a.js > wrong", "failed")]
    assert (code, session.ended) == (0, True)


def test_mocha_is_read_to_its_end_if_mock_fs_is_never_restored(tmp_path):
    need("mocha")
    test = """const binding = process.binding("fs"), { writeString } = binding;
    binding.writeString = (...all) => {
      if (binding._mockedBinding) throw new Error("EBADF");
      return writeString.apply(binding, all);
    };
    it("mocks", () => { binding._mockedBinding = {}; });
    it("is still mocked", () => { if (!binding._mockedBinding) throw new Error(); });
    """
    code, (session,) = probe(tmp_path, {"test/a.js": test}, "mocha | cat")
    assert [case.status for case in session.cases] == ["passed", "passed"]
    assert (code, session.ended) == (0, True)


def test_a_mocha_failure_is_not_written_to_a_mocked_file_of_the_reports_number(tmp_path):
    need("mocha")
    test = """const binding = process.binding("fs"), { fstat, writeString } = binding;
    binding.fstat = (number, ...rest) => fstat(binding._mockedBinding ? 0 : number, ...rest);
    binding.writeString = (...all) => (binding._mockedBinding ? 1 : writeString(...all));
    after(() => { delete binding._mockedBinding; });
    it("leaves files open", () => { binding._mockedBinding = {}; throw new Error(); });
    """
    _, (session,) = probe(tmp_path, {"test/a.js": test}, "mocha | cat")
    assert [case.status for case in session.cases] == ["failed"]


def test_a_node_test_that_skips_itself_and_then_throws_has_failed(tmp_path):
    need("node")
    test = """const { test } = require("node:test");
    test("goes on", (t) => { t.skip(); throw new Error(); });
    test("returns", (t) => t.skip());
    test("to do", (t) => { t.todo(); throw new Error(); });
    """
    _, (session,) = probe(tmp_path, {"a.test.js": test}, "node --test")
    assert [case.status for case in session.cases] == ["failed", "skipped", "skipped"]


def test_a_skip_in_pytests_teardown_does_not_undo_a_failure(tmp_path):
    test = "import pytest\ndef teardown_function(): pytest.skip()\ndef test_a(): assert False\n"
    _, (session,) = probe(tmp_path, {"test_a.py": test}, "python -m pytest")
    assert [case.status for case in session.cases] == ["failed"]


def test_a_teardown_that_fails_after_its_unittest_is_not_a_second_test(tmp_path):
    test = """import unittest
class T(unittest.TestCase):
    def tearDown(self): self.made.clear()
    def test_a(self): self.made = [1 / 0]
"""
    _, (session,) = probe(tmp_path, {"test_a.py": test}, "python -m unittest")
    assert [(case.variant, case.part) for case in session.cases] == [
        ("", False),
        (" (teardown)", True),
    ]


def test_a_mocha_test_that_fails_after_its_end_is_not_a_second_test(tmp_path):
    need("mocha")
    test = 'it("a", (done) => { done(); done(); }); it("a", () => { throw new Error(); });'
    _, (session,) = probe(tmp_path, {"test/a.js": test}, "mocha")
    assert [(case.status, case.part) for case in session.cases] == [
        ("passed", False),
        ("failed", True),
        ("failed", False),
    ]


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
def test_a_coroutine_that_unittest_never_awaits_has_not_passed(tmp_path, runner):
    test = """import asyncio, unittest
class Plain(unittest.TestCase):
    async def test_plain(self): 1 / 0
class Isolated(unittest.IsolatedAsyncioTestCase):
    async def test_isolated(self): pass
class Own(unittest.TestCase):
    def _callTestMethod(self, method): asyncio.run(method())
    async def test_own(self): pass
"""
    _, sessions = probe(tmp_path, {"test_a.py": test}, f"python -m {runner}")
    statuses = {title: case.status for title, case in results(sessions).items()}
    assert statuses == {"plain": "skipped", "isolated": "passed", "own": "passed"}


def test_no_test_passes_in_a_dry_run_of_mocha(tmp_path):
    need("mocha")
    files = {"test/a.js": 'it("a", () => { throw new Error(); });'}
    _, (session,) = probe(tmp_path, files, "mocha --dry-run")
    assert [case.status for case in session.cases] == ["skipped"]


HOOKS = """const fail = async () => { await null; throw new Error("no"); };
describe("a", () => { beforeEach(fail); it("setup", () => {}); });
describe("b", () => { afterEach(fail); it("both", fail); it("teardown", () => {}); });
it("body", fail);
"""


@pytest.mark.parametrize("command", ["jest --workerIdleMemoryLimit=1GB", "vitest run --globals"])
def test_a_hook_that_fails_after_an_await_is_told_from_its_test(tmp_path, command):
    need(command.split()[0])
    _, (session,) = probe(tmp_path, {"package.json": "{}", "a.test.js": HOOKS}, command)
    assert [(case.name.removeprefix("a.test.js > "), case.status) for case in session.cases] == [
        ("a > setup", "blocked"),
        ("b > both", "failed"),
        ("b > both (teardown)", "failed"),
        ("b > teardown", "failed"),
        ("body", "failed"),
    ]


@pytest.mark.parametrize(
    "error",
    [
        'Reached the max retries per request limit (which is 20). Refer to "maxRetriesPerRequest"',
        "Operation `users.findOne()` buffering timed out after 10000ms",
        "Can't reach database server at `localhost:5432`",
    ],
)
def test_a_driver_may_leave_out_the_systems_error_for_a_missing_server(error):
    assert is_unreachable(error)


@pytest.mark.parametrize(
    ("error", "is_socket"),
    [
        ("ENOENT connect ENOENT /run/postgresql/.s.PGSQL.5432", True),
        ("Error 2 connecting to /run/redis.sock. No such file or directory.", True),
        ("dial unix /run/db.sock: connect: no such file or directory", True),
        ("FileNotFoundError: [Errno 2] No such file or directory", True),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'connect.txt'", False),
        ("ENOENT: no such file or directory, open 'connect.txt'", False),
        ("open testdata/connect.txt: no such file or directory", False),
    ],
)
def test_a_missing_socket_is_a_missing_server_and_a_missing_file_is_not(error, is_socket):
    assert is_unreachable(error) == is_socket


def test_pytest_tells_of_a_file_that_loads_and_has_no_tests(tmp_path):
    files = {"test_a.py": "def test_a(): pass\n", "test_utils.py": "HELPER = 1\n"}
    _, (session,) = probe(tmp_path, files, "python -m pytest")
    assert session.empty == ("test_utils.py",)
