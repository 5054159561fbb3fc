from bot.forge import job_logs
from tests.servers.github.faults import Status

SHA = "a" * 40


def stamped(*lines):
    return "\ufeff" + "".join(f"2026-12-01T10:00:00.1234567Z {line}\r\n" for line in lines)


def failed_logs(github):
    return github.logs_of(github.failed_jobs(SHA, ".github/workflows/gpte.yml"))


def test_only_the_failed_jobs_of_that_commit_are_read_and_without_the_token(server, github):
    log = stamped("\x1b[31mFAILED test_a\x1b[0m", "##[error]Exit code 1.", "Post job cleanup.")
    server.add_job(SHA, "tests", log)
    server.add_job(SHA, "lint", stamped("clean"), conclusion="success")
    server.add_job("b" * 40, "older", log)
    assert failed_logs(github) == "Job: tests\nFAILED test_a\n##[error]Exit code 1."
    assert "authorization" not in server.requests[-1].headers


def test_gptes_own_jobs_are_never_taken_for_ci(server, github):
    server.add_job(SHA, "gpte", "red", workflow="gpte")
    server.add_job(SHA, "gpte", "red", workflow="other", event="pull_request_review")
    server.add_job(SHA, "gpte", "red", workflow="follow", event="workflow_run")
    server.add_job(SHA, "tests", "red", event="pull_request")
    assert failed_logs(github) == "Job: tests\nred"


def test_a_job_that_ran_again_on_the_same_commit_counts_by_its_latest_result(server, github):
    server.add_job(SHA, "title", "old", workflow="title")
    server.add_job(SHA, "title", "", "success", workflow="title")
    server.add_job(SHA, "tests", "old")
    server.add_job(SHA, "tests", "new")
    server.add_job(SHA, "tests", "", "skipped")
    server.add_job(SHA, "tests", "", "success", event="pull_request")
    assert failed_logs(github) == "Job: tests\nnew"


def test_an_expired_log_does_not_hide_the_others(server, github):
    for name in ("first", "second", "third"):
        server.add_job(SHA, name, "red")
    server.fail(Status(410), "/actions/jobs/")
    server.fail(Status(404), "/storage/")
    assert failed_logs(github) == "Job: third\nred"


def test_a_long_log_keeps_what_leads_up_to_each_error():
    noise = ["noise"] * 5_000
    text = job_logs.trim(stamped(*noise, "one", "##[error]1", *noise, "two", "##[error]2", *noise))
    assert "one\n##[error]1\n...\n" in text
    assert text.endswith("two\n##[error]2")


def test_a_log_without_an_error_line_keeps_a_bounded_end():
    text = job_logs.trim(stamped(*["x" * 10_000] * 200, "the end"))
    assert text.endswith("the end")
    assert len(text) == job_logs.CHARACTERS
