"""Paging and errors, on replies that the strict server would never send."""

import time

import pytest
import requests
import responses
from responses.matchers import query_param_matcher

from bot.errors import ConfigError, ForgeError
from bot.forge.github import GitHub

API = "https://api.github.test:443"  # PyGithub always names the port.
ISSUE = f"{API}/repos/o/r/issues/1"


@pytest.fixture
def mock():
    with responses.RequestsMock() as mock:
        yield mock


@pytest.fixture
def github():
    return GitHub("secret", "o/r", API)


def test_paging_follows_the_links_query_but_never_its_host(mock, github):
    link = {"Link": '<https://elsewhere.test/x?after=Y3Vy%3D&page=2>; rel="next"'}
    first, second = {"per_page": "100"}, {"per_page": "100", "after": "Y3Vy=", "page": "2"}
    mock.get(
        f"{ISSUE}/comments", json=[{"id": 1}], headers=link, match=[query_param_matcher(first)]
    )
    mock.get(f"{ISSUE}/comments", json=[{"id": 2}], match=[query_param_matcher(second)])
    assert [comment.id for comment in github.comments(1)] == [1, 2]


def test_a_page_that_fails_is_retried_without_repeating_the_others(mock, github):
    mock.get(f"{ISSUE}/comments", json=[{"id": 1}], headers={"Link": '<?page=2>; rel="next"'})
    mock.get(f"{ISSUE}/comments", status=502, body="<html>Bad gateway</html>")
    mock.get(f"{ISSUE}/comments", json=[{"id": 2}], headers={"Link": '<?page=1>; rel="prev"'})
    assert [comment.id for comment in github.comments(1)] == [1, 2]


def test_later_pages_are_fetched_only_when_they_are_read(mock, github):
    link = {"Link": '<?page=2>; rel="next"'}
    mock.get(f"{API}/repos/o/r/pulls", json=[{"number": 9}], headers=link)
    assert next(github.pulls()).number == 9
    assert len(mock.calls) == 1


@pytest.mark.parametrize(
    "body", ['{"number": 1, "ti', "", "<html>Sign in</html>", requests.ReadTimeout()]
)
def test_a_reply_that_is_cut_or_late_is_asked_for_again(mock, github, body):
    mock.get(ISSUE, body=body)
    mock.get(ISSUE, json={"number": 1})
    assert github.issue(1).number == 1


def test_retry_after_is_obeyed_but_not_without_end(mock, github, pauses):
    mock.get(ISSUE, status=403, headers={"Retry-After": "60"}, json={"message": "Slow down"})
    for _ in range(2):
        with pytest.raises(ForgeError, match="Slow down"):
            github.issue(1)
    assert pauses == [60]


def test_an_exhausted_rate_limit_says_when_it_ends_instead_of_waiting(mock, github, pauses):
    headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 1800)}
    mock.get(ISSUE, status=403, headers=headers, json={"message": "API rate limit exceeded"})
    with pytest.raises(ForgeError, match="Try again in 30 minutes"):
        github.issue(1)
    assert pauses == []


def test_a_graphql_rate_limit_is_retried_although_its_status_is_200(mock, github):
    mock.get(f"{API}/user", status=403)
    mock.post(f"{API}/graphql", json={"errors": [{"type": "RATE_LIMITED", "message": "Wait"}]})
    mock.post(f"{API}/graphql", json={"data": {"viewer": {"login": "app[bot]"}}})
    assert github.viewer() == "app[bot]"


def test_graphql_may_have_an_address_of_its_own(mock):
    mock.get(f"{API}/v3/user", status=403)
    mock.post("https://query.github.test:443/q", json={"data": {"viewer": {"login": "app[bot]"}}})
    github = GitHub("secret", "o/r", f"{API}/v3/", "https://query.github.test/q")
    assert github.viewer() == "app[bot]"


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (404, {"message": "Not Found"}, r"404 \(Not Found\)\. Check that it exists.*issues: read"),
        (410, {"message": "Issues are disabled for this repo"}, "Issues are disabled"),
        (
            422,
            {"message": "No", "errors": [{"field": "base", "code": "invalid"}]},
            "base is invalid",
        ),
        (422, {"message": "No", "errors": ["plain words"]}, "No: plain words"),
        (400, ["not", "an", "object"], r"answered 400\."),
    ],
)
def test_a_refusal_is_reported_at_once_in_githubs_words(mock, github, status, body, message):
    mock.get(ISSUE, status=status, json=body)
    with pytest.raises(ForgeError, match=message) as caught:
        github.issue(1)
    assert (caught.value.status, len(mock.calls)) == (status, 1)


def test_a_renamed_repository_is_followed(mock, github):
    mock.get(ISSUE, status=301, headers={"Location": f"{API}/repositories/7/issues/1"})
    mock.get(f"{API}/repositories/7/issues/1", json={"number": 1})
    assert github.issue(1).number == 1


@pytest.mark.parametrize("status", [301, 302, 307])
def test_the_token_does_not_follow_a_redirect_to_another_host(mock, github, status):
    mock.get(ISSUE, status=status, headers={"Location": "https://elsewhere.test/"})
    with pytest.raises(ForgeError):
        github.issue(1)
    assert not any("elsewhere" in call.request.url for call in mock.calls)


def test_a_same_owner_forks_branch_is_not_this_repositorys(mock, github):
    head = {"ref": "gpte/issue-1", "repo": {"full_name": "o/r-fork"}}
    mock.get(f"{API}/repos/o/r/pulls", json=[{"number": 2, "head": head}])
    assert github.latest_pull("gpte/issue-1") is None


def test_an_address_that_is_no_url_names_the_variable():
    with pytest.raises(ConfigError, match="GITHUB_API_URL"):
        GitHub("secret", "o/r", "api.github.test")
