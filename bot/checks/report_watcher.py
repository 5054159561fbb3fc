"""Reads JUnit reports while the tests run, since a later suite may write over an earlier one's.

The command is still running, so no link is followed and no pipe is waited for.
"""

import os
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bot.checks.cases import RunnerSession
from bot.checks.junit import MAX_REPORT_BYTES, MAX_REPORTS, read_junit

PAUSE = 0.05
"""Seconds between two looks. In a large project, long enough to keep them to 5% of the time."""
PATIENCE = 10
"""Seconds to wait for the last look. `os.fwalk` can hang on a pipe that takes a folder's place."""
_NO_REPORTS = frozenset({".git", ".venv", "venv", ".tox", ".nox", "node_modules", "site-packages"})


class ReportWatcher:
    def __init__(self, copy: Path) -> None:
        self._copy = copy
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="reports", daemon=True)
        self._stamps: dict[str, tuple[int, int]] = {}
        self._latest: dict[str, RunnerSession] = {}
        self._replaced: list[tuple[str, RunnerSession]] = []

    def __enter__(self) -> None:
        self.look(read=False)
        self._thread.start()

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._thread.join(PATIENCE)
        if self._latest:
            self.look()

    def replaced(self) -> list[tuple[str, RunnerSession]]:
        """Each report that another took the place of, with its path."""
        return self._replaced

    def _watch(self) -> None:
        pause = PAUSE
        while not self._stop.wait(pause):
            started = time.thread_time()
            self.look()
            pause = max(PAUSE, 20 * (time.thread_time() - started))

    def look(self, *, read: bool = True) -> None:
        for path, name, folder in self._xml_files():
            with suppress(OSError):
                facts = os.stat(name, dir_fd=folder, follow_symlinks=False)
                stamp = facts.st_ctime_ns, facts.st_size
                if self._stamps.get(path) != stamp and stat.S_ISREG(facts.st_mode):
                    self._stamps[path] = stamp
                    if read and len(self._latest) + len(self._replaced) < MAX_REPORTS:
                        self._note(path, read_junit(_read(name, folder)))

    def _note(self, path: str, report: RunnerSession | None) -> None:
        if not report:
            return  # It may be only half written.
        # Some runners write their report afresh after each test.
        if (earlier := self._latest.get(path)) and not set(earlier.cases) <= set(report.cases):
            self._replaced.append((path, earlier))
        self._latest[path] = report

    def _xml_files(self) -> Iterator[tuple[str, str, int]]:
        """The path and name of each, and the descriptor of its folder."""
        with suppress(OSError, RecursionError):
            for place, folders, names, folder in os.fwalk(self._copy):
                folders[:] = set(folders) - _NO_REPORTS
                for name in names:
                    if name.endswith(".xml"):
                        yield str(Path(place, name).relative_to(self._copy)), name, folder


def _read(name: str, folder: int) -> bytes:
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    with os.fdopen(descriptor, "rb") as file:
        return file.read(MAX_REPORT_BYTES) or b""
