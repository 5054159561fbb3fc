from dataclasses import replace

import pytest

from bot.pulls.comments import Status
from bot.pulls.monthly_budget import MonthlyBudget
from bot.pulls.unpublished import Attempt
from bot.run import Call, Run, Task, Usage
from bot.work.journal import Journal
from tests.servers.github.state import READ_ONLY_TOKEN, REPOSITORY, TOKEN


@pytest.fixture
def job(world):
    world.configure(monthly_budget=5)
    return lambda **options: MonthlyBudget(world.host(**options), Journal())


def costing(dollars):
    call = Call(role="edit", model="m", usage=Usage(), cost=dollars)
    return Run(task=Task(prompt=""), budget=2, calls=[call])


def test_a_run_counts_in_full_until_it_is_settled_at_no_request_to_the_api(world, job):
    first = job()
    assert first.grant(2) == 2
    world.github.requests.clear()
    assert [job().grant(2) for _ in range(3)] == [2, 1, 0]

    first.journal.add(costing(0.5))
    first.settle()
    assert job().grant(2) == 1.5
    assert set(world.github.lines("GET|POST")) == {"GET /"}  # The default branch's name.


def test_two_jobs_that_book_at_the_same_moment_share_what_is_left(world, job):
    slow, quick, granted = job(), job(), []
    world.github.before("GIT push", lambda request: granted.append(quick.grant(4)))
    assert (slow.grant(4), granted) == (1, [4])


def test_an_unknown_price_counts_as_the_whole_budget(world, job):
    month = job()
    month.grant(2)
    month.journal.add(costing(None))
    month.settle()
    assert list(world.booked().values()) == [2]


def test_a_months_ledger_begins_with_what_its_comments_say(world, job):
    Status(world.host().link, 1, "earlier").show("Done.", [costing(4.5)], "passed")
    world.github.comment(1, world.comments()[0].replace('"runs":{"', '"runs":{"x'), "stranger")
    assert job().grant(2) == 0.5


def test_a_solve_stage_counts_in_full_until_its_publish_stage_books_it_once(world, job):
    def workflow_run(status, conclusion=None, workflow="gpte"):
        made = world.github.add_job(world.tip("main"), "solve", "", conclusion, workflow=workflow)
        made["status"] = status
        return Attempt(made["path"], made["id"], 1)

    def left(attempt):
        world.token = READ_ONLY_TOKEN
        return replace(job(stage="solve"), attempt=attempt).grant(5)

    killed = workflow_run("completed", "cancelled")
    workflow_run("completed", "failure", workflow="ci")
    first, second = workflow_run("in_progress"), workflow_run("in_progress")
    assert (left(first), left(second), left(replace(first, number=2))) == (3, 1, 1)

    world.token, solved = TOKEN, [costing(0.5)]
    for _ in range(2):
        replace(job(stage="publish"), attempt=killed, solved=solved).settle()
    assert left(first) == 4.5


def test_the_two_stages_of_a_workflow_run_share_one_booking(world):
    world.configure(monthly_budget=3)
    world.github.add_job(world.tip("main"), "solve", "", "failure", workflow="gpte")
    world.model.replies = ["It rounds."]
    own = {"GITHUB_WORKFLOW_REF": f"{REPOSITORY}/.github/workflows/gpte.yml@refs/heads/main"}
    own["GITHUB_RUN_ID"] = "9000"
    solved = world.say(1, "/gpte ask how?", stage="solve", env=own)
    world.rerun(solved, stage="publish", run_file=solved.outputs["run-file"], env=own)

    assert solved.run.budget == 1
    assert world.booked() == {solved.run.id: solved.run.spend.dollars, "workflow-9000-1": 0}


def test_a_used_up_month_calls_no_model_and_a_refresh_waits_for_the_next(world):
    world.configure(monthly_budget=1, tasks={"notes": {"prompt": "Start a changelog."}})
    MonthlyBudget(world.host(), Journal()).grant(1)

    run = world.schedule().run

    assert (run.outcome, world.model.requests) == ("over-budget", [])
    assert "`monthly_budget` of $1.00, $0.00 was left" in run.problem
    assert not world.tip("refs/gpte/tasks/notes")
