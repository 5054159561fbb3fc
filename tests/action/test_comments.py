import pytest

from tests.servers.model import Quota
from tests.shop import BUGGY, CART, FIX, FIXED, REPAIR, WRONG_FIX, change

DOCUMENT = "Documented.\n\n" + change("README.md", "Adds up a cart.", "Adds up a cart, once.")


@pytest.fixture
def number(world):
    """A person's pull request, from the branch `work`."""
    return world.open_pull("work", {"NOTES": "by hand\n"}, body="My own words.")


def test_an_instruction_adds_a_tested_commit_and_leaves_the_description_alone(world, number):
    world.model.replies = [FIX]
    result = world.say(number, "/gpte round the total once")

    assert (result.outcome, result.outputs["pr-number"]) == ("passed", str(number))
    assert FIXED in world.file("work", "cart.py")
    assert "+by hand" in world.model.requests[0].text
    assert world.pulls[0]["body"] == "My own words."
    [comment] = world.comments(number)
    assert "Tests pass" in comment
    assert "Cost: $" in comment


def test_on_an_issue_an_instruction_joins_the_issues_text(world):
    world.model.replies = [FIX]

    assert world.say(1, "/gpte keep it short").outputs["branch"] == "gpte/issue-1"
    assert "keep it short" in world.model.requests[0].text
    assert "should round once" in world.model.requests[0].text


def test_an_inline_command_has_its_thread_as_context_and_is_answered_there(world, number):
    first = world.github.inline(number, "This rounds too early.", "cart.py", 5)
    world.model.replies = [FIX]

    assert world.inline(number, "/gpte do that", thread=first["id"]).outcome == "passed"
    assert "This rounds too early." in world.model.requests[0].text
    assert "cart.py:5" in world.model.requests[0].text
    assert world.github.comments_on(number, inline=True)[-1]["in_reply_to_id"] == first["id"]
    assert (len(world.comments(number, inline=True)), world.comments(number)) == (1, [])


@pytest.mark.parametrize("body", ["/gpte", ""])
def test_a_review_starts_one_run_with_all_its_comments(world, number, body):
    review = world.github.review(number, body)
    comments = [
        world.github.inline(number, text, "cart.py", 5, review=review["id"])
        for text in ("Mind the cents.", "/gpte round once", "/gpte add a test")
    ]
    world.model.replies = [FIX]
    outcomes = [world.review_event(record).outcome for record in (*comments, review)]

    assert sorted(outcomes) == ["ignored", "ignored", "ignored", "passed"]
    [request] = world.model.requests
    assert all(text in request.text for text in ("Mind the cents.", "round once", "add a test"))


def test_fix_repairs_what_is_red_with_the_checks_and_the_logs(world):
    number = world.open_pull("work", {"cart.py": CART.replace(BUGGY, "    return 0")})
    world.github.add_job(world.tip("work"), "ci", "##[error]total is wrong on Windows\n")
    world.model.replies = [change("cart.py", "    return 0", FIXED)]

    assert world.say(number, "/gpte fix").outcome == "passed"
    assert "total is wrong on Windows" in world.model.requests[0].text
    assert "FAIL: test_total" in world.model.requests[0].text


def test_fix_does_not_excuse_a_failure_that_the_base_has_too(world):
    world.push("main", {"cart.py": CART.replace(BUGGY, "    return 0")})
    number = world.open_pull("work", {"NOTES": "1\n"})
    world.model.default = DOCUMENT

    assert world.say(number, "/gpte fix").outcome == "failing"


def test_fix_calls_no_model_when_nothing_is_red(world, number):
    assert (world.say(number, "/gpte fix").outcome, world.model.requests) == ("unchanged", [])


def test_a_failure_from_an_earlier_run_is_fed_back(world):
    world.model.replies = [WRONG_FIX, "I cannot.", DOCUMENT, REPAIR]
    assert world.label().outcome == "failing"

    assert world.say(2, "/gpte document it").outcome == "passed"
    assert "**Failing" not in world.pulls[0]["body"]


def test_the_description_keeps_a_persons_words_and_counts_failed_runs(world):
    world.model.replies = [FIX, change("README.md", "No such line at all.", "x"), Quota]
    first = world.label()
    pull = world.pulls[0]
    world.github.edit(pull, body=f"Above.\r\n{pull['body']}\r\nBelow.")
    before = pull["body"]
    failed = world.say(2, "/gpte document it")

    assert failed.outcome == "error"
    total = first.run.spend.dollars + failed.run.spend.dollars
    assert failed.run.delivery.total.dollars == pytest.approx(total)
    assert pull["body"] != before
    assert pull["body"].startswith("Above.\r\n")
    assert pull["body"].endswith("\r\nBelow.")
    assert "Tests pass" in pull["body"]


@pytest.mark.parametrize("command", ["/gpte ask how are totals rounded?", "/gpte review"])
def test_an_answer_changes_no_code(world, number, command):
    tip = world.tip("work")
    world.model.replies = [f"Per line.\n\n{FIX}"]

    assert (world.say(number, command).outcome, world.tip("work")) == ("answered", tip)
    assert "Per line." in world.comments(number)[0]
    assert "+by hand" in world.model.requests[0].text


def test_undo_reverts_gptes_commits_in_turn_and_no_one_elses(world, number):
    world.model.replies = [FIX, DOCUMENT]
    world.say(number, "/gpte round once")
    world.say(number, "/gpte document it")
    world.push("work", {"NOTES": "later\n"})
    keyless = {"ANTHROPIC_API_KEY": None}

    assert world.say(number, "/gpte undo", env=keyless).outcome == "passed"
    assert "once" not in world.file("work", "README.md")
    assert FIXED in world.file("work", "cart.py")
    world.say(number, "/gpte undo")
    assert world.file("work", "cart.py") == CART
    assert world.say(number, "/gpte undo").outcome == "unchanged"
    assert (world.file("work", "NOTES"), len(world.model.requests)) == ("later\n", 2)


def test_help_lists_the_commands(world):
    assert world.say(1, "/gpte help").outcome == "answered"
    assert "`/gpte undo`" in world.comments()[0]


def test_a_comment_may_lower_the_budget_but_not_raise_it(world):
    world.model.replies = ["It rounds."]

    assert world.say(1, "/gpte ask --budget 50 what?").run.budget == 2
    assert world.say(1, "/gpte --budget 0.0001").outcome == "over-budget"
    assert world.say(1, "/gpte --budget lots go").outcome == "error"
    assert len(world.model.requests) == 1


@pytest.mark.parametrize("editable", [True, False])
def test_a_fork_gets_a_commit_if_it_allows_that_and_otherwise_a_patch(world, editable):
    number = world.open_pull("work", {"NOTES": "1\n"}, fork=True, editable=editable)
    world.model.replies = [FIX]
    result = world.say(number, "/gpte round once")

    assert (result.outcome, result.run.task.offline) == ("passed", True)
    assert (FIXED in world.file("work", "cart.py", fork=True)) == editable
    assert (f"+{FIXED}" in world.comments(number)[0]) != editable
    assert world.tip("work") is None


def test_a_review_of_a_fork_points_to_the_conversation(world):
    result = world.inline(world.open_pull("work", {"NOTES": "1\n"}, fork=True), "/gpte go")

    assert result.outcome == "ignored"
    assert "conversation" in result.summary


def test_a_merged_pull_request_gets_an_explanation(world, number):
    world.merge(number)

    assert (world.say(number, "/gpte go on").code, world.model.requests) == (0, [])
    assert "merged" in world.comments(number)[0]


def test_a_question_is_answered_in_the_thread_and_the_work_goes_on(world):
    world.model.replies = ["1. Round half up or to even?", FIX]

    assert (world.say(1, "/gpte clarify").outcome, world.pulls) == ("asked", [])
    assert world.say(1, "/gpte to even").outcome == "passed"
    assert "Round half up or to even?" in world.model.requests[1].text


def test_with_nothing_to_clarify_the_work_begins(world):
    world.model.replies = ["Nothing to clarify.", FIX]

    assert world.say(1, "/gpte clarify").outcome == "passed"


def test_continue_without_a_plan_takes_up_the_last_request_once(world, number):
    world.inline(number, "/gpte --budget 0.0001 round the total once")
    world.model.replies = [FIX]

    assert world.say(number, "/gpte continue").outcome == "passed"
    assert "<request>\nround the total once" in world.model.requests[0].text
    assert (world.say(number, "/gpte continue").outcome, len(world.model.requests)) == (
        "unchanged",
        1,
    )


def test_an_attachment_in_a_private_repository_reaches_the_model(world):
    world.github.private = True
    address = world.github.attach(b"\x89PNG\r\n\x1a\n" + bytes(50))
    world.model.replies = [FIX]

    world.label(world.issue("Wrong total", f"See ![shot]({address})"))
    assert len(world.model.requests[0].images) == 1


def test_a_rerun_of_undo_reverts_nothing_more(world):
    world.model.replies = [FIX, DOCUMENT]
    world.label()
    world.say(2, "/gpte document it")
    world.rerun(world.say(2, "/gpte undo"), env={"GITHUB_RUN_ATTEMPT": "2"})

    assert FIXED in world.file("gpte/issue-1", "cart.py")
    assert "rounded once" in world.pulls[0]["body"] and "Documented" not in world.pulls[0]["body"]


def test_a_pull_request_that_is_wholly_undone_no_longer_closes_its_issue(world):
    world.model.replies = [FIX]
    world.label()
    world.say(2, "/gpte undo")

    assert "changes nothing" in world.pulls[0]["body"] and "Closes" not in world.pulls[0]["body"]


def test_a_later_commit_does_not_hide_that_an_earlier_one_was_partial(world):
    world.configure(attempts=1)
    world.model.replies = [FIX + change("README.md", "Invented.", "Never lands."), DOCUMENT]
    assert world.label().outcome == "partial"
    world.say(2, "/gpte document it")

    assert "was partial" in world.pulls[0]["body"]


@pytest.mark.parametrize("way", ["label", "comment"])
def test_a_pull_request_that_is_closed_during_the_run_gets_the_patch_and_the_reason(world, way):
    world.model.replies = [FIX, lambda request: world.close(2) or DOCUMENT]
    world.label()
    tip = world.tip("gpte/issue-1")
    world.label() if way == "label" else world.say(2, "/gpte document it")

    comment = world.comments(1 if way == "label" else 2)[-1]
    assert "closed during the run" in comment and "+Adds up a cart, once." in comment
    assert (len(world.pulls), world.tip("gpte/issue-1")) == (1, tip)


def test_an_option_that_cannot_be_read_is_an_error_before_any_call(world):
    assert (world.say(1, "/gpte round once --budget €5").outcome, world.model.requests) == (
        "error",
        [],
    )
    assert "cannot read the option `--budget €5`" in world.comments()[0]
