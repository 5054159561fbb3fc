"""Runs one process with a time limit and capped output."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bot.sandbox.base import Result

HEAD = 200_000
TAIL = 800_000
"""Bytes of output kept from each end. Runners put their summary last."""
POLL = 0.05
DRAIN = 1.0
"""Seconds to go on reading after the process has ended, as a stray child may hold the pipe."""

_LAUNCH = """
PATH="$PATH:$HOME/.local/bin"
command -v bash >/dev/null && exec bash --noprofile --norc -eo pipefail -c "$1"
exec sh -ec "$1"
"""


def shell(command: str) -> list[str]:
    """Like a workflow's `run:` step: bash where there is one, stopping at the first error."""
    return ["/bin/sh", "-c", _LAUNCH, "sh", command]


def supervise(
    words: Sequence[str],
    env: Mapping[str, str],
    *,
    timeout: float,
    stop: threading.Event,
    cwd: Path | None = None,
    listen: Callable[[bytes], None] | None = None,
    descriptors: Sequence[int] = (),
    started: Callable[[], None] = lambda: None,
) -> Result:
    """However this returns, the process and its group have been killed.

    The process inherits `descriptors`, and `started` is called once it has.
    """
    deadline = time.monotonic() + timeout
    output = _Ends(listen)
    with (
        subprocess.Popen(
            words,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            pass_fds=descriptors,
        ) as process,
        selectors.DefaultSelector() as pipe,
    ):
        assert process.stdout
        pipe.register(process.stdout, selectors.EVENT_READ)
        try:
            started()
            while process.poll() is None and time.monotonic() < deadline and not stop.is_set():
                if pipe.select(POLL) and not output.read(process.stdout.fileno()):
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(POLL)
            code = process.poll()
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        deadline = time.monotonic() + DRAIN
        while time.monotonic() < deadline and pipe.select(POLL):
            if not output.read(process.stdout.fileno()):
                break
    if code is not None and code < 0:
        code = 128 - code  # As a shell reports a signal.
    return Result(code, output.text())


class _Ends:
    """The start and the end of a stream, in bounded memory."""

    def __init__(self, listen: Callable[[bytes], None] | None) -> None:
        self._listen = listen
        self._kept = bytearray()
        self._dropped = 0

    def read(self, descriptor: int) -> bool:
        chunk = os.read(descriptor, 1 << 16)
        if chunk and self._listen:
            self._listen(chunk)
        self._kept += chunk
        extra = max(0, len(self._kept) - HEAD - TAIL)
        del self._kept[HEAD : HEAD + extra]
        self._dropped += extra
        return bool(chunk)

    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        return (self._kept[:HEAD] + gap + self._kept[HEAD:]).decode(errors="replace")
