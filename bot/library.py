"""The pipeline for use from Python."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bot import agent
from bot.config import Config
from bot.errors import ConfigError
from bot.models.protocol import Model
from bot.run import Run, Task
from bot.sandbox import Sandbox, isolates
from bot.work.checkout import Checkout
from bot.work.equip import equip, project_config, redactor, with_detected_test
from bot.work.journal import Journal
from bot.work.local_destinations import RecordOnly
from bot.work.orchestrator import Session, carry_out
from bot.workspace import Workspace


def solve(
    prompt: str | Task,
    directory: Path,
    *,
    model: Model,
    sandbox: Sandbox | None = None,
    config: Config | None = None,
    steps: Sequence[agent.Step] = (),
) -> Run:
    """Solve a task on the folder as it stands, and leave its files alone: see `Run.patch`.

    By default the config is the folder's `.github/gpte.yml`, with what a repository around it
    hides or protects, and in a real sandbox a detected test command. The default sandbox is the
    one that the config names. A failure is an outcome on the run, not an exception.
    """
    task = Task(prompt=prompt) if isinstance(prompt, str) else prompt
    journal = Journal(redactor(os.environ))
    with journal.catching(task):
        if not Path(directory).is_dir():
            raise ConfigError(f"{directory} is not a folder.", "Check the path.")
        workspace = Workspace.adopt(Path(directory))
        settings = config or project_config(workspace)
        own_prompts = Checkout(workspace.root)
        tools = equip(workspace, settings, own_prompts, os.environ, model=model, sandbox=sandbox)
        if not config and isolates(tools.sandbox):  # Nobody is there to agree to a risk.
            tools = with_detected_test(tools, workspace.snapshot(), accept=lambda command: True)
        carry_out(task, Session(replace(tools, steps=steps), RecordOnly(workspace), journal))
    return journal.result
