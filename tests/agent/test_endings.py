"""However a stage ends, placed edits are delivered, and the report says what was not finished."""

from itertools import pairwise

import pytest

import bot
from bot.agent.reply import WITHDRAWAL
from bot.errors import ContextOverflow, ModelError, OverBudget
from bot.report.pages import overview
from tests.agent.scripted import ScriptedChecks, play
from tests.agent.test_serving import DONE, LAST_TURN, REVIEW, costing, run_block
from tests.shop import BUGGY, FIX, FIXED, NEW_TEST, WRONG_FIX, change

FULL = ContextOverflow("Too long.", "Send less.")
OBJECTION = "It breaks refunds."
INVENTED = change("README.md", "a line that is not there", "another")


def create(path):
    return f"```diff\n--- /dev/null\n+++ b/{path}\n@@ ... @@\n+new\n```\n"


# The replies before the stage stops, what they placed, and what the report must then say.
STAGES = {
    "edit": ([FIX + run_block("count 1")], [FIXED], "unfinished"),
    "repair": ([NEW_TEST], ["test_rounding.py"], "repair is not finished"),
    "mid-repair": ([NEW_TEST, FIX + run_block("count 1")], [FIXED], "unfinished"),
    "review": ([FIX], [FIXED], "no finished review"),
    "answer": ([FIX, f"- {OBJECTION}"], [FIXED], "answer to the review is not finished"),
    "mid-answer": (
        [FIX, f"- {OBJECTION}", create("a.txt") + run_block("count 1")],
        [FIXED, "a.txt"],
        "unfinished",
    ),
    "second review": (
        [FIX, f"- {OBJECTION}", create("a.txt")],
        [FIXED, "a.txt"],
        "answer its objections have no finished review",
    ),
}
# The replies that stop it, and the outcome if they stop the whole run.
STOPS = {
    "money": ([OverBudget("No money.", "Raise it.")], "over-budget"),
    "window": ([FULL] * 9, "error"),
    "provider": ([ModelError("It is down.", "Try again.")], "error"),
    "empty": ([""] * 9, None),
    "timeouts": ([run_block("hang")] * 20, None),
    "no shell": ([run_block("crash")] * 20, None),
}


@pytest.mark.parametrize("stop", STOPS)
@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_that_stops_delivers_its_edits_and_says_so(stage, stop):
    (replies, placed, told), (ending, outcome) = STAGES[stage], STOPS[stop]
    run, _ = play(*replies, *ending, shell=True, roles=REVIEW)

    verdict = "failing" if stage == "repair" else "passed"
    assert all(text in run.patch.decode() for text in placed)
    assert (run.outcome, run.evidence.verdict) == (outcome or verdict, verdict)
    assert run.evidence.tree == run.tree
    assert told in overview(run) or "more to look at when it was stopped" in overview(run)
    assert run.objections == [OBJECTION] * (f"- {OBJECTION}" in replies)


@pytest.mark.parametrize("then", ["", OverBudget("No money.", "Raise it.")])
@pytest.mark.parametrize("before", [[], [NEW_TEST]])
def test_a_reply_that_is_cut_off_and_never_continued_is_delivered_as_such(before, then):
    run, _ = play(*before, bot.Reply(FIX, stop="length"), then, "")

    assert FIXED in run.patch.decode()
    assert run.outcome == ("over-budget" if then else "partial")
    assert "the reply was cut off" in overview(run)


def test_a_review_that_is_cut_off_says_so():
    run, _ = play(FIX, bot.Reply("- It bre", stop="length"), "It does not.", roles=REVIEW)

    assert run.objections == ["It bre"]
    assert "its end is missing" in overview(run)


@pytest.mark.parametrize(
    ("before", "recheck"), [([], False), ([NEW_TEST], False), ([], True)], ids=str
)
def test_edits_whose_check_cannot_run_are_delivered_as_untested(before, recheck):
    run, _ = play(*before, FIX + create("crash.txt"), recheck=recheck)

    assert FIXED in run.patch.decode()
    assert (run.outcome, run.evidence) == ("error", None)
    assert "What exists is untested." in overview(run)


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (create("crash.txt"), "could not be checked"),
        (change("cart.py", FIXED, "    return 0"), "fared worse"),
        (create("a.txt") + INVENTED, "fared worse"),
    ],
)
def test_an_answer_to_the_review_that_is_left_out_is_named(answer, why):
    run, _ = play(FIX, f"- {OBJECTION}", answer, roles=REVIEW)

    assert (run.evidence.verdict, run.objections) == ("passed", [OBJECTION])
    assert f"last edits are left out, as they {why}" in overview(run)


def test_a_run_in_which_every_stage_finishes_has_no_note():
    replies = NEW_TEST, FIX, f"- {OBJECTION}", create("a.txt"), "No objections."
    run, _ = play(*replies, roles=REVIEW)

    assert (run.outcome, run.notes, run.objections) == ("passed", [], [])


def test_a_review_that_never_starts_is_named():
    run, _ = play(NEW_TEST, "# Environment\n\nThere is no database.", roles=REVIEW)

    assert run.notes == ["The change was not reviewed."]


def test_a_callers_objections_outlive_a_reviewer_that_fails():
    run, _ = play(FIX, *STOPS["money"][0], roles=REVIEW, steps=[lambda run: [OBJECTION]])

    assert run.objections == [OBJECTION]


def test_an_answer_outlives_a_second_try_that_comes_to_nothing():
    run, _ = play(FIX, f"- {OBJECTION}", "Which refunds?", *STOPS["money"][0], roles=REVIEW)

    assert run.diagnosis == "Which refunds?"


@pytest.mark.parametrize(
    ("replies", "outcome"),
    [
        ([FIX + INVENTED, f"The README is right.\n\n{WITHDRAWAL}"], "passed"),
        ([INVENTED + run_block("write README.md new", "keep"), f"{DONE}\n{WITHDRAWAL}"], "passed"),
        ([INVENTED, f"{WITHDRAWAL}\n{FIX}"], "passed"),
        ([FIX + INVENTED, f"Why change it?\n{WITHDRAWAL}", "No change is needed."], "passed"),
        ([FIX + INVENTED, f"{WITHDRAWAL}\n{INVENTED}"], "partial"),
        ([FIX + INVENTED, "The README is right."], "partial"),
        ([FIX + INVENTED, f"{WITHDRAWAL}\n{run_block('hang', 'keep')}", "It hangs."], "partial"),
        ([f"{WITHDRAWAL}\n{FIX}{INVENTED}", "So be it."], "partial"),
        ([INVENTED, WITHDRAWAL], "partial"),
    ],
)
def test_only_a_final_reply_withdraws_rejected_hunks(replies, outcome):
    run, model = play(*replies, shell=True)

    assert WITHDRAWAL in model.heard(1)
    assert run.outcome == outcome
    assert any("withdrew" in note and "README.md" in note for note in run.notes) == (
        outcome == "passed"
    )
    assert WITHDRAWAL not in run.summary


@pytest.mark.parametrize("overflows", [1, 2])
def test_a_full_window_keeps_what_is_to_be_repaired(overflows):
    looks = [run_block(f"count {n}") for n in (1500, 1501, 5)]
    run, model = play(NEW_TEST, *looks, *[FULL] * overflows, FIX, shell=True)

    sent = "".join(message.text for message in model.requests[-1].messages)
    assert run.outcome == "passed"
    assert sent.count("<failures>\n") == 1


def test_after_a_restart_results_come_with_their_scripts():
    _, model = play(run_block("count 2"), FULL, FIX, shell=True)

    assert len(model.requests[2].messages) == 1
    assert "<your-script>\ncount 2\n</your-script>" in model.heard(2)


@pytest.mark.parametrize("looks", [[], [run_block("count 1")]], ids=len)
def test_after_a_restart_the_model_knows_what_it_left_undone(looks):
    first = f"{DONE}\n\nLeft undone: the docs.\n\n{NEW_TEST}"
    _, model = play(first, *looks, FULL, FULL, FIX, shell=True)

    (turn,) = model.requests[-1].messages
    assert turn.text.count("Left undone: the docs.") == 1


@pytest.mark.parametrize("then", [[run_block("count 1"), FULL, FULL, DONE], [DONE]], ids=len)
def test_a_file_whose_diff_does_not_fit_is_named_after_a_restart_and_to_a_reviewer(then):
    large = create("table.txt").replace("+new\n", "+a row of the table\n" * 9000)
    roles = REVIEW if len(then) == 1 else {}
    _, model = play(FIX + large + then[0], *then[1:], "No objections.", shell=True, roles=roles)

    named = model.requests[-1].messages[0].text.partition("whose diffs are not shown: ")[2]
    assert "table.txt" in named.partition("]")[0]


def test_work_that_the_money_stops_is_noted_even_if_the_last_reply_is_asked_for_again():
    unclear = "Use this:\n```python\nround(total)\n```"
    run, model = play(costing(run_block("count 1"), 0.44), unclear, FIX, shell=True, budget=0.5)

    assert (run.outcome, len(model.requests), run.cut_short) == ("passed", 3, True)
    assert "the change may be unfinished" in overview(run)


@pytest.mark.parametrize(("spent", "noted"), [(0.44, True), (0.01, False)])
def test_an_approval_that_the_money_forces_is_noted(spent, noted):
    approval = "I could not check the callers.\n\nNo objections."
    look = costing(run_block("count 1"), spent)
    run, _ = play(FIX, look, approval, shell=True, roles=REVIEW, budget=0.5)

    assert (run.outcome, run.objections) == ("passed", [])
    assert ("its reply (review) may be incomplete" in overview(run)) == noted


@pytest.mark.parametrize(("thought", "last"), [(0, False), (3000, True)])
def test_the_last_turn_comes_sooner_for_a_model_that_thinks(thought, last):
    look = bot.Reply(run_block("count 1"), bot.Usage(output=3000, reasoning=thought))
    _, model = play(look, FIX, shell=True, budget=0.12)

    assert (LAST_TURN in model.heard(1)) == last


def test_each_call_extends_the_one_before_it_so_that_the_cache_holds():
    probe = change("cart.py", BUGGY, FIXED) + run_block("cat cart.py", "both")
    cut = bot.Reply(create("a.txt"), stop="length")
    replies = "```lookup\nread cart.py\n```", cut, NEW_TEST, probe, DONE
    run, model = play(*replies, shell=True)

    assert (run.outcome, len(model.requests)) == ("passed", 5)
    for before, after in pairwise(model.requests):
        assert (after.system, after.effort) == (before.system, before.effort)
        assert after.messages[:-2] == before.messages


def test_the_model_is_told_that_setup_does_not_rebuild():
    _, model = play(FIX, shell=True, setup="make build")

    assert "not again for a change to source: make build" in model.heard(0)


def test_no_attempt_is_chosen_by_a_short_run(monkeypatch):
    check = ScriptedChecks.check

    def short_for_a_repair(checks, tree, mends=()):
        tree, evidence = check(checks, tree, mends)
        return tree, evidence.model_copy(update={"quick": bool(tree.entry("repair.txt"))})

    def whole(checks, tree, evidence):
        more = {"lost": ("test_a", "test_b"), "quick": False}
        return evidence.model_copy(update=more) if evidence.quick else evidence

    monkeypatch.setattr(ScriptedChecks, "check", short_for_a_repair)
    monkeypatch.setattr(ScriptedChecks, "prove", whole)
    run, _ = play(WRONG_FIX, create("repair.txt"), attempts=2)

    assert (run.outcome, run.evidence.lost) == ("failing", ())
    assert b"repair.txt" not in run.patch
