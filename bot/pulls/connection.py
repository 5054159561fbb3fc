"""The two ways to a repository on GitHub: its API, and git."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from bot.errors import ConfigError
from bot.forge.github import GitHub
from bot.workspace import Remote, Workspace

GITHUB = "https://github.com"
REMOTE_URL = re.compile(r"(?:(\w+)://)?(?:[^@/]+@)?([^/:]+)(:\d+)?[:/]([^/]+/[^/]+?)(?:\.git)?/?")


@dataclass(frozen=True)
class Connection:
    workspace: Workspace
    github: GitHub
    remote: Remote
    repository: str
    server: str
    logins: set[str] = field(default_factory=lambda: {"github-actions[bot]"})
    """Accounts that gpte is known to write as."""

    def is_gpte(self, login: str) -> bool:
        return login in self.logins or login == self.github.viewer()


def connect(workspace: Workspace, env: Mapping[str, str]) -> Connection:
    """By the runner's variables, or from a terminal by the `origin` remote."""
    token = env.get("GITHUB_TOKEN") or env.get("GH_TOKEN")
    if not token:
        raise ConfigError(
            "GITHUB_TOKEN is not set.",
            "Pass `github-token` to the action, or `export GITHUB_TOKEN=$(gh auth token)`.",
        )
    origin = workspace.setting("remote.origin.url")
    parts = REMOTE_URL.fullmatch(origin or "")
    repository = env.get("GITHUB_REPOSITORY") or (parts and parts[4])
    if not repository:
        raise ConfigError(
            "The `origin` remote does not name a GitHub repository.",
            "Set GITHUB_REPOSITORY to OWNER/NAME.",
        )
    server = (env.get("GITHUB_SERVER_URL") or GITHUB).rstrip("/")
    api = "https://api.github.com" if server == GITHUB else f"{server}/api/v3"
    # The token goes only where the environment says, never to a host that a clone names.
    told = env.get("GITHUB_REPOSITORY") or env.get("GITHUB_API_URL")
    if parts and not told and parts[2] != urlsplit(server).hostname:
        raise ConfigError(
            f"The `origin` remote is on {parts[2]}, not on {server}.",
            "Set GITHUB_SERVER_URL to your GitHub Enterprise Server's address.",
        )
    github = GitHub(
        token, repository, env.get("GITHUB_API_URL") or api, env.get("GITHUB_GRAPHQL_URL") or None
    )
    url = "origin" if origin else f"{server}/{repository}.git"
    return Connection(workspace, github, Remote(workspace, url, server, token), repository, server)
