"""The repository's settings: their keys, and how the file is read."""

from bot.config.keys import Config, Files, Price, Role, RoleConfig, SandboxConfig, Settings

__all__ = ["Config", "Files", "Price", "Role", "RoleConfig", "SandboxConfig", "Settings"]
