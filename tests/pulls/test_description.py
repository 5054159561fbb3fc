from dataclasses import replace

import pytest

from bot import report
from bot.pulls.branches import own_branch, pull_branch
from bot.pulls.description import first_page, next_page
from bot.pulls.template import posted, template_in, without_ticks
from bot.report.commits import mark_lost_rejects
from bot.run import Delivery, Evidence, Held, Marks, Run, Task, Verdict
from bot.tree import File, MemoryTree
from bot.workspace.repository import GPTE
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
    assert "[ ]" in posted(box)
    assert "x]" not in posted(box).lower()


def test_an_index_or_a_link_is_no_box():
    text = "Reads rows[x], `a = [x]` and [x](https://example.com)."
    assert posted(text) == text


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


def test_a_templates_boxes_and_links_still_work_and_its_tags_are_not_shown():
    boxes = "- [ ] All tests pass\n- [ ] I read the [guide][Dev] and [faq], not `[faq]`"
    template = f"{boxes}\n\n[dev]: https://example.com/dev\n[faq]: https://example.com/faq"
    linked = boxes.replace("[Dev]", "(https://example.com/dev)")
    linked = linked.replace("[faq],", "[faq](https://example.com/faq),")
    assert posted(template) == posted(boxes, template) == linked

    code = "```html\n<br>\n```"
    folded = f"<details>\n<summary>Log</summary>\n\n{code}\n\n</details>"
    assert posted(folded) == f"Log\n\n{code}"


def test_a_checklist_in_the_summary_vouches_for_nothing():
    code = "```\n- [x] Parsed\n```"
    assert (
        without_ticks(f"- [x] Tests pass\n- [ ] Docs\n{code}")
        == f"- Tests pass\n- [ ] Docs\n{code}"
    )


def described_after(world, earlier, later_files):
    """The description once tests pass on a branch whose first commit was the run `earlier`."""
    world.push("gpte/issue-1", {"NOTES": "1\n"}, report.commit_message(earlier))
    number = world.open_pull("gpte/issue-1", later_files)
    host = world.host()
    run = Run(task=Task(prompt=""), evidence=Evidence(verdict="passed"))
    return first_page(run, pull_branch(host, number), host.tools(host.config)).body


def test_what_a_failing_commit_lacked_is_told_until_a_later_one_touches_the_file(world):
    missing = [Verdict(path=path, status="rejected") for path in ("README.md", "cart.py")]
    held = [Held(path="ci.yml", reason="protected")]
    earlier = Run(task=Task(prompt="Go"), outcome="failing", missing=missing, held=held)
    mark_lost_rejects(earlier, ["a.rej"])

    body = described_after(world, earlier, {"cart.py": "\n"})

    assert "**Never landed:**\n- `README.md`" in body and "**Held back:**\n- `ci.yml`" in body
    assert "was partial" in body and "`cart.py`" not in body
    assert "may be lost (`a.rej`)" in body


@pytest.mark.parametrize(
    ("ending", "told"),
    [
        ({"outcome": "over-budget"}, "was over budget"),
        ({"outcome": "error"}, "was cut short"),
        ({"outcome": "passed", "cut_short": True}, "may be unfinished"),
    ],
)
def test_passing_tests_do_not_hide_that_a_commit_was_unfinished(world, ending, told):
    body = described_after(world, Run(task=Task(prompt="Go"), **ending), {"A": "1\n"})
    assert f"{told}. Check that later commits supply what it lacked." in body


@pytest.mark.parametrize(("words", "left"), [("Adds notes.", False), ("Adds my notes.", True)])
def test_undo_blanks_the_template_unless_a_person_has_edited_it(world, words, left):
    number = world.open_own_pull({"NOTES": "1\n"})
    host = world.host()
    branch, tools = pull_branch(host, number), host.tools(host.config)
    task, delivery = Task(prompt="", template="Why?"), Delivery(commit=branch.tip)
    first = first_page(Run(task=task, filled_template="Why? Adds notes."), branch, tools)
    pull = replace(branch.pull, body=first.body.replace("Adds notes.", words))
    undo = Run(task=task, delivery=delivery)
    undo.mark(Marks(undo=branch.tip))

    body = next_page(undo, branch, pull, tools).body

    assert ("Why?" in body, words in body) == (True, left)


@pytest.mark.parametrize("task", ["sync", None])
def test_a_refresh_replaces_an_earlier_refresh_but_not_a_follow_up(world, task):
    held = [Held(path="ci.yml", reason="protected")]
    earlier = Run(task=Task(prompt="Go"), outcome="partial", summary="Adds notes.", held=held)
    earlier.mark(Marks(task=task))
    name, git = "gpte/task-sync", world.github.git
    message = report.commit_message(earlier)
    git.commit(name, {"NOTES": "1\n"}, message, "gpte", "main", email=GPTE.email)
    host = world.host()
    branch = own_branch(host, name, host.config)
    refresh = Run(task=Task(prompt="", name="sync"), summary="Syncs.", patch=b"a patch")

    body = first_page(refresh, branch, host.tools(host.config)).body

    assert "Syncs." in body
    assert ("Adds notes." in body, "`ci.yml`" in body) == (not task, not task)
