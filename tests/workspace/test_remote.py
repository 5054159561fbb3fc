"""Checkouts as real runners make them."""

import pytest

from bot.errors import GitError
from bot.workspace import Remote, Workspace
from tests.repos import Repo
from tests.servers.github.server import GitHubServer
from tests.servers.github.state import REPOSITORY, TOKEN


@pytest.mark.parametrize("without", ["blob:none", "tree:0"])
def test_a_partial_clone_gets_what_it_lacks_with_the_jobs_token(tmp_path, without):
    with GitHubServer(tmp_path / "github") as server:
        server.push("main", {f"far/deep/{n}": f"{n}\n" for n in range(5)})
        server.git.git("config", "uploadpack.allowFilter", "true")
        server.git.git("config", "uploadpack.allowAnySHA1InWant", "true")
        options = ("--depth=1", f"--filter={without}", "--no-checkout")
        Repo(tmp_path).git("clone", "-q", *options, f"{server.url}/{REPOSITORY}", "clone")
        server.private = True
        server.push("main", {"new": "1\n"})
        workspace = Workspace.find(tmp_path / "clone")
        tip = Remote(workspace, "origin", server.url, TOKEN).fetch("refs/heads/main")
        tree = workspace.tree(tip)
    assert list(tree.read_many(["far/deep/4", "new"])) == [b"4\n", b"1\n"]


def test_a_push_is_tried_again_when_githubs_own_check_timed_out(repo, tmp_path, monkeypatch):
    monkeypatch.setattr("bot.workspace.remote.PAUSES", (0,))
    Repo(tmp_path).git("init", "-q", "--bare", "server")
    hook = tmp_path / "server/hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    said = "Unable to determine if workflow can be created or updated due to timeout"
    hook.write_text(f"#!/bin/sh\nmkdir once || exit 0\necho {said}\nexit 1\n")
    hook.chmod(0o755)
    commit = repo.commit({"a": "1\n"})
    remote = Remote(Workspace.find(repo.path), str(tmp_path / "server"), "http://127.0.0.1", "")
    remote.push(commit, "refs/heads/work")
    assert (tmp_path / "server/once").exists()
    assert remote.tip("refs/heads/work") == commit


def test_another_users_checkout_is_used_only_when_that_is_asked_for(repo, monkeypatch):
    head = repo.commit({"a": "1\n"})
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(GitError, match=r"safe\.directory"):
        Workspace.find(repo.path)
    assert Workspace.find(repo.path, any_owner=True).resolve("HEAD") == head


@pytest.mark.parametrize("merge", ["an old branch into the base", "the base into the branch"])
def test_a_shallow_clone_is_deepened_until_the_branchs_own_commits_are_known(world, merge):
    git = world.github.git
    old = world.push("old", {"OLD": "1\n"})
    fork = world.push("main", {"FLAG": "on\n"})
    own = [world.push("work", {"NOTES": "1\n"})]
    busy = "commit refs/heads/main\ncommitter w <w@example.com> now\ndata 0\n"
    script = f"{busy}from {fork}\n{busy * 55}"
    git.git("fast-import", "--quiet", "--date-format=now", stdin=script.encode())
    if merge == "the base into the branch":
        git.merge("work", fork := world.tip("main"), squash=False)
        own.insert(0, world.tip("work"))
    else:
        git.merge("main", old, squash=False)

    link = world.host().link
    tips = {ref: link.remote.fetch(ref) for ref in ("refs/heads/work", "refs/heads/main")}
    assert link.remote.fork_point(tips) == fork
    assert [commit.id for commit in link.workspace.log(own[0], since=fork)] == own
