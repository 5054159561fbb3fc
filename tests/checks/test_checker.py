import os
import socket
import threading
import time

import pytest

from bot.checks import badness, feedback
from bot.errors import SandboxError
from bot.run import Task
from bot.sandbox import NoSandbox, Result
from tests.checks.projects import BUGGY, CART, FIXED, checking, host_env, suite
from tests.programs import need

LABEL = {"test_label": "label() == 'cart'"}
RED = CART | {"test_cart.py": suite(**LABEL, test_weather="False")}
NEW_TEST = {"test_sum.py": suite(test_sum="total([1]) == 1")}


class Recorder:
    """A sandbox with only `run`, which runs nothing."""

    def __init__(self, fail=lambda command, directory: ""):
        self.calls, self.fail = [], fail

    def run(self, command, directory, *, timeout, network):
        self.calls.append((command, network))
        said = self.fail(command, directory)
        return Result(1 if said else 0, said)


def test_a_fix_is_measured_before_alone_and_after(repo):
    with checking(repo, CART) as subject:
        evidence = subject.prove({"cart.py": FIXED} | NEW_TEST)
        assert evidence.tree == subject.tree({"cart.py": FIXED} | NEW_TEST).id
    stages = evidence.before, evidence.alone, evidence.after
    assert [(check.passed, check.failed) for check in stages] == [(1, 0), (0, 1), (2, 0)]
    assert (evidence.verdict, evidence.proven, evidence.flags) == ("passed", True, ())
    assert evidence.proving == ("test_sum.T.test_sum",)


def test_a_new_test_that_passes_without_the_fix_proves_nothing(repo):
    with checking(repo, CART) as subject:
        evidence = subject.prove({"cart.py": FIXED, "test_sum.py": suite(test_sum="True")})
    assert (evidence.verdict, evidence.proven) == ("passed", False)


def test_an_unrelated_old_failure_is_listed_but_not_fed_back(repo):
    with checking(repo, RED) as subject:
        good = subject.check({"cart.py": FIXED} | NEW_TEST)
        bad = subject.check({"cart.py": FIXED.replace("'cart'", "'bag'")})
    assert (good.verdict, good.excused) == ("passed", ("test_cart.T.test_weather",))
    assert (bad.verdict, bad.failures) == ("failing", ("test_cart.T.test_label",))
    assert "assert label() == 'cart'" in feedback(bad)
    assert "test_weather" not in feedback(bad)


@pytest.mark.parametrize(
    ("mode", "mends"), [("fix", []), ("edit", ["test_weather"]), ("edit", ["test_cart.py::T"])]
)
def test_an_old_failure_that_the_change_means_to_mend_counts(repo, mode, mends):
    with checking(repo, RED, task=Task(prompt="", mode=mode)) as subject:
        _, evidence = subject.checker.check(subject.tree({"cart.py": FIXED}), mends)
    assert (evidence.verdict, evidence.failures) == ("failing", ("test_cart.T.test_weather",))


def test_a_failure_that_only_the_branch_has_is_not_excused(repo):
    branch = {"test_cart.py": suite(test_label="False", test_weather="False")}
    with checking(repo, branch, origin=RED) as subject:
        evidence = subject.check({"cart.py": FIXED})
    assert evidence.failures == ("test_cart.T.test_label",)
    assert evidence.excused == ("test_cart.T.test_weather",)


@pytest.mark.parametrize(("origin", "verdict"), [({}, "failing"), ({"hangs": ""}, "untested")])
def test_a_timeout_that_only_the_branch_has_is_not_excused(repo, monkeypatch, origin, verdict):
    class Hanging(Recorder):
        def run(self, command, directory, **options):
            return Result(None if (directory / "hangs").exists() else 0, "")

    monkeypatch.setattr("bot.checks.verdict.NEARLY", float("inf"))  # No run here takes time.
    with checking(repo, {"hangs": "", "a": ""}, origin=CART | origin, using=Hanging()) as subject:
        assert subject.check({"cart.py": FIXED}).verdict == verdict


def test_the_base_branch_is_not_run_when_nothing_needs_excusing(repo):
    sandbox = Recorder()
    with checking(repo, {"more.py": ""}, origin=CART, using=sandbox) as subject:
        subject.check({"cart.py": FIXED})
    assert len(sandbox.calls) == 2


@pytest.mark.parametrize(
    ("command", "verdict", "reason"),
    [
        (None, "untested", "No test command"),
        ("no-such-runner", "untested", "not found"),
        ("python -m no_such_runner", "untested", "not found"),
        ("python -m unittest discover -p 'none*'", "untested", "no tests"),
        ("echo boom; exit 2", "untested", "names no tests"),
        ("python -m unittest", "untested", "mends none"),
        ("python -E -m unittest -f", "untested", "may stop at"),
        ("python -E -m unittest && echo more tests", "untested", "may stop at"),
        ("python -m unittest && false", "untested", "may stop at"),
        ("sleep 30", "untested", "timed out"),
    ],
)
def test_what_gives_no_verdict_is_never_a_pass(repo, command, verdict, reason):
    with checking(repo, RED, test=command, timeout=0.3 if "timed" in reason else 60) as subject:
        evidence = subject.check({"cart.py": FIXED})
    assert evidence.verdict == verdict
    assert reason in evidence.reason


def test_a_runner_that_names_its_tests_is_not_asked_for_junit(repo):
    with checking(repo, CART, test="python -m unittest && exit 124") as subject:
        evidence = subject.check({"cart.py": FIXED})
    assert evidence.verdict == "untested"
    assert "exits with 124" in evidence.reason
    assert "JUnit" not in evidence.reason


def test_a_swallowed_exit_code_does_not_hide_a_failure(repo):
    with checking(repo, CART, test="python -m unittest || true") as subject:
        assert subject.check(NEW_TEST).verdict == "failing"


def test_tests_that_the_change_deletes_or_skips_leave_it_failing(repo):
    skipped = CART["test_cart.py"].replace("class", "@unittest.skip('later')\nclass")
    with checking(repo, CART) as subject:
        for text in (None, skipped):
            assert "none runs" in subject.check({"test_cart.py": text}).reason


def test_without_a_sandbox_the_remedy_and_the_flags_are_still_given(repo):
    missing = NoSandbox("There is no sandbox.", "Install one.")
    with checking(repo, CART, using=missing) as subject:
        evidence = subject.prove({"test_cart.py": None})
        with pytest.raises(SandboxError):
            subject.checker.scaffold("true", subject.before)
    assert (evidence.verdict, evidence.reason) == ("untested", str(missing))
    assert evidence.flags == ("existing tests were deleted (`test_cart.py`)",)


def test_format_changes_only_touched_files_and_tests_change_nothing(repo):
    commands = {"format": "sed -i 's/cart/bag/' *.txt", "test": "echo x >> new.txt; touch litter"}
    with checking(repo, {"old.txt": "cart\n"}, **commands) as subject:
        tree, evidence = subject.checker.check(subject.tree({"new.txt": "cart\n"}))
        assert tree.id == evidence.tree == subject.tree({"new.txt": "bag\n"}).id
    assert repo.git("status", "--porcelain") == ""


def test_only_new_lint_problems_are_fed_back(repo):
    files = CART | {"old.py": "import os\n"}
    with checking(repo, files, lint="ruff check --isolated --select F401 .") as subject:
        moved = subject.check({"old.py": "# A comment.\n\nimport os\n"})
        worse = subject.check({"old.py": "import sys\nimport os\n"})
    assert (moved.verdict, worse.verdict) == ("passed", "failing")
    assert "`sys`" in feedback(worse)
    assert "`os`" not in feedback(worse)


def test_an_attempt_that_cannot_load_is_worse_than_one_failing_test(repo):
    with checking(repo, CART) as subject:
        attempts = [{"cart.py": FIXED}, NEW_TEST, {"cart.py": "import nope"}]
        ranks = [badness(subject.check(files)) for files in attempts]
    assert ranks[0] < ranks[1] < ranks[2]


def test_what_setup_makes_lasts_and_what_a_test_makes_does_not(repo):
    commands = {
        "setup": "echo 1 > made; echo 1 > ~/made; echo 1 > /tmp/made",
        "test": "cat ~/made /tmp/made; test $(cat made) = 1; echo 2 > made; mkdir once /tmp/once",
    }
    with checking(repo, CART, **commands) as subject:
        evidence = subject.check({"cart.py": FIXED})
    assert (evidence.before.status, evidence.after.status) == ("passed", "passed")


@pytest.mark.parametrize(
    ("makes", "verdict"), [("mkdir -p ~/.config/cart", "passed"), ("", "failing")]
)
def test_a_change_does_not_pass_on_what_the_base_left_at_home(repo, tmp_path, makes, verdict):
    files = {"install.sh": "mkdir -p ~/.config/cart/logs\n"}
    commands = {
        "setup": "mkdir -p ~/.config/tool",
        "test": "sh install.sh && ls ~/.config/tool ~/.config/cart",
    }
    with checking(repo, files, env=host_env(HOME=str(tmp_path / "home")), **commands) as subject:
        assert subject.check({"install.sh": f"{makes}\n"}).verdict == verdict


def test_a_tools_cache_at_home_stays_and_costs_no_run(repo, tmp_path):
    """Nor do copied settings, or a checkout that lies in the home folder, as on GitHub."""
    (tmp_path / ".yarnrc").write_text("")
    test = "mkdir -p ~/.cache/uv; echo -n x >> ~/.cache/uv/runs; cat ~/.cache/uv/runs"
    with checking(repo, CART, env=host_env(HOME=str(tmp_path)), test=test) as subject:
        assert subject.check({"cart.py": FIXED}).after.output.strip() == "xx"


def test_clearing_the_home_folder_follows_no_link(repo, tmp_path):
    outside = tmp_path / "outside"
    (outside / "share/notes").mkdir(parents=True)
    env = host_env(HOME=str(tmp_path / "home"))
    with checking(repo, CART, env=env, test=f"ln -sfn {outside} ~/.local") as subject:
        assert subject.check({"cart.py": FIXED}).verdict == "passed"
    assert (outside / "share/notes").is_dir()


@pytest.mark.parametrize(
    ("facts", "allowed", "setups"),
    [
        ({}, False, [True, True]),
        ({"private": True}, False, [True, False]),
        ({"private": True}, True, [True, True]),
        ({"offline": True}, True, [False, False]),
    ],
)
def test_setup_runs_again_for_a_manifest_with_the_network_that_is_safe(
    repo, facts, allowed, setups
):
    sandbox, task = Recorder(), Task(prompt="Go.", **facts)
    settings = {"setup": "install", "sandbox": {"network": allowed}}
    with checking(repo, CART, using=sandbox, task=task, **settings) as subject:
        subject.check({"cart.py": FIXED})
        subject.check({"requirements.txt": "six\n"})
    assert [network for command, network in sandbox.calls if command == "install"] == setups
    tests = {network for command, network in sandbox.calls if "unittest" in command}
    assert tests == {allowed and not task.offline}


def test_a_private_manifest_from_an_earlier_run_gets_no_network_either(repo):
    def needs_network(command, directory):
        return "Network is unreachable" * (directory / "requirements.txt").exists()

    sandbox, task = Recorder(needs_network), Task(prompt="Go.", private=True)
    files = {"requirements.txt": "six\n"}
    with checking(repo, files, origin=CART, using=sandbox, task=task, setup="install") as subject:
        evidence = subject.check({"cart.py": FIXED})
    assert [call for call in sandbox.calls if call[1]] == [("install", True)]
    assert sandbox.calls[-1] == ("install", False)
    assert evidence.verdict == "untested"
    assert "sandbox.network" in evidence.reason


@pytest.mark.parametrize(("base", "verdict"), [("good", "failing"), ("bad", "untested")])
def test_a_failing_setup_counts_only_if_the_change_broke_it(repo, base, verdict):
    files = CART | {"requirements.txt": base}
    with checking(repo, files, setup="grep good requirements.txt") as subject:
        evidence = subject.check({"requirements.txt": "worse"})
    assert (evidence.verdict, evidence.after) == (verdict, None)


def test_a_failure_at_a_listed_port_where_nothing_listens_is_not_excused(repo):
    with socket.socket() as closed:  # It is bound and does not listen.
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        greeting = f"__import__('socket').create_connection(('127.0.0.1', {port})).recv(1)"
        files = CART | {"test_cart.py": suite(**LABEL, test_service=greeting)}
        with checking(repo, files, sandbox={"ports": [port]}) as subject:
            evidence = subject.prove({"cart.py": FIXED} | NEW_TEST)
    assert evidence.verdict == "untested"
    assert f"tried port {port}, which `sandbox.ports` lists, and nothing" in evidence.reason


def test_a_new_project_runs_the_commands_that_the_model_chose(repo):
    with checking(repo, {}, test=None) as subject:
        subject.checker.use(setup="echo 1 > ready", test="cat ready && python -m unittest")
        evidence = subject.check(CART)
    assert (evidence.verdict, evidence.chosen_by, evidence.after.passed) == ("passed", "model", 1)


def test_a_scaffold_returns_its_changes_and_its_rejects_but_nothing_ignored(repo):
    command = "git diff --quiet HEAD; rm cart.py; echo a | tee new.txt a.rej a.log"
    with checking(repo, CART | {".gitignore": "*.rej\n*.log\n"}, test=None) as subject:
        tree, check = subject.checker.scaffold(command, subject.before)
        assert tree.id == subject.tree({"cart.py": None, "new.txt": "a\n", "a.rej": "a\n"}).id
    assert check.status == "passed"


def test_junit_reports_give_names_but_only_those_of_this_run(repo):
    case = '<testsuite><testcase classname="A" name="{}"><failure/></testcase></testsuite>'
    files = {"old.xml": case.format("old"), "cart.py": BUGGY}
    command = f"grep -q '+ 1' cart.py || {{ echo '{case.format('new')}' > out.xml; exit 1; }}"
    with checking(repo, files, test=command) as subject:
        assert subject.check({"cart.py": FIXED}).failures == ("A.new",)


@pytest.mark.parametrize(("failures", "verdict"), [(1, "untested"), (2, "failing")])
def test_failures_whose_report_maven_overwrites_still_count(repo, failures, verdict):
    totals = "[ERROR] Tests run: 2, Failures: {}, Errors: 0, Skipped: 0\n"
    report = "<testsuite><testcase name='a'/><testcase name='b'/></testsuite>"
    files = {"log": totals.format(1) + totals.format(0), "report": report}
    with checking(repo, files, test="cat log; cp report out.xml") as subject:
        evidence = subject.check({"log": totals.format(failures) + totals.format(0) + "\n"})
    assert evidence.verdict == verdict
    assert ("reportNameSuffix" in evidence.reason) == (verdict == "untested")


def test_closing_ends_a_running_baseline_and_leaves_nothing(repo, tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    with checking(repo, CART, test="touch started; sleep 600"):
        deadline = time.monotonic() + 120
        while not any("started" in names for _, _, names in os.walk(folder)):
            assert time.monotonic() < deadline, "the baseline never started"
            time.sleep(0.02)
    assert "baseline" not in [thread.name for thread in threading.enumerate()]
    assert list(folder.iterdir()) == []


def test_with_no_commands_nothing_is_copied(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with checking(repo, CART, test=None, using=Recorder()) as subject:
        assert subject.prove({"cart.py": FIXED}).verdict == "untested"
        assert list(tmp_path.iterdir()) == [repo.path]


def test_a_detected_install_that_fails_is_the_reason_only_if_no_test_passes(repo):
    need("npm")
    manifest = '{"scripts": {"test": "node --test"}, "dependencies": {"pad": "file:absent.tgz"}}'
    files = {"package.json": manifest, "a.test.js": "require('pad')\n"}
    with checking(repo, files, test="npm test") as subject:
        evidence = subject.check({"a.js": "\n"})
        other = subject.check({"b.test.js": "require('node:test')('b', () => {})\n"})
    assert (evidence.verdict, other.verdict) == ("untested", "untested")
    assert evidence.reason.startswith("The install command, `npm")
    assert "install command" not in other.reason
