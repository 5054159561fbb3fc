import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from bot.run import Run
from tests.cli.scenes import (
    FIX,
    NO_SANDBOX,
    PROJECT,
    QUESTION,
    creating,
    last_prompt,
    manual,
    on_a_terminal,
    path_without_bubblewrap,
)
from tests.forks import COMMAND
from tests.repos import gpte
from tests.servers.model import KEY, Hang, ModelServer

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


@pytest.fixture
def project(repo):
    repo.commit(PROJECT | NO_SANDBOX)
    return repo


def test_each_run_gets_a_new_branch_and_uncommitted_work_is_left_alone(project):
    project.write({"calc.py": "# Mine\n", "staged.txt": "a\n"})
    project.git("add", "staged.txt")
    status = project.git("status", "--porcelain", "--branch")
    runs = [manual("run", "Fix add", cwd=project.path, replies=[FIX]) for _ in range(2)]
    assert [run.data["branch"] for run in runs] == ["gpte/fix-add", "gpte/fix-add-2"]
    assert project.git("diff", "--name-only", "main", "gpte/fix-add") == "calc.py"
    assert project.git("show", "gpte/fix-add:calc.py").endswith("a + b")
    assert project.git("status", "--porcelain", "--branch") == status
    assert "Uncommitted changes are left alone" in runs[0].stderr
    assert Run.load(Path(runs[0].data["run_file"])).delivery.commit == runs[0].data["commit"]


def test_write_builds_on_uncommitted_work_and_commits_nothing(project):
    project.write({"calc.py": "# Mine\n" + PROJECT["calc.py"]})
    done = manual("run", "Fix add", "--write", cwd=project.path, replies=[FIX])
    assert (project.path / "calc.py").read_text() == "# Mine\ndef add(a, b):\n    return a + b\n"
    assert done.data["branch"] is None and project.git("rev-list", "--all", "--count") == "1"


def test_an_edit_made_during_the_run_wins_and_continue_uses_the_saved_patch(project):
    def meanwhile(request):
        project.write({"calc.py": "# Mine\n"})
        return FIX

    with ModelServer([meanwhile]) as server:
        done = gpte("run", "Fix add", "--write", "--json", cwd=project.path, env=server.env())
    data = json.loads(done.stdout)
    assert (done.returncode, (project.path / "calc.py").read_text()) == (2, "# Mine\n")
    assert "+    return a + b" in Path(data["patch_file"]).read_text()
    assert data["patch_file"] in done.stderr and data["cost"] > 0

    project.write({"calc.py": "# Mine\n\n\n" + PROJECT["calc.py"]})
    again = manual("run", "--continue", cwd=project.path)
    assert again.returncode == 0, again.stderr
    assert (
        project.path / "calc.py"
    ).read_text() == "# Mine\n\n\ndef add(a, b):\n    return a + b\n"


@pytest.mark.parametrize(("flags", "outcome"), [((), "untested"), (("--yes",), "passed")])
def test_a_detected_test_command_runs_only_on_a_yes(project, flags, outcome):
    done = manual("run", "Fix add", *flags, cwd=project.path, replies=[FIX])
    assert (done.returncode, done.data["outcome"]) == (0, outcome)
    assert "Test with `python3 -m unittest" in done.stderr


@pytest.mark.parametrize("answer", ["y", "n"])
def test_without_a_sandbox_the_command_is_shown_and_waits_for_a_yes(repo, tmp_path, answer):
    repo.commit(PROJECT)
    command = f"touch {tmp_path}/ran"
    done = on_a_terminal(
        *("run", "Fix add", "--model", "manual", "--test", command),
        cwd=repo.path,
        typed=f"{answer}\n{FIX}/end\n",
        env=path_without_bubblewrap(tmp_path / "bin"),
    )
    assert command in done.stderr and "+    return a + b" in done.stdout
    assert (tmp_path / "ran").exists() == (answer == "y")


def test_red_tests_exit_with_1_and_still_leave_the_branch(project):
    words = ("run", "Break it", "--lite", "--test", "python3 -m unittest")
    done = manual(*words, cwd=project.path, replies=[FIX.replace("a + b", "a\n+1 / 0")])
    assert (done.returncode, done.data["outcome"]) == (1, "failing")
    assert "Gpte-Outcome: failing" in project.git("log", "-1", done.data["branch"])


@pytest.mark.parametrize(("word", "code"), [("test_password", 1), ("[redacted]", 0)])
def test_a_mask_in_a_saved_request_is_not_committed(project, word, code):
    where = {"cwd": project.path, "env": {"DB_PASSWORD": "test_password"}}
    manual("run", f"Log in with {word}", "--clarify", replies=[QUESTION], **where)
    reply = creating("db.py", 'x = "[redacted]"')
    done = manual("run", "--continue", "In db.py", replies=[reply], **where)
    assert (done.returncode, bool(done.data["commit"])) == (code, not code)


def test_a_terminal_answers_questions_in_place(project):
    typed = f"{QUESTION}\n/end\nThe plus sign\n{FIX}/end\n"
    words = ("run", "Fix add", "--clarify", "--model", "manual", "--json")
    data = json.loads(on_a_terminal(*words, cwd=project.path, typed=f"n\n{typed}").stdout)
    assert data["branch"] == "gpte/fix-add" and "The plus sign" in last_prompt(project)
    assert [call.role for call in Run.load(Path(data["run_file"])).calls] == ["clarify", "edit"]


@pytest.mark.parametrize("number", [signal.SIGTERM, None])
def test_a_question_outlasts_a_signal_and_the_end_of_the_input(project, number):
    ours, theirs = pty.openpty()
    os.write(ours, f"n\n{QUESTION}\n/end\n".encode())
    with subprocess.Popen(
        [*COMMAND, "run", "Fix add", "--clarify", "--model", "manual"],
        cwd=project.path,
        env=os.environ,
        stdin=theirs,
        stderr=subprocess.PIPE,
    ) as process:
        said = b""
        while b"Your answer" not in said:
            more = process.stderr.read1()
            assert more
            said += more
        if number:
            process.send_signal(number)
        else:
            os.write(ours, b"\x04")
        process.communicate(timeout=120)
    os.close(ours)
    os.close(theirs)
    manual("run", "--continue", "The plus sign", cwd=project.path, replies=[FIX])
    assert "Which sign?" in last_prompt(project) and "<request>\nFix add" in last_prompt(project)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_keeps_the_work_and_the_cost(project, number):
    half = FIX + creating("other.py").replace("/dev/null", "a/other.py").replace("+x", "-y\n+x")
    with ModelServer([half, Hang("Thinking")]) as server:
        process = subprocess.Popen(
            [*COMMAND, "run", "Fix add", "--json"],
            cwd=project.path,
            env=os.environ | server.env(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # Even under nohup.
        )
        assert server.hanging.wait(120)
        process.send_signal(number)
        data = json.loads(process.communicate(timeout=120)[0])
    assert (process.returncode, data["outcome"]) == (2, "error") and data["cost"] > 0
    assert project.git("show", f"{data['branch']}:calc.py").endswith("a + b")


def test_images_reach_the_model_and_a_cached_run_is_free_with_the_key_from_dotenv(project):
    project.write({"shots/a.png": PNG, ".env": f"ANTHROPIC_API_KEY={KEY}\n"})
    words = ("run", "Fix add", "--cache", "--image", "shots", "--json")
    with ModelServer([FIX]) as server:
        env = {"ANTHROPIC_BASE_URL": server.url}
        first, second = (json.loads(gpte(*words, cwd=project.path, env=env).stdout) for _ in "12")
    assert [len(request.images) for request in server.requests] == [1]
    assert first["cost"] > 0 and second["cost"] == 0 and second["branch"]


def test_a_task_without_github_goes_to_a_local_branch(project):
    project.commit({".github/gpte.yml": "sandbox: none\ntasks: {stamp: {run: echo 2 > version}}"})
    done = manual("run", "--task", "stamp", cwd=project.path)
    assert done.data["branch"] == "gpte/task-stamp"
    assert project.git("show", "gpte/task-stamp:version") == "2"


def test_a_tasks_command_has_what_a_suites_setup_installs(project):
    config = (
        "sandbox: none\nsuites: {web: {path: web, setup: echo 2 > tool, test: 'true'}}\n"
        "tasks: {stamp: {run: cp web/tool version}}"
    )
    project.commit({".github/gpte.yml": config, ".gitignore": "tool\n", "web/index.html": ""})
    manual("run", "--task", "stamp", cwd=project.path)
    assert project.git("show", "gpte/task-stamp:version") == "2"


def test_a_tasks_file_that_github_would_refuse_is_named(project):
    config = "sandbox: none\ntasks: {dump: {run: truncate -s 101M dump.bin}}"
    project.commit({".github/gpte.yml": config})
    done = gpte("run", "--task", "dump", "--model", "manual", cwd=project.path)
    assert done.returncode and "100 MiB to `dump.bin`" in done.stderr


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ((), "--prompt-file"),
        (("Fix",), "ANTHROPIC_API_KEY"),
        (("Fix", "--budget", "nan"), "US dollars"),
        (("Fix", "--image", "calc.py"), "PNG"),
        (("--prompt-file", "missing"), "Check the path"),
        (("Fix", "-C", "missing"), "--write"),
        (("--continue",), "nothing to continue"),
        (("--issue", "1"), "GITHUB_TOKEN"),
        (("Fix", "--azure", "x"), "AZURE_OPENAI_ENDPOINT"),
    ],
)
def test_bad_input_gets_one_message_and_json(project, words, remedy):
    done = gpte("run", *words, "--json", cwd=project.path)
    data = json.loads(done.stdout)
    assert (done.returncode, data["outcome"], data["branch"], data["cost"]) == (2, "error", None, 0)
    assert remedy in done.stderr and done.stderr.count("\n") == 1


def test_an_ascii_locale_does_not_garble_a_pasted_reply(project):
    env = {"LC_ALL": "C"}
    command = [COMMAND[0], "-X", "utf8=0", *COMMAND[1:], "run", "Add", "--write", "--model=manual"]
    reply = creating("word.py", "word = 'café'") + "/end\n"
    subprocess.run(command, cwd=project.path, env=os.environ | env, input=reply.encode())
    assert (project.path / "word.py").read_bytes() == "word = 'café'\n".encode()


def test_a_saved_change_that_conflicts_is_named_once_and_blocks_nothing(project):
    def meanwhile(request):
        project.write({"calc.py": "# Mine\n"})
        return FIX

    with ModelServer([meanwhile]) as server:
        gpte("run", "Fix add", "--write", cwd=project.path, env=server.env())
    assert ".patch, for `git apply" in manual("run", "--continue", cwd=project.path).data["problem"]

    manual("run", "--continue", cwd=project.path, replies=[creating("one.py")])
    assert (project.path / "one.py").exists()


def test_no_diff_is_printed_of_a_file_that_holds_a_secret(project):
    halves = "Jsd8RZuL8ZLtA3xQ", "L3YraqAKY3cZY1Jq"
    project.commit({"calc.py": "'''{}\n{}'''\n".format(*halves) + PROJECT["calc.py"]})
    words, env = ("run", "Fix add", "--model", "manual"), {"DB_PASSWORD": "".join(halves)}

    done = gpte(*words, cwd=project.path, stdin=f"{FIX}\n/end\n", env=env)

    assert "No diff is shown" in done.stdout and halves[1] not in done.stdout
    assert project.git("show", "gpte/fix-add:calc.py").endswith("a + b")
