"""Equips a run with its config, and with the models, the sandbox and the prompts that it names."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from bot.agent import Tools
from bot.agent.house_rules import HouseRules
from bot.agent.prompts import load_prompts
from bot.config import Config
from bot.context.gitignore import rules
from bot.errors import SandboxError
from bot.models.choose import model_name, open_model, refuse_shared_credentials, secrets
from bot.models.protocol import Model
from bot.project.detection import detected_commands
from bot.project.paths import matcher
from bot.sandbox import NoSandbox, Sandbox, choose_sandbox
from bot.text.secrets import Redactor
from bot.tree import Tree
from bot.work.checkout import config_in_checkout
from bot.workspace import Workspace

INHERITED = {"model", "roles", "prices", "budget"}
"""From the repository around a folder. Commands are not: they were written for its top."""
SECRET_ENDINGS = (
    *("_TOKEN", "_SECRET", "PASSWORD", "_PASS", "_PASSWD", "_PASSPHRASE", "_MYSQL_PWD", "_PAT"),
    *("_API_KEY", "_APIKEY", "_ACCESS_KEY", "_PRIVATE_KEY", "_SECRET_KEY", "_SECRET_KEY_BASE"),
)


def equip(
    workspace: Workspace,
    config: Config,
    trusted: Tree,
    env: Mapping[str, str],
    *,
    model: Model | None = None,
    sandbox: Sandbox | None = None,
    exchange: Callable[[str], str] | None = None,
    cache_folder: Path | None = None,
) -> Tools:
    """The models and the sandbox that the config and the environment name, unless given.

    Prompt overrides and house rules come from `trusted`. A model is opened when it is first
    wanted, so work that calls none needs no key.
    """

    @cache
    def opened(name: str) -> Model:
        return open_model(name, env, exchange=exchange, cache=cache_folder)

    redact = redactor(env)
    workspace.withhold(redact, env)
    return Tools(
        workspace=workspace,
        config=config,
        model=lambda role: model or opened(model_name(config, role, env)),
        sandbox=sandbox or find_sandbox(config, workspace, env),
        prompts=load_prompts(trusted),
        rules=HouseRules(trusted, config.files.exclude),
        redact=redact,
    )


def with_detected_test(tools: Tools, tree: Tree, accept: Callable[[str], bool]) -> Tools:
    """Where the config names no test command, `accept` is offered the project's usual one."""
    if tools.config.test or tools.config.suites:
        return tools
    config = tools.config.override(**detected_commands(tree))
    if not (config.tests and accept("; ".join(config.tests))):
        return tools
    return replace(tools, config=config, chosen_by="detection")


def find_sandbox(
    config: Config, workspace: Workspace, env: Mapping[str, str]
) -> Sandbox | NoSandbox:
    refuse_shared_credentials(config, env)
    try:
        return choose_sandbox(config.sandbox, workspace.root, env)
    except SandboxError as error:
        return NoSandbox(error.cause, error.remedy)


def redactor(env: Mapping[str, str]) -> Redactor:
    """Hides the model keys, and any other variable that is named like a secret."""
    named = (env[name] for name in env if f"_{name}".endswith(SECRET_ENDINGS))
    return Redactor([*secrets(env), *named])


def project_config(workspace: Workspace) -> Config:
    """What a repository hides or protects stays so when one of its folders is the project."""
    own = config_in_checkout(workspace.root)
    around = Workspace.find(workspace.root) if workspace.adopted else None
    if not around:
        return own
    outer = config_in_checkout(around.root)
    way = workspace.root.relative_to(around.root).parts
    ignored = [
        pattern
        for depth in range(len(way))
        for pattern in rebased(_ignores(around.root.joinpath(*way[:depth])), way[depth:])
    ]
    if matcher(ignored)("prompt"):  # The whole folder is ignored, as a place for projects may be.
        ignored = []
    files = {
        "exclude": [*ignored, *rebased(outer.files.exclude, way), *own.files.exclude],
        "protect": [*rebased(outer.files.protect, way), *own.files.protect],
    }
    keys = outer.model_dump(include=INHERITED - own.model_fields_set, exclude_unset=True)
    return own.override(files=files, **keys)


def rebased(patterns: Iterable[str], way: Sequence[str]) -> Iterator[str]:
    """Lines of a `.gitignore`, rewritten to mean the same from a folder further down."""
    for pattern in patterns:
        sign, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
        parts = body.removeprefix("./").strip("/").split("/")
        if "/" not in body.rstrip("/"):
            parts.insert(0, "**")
        for rest in _remainders(parts, way):
            if rest:
                yield f"{sign}/{'/'.join(rest)}{'/' * body.endswith('/')}"
            else:
                yield f"{sign}**"


def _remainders(parts: list[str], way: Sequence[str]) -> Iterator[list[str]]:
    """What can be left of a pattern's parts once they have matched these folders."""
    if not (parts and way):
        yield parts
    elif parts[0] == "**":
        yield from _remainders(parts[1:], way)
        yield from _remainders(parts, way[1:])
    elif fnmatchcase(way[0], parts[0]):
        yield from _remainders(parts[1:], way[1:])


def _ignores(folder: Path) -> list[str]:
    path = folder / ".gitignore"
    return [rule.line for rule in rules(path.read_bytes())] if path.is_file() else []
