"""The pipeline for use from Python."""

import os
from collections.abc import Sequence
from pathlib import Path

from bot import agent
from bot.agent.prompts import load_prompts
from bot.config import Config
from bot.config.loading import config_in_folder
from bot.models.protocol import Model
from bot.run import Run, Task
from bot.sandbox import Sandbox
from bot.work.equip import find_sandbox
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

    By default the config is the folder's `.github/gpte.yml`, and the sandbox is the one that the
    config names. A failure is an outcome on the run, not an exception.
    """
    workspace = Workspace.adopt(Path(directory))
    config = config or config_in_folder(workspace.root)
    tree = workspace.snapshot()
    tools = agent.Tools(
        workspace=workspace,
        config=config,
        model=lambda role: model,
        sandbox=sandbox or find_sandbox(config, workspace, os.environ),
        prompts=load_prompts(tree),
        steps=steps,
    )
    task = Task(prompt=prompt) if isinstance(prompt, str) else prompt
    return agent.solve(task, agent.Start(tree.id), tools)
