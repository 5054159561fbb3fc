import os
import subprocess
from pathlib import Path

import pytest

from tests.cli.scenes import COMMAND, FIX, PROJECT, QUESTION, creating, last_prompt, manual

PLAN = "## Steps\n\n- [ ] Add one\n- [ ] Add two\n- [ ] Add three\n"
STEPS = [creating(f"{name}.py") for name in ("one", "two", "three")]
SUBJECTS = ["Add three.py", "Add two.py", "Add one.py"]


@pytest.fixture
def plan(repo):
    repo.commit(PROJECT)
    done = manual("run", "Count", "--plan", cwd=repo.path, replies=[PLAN])
    assert (done.data["outcome"], done.data["branch"]) == ("planned", None)
    return Path(done.data["plan_file"])


def subjects(repo):
    return repo.git("log", "--format=%s", "main..gpte/count").split("\n")


def test_a_plan_killed_in_step_two_resumes_there(repo, plan):
    with subprocess.Popen(
        [*COMMAND, "run", "--continue", "--model", "manual"],
        cwd=repo.path,
        env=os.environ,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        print(STEPS[0], "/end", sep="\n", file=process.stdin, flush=True)
        assert "Step: Add two\n" in process.stderr
        process.kill()
    done = manual("run", "--continue", cwd=repo.path, replies=STEPS[1:])
    assert (done.returncode, subjects(repo)) == (0, SUBJECTS)
    assert plan.read_text().count("- [x]") == 3
    assert manual("run", "--continue", cwd=repo.path).data["outcome"] == "unchanged"


def test_an_edited_plan_on_a_reset_branch_goes_on_from_what_git_has(repo, plan):
    manual("run", "--continue", cwd=repo.path, replies=STEPS)
    repo.git("switch", "gpte/count")
    repo.git("reset", "--hard", "HEAD~1")
    plan.write_text(plan.read_text().replace("Add three", "Add four"))
    manual("run", "--continue", cwd=repo.path, replies=[creating("four.py")])
    assert subjects(repo) == ["Add four.py", *SUBJECTS[1:]]
    assert "<request>\nAdd four" in last_prompt(repo)
    assert (repo.path / "four.py").exists() and not repo.git("status", "--porcelain")


def test_another_run_does_not_displace_the_plan_or_take_its_branch(repo, plan):
    assert manual("run", "Count", cwd=repo.path, replies=[FIX]).data["branch"] == "gpte/count-2"
    manual("run", "--continue", cwd=repo.path, replies=STEPS)
    assert subjects(repo) == SUBJECTS


def test_continue_answers_a_question_and_then_adds_to_the_same_branch(repo):
    repo.commit(PROJECT)
    asked = manual("run", "Count", "--clarify", cwd=repo.path, replies=[QUESTION])
    assert (asked.returncode, asked.data["outcome"]) == (0, "asked")
    manual("run", "--continue", "The plus sign", cwd=repo.path, replies=[FIX])
    assert "Which sign?" in last_prompt(repo) and "The plus sign" in last_prompt(repo)
    manual("run", "--continue", "Now one", cwd=repo.path, replies=STEPS[:1])
    assert subjects(repo) == ["Add one.py", "Add instead of subtracting"]


def test_a_journal_from_a_newer_gpte_is_not_misread(repo, plan):
    (repo.path / ".git/gpte/journal.json").write_text('{"version": 2}')
    assert "newer gpte" in manual("run", "--continue", cwd=repo.path).data["problem"]
