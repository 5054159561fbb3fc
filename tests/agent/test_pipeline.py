import pytest

import bot
from bot.errors import ContextOverflow, ModelError
from tests.shop import (
    BUGGY,
    FIX,
    FIXED,
    NEW_TEST,
    REPAIR,
    REQUEST,
    WRONG,
    WRONG_FIX,
    change,
    create,
)

INVENTED = change("cart.py", "    return tally(items, precision=2)", FIXED)
CART_FIX = change("cart.py", BUGGY, FIXED)


def test_a_task_that_goes_well_takes_one_call_and_is_proven(solve, repo):
    run, model = solve(f"# Round once\n\n{FIX}")

    assert (run.outcome, len(model.requests)) == ("passed", 1)
    assert (run.title, run.summary) == ("Round once", "Totals are now rounded once.")
    assert f"+{FIXED}".encode() in run.patch
    evidence = run.evidence
    assert (evidence.before.passed, evidence.alone.failed, evidence.after.passed) == (2, 1, 3)
    assert run.spend.cost == pytest.approx(0.003)
    assert repo.git("status", "--porcelain") == ""


def test_a_rejected_hunk_is_asked_for_again_with_the_real_lines(solve):
    run, model = solve(f"Fixed.\n\n{INVENTED}\n{NEW_TEST}", CART_FIX)

    assert (run.outcome, run.missing, run.summary) == ("passed", [], "Fixed.")
    assert "tally(items" in model.heard(1)
    assert "test_rounds_once" not in model.heard(1)
    assert [(v.status, v.attempt) for v in run.verdicts if v.path == "cart.py"] == [
        ("rejected", 1),
        ("placed", 2),
    ]


def test_a_hunk_that_never_lands_makes_the_run_partial(solve):
    lost = change("README.md", "A line that the file never had.", "Another.")
    run, model = solve(FIX + lost, lost, lost)

    assert run.outcome == "partial"
    assert [verdict.path for verdict in run.missing] == ["README.md"]
    assert len(model.requests) == 2
    assert run.evidence.verdict == "passed"


def test_failures_are_fed_back_in_a_conversation_that_only_grows(solve):
    run, model = solve(WRONG_FIX, REPAIR)

    first, second = model.requests
    assert run.outcome == "passed"
    assert "test_rounds_once" in model.heard(1)
    assert (second.system, second.messages[0]) == (first.system, first.messages[0])
    assert [call.role for call in run.calls] == ["edit", "repair"]


def test_a_repair_that_makes_things_worse_is_dropped(solve):
    run, model = solve(WRONG_FIX, change("cart.py", WRONG, "    return None"), REPAIR)

    assert (run.outcome, len(model.requests)) == ("failing", 2)
    assert f"+{WRONG}".encode() in run.patch


def test_taking_the_change_back_is_not_a_way_to_pass(solve):
    back = change("cart.py", "    return None", BUGGY)
    run, _ = solve(change("cart.py", BUGGY, "    return None"), back)

    assert run.outcome == "failing"


def test_attempts_bound_the_calls(solve):
    run, model = solve(WRONG_FIX, REPAIR, attempts=1)

    assert (run.outcome, len(model.requests)) == ("failing", 1)


def test_a_syntax_error_goes_back_before_any_test_runs(solve):
    broken = "    return round(sum(prices), 2"
    run, model = solve(change("cart.py", BUGGY, broken), change("cart.py", broken, FIXED))

    assert run.outcome == "passed"
    assert "<syntax-errors>\ncart.py" in model.heard(1)
    assert "\n<failures>" not in model.heard(1)


def test_a_reply_that_was_cut_off_is_continued(solve):
    run, model = solve(bot.Reply(FIX[:-60], stop="length"), NEW_TEST, attempts=1)

    assert (run.outcome, run.missing) == ("passed", [])
    assert run.evidence.after.passed == 3
    assert "cut off" in model.heard(1)


def test_a_cut_between_two_hunks_is_never_called_whole(solve):
    run, _ = solve(bot.Reply(CART_FIX, stop="length"), task=bot.Task(prompt=REQUEST, lite=True))

    assert run.outcome == "partial"


def test_the_model_can_look_further_but_not_at_what_is_excluded(solve, repo):
    repo.commit({"uv.lock": "pinned = 7\n", "private/plans.txt": "canary\n"})
    ask = "```lookup\nread uv.lock\nread private/plans.txt\nsearch canary\n```"
    run, model = solve(ask, FIX, files={"exclude": "private/"})

    assert run.outcome == "passed"
    assert "pinned = 7" not in model.heard(0)
    assert "pinned = 7" in model.heard(1)
    assert "\ncanary" not in model.heard(0) + model.heard(1)
    assert "read uv.lock" in run.looked_up


def test_look_ups_are_bounded(solve):
    run, model = solve(*["```lookup\nread cart.py\n```"] * 9)

    assert (run.outcome, len(model.requests)) == ("error", 4)


def test_an_overflow_is_sent_again_with_fewer_files(solve, repo):
    repo.commit({f"module{n}.py": f"price_{n} = {n}\n" * 200 for n in range(10)})
    run, model = solve(ContextOverflow("Too long.", "Send less."), FIX)

    assert run.outcome == "passed"
    assert len(model.heard(1)) < 0.7 * len(model.heard(0))


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("# Questions\n\n1. Which currency is meant?", "asked"),
        ("Should halves round up or to even?", "asked"),
        ("The code already does this.", "unchanged"),
    ],
)
def test_a_reply_without_edits_changes_nothing(solve, reply, outcome):
    run, model = solve(reply)

    assert (run.outcome, run.patch, len(model.requests)) == (outcome, b"", 1)
    assert reply.splitlines()[-1] in run.summary


def test_code_without_a_file_name_is_asked_for_as_a_diff(solve):
    run, _ = solve("Use this:\n\n```python\nround(sum(prices), 2)\n```\n", FIX)

    assert run.outcome == "passed"


def test_a_provider_failure_keeps_the_work_and_the_cost_so_far(solve):
    run, _ = solve(WRONG_FIX, ModelError("The account is empty.", "Add credit."))

    assert (run.outcome, run.problem) == ("error", "The account is empty. Add credit.")
    assert f"+{WRONG}".encode() in run.patch
    assert run.spend.dollars >= 0.003


def test_out_of_money_the_best_so_far_is_kept(solve):
    dear = bot.Reply(WRONG_FIX, bot.Usage(input=1000, output=9500))
    run, model = solve(dear, REPAIR, budget=0.1)

    assert (run.outcome, len(model.requests)) == ("over-budget", 1)
    assert run.spend.dollars <= 0.1
    assert run.evidence.verdict == "failing"


def test_an_include_list_that_matches_nothing_costs_nothing(solve):
    run, model = solve(FIX, files={"include": "src/**"})

    assert (run.outcome, model.requests) == ("error", [])
    assert "src/**" in run.problem


def test_lite_sends_the_request_and_the_format_in_one_call(solve, repo):
    repo.commit({"AGENTS.md": "Always use tabs.\n"})
    run, model = solve(WRONG_FIX, REPAIR, task=bot.Task(prompt=REQUEST, lite=True))

    assert (run.outcome, len(model.requests)) == ("failing", 1)
    assert "lookup" not in model.requests[0].system
    assert "Always use tabs." not in model.requests[0].system


def test_house_rules_and_prompt_overrides_reach_the_model(solve, repo):
    repo.commit({"AGENTS.md": "Use tabs.\n", ".github/gpte/prompts/edit.md": "Be {terse}.\n"})
    _, model = solve(FIX)

    system = model.requests[0].system
    assert "Use tabs." in system
    assert "Be {terse}." in system
    assert "Fix causes" not in system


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
