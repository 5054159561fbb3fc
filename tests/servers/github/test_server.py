"""The server is as strict as the other tests rely on it to be."""

import random

import pytest
import requests

from bot.errors import GitError
from bot.workspace import Workspace
from bot.workspace.remote import PushRejected, Remote
from tests.repos import Repo
from tests.servers.github import schema
from tests.servers.github.faults import Lost
from tests.servers.github.server import GitHubServer
from tests.servers.github.state import APP_TOKEN, READ_ONLY_TOKEN, REPOSITORY, TOKEN


@pytest.fixture
def server(tmp_path):
    with GitHubServer(tmp_path / "github") as server:
        server.push("main", {"a.txt": "a\n", ".github/workflows/ci.yml": "on: push\n"})
        yield server


@pytest.fixture
def clone(server, tmp_path):
    Repo(tmp_path).git("clone", "-q", "--depth=1", f"{server.url}/{REPOSITORY}", "clone")
    return Repo(tmp_path / "clone")


@pytest.fixture
def remote(server, clone, monkeypatch):
    monkeypatch.setattr("bot.workspace.remote.PAUSES", (0,))
    return lambda token=TOKEN, name=REPOSITORY: Remote(
        Workspace.find(clone.path), f"{server.url}/{name}.git", server.url, token
    )


@pytest.mark.parametrize(
    ("verb", "path", "body", "complaint"),
    [
        ("POST", "/issues/1/comments", {"body": 5}, "not of type 'string'"),
        ("POST", "/pulls", {"head": "a"}, "'base' is a required property"),
        ("POST", "/pulls", {"head": "a", "base": "b", "drafted": True}, "no field"),
        ("GET", "/pulls?state=merged", None, "'merged' is not one of"),
        ("GET", "/pulls?branch=a", None, "no parameter branch"),
        ("GET", "/pull/1", None, "not a route"),
    ],
)
def test_a_request_outside_the_description_is_a_violation(server, verb, path, body, complaint):
    url, headers = f"{server.api_url}/repos/{REPOSITORY}{path}", {"Authorization": f"token {TOKEN}"}
    assert requests.request(verb, url, json=body, headers=headers).status_code == 400
    assert complaint in server.violations.pop()


def test_a_query_outside_githubs_schema_is_a_violation(server):
    query, headers = {"query": "{ viewer { nickname } }"}, {"Authorization": f"token {TOKEN}"}
    assert (
        requests.post(f"{server.url}/api/graphql", json=query, headers=headers).status_code == 400
    )
    assert "nickname" in server.violations.pop()


def test_a_reply_outside_the_description_is_a_violation():
    with pytest.raises(schema.Violation, match="private"):
        schema.reply("GET /repos/{owner}/{repo}", 200, {"private": "no"})


def test_a_pull_requests_ref_follows_pushes_and_cannot_be_pushed_to(server, clone, remote):
    remote().push(clone.commit({"b.txt": "b\n"}), "refs/heads/work")
    server.open_pull("work", "main", "Title", "")
    remote().push(second := clone.commit({"c.txt": "c\n"}), "refs/heads/work")
    assert remote().tip("refs/pull/1/head") == second
    with pytest.raises(PushRejected):
        remote().push(clone.commit({"d.txt": "d\n"}), "refs/pull/1/head")


def test_a_workflow_file_needs_the_permission(clone, remote):
    commit = clone.commit({".github/workflows/ci.yml": "on: issues\n"})
    with pytest.raises(PushRejected, match=r"ci\.yml` without `workflows` permission"):
        remote().push(commit, "refs/heads/work")
    remote(APP_TOKEN).push(commit, "refs/heads/work")


def test_git_needs_a_token_that_allows_it(server, clone, remote):
    with pytest.raises(PushRejected, match="403"):
        remote(READ_ONLY_TOKEN).push(clone.commit({"b.txt": "b\n"}), "refs/heads/work")
    server.private = True
    with pytest.raises(GitError):
        remote("wrong").tip("refs/heads/main")


@pytest.mark.parametrize("editable", [False, True])
def test_a_fork_takes_pushes_only_if_its_pull_request_allows_them(server, remote, editable):
    fork = server.fork("stranger")
    theirs = server.push("work", {"b.txt": "b\n"}, repository=fork)
    server.open_pull("work", "main", "Title", "", "stranger", fork, maintainer_can_modify=editable)
    assert (remote().fetch("refs/heads/work"), remote().fetch("refs/pull/1/head")) == (None, theirs)
    assert remote(name=fork).accepts_pushes(theirs, "refs/heads/work") == editable


def test_hooks_and_faults_reach_a_push_that_is_sent_in_chunks(server, clone, remote):
    seen = []
    server.before("GIT push", lambda request: seen.append(server.git.tip("work")))
    server.fail(Lost(), "GIT push", at=2)  # git sends a large push after an empty one.
    commit = clone.commit({"large": random.Random(0).randbytes(1_200_000)})
    remote().push(commit, "refs/heads/work")
    assert [request.status for request in server.requests if request.line == "GIT push"] == [
        200,
        None,
    ]
    assert (seen, server.git.tip("work")) == ([None], commit)
