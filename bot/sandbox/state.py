"""What a built-in sandbox keeps between the commands that run in one folder."""

import tempfile
import threading
import weakref
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path

from bot.disk import erase
from bot.sandbox.protocol import Result


class FolderState:
    """`folder` is the host's to write in. Its `home` is the commands', and so is hostile."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="gpte-sandbox-")).resolve()
        self.home = self.folder / "home"
        self.home.mkdir()
        (self.home / ".gitconfig").write_text("[user]\nname = gpte\nemail = gpte@localhost\n")
        self.stop = threading.Event()
        self.busy = threading.Lock()
        self.cleanup = ExitStack()
        self.cleanup.callback(erase, self.folder)
        self.close = weakref.finalize(self, self.cleanup.close)


class StatefulSandbox(ABC):
    """One sandbox can serve many folders at once, each with a home of its own."""

    def __init__(self) -> None:
        self._states: dict[Path, FolderState] = {}

    def run(self, command: str, directory: Path, *, timeout: float, network: bool) -> Result:
        directory = directory.resolve()
        state = self._states.get(directory) or self._states.setdefault(directory, FolderState())
        with state.busy:
            if state.stop.is_set():
                return Result(None, "")
            return self._run(command, directory, state, timeout, network)

    def release(self, directory: Path) -> None:
        if state := self._states.pop(directory.resolve(), None):
            state.stop.set()
            with state.busy:
                state.close()

    @abstractmethod
    def _run(
        self, command: str, directory: Path, state: FolderState, timeout: float, network: bool
    ) -> Result: ...
