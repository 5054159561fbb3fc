"""Runs commands on trees, in one scratch copy, and tells what they changed."""

import shlex
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

from bot.checks.junit import MAX_REPORT_BYTES, read_junit
from bot.checks.measurement import Measured, read_result
from bot.config import Settings
from bot.disk import erase
from bot.errors import Cancelled
from bot.project.paths import matcher
from bot.run import Task
from bot.sandbox import (
    Releasable,
    Sandbox,
    Streaming,
    explain_hidden,
    home_entries,
    isolates,
    limits_hosts,
)
from bot.text.invisible import printable
from bot.workspace import GitTree, Workspace
from bot.workspace.scratch import Scratch

LITTER = matcher(["*.pyc", "*.egg-info/", ".coverage", ".coverage.*", ".*_cache/", ".hypothesis/"])
"""What tools leave behind and nobody wants committed, even where git does not ignore it."""


@dataclass(eq=False)
class ScratchRunner:
    workspace: Workspace
    sandbox: Sandbox
    config: Settings
    task: Task
    trusted: list[GitTree]
    """The trees that no model has edited, the checkout's own first."""
    _: KW_ONLY
    folder: str = ""
    """Where the config's commands run, which is a suite's path."""
    hide: Callable[[str], bool] = lambda path: False
    progress: Callable[[str], None] = lambda text: None

    def __post_init__(self) -> None:
        self._stop = threading.Event()
        self._scratch = Scratch(self.workspace, self.trusted[0], self._stop, hide=self.hide)
        self._laid = self.trusted[0]
        self._results: dict[tuple[str, str], Measured] = {}
        self._dropped: dict[str, dict[str, str]] = {}
        """For each watched tree's id, the files that a command changed, with the command."""
        self._setup_dropped: dict[str, str] = {}
        self.ignored_output: set[str] = set()
        """The files that `generate` has been seen to write, and that git ignores."""
        self._leaves_output = False
        """Whether it has written what no tree holds, such as a client in `node_modules`."""
        self._generated_for: tuple[str, ...] = ()
        """The ids of the tree on which it last ran, and of the trees that came of it."""
        self.left_at_home: frozenset[Path] = frozenset()
        """What tests have put in the home folder, and is still there."""
        self._tainted = False
        """Whether a model's code or command has run in the copy."""

    @property
    def withholds_network(self) -> bool:
        """Whether installs must do without, because they could send a private source out."""
        allowed = self.config.sandbox.network or limits_hosts(self.sandbox)
        return self.task.private and self._tainted and not allowed

    @property
    def generator(self) -> str | None:
        return self.config.generate

    def generate(self, tree: GitTree) -> tuple[GitTree, Measured]:
        """The tree with what the generator changed. What git ignores stays in the copy."""
        command = self.generator or ""
        self.progress(f"Running {command}")
        self._scratch.forget(self.ignored_output)
        self.lay(tree)
        result = self._run(command, network=self.config.sandbox.network)
        generated = self.changed(tree)
        ignored = {path for path in self.new_files() if not generated.entry(path)}
        self._leaves_output = self._leaves_output or any(
            not (generated.entry(path) or LITTER(path)) for path in self._scratch.written_anywhere()
        )
        self._scratch.keep(ignored)
        self.ignored_output |= ignored
        self._generated_for = tree.id, generated.id
        return (generated if result.green else tree), result

    def lay_for_checks(self, tree: GitTree) -> None:
        """With the ignored files that the generator makes of this tree, and not of another."""
        may_write_some = self._leaves_output or not self._generated_for
        if self.generator and may_write_some and tree.id not in self._generated_for:
            self.generate(tree)
        self.lay(tree)

    def changed(self, tree: GitTree) -> GitTree:
        """The laid tree with what the last command wrote, unless that is ignored or litter."""
        changed = self._scratch.changed(tree)
        paths = self.workspace.changed(tree, changed)
        litter = [path for path in paths if LITTER(path) and not tree.entry(path)]
        return self.workspace.take(changed, tree, litter)

    def touched(self) -> list[str]:
        """What the last command wrote or deleted, unless that is ignored or litter."""
        written, gone = self._scratch.touched()
        return sorted(path for path in written | gone if not LITTER(path))

    def new_files(self) -> list[str]:
        """Those that the last command wrote, even if they are ignored, but no litter."""
        return [path for path in self._scratch.new_files() if not LITTER(path)]

    def watch(self, tree: GitTree) -> None:
        """From now on, note which files the commands change when they run on this tree."""
        self._dropped.setdefault(tree.id, dict(self._setup_dropped))

    def dropped(self, tree: GitTree) -> dict[str, str]:
        """The tracked or new files whose changes were not kept, each with the command."""
        return self._dropped.get(tree.id, {})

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
        line: str = "",
        prelude: str = "",
        listen: Callable[[bytes], None] = lambda chunk: None,
        timeout: float | None = None,
    ) -> Measured:
        """Runs a check on the tree that was laid last. `prelude` runs first, at the copy's root.

        The shell gets `line`, if there is one, in place of the `command` that is reported.
        """
        network = self.config.sandbox.network
        result = self._run(
            line or command, network=network, prelude=prelude, listen=listen, timeout=timeout
        )
        self._note_dropped(self._laid, command)
        return replace(result, check=result.check.model_copy(update={"command": command}))

    @contextmanager
    def watching_home(self) -> Iterator[None]:
        """Around a run of the tests."""
        before = home_entries(self.sandbox, self.directory)
        yield
        after = home_entries(self.sandbox, self.directory)
        self.left_at_home = (self.left_at_home | (after - before)) & after

    def clear_home(self, keep: frozenset[Path] = frozenset()) -> None:
        """Erases what tests have left in the home folder."""
        # Listed afresh, since a later command may have put a link in the place of a folder.
        erase(*home_entries(self.sandbox, self.directory) & (self.left_at_home - keep))
        self.left_at_home &= keep

    def reports(self, limit: int) -> Iterator[bytes]:
        """The XML files of at most `limit` bytes that the last command wrote."""
        return self._scratch.reports(limit)

    def lint(self, command: str, tree: GitTree) -> Measured:
        if known := self.known(command, tree):
            return known
        self.lay_for_checks(tree)
        return self._results.setdefault((command, tree.id), self.run(command))

    def format(self, command: str, tree: GitTree, paths: Sequence[str]) -> tuple[GitTree, Measured]:
        self.lay(tree)
        network = self.config.sandbox.network
        measured = self._run(command, network=network)
        if measured.check.status == "failed" and self._scratch.dirty():
            measured = self._run(command, network=network)  # Some fail to say "I changed a file".
        if measured.check.status == "timeout":  # It may have been killed halfway through a file.
            return tree, measured
        formatted = self._scratch.rewritten(tree, paths)
        self._dropped[formatted.id] = self.dropped(tree) | self.dropped(formatted)
        self._note_dropped(formatted, command)
        return formatted, measured

    def scaffold(self, command: str, tree: GitTree) -> tuple[GitTree, Measured]:
        self.lay(tree)
        measured = self._run(command, network=True)
        changed = self._scratch.changed(tree)
        if not self._tainted:
            self.trusted.append(changed)
        return changed, measured

    def stop(self) -> None:
        """May be called from any thread. Only a Releasable sandbox can end a running command."""
        self._stop.set()
        if isinstance(self.sandbox, Releasable):
            self.sandbox.release(self._scratch.directory)

    def remove(self) -> None:
        self._scratch.remove()

    def lay(self, tree: GitTree) -> None:
        self._check_stop()
        self._tainted |= all(tree.id != trusted.id for trusted in self.trusted)
        self._scratch.lay(tree)
        self._laid = tree

    def _note_dropped(self, tree: GitTree, command: str) -> None:
        if tree.id in self._dropped:
            for path in self._altered(tree):
                self._dropped[tree.id].setdefault(path, command)

    def _altered(self, tree: GitTree) -> list[str]:
        """The paths at which the copy differs from this tree, except reports and ignored files."""
        copy = self.changed(self._laid)
        return [path for path in self.workspace.changed(tree, copy) if not _is_report(copy, path)]

    def _run(
        self,
        command: str,
        *,
        network: bool,
        folder: str | None = None,
        prelude: str = "",
        listen: Callable[[bytes], None] = lambda chunk: None,
        timeout: float | None = None,
    ) -> Measured:
        self._check_stop()
        started = time.monotonic()
        folder = self.folder if folder is None else folder
        enter = f"cd {shlex.quote(f'./{folder}')}\n" if folder else ""
        line, directory = prelude + enter + command, self._scratch.directory
        timeout = timeout or self.config.timeout
        network = network and not self.task.offline
        if isinstance(self.sandbox, Streaming):
            result = self.sandbox.stream(
                line, directory, timeout=timeout, network=network, listen=listen
            )
        else:
            result = self.sandbox.run(line, directory, timeout=timeout, network=network)
            listen(result.output.encode(errors="replace"))
        self._check_stop()
        measured = read_result(command, result, time.monotonic() - started)
        return self.explain(measured, measured.output) if result.exit_code else measured

    def explain(self, measured: Measured, errors: str) -> Measured:
        """Adds the paths that these errors name, and that the last command was denied."""
        hidden = explain_hidden(self.sandbox, self._scratch.directory, errors)
        if isolates(self.sandbox):
            hidden |= self._scratch.explain(errors)
        if not hidden:
            return measured
        notes = printable("".join(f"\n{sentence}" for sentence in hidden.values()))
        return replace(measured.with_notes(notes), hidden=tuple(hidden))

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise Cancelled


def _is_report(tree: GitTree, path: str) -> bool:
    entry = tree.entry(path) if path.endswith(".xml") else None
    return bool(entry and entry.size <= MAX_REPORT_BYTES and read_junit(tree.read(path)))
