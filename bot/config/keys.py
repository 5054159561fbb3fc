"""The keys of `.github/gpte.yml`. Reading the file is `loading`'s job.

The descriptions here are the source of `gpte.schema.json` and of the manual's table.
"""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from bot.config.mistakes import mistakes, nearest, quoted
from bot.config.values import (
    Count,
    Dollars,
    Effort,
    FolderPath,
    Follow,
    Hosts,
    Logins,
    Patterns,
    Ports,
    Seconds,
    Strings,
    SuiteName,
    TaskName,
    Text,
    Variables,
)
from bot.errors import ConfigError

Role = Literal["clarify", "plan", "edit", "repair", "review"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, value: Any) -> Any:
        """A key with nothing after it, or with its lines commented out, is not set."""
        if value is None:
            return {}
        if not isinstance(value, dict):
            return value
        unset = {key for key in cls.model_fields if _blank(value.get(key))}
        return {key: item for key, item in value.items() if key not in unset}


class Files(Section):
    include: Patterns = Field(default=("**",), description="What the model may see.")
    exclude: Patterns = Field(default=(), description="Never sent to the model, even on request.")
    protect: Patterns = Field(default=(), description="Never changed.")
    tokens: Count = Field(
        default=60_000,
        description="How much is shown at first. If not set, it is 8000 unless the model is "
        "`manual` or the run is `--lite`.",
    )


class SandboxConfig(Section):
    kind: Literal["auto", "bubblewrap", "container", "none"] = Field(
        default="auto", description="What isolates commands. With `none`, nothing does."
    )
    image: Text | None = Field(default=None, description="The image for Docker or Podman.")
    network: bool = Field(default=False, description="Give every command the network.")
    env: Variables = Field(default=(), description="Names of variables to pass in.")
    paths: Strings = Field(default=(), description="More paths to show, read-only.")
    ports: Ports = Field(
        default=(), description="Ports of this machine's loopback that commands may reach."
    )
    hosts: Hosts | None = Field(
        default=None, description="If set, a command that has the network reaches only these."
    )

    @model_validator(mode="before")
    @classmethod
    def _kind_alone(cls, value: Any) -> Any:
        return {"kind": value} if isinstance(value, str | bool) else value


class Allow(Section):
    bots: Logins = Field(default=(), description="Logins of bots that may start a run.")
    workflows: bool = Field(
        default=False,
        description="Commit changes to `.github/workflows`. The token must be able to push them.",
    )
    commands: bool = Field(
        default=True, description="Let the model run commands. Never without a real sandbox."
    )


class PullRequestConfig(Section):
    base: Text | None = Field(
        default=None, description="The branch to start from and merge into, if not the default one."
    )
    labels: Strings = Field(default=(), description="Labels for a new pull request.")
    reviewers: Logins = Field(default=(), description="Who is asked to review it.")
    verified: bool = Field(
        default=False, description="Commit through the API, so that GitHub signs the commit."
    )
    follow: Follow = Field(
        default=(),
        description="What gpte mends on its own pull requests, unasked: "
        "`ci`, `reviews`, `conflicts`.",
    )


class RoleConfig(Section):
    model: Text | None = Field(default=None, description="The model for this role.")
    max_tokens: Count | None = Field(default=None, description="The longest reply, in tokens.")
    effort: Effort | None = Field(default=None, description="How hard it thinks in this role.")


class Price(Section):
    input: Dollars = Field(description="US dollars per million tokens in.")
    output: Dollars = Field(description="US dollars per million tokens out.")


class SuiteConfig(Section):
    path: FolderPath = Field(default=".", description="The folder in which its commands run.")
    setup: Text | None = Field(
        default=None, description="Its `setup`. If not set, the top-level one runs at the root."
    )
    generate: Text | None = Field(default=None, description="Its `generate`.")
    format: Text | None = Field(default=None, description="Its `format`.")
    lint: Text | None = Field(default=None, description="Its `lint`.")
    test: Text | None = Field(default=None, description="Its `test`.")

    @property
    def folder(self) -> str:
        """As a tree names it: the root is the empty string."""
        return "" if self.path == "." else self.path

    @property
    def commands(self) -> list[str]:
        return list(filter(None, (self.setup, self.generate, self.format, self.lint, self.test)))


class Settings(Section):
    """The keys that a task may override."""

    model: Text | None = Field(
        default=None,
        description="`anthropic/`, `openai/`, `azure/`, `bedrock/`, `vertex/` or `foundry/` and a "
        "name, or `manual`. If not set, it is chosen by the API key present.",
    )
    effort: Effort | None = Field(
        default=None,
        description="How hard the model thinks: `low`, `medium`, `high`, `xhigh` or `max`.",
    )
    budget: Dollars = Field(default=2.0, description="US dollars for one run.")
    attempts: Count = Field(default=3, description="The first try plus repairs.")
    label: Text = Field(default="gpte", description="The issue label that starts a run.")
    files: Files = Field(default_factory=Files, description="Patterns in gitignore syntax.")
    setup: Text | None = Field(
        default=None,
        description="Installs dependencies. If not set, a command is detected.",
    )
    generate: Text | None = Field(
        default=None, description="Runs generators after each edit. All that it changes is kept."
    )
    format: Text | None = Field(
        default=None, description="Formats code. Its changes to touched files are kept."
    )
    lint: Text | None = Field(default=None, description="Checks style. New faults are fed back.")
    test: Text | None = Field(
        default=None, description="Runs the tests. If not set, the action detects a command."
    )
    suites: dict[SuiteName, SuiteConfig] = Field(
        default_factory=dict,
        description="A monorepo's parts by name. The top-level commands are the default suite.",
    )
    timeout: Seconds = Field(default=600, description="Seconds for each command.")
    sandbox: SandboxConfig = Field(
        default_factory=SandboxConfig, description="Where commands run, or just the kind."
    )
    allow: Allow = Field(default_factory=Allow, description="What is refused unless listed here.")
    pull_request: PullRequestConfig = Field(
        default_factory=PullRequestConfig, description="How work is published."
    )
    roles: dict[Role, RoleConfig] = Field(
        default_factory=dict, description="Settings for one step of the pipeline."
    )
    prices: dict[str, Price] = Field(
        default_factory=dict, description="Prices by model, where the price table has none."
    )

    @property
    def commands(self) -> list[str]:
        """All that a check may run, in every suite."""
        own = filter(None, (self.setup, self.generate, self.format, self.lint, self.test))
        return [*own, *(text for suite in self.suites.values() for text in suite.commands)]

    @property
    def tests(self) -> list[str]:
        return list(filter(None, (self.test, *(suite.test for suite in self.suites.values()))))


class TaskConfig(Settings):
    run: Text | None = Field(
        default=None, description="A scaffolding command, whose changes are the starting point."
    )
    prompt: Text | None = Field(default=None, description="What the model is asked to do.")

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not (self.run or self.prompt):
            raise ValueError("needs `run`, `prompt` or both")
        return self


class Config(Settings):
    monthly_budget: Dollars | None = Field(
        default=None, description="US dollars over all of the action's runs in a calendar month."
    )
    tasks: dict[TaskName, TaskConfig] = Field(
        default_factory=dict,
        description="Scheduled refreshes by name. A task may override any key above "
        "`monthly_budget`.",
    )

    def override(self, **keys: Any) -> Self:
        """A copy with these keys replaced. None or "" leaves a key alone; sections are merged."""
        try:
            return self.model_validate(_merged(self.model_dump(exclude_unset=True), keys))
        except ValidationError as error:
            first = mistakes(error, type(self))[0]
            raise ConfigError(first.cause, first.remedy) from error

    def for_task(self, name: str) -> Self:
        if name not in self.tasks:
            remedy = "Add it under `tasks` in .github/gpte.yml."
            if self.tasks:
                remedy = f"Did you mean `{nearest(name, self.tasks)}`?"
            raise ConfigError(f"The config has no task {quoted(name)}.", remedy)
        keys = self.tasks[name].model_dump(exclude_unset=True, exclude={"run", "prompt"})
        return self.override(**keys)


def _blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return old if _blank(new) else new
