"""Picks the sandbox that the config asks for, and tries it."""

from collections.abc import Mapping
from pathlib import Path

from bot.config import SandboxConfig
from bot.sandbox.bubblewrap import Bubblewrap
from bot.sandbox.container import Container
from bot.sandbox.environment import refuse_own_keys
from bot.sandbox.protocol import Sandbox
from bot.sandbox.unsandboxed import Unsandboxed


def choose_sandbox(config: SandboxConfig, checkout: Path, env: Mapping[str, str]) -> Sandbox:
    """Raises SandboxError rather than fall back to something weaker."""
    refuse_own_keys(config.env, env)
    checkout = checkout.resolve()
    if config.kind == "none":
        return Unsandboxed(config, checkout, env)
    if config.kind == "container" or (config.kind == "auto" and config.image):
        return Container(config, checkout, env)
    return Bubblewrap(config, checkout, env)
