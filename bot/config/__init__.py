"""The repository's settings: their keys, and how the file is read."""

from bot.config.keys import (
    Config,
    Files,
    Price,
    Role,
    RoleConfig,
    SandboxConfig,
    Settings,
    SuiteConfig,
)
from bot.config.values import Effort

__all__ = [
    "Config",
    "Effort",
    "Files",
    "Price",
    "Role",
    "RoleConfig",
    "SandboxConfig",
    "Settings",
    "SuiteConfig",
]
