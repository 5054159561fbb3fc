import time
from types import SimpleNamespace

import pytest

from bot.forge import api
from bot.forge.github import GitHub
from tests.servers.github.server import GitHubServer
from tests.servers.github.state import REPOSITORY, TOKEN


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The client's waits, recorded instead of slept."""
    recorded = []
    monkeypatch.setattr(api, "time", SimpleNamespace(sleep=recorded.append, time=time.time))
    return recorded


@pytest.fixture
def server(tmp_path):
    """Has issue 1, and a branch `work` that is one commit ahead of `main`."""
    with GitHubServer(tmp_path / "github") as server:
        server.push("main", {"a.txt": "one\ntwo\n", "old.txt": "old\n"})
        server.push("work", {"a.txt": "one\n2\n"})
        server.open_issue("A title", "A body")
        yield server


@pytest.fixture
def connect(server):
    return lambda token: GitHub(token, REPOSITORY, server.api_url)


@pytest.fixture
def github(connect):
    return connect(TOKEN)
