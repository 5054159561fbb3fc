"""Whole runs with real git and a real sandbox. The loop's logic is in `test_pipeline`."""

import pytest

import bot
from tests.shop import (
    FIX,
    FIXED,
    NEW_TEST,
    REPAIR,
    WRONG_FIX,
    change,
    create,
)


def test_a_task_that_goes_well_takes_one_call_and_is_proven(solve, repo):
    run, model = solve(f"# Round once\n\n{FIX}")

    assert (run.outcome, len(model.requests)) == ("passed", 1)
    assert (run.title, run.summary) == ("Round once", "Totals are now rounded once.")
    assert f"+{FIXED}".encode() in run.patch
    evidence = run.evidence
    assert (evidence.before.passed, evidence.alone.failed, evidence.after.passed) == (2, 1, 3)
    assert run.spend.cost == pytest.approx(0.003)
    assert repo.git("status", "--porcelain") == ""


def test_failures_are_fed_back_in_a_conversation_that_only_grows(solve):
    run, model = solve(WRONG_FIX, REPAIR)

    first, second = model.requests
    assert run.outcome == "passed"
    assert "test_rounds_once" in model.heard(1)
    assert (second.system, second.messages[0]) == (first.system, first.messages[0])
    assert [call.role for call in run.calls] == ["edit", "repair"]


def test_an_include_list_that_matches_nothing_costs_nothing(solve):
    run, model = solve(FIX, files={"include": "src/**"})

    assert (run.outcome, model.requests) == ("error", [])
    assert "src/**" in run.problem


def test_a_rejection_quotes_no_file_outside_the_include_list(solve, repo):
    repo.commit({"ops/deploy.ini": "port = 1\nhost = unshown\n"})
    guess = change("deploy.ini", "port = 2", "port = 3")
    _, model = solve(FIX + guess, "Done.", files={"include": "*.py"}, attempts=2)

    assert "deploy.ini" in model.heard(1) and "unshown" not in model.heard(1)


def test_a_new_project_is_checked_with_the_commands_that_the_model_names(solve, repo):
    repo.commit({"cart.py": None, "test_cart.py": None})
    reply = "A cart.\n\nTest: `python3 -m unittest`\n\n" + NEW_TEST
    run, _ = solve(reply + create("cart.py", f"def total(prices):\n{FIXED}"), test=None)

    assert (run.outcome, run.summary) == ("passed", "A cart.")
    assert (run.evidence.chosen_by, run.evidence.after.passed) == ("model", 1)


def test_the_model_names_no_command_for_an_existing_project(solve):
    run, _ = solve(f"Test: `true`\n\n{FIX}", test=None)

    assert run.outcome == "untested"


def test_the_record_reads_back_whole_with_any_bytes_in_the_patch(solve, repo, tmp_path):
    repo.commit({"menu.txt": b"caf\xe9\nprice is one\n"})
    run, _ = solve(change("menu.txt", "price is one", "price is two"))
    run.save(tmp_path / "run.json")

    assert b"caf\xe9" in run.patch
    assert bot.Run.load(tmp_path / "run.json") == run
