"""Runs commands on trees, in one scratch copy, with `setup` done for each tree's manifests."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bot.checks.measurement import Measured, read_result
from bot.config import Settings
from bot.errors import Cancelled
from bot.project.manifests import is_manifest
from bot.run import Task
from bot.sandbox import Releasable, Sandbox, Streaming
from bot.workspace import GitTree, Workspace
from bot.workspace.scratch import Scratch


class TreeRunner:
    def __init__(
        self,
        workspace: Workspace,
        sandbox: Sandbox,
        config: Settings,
        task: Task,
        trusted: Sequence[GitTree],
    ) -> None:
        """`trusted` are the trees that no model has edited, the checkout's own first."""
        self._sandbox, self._config, self.task = sandbox, config, task
        self._trusted = list(trusted)
        self._stop = threading.Event()
        self._scratch = Scratch(workspace, trusted[0], self._stop)
        self._setup: tuple[object, Measured] | None = None
        self._ready: dict[str, bool] = {}
        """For each tree's id, whether `setup` succeeded on it."""
        self._results: dict[tuple[str, str], Measured] = {}
        self._tainted = False
        """Whether a model's code or command has run in the copy."""

    @property
    def withholds_network(self) -> bool:
        """Whether `setup` must do without, because it could send a private source out."""
        return self.task.private and self._tainted and not self._config.sandbox.network

    def distrust(self, config: Settings) -> None:
        """From now on the commands are these, which are a model's."""
        self._config = config
        self._tainted = True
        self._setup = None
        self._results.clear()

    def set_up(self, tree: GitTree) -> Measured | None:
        """Runs only if the tree's manifests are not the ones that it last ran on."""
        if not self._config.setup:
            return None
        measured = self._set_up(self._config.setup, tree)
        self._ready.setdefault(tree.id, measured.green)
        return measured

    def make_ready(self, tree: GitTree) -> bool:
        """Whether commands can run on this tree, after `setup` for it."""
        setup = self.set_up(tree)
        return not setup or setup.green

    def was_ready(self, tree: GitTree) -> bool:
        """Like `make_ready`, but it answers from memory if it can, and so installs nothing."""
        if tree.id in self._ready:
            return self._ready[tree.id]
        return self.make_ready(tree)

    def _set_up(self, command: str, tree: GitTree) -> Measured:
        inputs = _inputs(command, tree)
        if self._setup and self._setup[0] == inputs:
            return self._setup[1]
        subject = next((t for t in self._trusted if _inputs(command, t) == inputs), tree)
        self.lay(subject)
        measured = self._run(command, network=not self.withholds_network)
        self._scratch.keep()
        self._setup = inputs, measured
        return measured

    def forget_setup(self) -> None:
        self._setup = None

    def known(self, command: str, tree: GitTree) -> Measured | None:
        return self._results.get((command, tree.id))

    @property
    def directory(self) -> Path:
        """The copy's root."""
        return self._scratch.directory

    def run(
        self,
        command: str,
        *,
        prelude: str = "",
        listen: Callable[[bytes], None] = lambda chunk: None,
        timeout: float | None = None,
    ) -> Measured:
        """Runs a check on the tree that was laid last. `prelude` runs first, at the copy's root."""
        network = self._config.sandbox.network
        return self._run(command, network=network, prelude=prelude, listen=listen, timeout=timeout)

    def reports(self, limit: int) -> Iterator[bytes]:
        """The XML files of at most `limit` bytes that the last command wrote."""
        return self._scratch.reports(limit)

    def lint(self, command: str, tree: GitTree) -> Measured:
        if known := self.known(command, tree):
            return known
        self.lay(tree)
        measured = self._run(command, network=self._config.sandbox.network)
        return self._results.setdefault((command, tree.id), measured)

    def format(self, command: str, tree: GitTree, paths: Sequence[str]) -> tuple[GitTree, Measured]:
        self.lay(tree)
        network = self._config.sandbox.network
        measured = self._run(command, network=network)
        if measured.check.status == "failed" and self._scratch.dirty():
            measured = self._run(command, network=network)  # Some fail to say "I changed a file".
        if measured.check.status == "timeout":  # It may have been killed halfway through a file.
            return tree, measured
        return self._scratch.rewritten(tree, paths), measured

    def scaffold(self, command: str, tree: GitTree) -> tuple[GitTree, Measured]:
        self.lay(tree)
        measured = self._run(command, network=True)
        changed = self._scratch.changed(tree)
        if not self._tainted:
            self._trusted.append(changed)
        return changed, measured

    def stop(self) -> None:
        """May be called from any thread. Only a Releasable sandbox can end a running command."""
        self._stop.set()
        if isinstance(self._sandbox, Releasable):
            self._sandbox.release(self._scratch.directory)

    def remove(self) -> None:
        self._scratch.remove()

    def lay(self, tree: GitTree) -> None:
        self._check_stop()
        self._tainted |= all(tree.id != trusted.id for trusted in self._trusted)
        self._scratch.lay(tree)

    def _run(
        self,
        command: str,
        *,
        network: bool,
        prelude: str = "",
        listen: Callable[[bytes], None] = lambda chunk: None,
        timeout: float | None = None,
    ) -> Measured:
        self._check_stop()
        started = time.monotonic()
        line, directory = prelude + command, self._scratch.directory
        timeout = timeout or self._config.timeout
        network = network and not self.task.offline
        if isinstance(self._sandbox, Streaming):
            result = self._sandbox.stream(
                line, directory, timeout=timeout, network=network, listen=listen
            )
        else:
            result = self._sandbox.run(line, directory, timeout=timeout, network=network)
            listen(result.output.encode(errors="replace"))
        self._check_stop()
        return read_result(command, result, time.monotonic() - started)

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise Cancelled


def _inputs(command: str, tree: GitTree) -> dict[str, str]:
    """The manifests, and any file that the command names, such as its own script."""
    words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", command)}
    return {path: tree.blob_id(path) for path in tree.paths() if path in words or is_manifest(path)}
