"""Everything that the pipeline is handed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from bot.agent.prompts import Prompts
from bot.config import Config, Role
from bot.models.protocol import Model
from bot.run import Run, Spend
from bot.sandbox import NoSandbox, Sandbox
from bot.text.secrets import Redactor
from bot.workspace import Workspace

Step = Callable[[Run], Sequence[str]]
"""Reads a run before it is published, and returns its objections. They get one repair round."""


def _quiet(text: str) -> None:
    return None


@dataclass(frozen=True)
class Tools:
    workspace: Workspace
    config: Config
    model: Callable[[Role], Model]
    sandbox: Sandbox | NoSandbox
    prompts: Prompts
    redact: Redactor = field(default_factory=lambda: Redactor(()))
    steps: Sequence[Step] = ()
    chosen_by: Literal["config", "detection"] = "config"
    """Where `config.test` came from."""
    progress: Callable[[str], None] = _quiet
    on_text: Callable[[str], None] = _quiet

    def after(self, runs: Iterable[Run]) -> "Tools":
        """With the budget that these runs have left."""
        spent = Spend.total(run.spend for run in runs).dollars
        return replace(self, config=self.config.override(budget=max(0, self.config.budget - spent)))
