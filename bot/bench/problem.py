"""One task of a suite, and what came of trying it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bot.run import Frozen


@dataclass(frozen=True)
class PythonTests:
    """For a solution of one Python file. `harness` runs these."""

    function: str | None
    """What the solution must define; None for a program that reads stdin."""
    preamble: str = ""
    """Code that the task came with, which the solution and the tests may rely on."""
    asserts: str = ""
    cases: str = ""
    """Inputs and outputs, as the JSON that APPS has."""


@dataclass(frozen=True)
class CommandTests:
    command: str
    files: Path
    """Laid over the agent's work just before the command runs."""
    expect: str = ""


@dataclass(frozen=True)
class Checkout:
    clone: Path
    commit: str


@dataclass(frozen=True)
class Problem:
    id: str
    prompt: str
    hidden: PythonTests | CommandTests | None
    """None if the suite is scored elsewhere."""
    start: Path | Checkout | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Config keys for this task."""


class Score(Frozen):
    id: str
    solved: bool | None
    """None if it was not scored."""
    cost: float | None
    seconds: float
    calls: int = 0
    estimated: bool = False
    outcome: str = ""
    """The pipeline's own verdict, reached without the hidden tests."""
    detail: str = ""
    finished: bool = True
    """False if money, the provider or an interruption kept the task from a fair try."""
    patch: str = ""
