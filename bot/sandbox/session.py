"""What a built-in sandbox keeps between the commands that run in one folder."""

import subprocess
import tempfile
import threading
import weakref
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path

from bot.sandbox.protocol import Result


class Session:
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


class SessionSandbox(ABC):
    """One sandbox can serve many folders at once, each with a home of its own."""

    def __init__(self) -> None:
        self._sessions: dict[Path, Session] = {}

    def run(self, command: str, directory: Path, *, timeout: float, network: bool) -> Result:
        directory = directory.resolve()
        session = self._sessions.get(directory) or self._sessions.setdefault(directory, Session())
        with session.busy:
            if session.stop.is_set():
                return Result(None, "")
            return self._run(command, directory, session, timeout, network)

    def release(self, directory: Path) -> None:
        if session := self._sessions.pop(directory.resolve(), None):
            session.stop.set()
            with session.busy:
                session.close()

    @abstractmethod
    def _run(
        self, command: str, directory: Path, session: Session, timeout: float, network: bool
    ) -> Result: ...


def erase(*paths: Path) -> None:
    """Remove what a command left, however deep or locked it is, without following its links."""
    if paths and subprocess.run(["rm", "-rf", "--", *paths], capture_output=True).returncode:
        folders = [path for path in paths if not path.is_symlink()]
        subprocess.run(["chmod", "-R", "u+rwX", *folders], capture_output=True)
        subprocess.run(["rm", "-rf", "--", *paths], capture_output=True)
