"""Runs git with no hooks, no prompts and bytes in both directions."""

import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from bot.errors import GitError

try:
    from git.cmd import Git
except ImportError as error:
    raise GitError("git was not found.", "Install git 2.38 or later.") from error

SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
TIMEOUT = 900


@dataclass(frozen=True)
class GitCommand:
    directory: Path
    options: tuple[str, ...] = ()

    def __call__(
        self, *words: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> bytes:
        done = self.attempt(*words, stdin=stdin, env=env)
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())[-500:]
            raise GitError(f"`git {words[0]}` failed: {said}", "Mend that, then try again.")
        return done.stdout

    def text(self, *words: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return self(*words, stdin=stdin, env=env).decode(errors="replace").strip()

    def attempt(
        self, *words: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """For commands whose failure is an answer."""
        with self.start(*words, stdin=subprocess.PIPE, env=env) as process:
            try:
                out, err = process.communicate(stdin, TIMEOUT)
            except subprocess.TimeoutExpired as error:
                raise GitError(f"`git {words[0]}` timed out.", "Try again.") from error
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    @contextmanager
    def start(
        self, *words: str, stdin: BinaryIO | int, env: Mapping[str, str] | None = None
    ) -> Iterator["subprocess.Popen[bytes]"]:
        settings = [word for setting in SETTINGS for word in ("-c", setting)]
        handle: Any = Git(self.directory).execute(
            ["git", *self.options, *settings, *words],
            istream=stdin,
            as_process=True,
            env={"GIT_TERMINAL_PROMPT": "0", **(env or {})},
        )
        with handle.proc as process:
            try:
                yield process
            finally:
                process.kill()
