"""Each method against the strict server."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.errors import ForgeError
from bot.forge.types import PullsForbidden, Repository
from tests.servers.github.faults import Status
from tests.servers.github.state import APP_TOKEN, PERSONAL_TOKEN, READ_ONLY_TOKEN, TOKEN


def test_a_repository_tells_its_default_branch_and_privacy(server, github):
    server.default_branch, server.private = "trunk", True
    assert github.repository() == Repository("trunk", private=True)


@pytest.mark.parametrize(
    ("token", "login"),
    [(TOKEN, "github-actions[bot]"), (APP_TOKEN, "gpte-app[bot]"), (PERSONAL_TOKEN, "machine")],
)
def test_the_viewer_is_the_author_of_the_tokens_comments(connect, token, login):
    github = connect(token)
    assert github.viewer() == github.comment(1, "Hello").author.login == login


def test_the_viewer_is_the_actions_bot_where_neither_api_will_say(server, github):
    server.fail(Status(404), "graphql")
    assert github.viewer() == github.viewer() == "github-actions[bot]"
    assert server.lines() == ["GET /user", "POST /graphql"]


def test_the_viewer_is_not_guessed_during_an_outage(server, connect):
    server.fail(Status(503), "graphql", forever=True)
    with pytest.raises(ForgeError, match="503"):
        connect(APP_TOKEN).viewer()


def test_only_writers_can_write_and_each_is_asked_about_once(server, github):
    server.roles |= {"keeper": "maintain", "owner": "admin"}
    logins = ["writer", "keeper", "owner", "triager", "stranger", "Copilot", "other[bot]"]
    assert list(filter(github.can_write, logins * 2)) == ["writer", "keeper", "owner"] * 2
    assert len(server.requests) == len(logins)


def test_an_issue_comes_with_its_rendering_and_labels_in_one_request(server, github):
    server.label(1, "bug")
    issue = github.issue(1)
    assert (issue.title, issue.body, issue.html) == ("A title", "A body", "<p>A body</p>")
    assert (issue.author.login, issue.labels, issue.is_pull) == ("writer", ("bug",), False)
    assert server.lines() == ["GET /issues/1"]


def test_labelled_issues_leave_out_pull_requests_and_closed_issues(server, github):
    server.open_pull("work", "main", "Two", "")
    for title in ("Three", "Four", "Five"):
        server.open_issue(title, None)
    for number in (1, 2, 3, 4):
        server.label(number)
    server.close(3)
    assert [issue.number for issue in github.labelled_issues("gpte")] == [1, 4]


def test_the_latest_labelling_counts(server, github):
    assert github.labelling(1, "gpte") is None
    server.label(1, by="writer")
    server.unlabel(1)
    server.label(1, "GPTE", by="triager")
    server.label(1, "bug", by="writer")
    assert github.labelling(1, "gpte").actor.login == "triager"


@pytest.mark.parametrize("change", [{"body": "Other"}, {"title": "Other"}])
def test_an_edit_counts_only_after_the_labelling(server, github, change):
    server.edit(server.issues[1], **change)
    server.label(1)
    server.comment(1, "A comment is no edit.")
    assert not github.edited_since(1, github.labelling(1, "gpte").at)
    assert server.lines() == ["GET /issues/1/events", "POST /graphql"]
    server.edit(server.issues[1], **change)
    assert github.edited_since(1, github.labelling(1, "gpte").at)


def test_an_issue_that_graphql_cannot_find_does_not_pass_as_unedited(github):
    with pytest.raises(ForgeError, match="Could not resolve"):
        github.edited_since(9, "2026-01-01T00:00:00Z")


def test_labels_may_have_any_name_and_be_removed_twice(github):
    github.add_labels(1, ["needs / review?", "é#"])
    github.remove_label(1, "needs / review?")
    github.remove_label(1, "needs / review?")
    assert github.issue(1).labels == ("é#",)


def test_empty_changes_send_nothing(server, github):
    github.add_labels(1, ())
    github.request_reviewers(1, ())
    github.edit_pull(1)
    assert server.requests == []


def test_five_hundred_comments_take_five_requests(server, github):
    for number in range(500):
        server.comment(1, str(number))
    assert [comment.body for comment in github.comments(1)] == list(map(str, range(500)))
    assert len(server.requests) == 5


def test_a_comment_is_edited_in_place(github):
    github.edit_comment(github.comment(1, "Working").id, "Done ✓")
    [comment] = github.comments(1)
    assert comment.body == "Done ✓"
    assert comment.updated_at > comment.created_at


def test_a_comment_that_is_too_long_is_an_error_that_says_so(github):
    with pytest.raises(ForgeError, match="Body is too long"):
        github.comment(1, "x" * 65_537)


def test_a_reply_joins_the_thread_and_can_be_edited(server, github):
    server.open_pull("work", "main", "Two", "")
    review = server.review(2, "Please look")
    thread = server.inline(2, "Why?", "a.txt", 2, start_line=1, review=review["id"])["id"]
    github.edit_reply(github.reply(2, thread, "Working").id, "Because.")
    first, reply = github.review_comments(2)
    assert (first.path, first.start_line, first.line, first.review) == ("a.txt", 1, 2, review["id"])
    assert (first.thread, reply.thread, reply.body) == (thread, thread, "Because.")
    assert [one.body for one in github.reviews(2) if one.id == review["id"]] == ["Please look"]


def test_a_pull_request_opens_as_a_draft_in_one_request(server, github):
    pull = github.open_pull("work", "main", "Title", "Body")
    assert server.lines() == ["POST /pulls"]
    assert (pull.draft, pull.state, pull.head_sha) == (True, "open", server.git.tip("work"))
    assert pull == github.pull(pull.number)


def test_a_pull_request_opens_as_ready_where_there_are_no_drafts(server, github):
    server.drafts = False
    assert not github.open_pull("work", "main", "Title", "Body").draft


def test_opening_a_pull_request_again_gives_the_one_that_is_open(github):
    first = github.open_pull("work", "main", "Title", "Body")
    assert github.open_pull("work", "main", "Other", "Other") == first


def test_a_repository_that_forbids_pull_requests_gets_the_setting_named(server, github):
    server.actions_may_open_pulls = False
    with pytest.raises(PullsForbidden, match="Allow GitHub Actions to create and approve"):
        github.open_pull("work", "main", "Title", "Body")


def test_a_branch_without_commits_is_an_error_in_githubs_words(github):
    with pytest.raises(ForgeError, match="No commits between") as caught:
        github.open_pull("main", "main", "Title", "Body")
    assert caught.value.status == 422


def test_the_latest_pull_request_is_the_open_one_and_never_a_forks(server, github):
    fork = server.fork("stranger")
    theirs = github.pull(server.open_pull("work", "main", "Theirs", "", "stranger", fork)["number"])
    assert (theirs.head_repository, theirs.head_clone_url) == (fork, f"{server.url}/{fork}.git")
    assert github.latest_pull("work") is None
    for number in (3, 4):
        github.open_pull("work", "main", "Title", "Body")
        github.edit_pull(number, state="closed")
    assert github.latest_pull("work").number == 4
    github.edit_pull(3, state="open", body="")
    assert (github.latest_pull("work").number, github.pull(3).body) == (3, "")
    server.merge(3)
    assert [pull.state for pull in github.pulls()] == ["closed", "merged", "open"]


def test_reviewers_may_be_people_or_teams(server, github):
    number = github.open_pull("work", "main", "Title", "Body").number
    github.request_reviewers(number, ["@writer", "example/core"])
    assert server.requests[-1].body == {"reviewers": ["writer"], "team_reviewers": ["core"]}


def test_reactions_are_counted_by_kind(server, github):
    server.issues[1]["reactions"] = {"+1": 2, "confused": 1}
    assert github.reactions(1) == {"+1": 2, "confused": 1}


@pytest.mark.parametrize(
    ("write", "permission"),
    [
        (lambda github: github.comment(1, "Hello"), "issues: write"),
        (lambda github: github.remove_label(1, "gpte"), "issues: write"),
        (lambda github: github.open_pull("work", "main", "T", "B"), "pull-requests: write"),
        (lambda github: github.move_branch("work", "0" * 40, new=False), "contents: write"),
    ],
)
def test_a_refused_write_names_the_missing_permission(server, connect, write, permission):
    with pytest.raises(ForgeError) as caught:
        write(connect(READ_ONLY_TOKEN))
    assert f"`{permission}`" in caught.value.remedy
    assert (caught.value.status, len(server.requests)) == (403, 1)


@pytest.mark.parametrize("token", ["ghs_expired", "", "two\nlines"])
def test_a_bad_token_is_explained_and_not_shown(connect, token):
    with pytest.raises(ForgeError, match="token") as caught:
        connect(token).issue(1)
    assert not token or token not in str(caught.value)


def test_threads_can_share_a_client(server, github):
    numbers = [server.open_issue("Title", "Body")["number"] for _ in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert [issue.number for issue in pool.map(github.issue, numbers)] == numbers


def test_resolved_threads_are_found_on_every_page(server, github):
    number = server.open_pull("work", "main", "Two", "")["number"]
    threads = [server.comment(number, "Why?", path="a.txt")["id"] for _ in range(102)]
    server.resolved = {threads[0], threads[-1]}
    assert github.resolved_threads(number) == server.resolved


def test_only_a_persons_open_pull_request_counts_as_closing_an_issue(server, github):
    for branch, by in (("closed", "writer"), ("bot", "other[bot]")):
        server.push(branch, {branch: ""})
        server.open_pull(branch, "main", "Title", "Fixes #1", by)
    server.close(2)
    server.open_pull("work", "main", "Title", "", linked=[1])
    assert github.closing_pulls(1) == {4: "work"}
