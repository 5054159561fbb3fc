"""The keys of `.github/gpte.yml`. Reading the file is `config_file`'s job."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Role = Literal["clarify", "plan", "edit", "repair", "review"]
Strings = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Files(Section):
    include: Strings = ("**",)
    exclude: Strings = ()
    protect: Strings = ()
    tokens: int = Field(default=60_000, gt=0)


class SandboxConfig(Section):
    kind: Literal["auto", "bubblewrap", "container", "none"] = "auto"
    image: str | None = None
    network: bool = False
    env: Strings = ()
    paths: Strings = ()

    @model_validator(mode="before")
    @classmethod
    def _kind_alone(cls, value: Any) -> Any:
        return {"kind": value} if isinstance(value, str) else value


class Allow(Section):
    bots: Strings = ()
    workflows: bool = False


class PullRequestConfig(Section):
    base: str | None = None
    labels: Strings = ()
    reviewers: Strings = ()
    verified: bool = False


class RoleConfig(Section):
    model: str | None = None
    max_tokens: int | None = Field(default=None, gt=0)


class Price(Section):
    """US dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Settings(Section):
    """The keys that a task may override."""

    model: str | None = None
    budget: float = Field(default=2.0, ge=0, allow_inf_nan=False)
    attempts: int = Field(default=3, ge=1)
    label: str = "gpte"
    files: Files = Field(default_factory=Files)
    setup: str | None = None
    format: str | None = None
    lint: str | None = None
    test: str | None = None
    timeout: float = Field(default=600, gt=0)
    sandbox: SandboxConfig = Field(default_factory=SandboxConfig)
    allow: Allow = Field(default_factory=Allow)
    pull_request: PullRequestConfig = Field(default_factory=PullRequestConfig)
    roles: dict[Role, RoleConfig] = Field(default_factory=dict)
    prices: dict[str, Price] = Field(default_factory=dict)


class TaskConfig(Settings):
    run: str | None = None
    prompt: str | None = None


class Config(Settings):
    tasks: dict[str, TaskConfig] = Field(default_factory=dict)

    def override(self, **keys: Any) -> Self:
        """A copy with these keys replaced. None leaves a key alone; sections merge key by key."""
        merged = self.model_dump(exclude_unset=True)
        for key, value in keys.items():
            if isinstance(value, dict):
                merged[key] = merged.get(key, {}) | value
            elif value is not None:
                merged[key] = value
        return self.model_validate(merged)

    def for_task(self, name: str) -> Self:
        keys = self.tasks[name].model_dump(exclude_unset=True, exclude={"run", "prompt"})
        return self.override(**keys)
