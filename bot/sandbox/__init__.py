"""Runs a project's commands away from the job's secrets."""

from bot.sandbox.choice import choose_sandbox
from bot.sandbox.protocol import NoSandbox, Releasable, Result, Sandbox
from bot.sandbox.unsandboxed import Unsandboxed

__all__ = ["NoSandbox", "Releasable", "Result", "Sandbox", "Unsandboxed", "choose_sandbox"]
