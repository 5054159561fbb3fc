"""Runs git with no hooks, no prompts and bytes in both directions, and reads trees through it.

GitPython only starts the process. Its own readers of commits, refs and config understand neither
reftable nor SHA-256 repositories, so git itself is asked for those.
"""

import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from bot.errors import GitError
from bot.tree import Entry, Tree

try:
    from git.cmd import Git
except ImportError as error:
    raise GitError("git was not found.", "Install git 2.38 or later.") from error

SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
TIMEOUT = 900
BATCH, SMALL = 64, 32_000
"""So many files, of at most so many bytes each, are read at one time."""
ON_THE_NETWORK = ("fetch", "ls-remote", "push")
"""Ctrl-C can end these. It must not reach the others, which save and deliver cancelled work."""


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
            start_new_session=words[0] not in ON_THE_NETWORK,
        )
        with handle.proc as process:
            try:
                yield process
            finally:
                process.kill()


class GitTree(Tree):
    """Read straight from the object store."""

    def __init__(self, git: GitCommand, tree_id: str) -> None:
        self._git = git
        self.id = tree_id
        # Each step of a run reads the changed files again.
        self._contents = lru_cache(8)(self._read_batch)

    @cached_property
    def _rows(self) -> dict[str, tuple[Entry, str]]:
        rows = {}
        for row in self._git("ls-tree", "-r", "-l", "-z", self.id).split(b"\0")[:-1]:
            try:
                facts, path = row.decode().split("\t", 1)
            except UnicodeDecodeError:
                continue  # No model can name such a file. It stays in every tree made from this.
            mode, _, blob, size = facts.split()
            rows[path] = Entry(mode, int(size) if size.isdigit() else 0), blob
        return rows

    def paths(self) -> Iterable[str]:
        return self._rows.keys()

    def entry(self, path: str) -> Entry | None:
        row = self._rows.get(path)
        return row[0] if row else None

    def blob_id(self, path: str) -> str:
        return self._rows[path][1]

    def read(self, path: str) -> bytes:
        return self._contents(self._batches.get(path, (path,)))[path]

    @cached_property
    def _batches(self) -> dict[str, tuple[str, ...]]:
        """The small neighbours that each file is read with, since starting git costs more."""
        small = [path for path, (entry, _) in self._rows.items() if 0 < entry.size <= SMALL]
        batches = (tuple(small[at : at + BATCH]) for at in range(0, len(small), BATCH))
        return {path: batch for batch in batches for path in batch}

    def _read_batch(self, paths: tuple[str, ...]) -> dict[str, bytes]:
        return dict(zip(paths, self.read_many(paths), strict=True))

    def read_many(self, paths: Sequence[str]) -> Iterator[bytes]:
        # The ids go through a file, because git blocks on a pipe until its output is read.
        with tempfile.TemporaryFile() as ids:
            ids.write("".join(f"{self.blob_id(path)}\n" for path in paths).encode())
            ids.seek(0)
            with self._git.start("cat-file", "--batch", "--buffer", stdin=ids) as process:
                assert process.stdout
                for path in paths:
                    header = process.stdout.readline().split()
                    if len(header) != 3:
                        raise GitError(f"git cannot read {path}.", "Run `git fsck`.")
                    yield process.stdout.read(int(header[2]))
                    process.stdout.read(1)
