"""The repository on GitHub: the two ways to it, by API and by git, and what its config says."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import urlsplit

from bot.agent import Tools
from bot.config import Config
from bot.config.loading import config_in_tree
from bot.errors import ConfigError, GpteError
from bot.forge.github import GitHub
from bot.forge.types import Repository
from bot.models.choose import model_name, open_model
from bot.text.git_url import parse_git_url
from bot.work.equip import equip, with_detected_test
from bot.workspace import GitTree, Remote, Workspace

GITHUB = "https://github.com"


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
    url = parse_git_url(origin or "")
    repository = env.get("GITHUB_REPOSITORY") or (url and url.repository)
    if not repository:
        raise ConfigError(
            "The `origin` remote does not name a GitHub repository.",
            "Set GITHUB_REPOSITORY to OWNER/NAME.",
        )
    server = (env.get("GITHUB_SERVER_URL") or GITHUB).rstrip("/")
    api = "https://api.github.com" if server == GITHUB else f"{server}/api/v3"
    # The token goes only where the environment says, never to a host that a clone names.
    told = env.get("GITHUB_REPOSITORY") or env.get("GITHUB_API_URL")
    if url and not told and url.host != urlsplit(server).hostname:
        raise ConfigError(
            f"The `origin` remote is on {url.host}, not on {server}.",
            "Set GITHUB_SERVER_URL to your GitHub Enterprise Server's address.",
        )
    github = GitHub(
        token, repository, env.get("GITHUB_API_URL") or api, env.get("GITHUB_GRAPHQL_URL") or None
    )
    remote = Remote(workspace, "origin" if origin else f"{server}/{repository}.git", server, token)
    return Connection(workspace, github, remote, repository, server)


@dataclass
class Host:
    """The repository that a job works for. Its default branch is all that is trusted."""

    link: Connection
    env: Mapping[str, str]
    progress: Callable[[str], None]
    overrides: Mapping[str, object] = field(default_factory=dict)
    """Config keys that the action's inputs or the command line's flags replace."""
    stage: str = "all"
    log_url: str | None = None
    known: Repository | None = None
    """From the event, which saves a request."""
    grant: Callable[[float], float] = lambda budget: budget
    """How much of its budget the next run may spend."""

    @cached_property
    def repository(self) -> Repository:
        return self.known or self.link.github.repository()

    @cached_property
    def trusted(self) -> GitTree:
        """The default branch, asked of the server: the checkout may be a pull request's."""
        return self.link.workspace.tree(self.tip_of(self.repository.default_branch))

    @cached_property
    def config(self) -> Config:
        return config_in_tree(self.trusted)

    def settings(self, task: str | None = None) -> Config:
        return (self.config.for_task(task) if task else self.config).override(**self.overrides)

    def tools(self, config: Config) -> Tools:
        tools = equip(self.link.workspace, config, self.trusted, self.env)
        tools = with_detected_test(tools, self.trusted, accept=lambda command: True)
        return replace(tools, progress=self.progress)

    def warm_up(self) -> None:
        """Let the model's SDK load while gpte waits for GitHub. Any error comes again later."""
        with suppress(GpteError):
            open_model(model_name(self.settings(), "edit", self.env), self.env)

    def tip_of(self, branch: str) -> str:
        tip = self.link.remote.fetch(f"refs/heads/{branch}")
        if not tip:
            raise ConfigError(
                f"{self.link.repository} has no branch `{branch}`.",
                "Push it, or correct `pull_request.base`.",
            )
        return tip
