"""The packages that only one cloud needs. The action installs them when a model does."""

import subprocess
import sys
import threading
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path

from bot.errors import ConfigError
from bot.models.providers import Endpoint

MODULES = {"bedrock": "boto3", "vertex": "google.auth", "foundry": "azure.identity"}
"""Each extra is named for its provider, and brings this module."""
INSTALLER = Path(sys.prefix, "bin", "install-extra")
"""Only the environment that setup/install.sh makes has one."""
_one_at_a_time = threading.Lock()


def require_extra(endpoint: Endpoint) -> None:
    """The config may come from a branch that is not checked out, so no earlier step can know."""
    extra = endpoint.provider
    # Bedrock's stream is decoded by its library. The others need theirs only to sign in.
    if extra != "bedrock" and endpoint.sign_in != "cloud":
        return
    with _one_at_a_time:
        if _is_installed(MODULES[extra]):
            return
        if not INSTALLER.exists():
            raise ConfigError(
                f"{endpoint.name} needs gpte's `{extra}` extra, which is not installed.",
                f"In gpte's clone, run `uv tool install '.[{extra}]'`, or the same with pipx.",
            )
        done = subprocess.run([INSTALLER, extra], capture_output=True, text=True, errors="replace")
        invalidate_caches()
    if done.returncode:
        said = " ".join(done.stderr.split())[-500:]
        raise ConfigError(
            f"The packages for {endpoint.name} could not be installed: {said}",
            "Check that the runner reaches its package index, then try again.",
        )


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # Its parent package is missing too.
        return False
