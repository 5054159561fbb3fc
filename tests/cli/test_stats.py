import json

import pytest

from bot.pulls.comments import LedgerEntry
from bot.pulls.markers import section, with_state
from bot.run import Spend
from tests.repos import gpte
from tests.servers.github.server import GitHubServer
from tests.servers.github.state import ACTIONS, PERSONAL_TOKEN, REPOSITORY

MARKED = section("description", "Tests pass.")


@pytest.fixture
def github(tmp_path, repo):
    with GitHubServer(tmp_path / "github") as github:
        github.push("main", {"a.txt": "a\n"})
        repo.git("remote", "add", "origin", f"{github.url}/{REPOSITORY}.git")
        yield github


def open_pull(github, branch, dollars, by=ACTIONS, body=MARKED, repository=REPOSITORY):
    github.push(branch, {f"{branch}.txt": "text\n"}, repository=repository)
    number = github.open_pull(branch, "main", "Title", body, by, repository)["number"]
    record(github, number, dollars, by)
    return number


def record(github, number, dollars, by):
    entry = LedgerEntry(pull=number, runs={f"{by}-{number}": Spend(dollars=dollars)})
    github.comment(number, with_state(entry.model_dump(), "Done."), by)


def test_stats_count_only_gptes_own_pull_requests_and_ledger(github, repo):
    merged = open_pull(github, "gpte/task-a", 0.25)
    github.merge(merged)
    github.issues[merged]["reactions"] = {"+1": 2}
    record(github, merged, 100, "stranger")
    github.close(open_pull(github, "gpte/task-b", 0.5, by="gpte-app[bot]"))
    open_pull(github, "gpte/by-hand", 100, "writer", body="Mine")
    open_pull(github, "feature", 100, "writer")
    open_pull(github, "gpte/task-c", 100, "stranger", repository=github.fork("stranger"))

    env = {"GH_TOKEN": PERSONAL_TOKEN, "GITHUB_SERVER_URL": github.url}
    done = gpte("stats", "--json", "-C", repo.path, cwd=repo.path.parent, env=env)

    data = json.loads(done.stdout)
    assert (data["total"], data["merged"], data["closed"], data["open"]) == (2, 1, 1, 0)
    assert (data["cost"], data["cost_per_merge"], data["reactions"]) == (0.75, 0.75, {"+1": 2})
    assert data["median_seconds_to_merge"] > 0
    assert github.lines("^(?!GET)") == []


def test_stats_without_a_token_say_how_to_get_one(repo):
    done = gpte("stats", cwd=repo.path)
    assert (done.returncode, "GITHUB_TOKEN" in done.stderr) == (2, True)


def test_stats_outside_a_repository_say_where_to_run(tmp_path):
    done = gpte("stats", cwd=tmp_path)
    assert (done.returncode, "not in a git repository" in done.stderr) == (2, True)
