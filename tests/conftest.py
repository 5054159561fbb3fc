import gc
import os

import pytest
from hypothesis import settings

from tests.repos import Repo
from tests.servers.github.server import GitHubServer
from tests.servers.model import ModelServer
from tests.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """More workers than cores, because many tests wait for a server or a timeout."""
    return min(2 * (os.cpu_count() or 1), 8)


def pytest_collection_finish():
    """Or the garbage collector would walk every module and collected test, over and over."""
    gc.freeze()


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    """No test sees the developer's keys, git settings or the runner that it runs on."""
    prefixes = ("ANTHROPIC_", "OPENAI_", "AZURE_", "GITHUB_", "GH_", "RUNNER_", "INPUT_")
    for name in list(os.environ):
        if name.startswith(prefixes):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo")


@pytest.fixture
def world(tmp_path):
    with GitHubServer(tmp_path / "github") as github, ModelServer() as model:
        world = World(tmp_path, github, model)
        yield world
        for job in world.jobs:
            job.kill()
