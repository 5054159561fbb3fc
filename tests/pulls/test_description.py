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


def test_undo_outlasts_a_rebase_and_an_update_and_only_new_work_closes_the_issue(world):
    world.model.replies = [f"# Round once\n\n{FIX}", f"Notes.\n\n{create('NOTES', 'x')}"]
    world.label()
    [pull], git, branch = world.pulls, world.github.git, "gpte/issue-1"
    rebased = ("commit-tree", f"{branch}^{{tree}}", "-p", "main", "-m", world.commits(branch)[0])
    git.git("update-ref", f"refs/heads/{branch}", git.git(*rebased, GIT_COMMITTER_EMAIL="w@x.org"))
    git.merge(branch, world.push("main", {"NEWS": "1\n"}), squash=False)

    assert "rebased or amended" in world.say(2, "/gpte undo").summary
    assert pull["title"] == "Round once"
    assert "changes nothing" in pull["body"] and "Closes" not in pull["body"]

    world.say(2, "/gpte add notes")
    assert "Closes #1" in pull["body"]

    assert "Notes." in world.pulls[0]["body"] and "changes nothing" not in world.pulls[0]["body"]
