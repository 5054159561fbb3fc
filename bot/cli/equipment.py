"""The pipeline's tools at a terminal: its progress, its pasted replies and its reply cache."""

from dataclasses import replace
from pathlib import Path

from bot.agent import Tools
from bot.agent.prompts import HOUSE_RULES, OVERRIDES
from bot.cli import handover
from bot.cli.terminal import Terminal
from bot.config import Config
from bot.tree import File, MemoryTree
from bot.work.equip import equip
from bot.workspace import Workspace


def equipped(
    workspace: Workspace, config: Config, env: dict[str, str], terminal: Terminal, *, cache: bool
) -> Tools:
    tools = equip(
        workspace,
        config,
        _own_prompts(workspace.root),
        env,
        exchange=handover.exchange(workspace.store),
        cache_folder=workspace.store / "cache" if cache else None,
    )
    terminal.redact = tools.redact
    models = (config.model, *(role.model for role in config.roles.values()))
    terminal.piped_answers = "manual" not in models
    return replace(tools, progress=terminal.say, on_text=terminal.receiving)


def _own_prompts(root: Path) -> MemoryTree:
    """House rules and prompt overrides count as soon as they are saved, like the config."""
    paths = [root / HOUSE_RULES, *(root / OVERRIDES).glob("*.md")]
    inside = [p for p in paths if p.is_file() and p.resolve().is_relative_to(root.resolve())]
    return MemoryTree({p.relative_to(root).as_posix(): File(p.read_bytes()) for p in inside})
