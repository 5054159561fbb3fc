"""Words that look like a marker, and markers in unusual places."""

import pytest

from tests.agent.scripted import play
from tests.shop import BUGGY, FIX, FIXED, REPAIR, WRONG_FIX, change

LOOKUP = "\n\n```lookup\nread cart.py\n```\n"
REVIEWED = {"roles": {"review": {}}}


@pytest.mark.parametrize("doubt", ["# Questions\n\n1. Which file?", "# Environment\n\nA locale?"])
def test_a_doubt_that_the_model_goes_on_to_look_into_stops_nothing(doubt):
    run, _ = play(doubt + LOOKUP, WRONG_FIX, REPAIR)

    assert (run.outcome, run.title, run.diagnosis) == ("passed", "", "")
    assert run.summary == "Totals are now rounded once."


def test_a_question_that_a_look_up_answered_is_not_put_to_a_person():
    run, _ = play("# Questions\n\n1. Which file?" + LOOKUP, "It is so already.")

    assert (run.outcome, run.summary) == ("unchanged", "It is so already.")


def test_a_summary_keeps_its_lines_about_a_programs_threads():
    race = "- Thread 1: reads the total.\n- Thread 2: writes it.\n\n"

    assert play(race + FIX)[0].summary.startswith(race)


@pytest.mark.parametrize(
    "review",
    [
        "- Thread 2: can lose a cent.",
        "- There is a race.\n  Thread 2: can lose a cent.",
        "cart.py:\n  - It can lose a cent.\n\ntest_rounding.py:\n  No objections.",
        "### cart.py\n\nIt can lose a cent.\n\n### test_rounding.py\n\nNo objections.",
        "**cart.py**: it can lose a cent.\n\n**test_rounding.py**:\nNo objections.",
        "+ It can lose a cent.\n\nNo objections.",
        "\u2022 It can lose a cent.\n\nNo objections.",
    ],
)
def test_an_objection_stands_in_any_kind_of_list(review):
    run, _ = play(FIX, review, review, "It cannot.", **REVIEWED)

    [objection] = run.objections
    assert "can lose a cent" in objection


def test_an_approval_may_be_the_only_item_of_a_list():
    run, _ = play(FIX, "- No objections.", **REVIEWED)

    assert (run.outcome, run.objections, len(run.calls)) == ("passed", [], 2)


def test_checkboxes_under_a_question_are_no_plan():
    run, _ = play("# Questions\n\n1. Which format?\n- [ ] CSV\n- [ ] JSON", task={"mode": "plan"})

    assert run.outcome == "asked"


def test_a_title_may_follow_a_remark():
    final = "The probe is as expected.\n\n# Round totals\n\nTax is not rounded."
    run, _ = play(f"# Round all\n\n{FIX}{LOOKUP}", final)

    assert run.title == "Round totals"
    assert run.summary == "The probe is as expected.\n\nTax is not rounded."


@pytest.mark.parametrize(
    "rest", ["# Cause\n\nx\n\n# Cure\n\ny", "# Environment\n\nAny.", "```sh\n# Try it\nls\n```"]
)
def test_a_section_or_a_comment_is_no_title(rest):
    assert play(f"{FIX}\n\n{rest}")[0].title == ""


@pytest.mark.parametrize("opening", ["", "# Round once\n\nRounded.\n\n"])
def test_a_question_after_edits_is_posted_and_is_not_their_title(opening):
    run, _ = play(opening + change("cart.py", BUGGY, FIXED) + LOOKUP, "# Questions\n\n1. Tax too?")

    assert (run.outcome, run.diagnosis) == ("passed", "1. Tax too?")
    assert (run.title, run.summary) == (("Round once", "Rounded.") if opening else ("", ""))


def test_last_words_with_no_title_are_posted_beside_the_summary():
    run, _ = play(f"# Round once\n\n{FIX}{LOOKUP}", "I could not round the tax.")

    assert run.summary == "Totals are now rounded once."
    assert run.diagnosis == "I could not round the tax."


@pytest.mark.parametrize(
    ("last", "outcome", "title", "summary"),
    [
        ("# Keep the total\n\nIt is right.", "unchanged", "Keep the total", "It is right."),
        ("It is right.", "unchanged", "", "It is right."),
        ("# Questions\n\n1. Half up?", "asked", "Questions", "1. Half up?"),
    ],
)
def test_an_edit_that_is_tried_and_taken_back_is_not_delivered(last, outcome, title, summary):
    tried = "# Round once\n\nRounded.\n\n" + change("cart.py", BUGGY, FIXED) + LOOKUP
    run, _ = play(tried, change("cart.py", FIXED, BUGGY) + LOOKUP, last)

    assert (run.outcome, run.patch) == (outcome, b"")
    assert (run.title, run.summary, run.diagnosis) == (title, summary, "")


def test_a_checked_change_that_is_taken_back_comes_with_the_models_reason():
    back = change("cart.py", "    return None", BUGGY) + LOOKUP
    run, _ = play(change("cart.py", BUGGY, "    return None"), back, "# Stop\n\nCallers need it.")

    assert (run.outcome, run.diagnosis) == ("failing", "Callers need it.")
    assert any("took this change back" in note for note in run.notes)
