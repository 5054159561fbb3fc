"""Runs a project's commands away from the job's secrets."""

from collections.abc import Mapping
from pathlib import Path

from bot.config import SandboxConfig
from bot.errors import ConfigError
from bot.sandbox.base import (
    NoSandbox,
    Releasable,
    Result,
    Sandbox,
    Streaming,
    explain_hidden,
    home_entries,
    isolates,
    limits_hosts,
    passed_values,
)
from bot.sandbox.bubblewrap import Bubblewrap
from bot.sandbox.container import Container
from bot.sandbox.environment import refuse_own_keys
from bot.sandbox.unsandboxed import Unsandboxed

__all__ = [
    "NoSandbox", "Releasable", "Result", "Sandbox", "Streaming", "Unsandboxed", "choose_sandbox",
    "explain_hidden", "home_entries", "isolates", "limits_hosts", "passed_values",
]  # fmt: skip


def choose_sandbox(config: SandboxConfig, checkout: Path, env: Mapping[str, str]) -> Sandbox:
    """The sandbox that the config asks for. Raises SandboxError rather than use a weaker one."""
    refuse_own_keys(config.env, env)
    checkout = checkout.resolve()
    if config.kind == "none":
        if config.hosts is not None:
            raise ConfigError(
                "`sandbox.hosts` is set, but with `kind: none` nothing can hold commands to it.",
                "Remove one of the two.",
            )
        return Unsandboxed(config, checkout, env)
    if config.kind == "container" or (config.kind == "auto" and config.image):
        return Container(config, checkout, env)
    return Bubblewrap(config, checkout, env)
