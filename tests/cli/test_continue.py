import json
import os
import subprocess
from pathlib import Path

import pytest

from bot.cli.local_work import STILL_LACKING, STOPPED_EARLY
from bot.run import Run
from tests import shop
from tests.cli.scenes import (
    FIX,
    NO_SANDBOX,
    PROJECT,
    QUESTION,
    creating,
    last_prompt,
    manual,
)
from tests.forks import COMMAND
from tests.repos import gpte
from tests.servers.model import ModelServer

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


def test_a_further_request_says_that_the_one_before_it_stopped_early(repo):
    repo.commit(PROJECT)
    assert manual("run", "Count", cwd=repo.path).data["outcome"] == "error"
    more = ("run", "--continue", "Now one")
    assert STOPPED_EARLY in manual(*more, cwd=repo.path, replies=STEPS[:1]).data["notes"]
    assert STOPPED_EARLY in last_prompt(repo)
    assert STOPPED_EARLY not in manual(*more, cwd=repo.path, replies=STEPS[1:2]).data["notes"]


def test_a_further_request_does_not_hide_what_a_partial_one_lacks(repo):
    repo.commit(PROJECT | {"b.txt": "old\n"})
    half = FIX + shop.change("b.txt", "no such line", "new")
    first = manual("run", "Count", "--lite", cwd=repo.path, replies=[half])
    assert first.data["outcome"] == "partial"
    note = f"{STILL_LACKING} `b.txt`."
    more = ("run", "--continue", "Finish it")
    assert note in manual(*more, cwd=repo.path, replies=STEPS[:1]).data["notes"]
    supplied = manual(*more, cwd=repo.path, replies=[shop.change("b.txt", "old", "new")])
    assert note not in supplied.data["notes"]


def test_a_journal_from_a_newer_gpte_is_not_misread(repo, plan):
    (repo.path / ".git/gpte/journal.json").write_text('{"version": 2}')
    assert "newer gpte" in manual("run", "--continue", cwd=repo.path).data["problem"]


def test_continue_keeps_the_model_the_test_command_and_the_images(repo):
    repo.commit(PROJECT | NO_SANDBOX)
    (repo.path / "a.gif").write_bytes(b"GIF89a" + bytes(20))
    flags = ["--test", "grep -q 'a + b' calc.py", "--image", "a.gif", "--model", "openai/gpt-4o"]
    with ModelServer([QUESTION, FIX]) as server:
        env = server.env("openai")
        gpte("run", "Add", "--clarify", *flags, cwd=repo.path, env=env)
        done = gpte("run", "--continue", "Plus", "--json", cwd=repo.path, env=env)
    run = Run.load(Path(json.loads(done.stdout)["run_file"]))
    assert (run.outcome, run.calls[0].model) == ("passed", "openai/gpt-4o")
    assert "image/gif" in json.dumps(server.requests[1].body)


def test_continue_keeps_what_a_task_excludes(repo):
    config = "tasks: {t: {prompt: Fix add, files: {exclude: [test_calc.py]}}}"
    repo.commit(PROJECT | {".github/gpte.yml": config})
    manual("run", "--task", "t", cwd=repo.path, replies=[QUESTION])
    manual("run", "--continue", "The plus sign", cwd=repo.path, replies=[FIX])
    assert "The plus sign" in last_prompt(repo) and "test_import" not in last_prompt(repo)


def test_a_finished_plan_stays_done_when_its_branch_is_deleted(repo, plan):
    manual("run", "--continue", cwd=repo.path, replies=STEPS)
    repo.git("branch", "-D", "gpte/count")
    assert manual("run", "--continue", cwd=repo.path).data["outcome"] == "unchanged"


def test_a_further_request_after_a_finished_plan_can_be_answered(repo, plan):
    plan.write_text("- [x] Add one\n")
    manual("run", "--continue", "Mend add", cwd=repo.path, replies=[QUESTION])

    done = manual("run", "--continue", "The plus sign", cwd=repo.path, replies=[FIX])

    assert done.data["outcome"] == "untested"
    assert "Mend add" in last_prompt(repo) and "The plus sign" in last_prompt(repo)


def test_continue_takes_up_a_run_whose_model_was_cut_short(repo):
    repo.commit(PROJECT)
    look = "```lookup\nread calc.py\n```"
    half = manual("run", "Count", cwd=repo.path, replies=[STEPS[0] + look, look, look])
    assert (half.data["outcome"], "may be unfinished" in str(half.data)) == ("untested", True)

    manual("run", "--continue", cwd=repo.path, replies=[STEPS[1]])

    assert subjects(repo) == SUBJECTS[1:]


def test_a_branch_named_gpte_is_noticed_before_any_call(repo):
    repo.commit(PROJECT)
    repo.git("branch", "gpte")
    assert "git branch -m" in manual("run", "Count", cwd=repo.path).data["problem"]


def test_continue_after_a_red_run_shows_the_failure_and_excuses_the_bases(repo):
    old_red = shop.TESTS.replace("CartTest", "Legacy").replace("[1, 2]), 2", "[1, 2]), 7")
    config = "sandbox: none\nattempts: 1\ntest: python3 -m unittest\n"
    repo.commit(shop.FILES | {"test_legacy.py": old_red, ".github/gpte.yml": config})
    assert (
        manual("run", "Round", cwd=repo.path, replies=[shop.WRONG_FIX]).data["outcome"] == "failing"
    )

    again = manual("run", "--continue", cwd=repo.path, replies=[shop.REPAIR])

    assert again.data["outcome"] == "passed"
    assert "test_rounds_once" in last_prompt(repo).partition("<failures>\n")[2]
