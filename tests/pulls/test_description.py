import pytest

from bot.pulls.description import _unticked, template_in
from bot.tree import File, MemoryTree
from tests.shop import FIX, create


@pytest.mark.parametrize(
    "path",
    [".github/PULL_REQUEST_TEMPLATE.md", "pull_request_template.txt", "docs/Pull_Request_Template"],
)
def test_the_template_is_found_where_github_looks_and_however_it_was_saved(path):
    assert (
        template_in(MemoryTree({path: File("\ufeff# Café\r\nWhy?\r\n".encode())})) == "# Café\nWhy?"
    )


def test_measuring_again_updates_the_verdict_and_keeps_the_words(world):
    test = world.config["test"]
    world.configure(test="exit 1")
    world.model.replies = [FIX]
    world.label()
    [pull] = world.pulls
    assert "Tests pass" not in pull["body"]

    world.configure(test=test)
    world.say(2, "/gpte fix")

    assert len(world.model.requests) == 1
    assert "**Tests pass**" in pull["body"]
    assert pull["body"].count("Totals are now rounded once.") == 1


def test_a_title_that_a_person_changed_stays_and_undo_takes_back_the_words(world):
    whole = "```description\nRound once, with notes\nRounds once, and has notes.\n```"
    world.model.replies = [FIX, f"Notes.\n\n{create('NOTES', 'x')}\n{whole}"]
    world.label()
    [pull] = world.pulls
    world.github.edit(pull, title="Mine")

    world.say(2, "/gpte add notes")
    assert (pull["title"], "Rounds once, and has notes." in pull["body"]) == ("Mine", True)

    world.say(2, "/gpte undo")
    assert "has notes" not in pull["body"]
    assert "Totals are now rounded once." in pull["body"]


def test_undo_takes_back_a_title_that_spoke_of_the_undone_work(world):
    whole = "```description\nRound once, with notes\nRounds once, and has notes.\n```"
    world.model.replies = [f"# Round once\n\n{FIX}", f"Notes.\n\n{create('NOTES', 'x')}\n{whole}"]
    world.label()
    [pull] = world.pulls
    world.say(2, "/gpte add notes")
    assert pull["title"] == "Round once, with notes"

    world.say(2, "/gpte undo")
    assert pull["title"] == "Round once"


@pytest.mark.parametrize(
    "box",
    [
        "- [x] Tested",
        "[X] Bugfix",
        "Breaking? [ ] Yes [x] No",
        "| Signed |\n|-|\n| [x] |",
        "-[ x] A",
    ],
)
def test_no_box_stays_ticked_wherever_the_template_has_it(box):
    assert "[ ]" in _unticked(box)
    assert "x]" not in _unticked(box).lower()


def test_an_index_or_a_link_is_no_box():
    text = "Reads rows[x], `a = [x]` and [x](https://example.com)."
    assert _unticked(text) == text


def test_new_work_after_a_whole_undo_is_not_said_to_change_nothing(world):
    world.model.replies = [FIX, f"Notes.\n\n{create('NOTES', 'x')}"]
    world.label()
    world.say(2, "/gpte undo")
    world.say(2, "/gpte add notes")

    assert "Notes." in world.pulls[0]["body"] and "changes nothing" not in world.pulls[0]["body"]
