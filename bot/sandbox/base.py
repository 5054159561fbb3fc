"""What every sandbox does: run one shell command in one folder, and keep what it installs."""

import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from bot.config import SandboxConfig
from bot.disk import erase, temporary_folder
from bot.sandbox.home import entries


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


@runtime_checkable
class Streaming(Protocol):
    """What a sandbox may offer besides `run`, as the built-in ones do."""

    def stream(
        self,
        command: str,
        directory: Path,
        *,
        timeout: float,
        network: bool,
        listen: Callable[[bytes], None],
    ) -> Result:
        """Like `run`, whose output is capped, but `listen` gets all of it as it comes."""
        ...


def isolates(sandbox: Sandbox | NoSandbox) -> bool:
    """Whether commands are held in. A caller's own sandbox is, unless its `isolates` is false."""
    return not isinstance(sandbox, NoSandbox) and getattr(sandbox, "isolates", True)


def limits_hosts(sandbox: Sandbox) -> bool:
    """Whether a command with the network reaches only `sandbox.hosts`."""
    return getattr(sandbox, "limits_hosts", False)


@dataclass(frozen=True)
class ShellCommand:
    text: str
    directory: Path
    timeout: float
    network: bool
    listen: Callable[[bytes], None] | None


class FolderState:
    """What a built-in sandbox keeps between the commands that run in one scratch copy.

    Only the host writes in `folder`. Commands write in `home`, so what it holds is hostile.
    """

    def __init__(self) -> None:
        self.folder = temporary_folder("gpte-sandbox-")
        self.home = self.folder / "home"
        self.home.mkdir()
        (self.home / ".gitconfig").write_text("[user]\nname = gpte\nemail = gpte@localhost\n")
        self.provided = entries(self.home)
        """The paths in `home` that are the sandbox's own: settings, and what it mounts on."""
        self.stop = threading.Event()
        self.busy = threading.Lock()
        self.cleanup = ExitStack()
        self.cleanup.callback(erase, self.folder)
        self.close = weakref.finalize(self, self.cleanup.close)


class StatefulSandbox(ABC):
    """One sandbox can serve many folders at once, each with a home of its own."""

    isolates = True

    def __init__(self, config: SandboxConfig, checkout: Path, env: Mapping[str, str]) -> None:
        self._config, self._checkout, self._env = config, checkout.resolve(), env
        self._states: dict[Path, FolderState] = {}
        self.limits_hosts = self.isolates and config.hosts is not None

    def run(self, command: str, directory: Path, *, timeout: float, network: bool) -> Result:
        return self.stream(command, directory, timeout=timeout, network=network)

    def stream(
        self,
        command: str,
        directory: Path,
        *,
        timeout: float,
        network: bool,
        listen: Callable[[bytes], None] | None = None,
    ) -> Result:
        directory = directory.resolve()
        state = self._states.get(directory) or self._states.setdefault(directory, FolderState())
        with state.busy:
            if state.stop.is_set():
                return Result(None, "")
            return self._run(ShellCommand(command, directory, timeout, network, listen), state)

    def home_entries(self, directory: Path) -> set[Path]:
        state = self._states.get(directory.resolve())
        if not state:
            return set()
        own = {up for path in state.provided for up in (path, *path.parents)}
        return entries(state.home) - own

    def hidden_paths(self, directory: Path, output: str) -> list[Path]:
        state = self._states.get(directory.resolve())
        return self._hidden_paths(output, state) if state else []

    @property
    def passed_values(self) -> list[str]:
        return [self._env[name] for name in self._config.env if name in self._env]

    def release(self, directory: Path) -> None:
        if state := self._states.pop(directory.resolve(), None):
            state.stop.set()
            with state.busy:
                state.close()

    @abstractmethod
    def _run(self, command: ShellCommand, state: FolderState) -> Result: ...

    def _hidden_paths(self, output: str, state: FolderState) -> list[Path]:
        return []


def home_entries(sandbox: Sandbox, directory: Path) -> set[Path]:
    """What commands have put in this folder's home. Of a caller's own sandbox, nothing is known."""
    return sandbox.home_entries(directory) if isinstance(sandbox, StatefulSandbox) else set()


def explain_hidden(sandbox: Sandbox, directory: Path, output: str) -> dict[str, str]:
    """A sentence for each path in `output` that the machine has and the last command lacked."""
    paths = sandbox.hidden_paths(directory, output) if isinstance(sandbox, StatefulSandbox) else []
    return {
        str(path): f"gpte hides {path} from the sandbox. To show it, list it in `sandbox.paths`."
        for path in paths
    }


def passed_values(sandbox: Sandbox) -> list[str]:
    """Those of `sandbox.env`, the only variables with which a login reaches a command."""
    return sandbox.passed_values if isinstance(sandbox, StatefulSandbox) else []
