"""What gpte needs from a sandbox: run one shell command in one folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Result:
    exit_code: int | None
    """None if the time ran out."""
    output: str


class Sandbox(Protocol):
    def run(self, command: str, directory: Path, *, timeout: float, network: bool) -> Result:
        """`directory` is a scratch copy of the project, which the command may change."""
        ...
