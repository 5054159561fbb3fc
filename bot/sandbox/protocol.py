"""What gpte needs from a sandbox: run one shell command in one folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable


@dataclass(frozen=True)
class NoSandbox:
    """Stands in for a sandbox where no command may run, and says why."""

    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


@dataclass(frozen=True)
class Result:
    exit_code: int | None
    """None if the time ran out."""
    output: str


class Sandbox(Protocol):
    def run(self, command: str, directory: Path, *, timeout: float, network: bool) -> Result:
        """`directory` is a scratch copy of the project, which the command may change."""
        ...


@runtime_checkable
class Releasable(Protocol):
    """What a sandbox may offer besides `run`, as the built-in ones do."""

    def release(self, directory: Path) -> None:
        """End the command that runs in this folder, and drop what was kept for the next one."""
        ...
