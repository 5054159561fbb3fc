"""The loop's logic, on a scripted model and scripted checks."""

import pytest

import bot
from bot.errors import Cancelled, ContextOverflow, ModelError
from bot.run import ReviewThread
from tests.agent.scripted import MemoryWorkspace, play
from tests.shop import (
    BUGGY,
    FIX,
    FIXED,
    NEW_TEST,
    REPAIR,
    WRONG,
    WRONG_FIX,
    change,
    create,
)

INVENTED = change("cart.py", "    return tally(items, precision=2)", FIXED)
CART_FIX = change("cart.py", BUGGY, FIXED)
ROLES = {"review": {"max_tokens": 900}}
DOCUMENT = change("README.md", "Adds up a cart.", "Adds up a cart, rounding once.")
QUESTIONS = "# Questions\n\n1. Which currency is meant?"
SNIPPET = "Use this:\n\n```python\nround(sum(prices), 2)\n```\n"


def test_a_signal_while_a_reply_is_placed_loses_none_of_it(monkeypatch):
    whole, _ = play(FIX)
    store, signals = MemoryWorkspace.change, [Cancelled()]

    def interrupted(workspace, tree, changes):
        if changes and signals:
            raise signals.pop()
        return store(workspace, tree, changes)

    monkeypatch.setattr(MemoryWorkspace, "change", interrupted)
    run, _ = play(FIX)

    assert run.cancelled
    assert (run.patch, run.title, run.verdicts) == (whole.patch, whole.title, whole.verdicts)


def test_a_rejected_hunk_is_asked_for_again_with_the_real_lines():
    run, model = play(f"Fixed.\n\n{INVENTED}\n{NEW_TEST}", CART_FIX)

    assert (run.outcome, run.missing, run.summary) == ("passed", [], "Fixed.")
    assert "tally(items" in model.heard(1)
    assert "test_rounds_once" not in model.heard(1)
    assert [(v.status, v.attempt) for v in run.verdicts if v.path == "cart.py"] == [
        ("rejected", 1),
        ("placed", 2),
    ]


def test_a_hunk_that_never_lands_makes_the_run_partial():
    lost = change("README.md", "A line that the file never had.", "Another.")
    run, model = play(FIX + lost, lost, lost)

    assert run.outcome == "partial"
    assert [verdict.path for verdict in run.missing] == ["README.md"]
    assert len(model.requests) == 2
    assert run.evidence.verdict == "passed"


def test_a_repair_that_makes_things_worse_is_dropped():
    run, model = play(WRONG_FIX, change("cart.py", WRONG, "    return None"), REPAIR)

    assert (run.outcome, len(model.requests)) == ("failing", 2)
    assert f"+{WRONG}".encode() in run.patch


def test_taking_the_change_back_is_not_a_way_to_pass():
    back = change("cart.py", "    return None", BUGGY)
    run, _ = play(change("cart.py", BUGGY, "    return None"), back)

    assert run.outcome == "failing"


def test_attempts_bound_the_calls():
    run, model = play(WRONG_FIX, REPAIR, attempts=1)

    assert (run.outcome, len(model.requests)) == ("failing", 1)


def test_the_projects_checks_decide_on_a_file_that_gpte_cannot_parse():
    run, model = play(FIX + create("data/newer.py", "match! x"))

    assert (run.outcome, len(model.requests)) == ("passed", 1)
    assert "data/newer.py" in run.notes[-1]


def test_a_syntax_error_is_a_hint_beside_the_failures():
    run, model = play(WRONG_FIX + create("data/newer.py", "match! x"), REPAIR)

    assert run.outcome == "passed"
    assert "<syntax-errors>\ndata/newer.py" in model.heard(1)
    assert "<failures>\n" in model.heard(1)


@pytest.mark.parametrize(
    ("replies", "outcome", "doubted"),
    [
        ([], "failing", False),
        ([change("newer.py", "match! x", "x = 1")], "untested", False),
        (["That is valid in this project's dialect."], "untested", True),
    ],
)
def test_without_checks_a_syntax_error_stands_until_the_model_answers_it(replies, outcome, doubted):
    first = "Added.\n\n" + create("newer.py", "match! x")
    run, _ = play(first, *replies, test=None, attempts=1 + len(replies))

    assert run.outcome == outcome
    assert any("newer.py" in note for note in run.notes) == doubted


def test_the_tests_that_the_model_means_to_mend_count_against_it():
    run, _ = play(f"Mends: `test_old`\n\n{FIX}", attempts=1)

    assert (run.outcome, run.evidence.failures) == ("failing", ("test_old",))
    assert run.summary == "Totals are now rounded once."


def test_blaming_the_environment_ends_the_repairs_and_is_posted():
    blame = "# Environment\n\nThere is no database.\n\n"
    run, model = play(f"# Round once\n\n{WRONG_FIX}", blame + DOCUMENT, REPAIR)

    assert (run.outcome, len(model.requests)) == ("failing", 2)
    assert (run.title, run.diagnosis) == ("Round once", "There is no database.")


def test_a_repair_without_edits_has_its_words_posted():
    run, _ = play(WRONG_FIX, "The test expects the wrong total.")

    assert (run.outcome, run.diagnosis) == ("failing", "The test expects the wrong total.")
    assert run.summary == "Totals are now rounded once."


def test_each_review_thread_gets_its_own_answer():
    threads = [ReviewThread(id=n, path="cart.py", line=5, text=f"Remark {n}") for n in (7, 8)]
    answers = "Thread 7: Done.\nThread 8: No: it is public.\nThread 9: Invented.\n\n"
    run, model = play(answers + FIX, task={"threads": threads})

    assert "Thread 8, on cart.py:5\n\nRemark 8" in model.heard(0)
    assert run.answers == {7: "Done.", 8: "No: it is public."}
    assert run.summary == "Totals are now rounded once."


@pytest.mark.parametrize("offered", [True, False])
def test_the_model_may_ask_for_the_merge_only_where_it_is_offered(offered):
    run, model = play("```merge\n```", task={"offers_merge": offered})

    assert (run.wants_merge, run.patch, len(model.requests)) == (offered, b"", 1)


def test_a_template_and_a_whole_description_are_kept_apart_from_the_summary():
    blocks = "```template\n## Why\nCents.\n```\n\n```description\nMend totals\n\nAll.\n```\n"
    run, model = play(FIX + blocks, task={"template": "## Why", "earlier_summary": "So far."})

    assert "<template>\n## Why" in model.heard(0)
    assert (run.filled_template, run.description) == ("## Why\nCents.", "Mend totals\n\nAll.")
    assert run.summary == "Totals are now rounded once."


def test_a_held_file_says_that_its_conflicts_remain():
    conflict = create(".github/workflows/ci.yml", "<<<<<<< ours\na: 1\n=======\n>>>>>>> theirs")
    run, model = play(FIX + conflict, "I cannot tell which is meant.")

    assert "<conflicts>\n.github/workflows/ci.yml" in model.heard(1)
    assert (run.outcome, run.evidence.verdict) == ("partial", "passed")
    assert run.held[0].reason.endswith("its conflicts are not resolved")


def test_a_reply_that_was_cut_off_is_continued():
    run, model = play(bot.Reply(FIX[:-60], stop="length"), NEW_TEST, attempts=1)

    assert (run.outcome, run.missing) == ("passed", [])
    assert b"test_rounds_once" in run.patch
    assert "cut off" in model.heard(1)


def test_a_cut_between_two_hunks_is_never_called_whole():
    run, _ = play(bot.Reply(CART_FIX, stop="length"), task={"lite": True})

    assert run.outcome == "partial"


def test_the_model_can_look_further_but_not_at_what_is_excluded():
    extra = {"uv.lock": "pinned = 7\n", "private/plans.txt": "canary\n"}
    ask = "```lookup\nread uv.lock\nread private/plans.txt\nsearch canary\n```"
    run, model = play(ask, FIX, files={"exclude": "private/"}, extra=extra)

    assert run.outcome == "passed"
    assert "pinned = 7" not in model.heard(0)
    assert "pinned = 7" in model.heard(1)
    assert "\ncanary" not in model.heard(0) + model.heard(1)
    assert "read uv.lock" in run.looked_up


def test_an_overflow_is_sent_again_with_fewer_files():
    extra = {f"module{n}.py": f"price_{n} = {n}\n" * 200 for n in range(10)}
    run, model = play(ContextOverflow("Too long.", "Send less."), FIX, extra=extra)

    assert run.outcome == "passed"
    assert len(model.heard(1)) < 0.7 * len(model.heard(0))


def test_code_without_a_file_name_is_asked_for_as_a_diff():
    run, _ = play("Use this:\n\n```python\nround(sum(prices), 2)\n```\n", FIX)

    assert run.outcome == "passed"


def test_a_provider_failure_keeps_the_work_and_the_cost_so_far():
    run, _ = play(WRONG_FIX, ModelError("The account is empty.", "Add credit."))

    assert (run.outcome, run.problem) == ("error", "The account is empty. Add credit.")
    assert f"+{WRONG}".encode() in run.patch
    assert run.spend.dollars >= 0.003


def test_out_of_money_the_best_so_far_is_kept():
    dear = bot.Reply(WRONG_FIX, bot.Usage(input=1000, output=9500))
    run, model = play(dear, REPAIR, budget=0.1)

    assert (run.outcome, len(model.requests)) == ("over-budget", 1)
    assert run.spend.dollars <= 0.1
    assert run.evidence.verdict == "failing"


def test_lite_sends_the_request_and_the_format_in_one_call():
    extra = {"AGENTS.md": "Always use tabs.\n"}
    run, model = play(WRONG_FIX, REPAIR, task={"lite": True}, extra=extra)

    assert (run.outcome, len(model.requests)) == ("failing", 1)
    assert "lookup" not in model.requests[0].system
    assert "Always use tabs." not in model.requests[0].system


def test_house_rules_and_prompt_overrides_reach_the_model():
    extra = {"AGENTS.md": "Use tabs.\n", ".github/gpte/prompts/edit.md": "Be {terse}.\n"}
    _, model = play(FIX, extra=extra)

    system = model.requests[0].system
    assert "Use tabs." in system
    assert "Be {terse}." in system
    assert "Fix causes" not in system


def test_a_reviewer_reads_the_diff_with_its_own_token_limit():
    run, model = play(FIX, "No objections.", roles=ROLES)

    assert (run.outcome, run.objections) == ("passed", [])
    assert f"+{FIXED}" in model.heard(1)
    assert model.requests[1].max_tokens == 900


def test_objections_get_one_repair_round_and_the_rest_are_kept():
    run, model = play(FIX, "- Not documented.\n- Floats.", DOCUMENT, "- Floats.", roles=ROLES)

    assert [call.role for call in run.calls] == ["edit", "review", "repair", "review"]
    assert "Not documented." in model.heard(2)
    assert run.objections == ["Floats."]
    assert b"rounding once" in run.patch


def test_a_repair_for_the_reviewer_may_not_break_the_tests():
    run, _ = play(FIX, "- Simplify.", change("cart.py", FIXED, "    return 0"), roles=ROLES)

    assert (run.outcome, run.objections) == ("passed", ["Simplify."])
    assert f"+{FIXED}".encode() in run.patch


def test_a_callers_step_objects_like_a_reviewer():
    def documented(run):
        return [] if b"README.md" in run.patch else ["Update the README."]

    run, model = play(FIX, DOCUMENT, steps=[documented])

    assert "Update the README." in model.heard(1)
    assert (run.outcome, run.objections) == ("passed", [])


@pytest.mark.parametrize(
    ("replies", "outcome"),
    [
        ([QUESTIONS], "asked"),
        (["# Fragen\n\n1. Welche Währung?", QUESTIONS], "asked"),
        (["Should halves round up or to even?", QUESTIONS], "asked"),
        (["The code already does this."], "unchanged"),
    ],
)
def test_a_reply_without_edits_changes_nothing(replies, outcome):
    run, model = play(*replies)

    assert (run.outcome, run.patch, len(model.requests)) == (outcome, b"", len(replies))
    assert replies[-1].splitlines()[-1] in run.summary


def test_a_polite_question_does_not_excuse_code_without_a_file_name():
    run, _ = play(SNIPPET + "\nWould you like a test too?", FIX)

    assert (run.outcome, run.summary) == ("passed", "Totals are now rounded once.")


def test_an_unclear_reply_is_asked_for_again_only_once():
    run, model = play(SNIPPET, SNIPPET, FIX)

    assert (run.outcome, len(model.requests)) == ("unchanged", 2)


def test_edits_beside_a_look_up_are_applied_before_it_is_answered():
    run, model = play("rates.py\n```python\nVAT = 20\n```\n\n```lookup\nread rates.py\n```", FIX)

    assert run.outcome == "passed"
    assert b"+VAT = 20" in run.patch
    assert "VAT = 20" in model.heard(1)


def test_a_recheck_tells_the_model_what_is_red_already():
    run, model = play(CART_FIX, extra={"test_rounding.py": "# Red.\n"}, recheck=True)

    assert "Failing:\ntest_rounds_once" in model.heard(0)
    assert run.outcome == "passed"


def test_a_recheck_whose_attempts_are_all_worse_changes_nothing():
    worse = change("cart.py", BUGGY, "    return None")
    run, _ = play(worse, extra={"test_rounding.py": "# Red.\n"}, recheck=True, attempts=1)

    assert (run.outcome, run.patch) == ("failing", b"")


def test_a_review_that_stays_unclear_is_an_objection():
    doubt = "Looks good overall, but the total can be negative."
    run, model = play(FIX, doubt, doubt, "It cannot.", roles=ROLES)

    assert [call.role for call in run.calls] == ["edit", "review", "review", "repair"]
    assert doubt in model.heard(3)
    assert run.objections == [doubt]


def test_an_unclear_review_may_approve_when_asked_again():
    own_prompt = {".github/gpte/prompts/review.md": "Review it. If it is fine, say LGTM."}

    run, model = play(FIX, "LGTM", "No objections.", roles=ROLES, extra=own_prompt)

    assert "No objections." in model.heard(2)  # An override need not name the marker.
    assert (run.outcome, run.objections) == ("passed", [])


@pytest.mark.parametrize(
    ("mode", "replies", "outcome"),
    [
        ("ask", ["It rounds each price."], "answered"),
        ("review", ["Looks good."], "answered"),
        ("clarify", ["1. Up or to even?"], "asked"),
        ("clarify", ["Nothing to clarify.", FIX], "passed"),
        ("clarify", ["Nothing to clarify, I think.", "Nothing to clarify.", FIX], "passed"),
        ("plan", ["## Steps\n\n- [ ] Round once"], "planned"),
        ("plan", [QUESTIONS], "asked"),
        ("plan", ["Round once.", "- [ ] Round once"], "planned"),
        ("plan", ["Round once.", "Just round once."], "error"),
    ],
)
def test_a_mode_that_talks_ends_by_the_marker_in_the_reply(mode, replies, outcome):
    run, model = play(*replies, task={"mode": mode})

    assert (run.outcome, len(model.requests)) == (outcome, len(replies))
