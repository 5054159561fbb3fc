import pytest

from tests.servers.github.state import APP_TOKEN, PERSONAL_TOKEN
from tests.servers.model import Quota
from tests.shop import BUGGY, CART, FIX, FIXED, WRONG_FIX, change, create

BRANCH = "gpte/issue-1"
DOCUMENT = "Documented.\n\n" + change("README.md", "Adds up a cart.", "Adds up a cart, once.")
WORKFLOW = create(".github/workflows/ci.yml", "on: push")


def meanwhile(action, reply):
    """A reply during which something happens on GitHub."""
    return lambda request: (action(), reply)[1]


def test_labelling_again_adds_to_the_same_pull_request_above_a_persons_commit(world):
    world.model.replies = [FIX, DOCUMENT]
    first = world.label()
    world.push(BRANCH, {"NOTES": "mine\n"}, "My notes")
    second = world.label()

    assert (second.outcome, len(world.pulls)) == ("passed", 1)
    assert world.commits(BRANCH)[1] == "My notes"
    assert len(world.commits(BRANCH)) == 3
    total = float(first.outputs["cost"]) + float(second.outputs["cost"])
    assert second.run.delivery.total.dollars == pytest.approx(total)
    body = world.pulls[0]["body"]
    assert "Totals are now rounded once." in body
    assert "Documented." in body
    assert world.tip(BRANCH)[:7] in body


def test_a_new_branch_starts_where_the_tests_ran_though_the_base_moved(world):
    base = world.tip("main")
    world.model.replies = [meanwhile(lambda: world.push("main", {"cart.py": "moved\n"}), FIX)]

    assert world.label().outcome == "passed"
    assert world.github.git.git("rev-parse", f"{BRANCH}^").strip() == base


@pytest.mark.parametrize("during", ["the call", "the push"])
def test_a_branch_that_moved_is_rebased_and_tested_again(world, during):
    number = world.open_pull("work", {"NOTES": "1\n"})

    def push(*_):
        world.push("work", {"test_more.py": "from test_cart import CartTest as Again\n"}, "More")

    world.model.replies = [meanwhile(push, FIX) if during == "the call" else FIX]
    if during == "the push":
        world.github.before("GIT push", push)
    result = world.say(number, "/gpte round once")

    assert (result.outcome, len(world.model.requests)) == ("passed", 1)
    assert world.commits("work")[1] == "More"
    assert result.run.evidence.after.passed == 5
    assert result.run.delivery.commit == world.tip("work")


def test_a_conflict_hands_over_the_patch(world):
    number = world.open_pull("work", {"NOTES": "1\n"})
    theirs = CART.replace(BUGGY, "    return sum(prices)")
    world.model.replies = [meanwhile(lambda: world.push("work", {"cart.py": theirs}), FIX)]

    assert world.say(number, "/gpte round once").outcome == "error"
    assert world.file("work", "cart.py") == theirs
    assert f"+{FIXED}" in world.comments(number)[0]


def test_where_actions_may_not_open_pull_requests_the_branch_comes_with_a_link(world):
    world.github.actions_may_open_pulls = False
    world.model.replies = [FIX]
    result = world.label()

    assert (result.outputs["branch"], result.outputs["pr-url"]) == (BRANCH, "")
    assert FIXED in world.file(BRANCH, "cart.py")
    assert f"/compare/main...{BRANCH}?expand=1" in world.comments()[0]
    assert "create and approve pull requests" in world.comments()[0]


def test_a_rerun_opens_the_pull_request_that_could_not_be_opened(world):
    world.github.actions_may_open_pulls = False
    world.model.replies = [FIX, FIX]
    world.label()
    world.github.actions_may_open_pulls = True
    world.label()

    assert len(world.commits(BRANCH)) == 1
    assert "Tests pass" in world.pulls[0]["body"]


def test_continue_opens_the_pull_request_of_a_finished_plan_with_no_model(world):
    world.github.actions_may_open_pulls = False
    world.model.replies = ["- [ ] Round once\n", FIX]
    world.say(1, "/gpte plan")
    world.say(1, "/gpte continue")
    world.github.actions_may_open_pulls = True
    world.say(1, "/gpte continue")

    assert len(world.commits(BRANCH)) == 1
    assert "Tests pass" in world.pulls[0]["body"]


def test_a_late_pull_request_claims_no_pass_for_a_commit_pushed_during_the_run(world):
    world.push(BRANCH, {"cart.py": CART.replace(BUGGY, FIXED)})
    world.model.replies = [meanwhile(lambda: world.push(BRANCH, {"cart.py": "1 / 0\n"}), FIX)]
    world.label()

    assert "Tests pass" not in world.pulls[0]["body"]


def test_a_workflow_that_the_token_may_not_push_does_not_sink_the_rest(world):
    world.configure(allow={"workflows": True})
    world.model.replies = [FIX + WORKFLOW]

    assert world.label().outcome == "partial"
    assert FIXED in world.file(BRANCH, "cart.py")
    assert world.file(BRANCH, ".github/workflows/ci.yml") is None
    assert "+on: push" in world.pulls[0]["body"]
    assert "conflicts" not in world.pulls[0]["body"]


def test_a_workflow_that_the_token_may_not_push_says_that_its_conflicts_remain(world):
    world.configure(allow={"workflows": True}, attempts=1)
    conflict = create(".github/workflows/ci.yml", "<<<<<<< ours\na: 1\n=======\n>>>>>>> theirs")
    world.model.replies = [FIX + conflict, "I cannot tell which is meant."]

    assert world.label().outcome == "partial"
    assert "permission, and its conflicts are not resolved" in world.pulls[0]["body"]


@pytest.mark.parametrize("token", [APP_TOKEN, PERSONAL_TOKEN])
def test_other_tokens_push_workflows_and_keep_the_ledger(world, token):
    world.token = token
    world.configure(allow={"workflows": True})
    world.model.replies = [FIX + WORKFLOW, DOCUMENT]
    first = world.label()
    second = world.say(2, "/gpte document it")

    assert world.file(BRANCH, ".github/workflows/ci.yml") == "on: push\n"
    assert second.run.delivery.total.dollars == pytest.approx(
        first.run.spend.dollars + second.run.spend.dollars
    )


def test_the_config_sets_base_labels_reviewers_and_verified_commits(world):
    world.push("next", {"NEXT": "1\n"})
    wishes = {"base": "next", "labels": "bot", "reviewers": "machine", "verified": True}
    world.configure(pull_request=wishes)
    world.model.replies = [FIX]

    assert world.label().outcome == "passed"
    pull = world.pulls[0]
    assert (pull["base"]["ref"], world.labels(pull["number"])) == ("next", ["bot"])
    assert [user["login"] for user in pull["requested_reviewers"]] == ["machine"]
    assert world.tip(BRANCH) in world.github.signed
    assert "Co-authored-by: writer <" in world.commits(BRANCH)[-1]


def test_an_error_still_publishes_the_work_and_says_what_it_cost(world):
    world.model.replies = [WRONG_FIX, Quota]
    result = world.label()

    assert (result.code, result.outcome, len(world.pulls)) == (2, "error", 1)
    assert float(result.outputs["cost"]) > 0
    assert "Cost: $" in world.comments()[0]
    assert "Traceback" not in result.log
    assert world.labels() == []


def test_an_unknown_price_is_never_reported_as_zero(world):
    world.model.replies = [FIX]
    result = world.label(model="anthropic/model-of-our-own")

    assert (result.outcome, result.outputs["cost"]) == ("passed", "")
    assert "price unknown" in world.pulls[0]["body"]


def test_after_a_merge_a_reopened_issue_starts_afresh(world):
    world.model.replies = [FIX, DOCUMENT]
    world.label()
    world.merge(2, squash=True)
    world.github.issues[1]["state"] = "open"
    result = world.label()

    assert (len(world.pulls), len(world.commits(BRANCH))) == (2, 1)
    assert result.run.delivery.total == result.run.spend
