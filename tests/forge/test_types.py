import subprocess
import sys

from bot.forge.types import Comment, Issue, Pull, Repository, ReviewComment, User
from tests.servers.github import spec


def test_githubs_published_payloads_are_read():
    payloads = spec.load()["payloads"]
    issue = Issue.from_json(payloads["issues"]["issue"])
    assert (issue.number, issue.labels, issue.is_pull) == (1, ("bug",), False)
    assert Repository.from_json(payloads["issues"]["repository"]) == Repository("master", False)
    assert Comment.from_json(payloads["issue_comment"]["comment"]).author.login == "Codertocat"
    assert Comment.from_review(payloads["pull_request_review"]["review"]).body == ""
    pull = Pull.from_json(payloads["pull_request_review"]["pull_request"])
    assert (pull.head_ref, pull.base_ref, pull.state) == ("changes", "master", "open")
    assert pull.is_from("codertocat/hello-world")
    comment = ReviewComment.from_json(payloads["pull_request_review_comment"]["comment"])
    assert (comment.path, comment.thread) == ("README.md", comment.id)


def test_deleted_accounts_forks_and_bodies_are_read():
    pull = Pull.from_json({"number": 1, "user": None, "body": None, "head": {"repo": None}})
    assert (pull.author, pull.body, pull.head_repository) == (User("ghost", 0, False), "", None)


def test_an_outdated_review_comment_keeps_the_lines_that_it_was_about():
    lines = {"line": None, "start_line": None, "original_line": 9, "original_start_line": 7}
    comment = ReviewComment.from_json({"id": 1, **lines})
    assert (comment.start_line, comment.line) == (7, 9)


def test_a_bot_is_known_by_its_type_even_without_the_suffix():
    assert User.from_json({"login": "Copilot", "type": "Bot"}).is_bot


def test_reading_a_payload_does_not_load_the_client():
    code = "import sys, bot.forge.types; print({'github', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
