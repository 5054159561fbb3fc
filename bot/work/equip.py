"""Equips a run with the models, the sandbox and the prompts that its config names."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from bot.agent.prompts import load_prompts
from bot.agent.tools import Tools
from bot.config import Config
from bot.errors import SandboxError
from bot.models.choose import model_name, open_model, secrets
from bot.models.protocol import Model
from bot.sandbox import NoSandbox, Sandbox, choose_sandbox
from bot.text.secrets import Redactor
from bot.tree import Tree
from bot.workspace import Workspace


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
    except SandboxError as error:
        return NoSandbox(error.cause, error.remedy)


def redactor(env: Mapping[str, str]) -> Redactor:
    """Hides the model keys, and any other variable that is named like a secret."""
    endings = ("_TOKEN", "_SECRET", "_PASSWORD", "_API_KEY", "_ACCESS_KEY", "_PRIVATE_KEY")
    return Redactor([*secrets(env), *(env[name] for name in env if name.endswith(endings))])
