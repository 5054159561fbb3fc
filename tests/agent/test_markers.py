"""Words that look like a marker, and markers in unusual places."""

import pytest

from tests.agent.scripted import play
from tests.shop import REPAIR, WRONG_FIX

LOOKUP = "\n\n```lookup\nread cart.py\n```\n"


@pytest.mark.parametrize("doubt", ["# Questions\n\n1. Which file?", "# Environment\n\nA locale?"])
def test_a_doubt_that_the_model_goes_on_to_look_into_stops_nothing(doubt):
    run, _ = play(doubt + LOOKUP, WRONG_FIX, REPAIR)

    assert (run.outcome, run.title, run.diagnosis) == ("passed", "", "")
    assert run.summary == "Totals are now rounded once."


def test_a_question_that_a_look_up_answered_is_not_put_to_a_person():
    run, _ = play("# Questions\n\n1. Which file?" + LOOKUP, "It is so already.")

    assert (run.outcome, run.summary) == ("unchanged", "It is so already.")
