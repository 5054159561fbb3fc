"""The repository that a job works for, and what its default branch says."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from bot.agent import Tools
from bot.config import Config
from bot.config.loading import config_in_tree
from bot.errors import ConfigError, GpteError
from bot.forge.types import Repository
from bot.models.choose import model_name, open_model
from bot.project.detection import detect
from bot.pulls.connection import Connection
from bot.work.equip import equip
from bot.workspace import GitTree


@dataclass
class Host:
    link: Connection
    env: Mapping[str, str]
    progress: Callable[[str], None]
    overrides: Mapping[str, object] = field(default_factory=dict)
    """Config keys that the action's inputs or the command line's flags replace."""
    stage: str = "all"
    log_url: str | None = None
    known: Repository | None = None
    """From the event, which saves a request."""
    own_tools: Callable[[Config, GitTree], Tools] | None = None
    """A terminal's, which asks before it runs a command that nobody named."""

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
        if self.own_tools:
            return self.own_tools(config, self.trusted)
        project = None if config.test else detect(self.trusted)
        if project and project.test:
            config = config.override(test=project.test)
        tools = equip(self.link.workspace, config, self.trusted, self.env)
        chosen_by = "detection" if project and project.test else tools.chosen_by
        return replace(tools, chosen_by=chosen_by, progress=self.progress)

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
