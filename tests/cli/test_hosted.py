from functools import partial
from pathlib import Path

import pytest

from bot.pulls.markers import read_state
from bot.run import Run
from tests.cli.scenes import FIX, PROJECT, QUESTION, creating, manual
from tests.repos import Repo
from tests.servers.github.faults import Status
from tests.servers.github.server import GitHubServer

CONFIG = "sandbox: none\ntasks: {stamp: {run: echo 2 > version}}\n"


@pytest.fixture
def github(tmp_path):
    with GitHubServer(tmp_path / "github") as server:
        server.push("main", PROJECT | {".github/gpte.yml": CONFIG})
        yield server


@pytest.fixture
def clone(github, tmp_path):
    Repo(tmp_path).git("clone", "-q", str(github.git.path), "clone")
    repo = Repo(tmp_path / "clone")
    repo.git("remote", "set-url", "origin", github.repository()["clone_url"])
    return repo


def test_an_issue_is_solved_locally_and_nothing_is_posted(github, clone):
    github.open_issue("Fix add", "It subtracts.")
    done = manual("run", "--issue", "1", cwd=clone.path, replies=[FIX], env=github.env())
    assert clone.git("show", "gpte/issue-1:calc.py").endswith("a + b"), done.stderr
    assert github.git.branches() == ["main"] and not github.comments


def test_a_pull_request_holds_no_local_commit_and_can_be_continued(github, clone):
    github.open_issue("Fix add", "It subtracts.")
    clone.commit({"private.txt": "mine\n"})
    done = manual("run", "--issue", "1", "--pr", cwd=clone.path, replies=[FIX], env=github.env())
    more = [creating("one.py")]
    manual("run", "--continue", "Add one", cwd=clone.path, replies=more, env=github.env())
    [pull] = github.pulls
    assert done.data["pr_url"] == pull["html_url"] and "Closes #1." in pull["body"]
    assert github.git.git("diff", "--name-only", "main", "gpte/issue-1") == "calc.py\none.py"


@pytest.mark.parametrize("forbidden", [True, False])
def test_a_refused_pull_request_is_opened_by_continue_with_no_model(github, clone, forbidden):
    github.actions_may_open_pulls = not forbidden
    if forbidden:  # An older plan must wait.
        manual("run", "Other", "--plan", cwd=clone.path, replies=["- [ ] Other\n"])
    else:
        github.fail(Status(422), "POST .*/pulls$")
    manual("run", "Fix add", "--pr", cwd=clone.path, replies=[FIX], env=github.env())
    [branch] = set(github.git.branches()) - {"main"}
    assert not github.pulls
    if not forbidden:  # Meanwhile, a person rewrites the change.
        github.push(branch, {"calc.py": "def add(a, b):\n    return b + a\n"})
    tip, github.actions_may_open_pulls = github.git.git("rev-parse", branch), True
    done = manual("run", "--continue", cwd=clone.path, env=github.env())
    assert [pull["html_url"] for pull in github.pulls] == [done.data["pr_url"]]
    assert (done.returncode, github.git.git("rev-parse", branch)) == (0, tip)
    assert "could not open" not in github.pulls[0]["body"]


@pytest.fixture
def unopened(github, clone):
    """A plan's two steps are pushed, and have no pull request."""
    github.actions_may_open_pulls = False
    run = partial(manual, "run", cwd=clone.path, env=github.env())
    run("Fix add", "--pr", "--plan", replies=["- [ ] Fix it\n- [ ] Add one\n"])
    run("--continue", replies=[FIX, creating("one.py")])
    github.actions_may_open_pulls = True
    return run


def test_a_late_pull_request_books_the_runs_before_it(github, unopened):
    unopened("--continue")
    [comment] = github.comments.values()
    assert len(read_state(comment["body"])["runs"]) == 3


def test_write_takes_all_the_steps_of_a_refused_pull_request_with_no_model(clone, unopened):
    done = unopened("--continue", "--write")
    assert clone.git("status", "--porcelain").split() == ["M", "calc.py", "??", "one.py"]
    assert done.returncode == 0


@pytest.mark.parametrize(("first", "then"), [("--write", "--pr"), ("--pr", "--write")])
def test_the_rest_of_a_plan_is_not_parted_from_its_finished_steps(github, clone, first, then):
    run = partial(manual, "run", cwd=clone.path, env=github.env())
    run("Fix add", first, "--plan", replies=["- [ ] Fix it\n- [ ] Add one\n"])
    run("--continue", replies=[FIX])
    assert "This work has begun" in run("--continue", then).data["problem"]


def test_a_further_request_is_not_parted_from_the_finished_change(github, clone):
    run = partial(manual, "run", cwd=clone.path, env=github.env())
    run("Fix add", "--write", replies=[FIX])
    assert "This work has begun" in run("--continue", "Document it", "--pr").data["problem"]


def test_a_task_keeps_its_pull_request_as_on_a_schedule(github, clone):
    done = manual("run", "--task", "stamp", cwd=clone.path, env=github.env())
    assert done.data["branch"] == github.pulls[0]["head"]["ref"] == "gpte/task-stamp"


def test_a_task_takes_pasted_replies_and_runs_no_command_that_nobody_named(github, clone):
    github.push("main", {".github/gpte.yml": "sandbox: none\ntasks: {add: {prompt: Fix add}}\n"})
    done = manual("run", "--task", "add", cwd=clone.path, replies=[FIX], env=github.env())
    assert (done.data["outcome"], len(github.pulls)) == ("untested", 1)
    assert "Test with `python3 -m unittest discover`? No" in done.stderr


@pytest.mark.parametrize("asked", [["--issue", "1"], ["Fix add", "--pr"]])
def test_a_repository_that_github_calls_private_is_so_in_every_run(github, clone, asked):
    github.private = True
    github.open_issue("Fix add", "It subtracts.")
    for words in (asked, ["--continue", "Plus"]):
        done = manual("run", *words, cwd=clone.path, replies=[QUESTION], env=github.env())
        assert Run.load(Path(done.data["run_file"])).task.private, words
