"""Everything that the pipeline is handed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal

from bot.agent.prompts import Prompts, load_prompts
from bot.config import Config, Role
from bot.models.choose import model_name, open_model, secrets
from bot.models.protocol import Model
from bot.run import Run, Spend
from bot.sandbox import NoSandbox, Sandbox, choose_sandbox
from bot.text.secrets import Redactor
from bot.tree import Tree
from bot.workspace import Workspace

Step = Callable[[Run], Sequence[str]]
"""Reads a run before it is published, and returns its objections. They get one repair round."""


def _quiet(text: str) -> None:
    return None


@dataclass(frozen=True)
class Tools:
    workspace: Workspace
    config: Config
    model: Callable[[Role], Model]
    sandbox: Sandbox | NoSandbox
    prompts: Prompts
    redact: Redactor = field(default_factory=lambda: Redactor(()))
    steps: Sequence[Step] = ()
    chosen_by: Literal["config", "detection"] = "config"
    """Where `config.test` came from."""
    progress: Callable[[str], None] = _quiet
    on_text: Callable[[str], None] = _quiet

    def after(self, runs: Iterable[Run]) -> "Tools":
        """With the budget that these runs have left."""
        spent = Spend.total(run.spend for run in runs).dollars
        return replace(self, config=self.config.override(budget=max(0, self.config.budget - spent)))


def equip(
    workspace: Workspace,
    config: Config,
    trusted: Tree,
    env: Mapping[str, str],
    *,
    exchange: Callable[[str], str] | None = None,
    cache_folder: Path | None = None,
) -> Tools:
    """The models and the sandbox that the config and the environment name.

    Prompt overrides and house rules come from `trusted`. A model is opened when it is first
    wanted, so work that calls none needs no key.
    """

    @cache
    def opened(name: str) -> Model:
        return open_model(name, env, exchange=exchange, cache=cache_folder)

    return Tools(
        workspace=workspace,
        config=config,
        model=lambda role: opened(model_name(config, role, env)),
        sandbox=find_sandbox(config, workspace, env),
        prompts=load_prompts(trusted),
        redact=redactor(env),
    )


def find_sandbox(
    config: Config, workspace: Workspace, env: Mapping[str, str]
) -> Sandbox | NoSandbox:
    try:
        return choose_sandbox(config.sandbox, workspace.root, env)
    except NoSandbox as missing:
        return missing


def redactor(env: Mapping[str, str]) -> Redactor:
    """Hides the model keys, and any other variable that is named like a secret."""
    endings = ("_TOKEN", "_SECRET", "_PASSWORD", "_API_KEY", "_ACCESS_KEY", "_PRIVATE_KEY")
    return Redactor([*secrets(env), *(env[name] for name in env if name.endswith(endings))])
