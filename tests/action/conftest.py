import pytest

from tests.action.world import World
from tests.servers.github.server import GitHubServer
from tests.servers.model import ModelServer


@pytest.fixture
def world(tmp_path):
    with GitHubServer(tmp_path / "github") as github, ModelServer() as model:
        world = World(tmp_path, github, model)
        yield world
        for job in world.jobs:
            job.kill()
