"""Runs commands on trees, in one scratch copy, with each tree's dependencies installed."""

import shlex
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bot.checks.installer import Installer
from bot.checks.measurement import Measured, read_result
from bot.config import Settings
from bot.errors import Cancelled
from bot.project.command_words import paths_named
from bot.project.dependency_changes import DependencyChange, dependency_changes
from bot.project.manifests import is_manifest
from bot.project.package_managers import Packages, is_made_by_locking, lock_command, upwards
from bot.project.paths import matcher
from bot.run import Task
from bot.sandbox import Releasable, Sandbox, Streaming, isolates, limits_hosts
from bot.workspace import GitTree, Workspace
from bot.workspace.scratch import Scratch

LITTER = matcher(["*.pyc", "*.egg-info/", ".coverage", ".coverage.*", ".*_cache/", ".hypothesis/"])
"""What tools leave behind and nobody wants committed, even where git does not ignore it."""


@dataclass(frozen=True)
class Installation:
    result: Measured | None = None
    """The command that failed, or else `setup` or the last install. None if nothing ran."""
    ready: bool = True
    """False if the config's `setup` failed."""
    lacking: tuple[DependencyChange, ...] = ()
    """Where the copy may still hold another tree's dependencies."""
    moved: frozenset[Packages] = frozenset()
    """Where gpte has replaced what the checkout came with."""


class TreeRunner:
    def __init__(
        self,
        workspace: Workspace,
        sandbox: Sandbox,
        config: Settings,
        task: Task,
        trusted: Sequence[GitTree],
        *,
        folder: str = "",
        hide: Callable[[str], bool] = lambda path: False,
        progress: Callable[[str], None] = lambda text: None,
    ) -> None:
        """`trusted` are the trees that no model has edited, the checkout's own first.

        The config's commands run in `folder`, which is a suite's path.
        """
        self._workspace, self._sandbox, self._config = workspace, sandbox, config
        self.task, self.folder, self._progress = task, folder, progress
        self._trusted = list(trusted)
        self._stop = threading.Event()
        self._scratch = Scratch(workspace, trusted[0], self._stop, hide=hide)
        self._laid = trusted[0]
        self._installed: tuple[dict[str, str], Installation] | None = None
        """The last installation, with the files that it depended on."""
        head = workspace.resolve("HEAD")
        self._holds = [workspace.tree(head) if head else trusted[0]]
        """The trees whose dependencies may be in the copy. Earlier steps installed for HEAD."""
        self._moved: set[Packages] = set()
        self._changes: dict[tuple[str, str], list[DependencyChange]] = {}
        self._supplied = False
        self._locked: dict[object, dict[str, str]] = {}
        self._ready: dict[str, bool] = {}
        """For each tree's id, whether `setup` succeeded on it."""
        self._results: dict[tuple[str, str], Measured] = {}
        self._dropped: dict[str, dict[str, str]] = {}
        """For each watched tree's id, the files that a command changed, with the command."""
        self._setup_dropped: dict[str, str] = {}
        self._tainted = False
        """Whether a model's code or command has run in the copy."""
        self._by_model = False

    @property
    def withholds_network(self) -> bool:
        """Whether installs must do without, because they could send a private source out."""
        allowed = self._config.sandbox.network or limits_hosts(self._sandbox)
        return self.task.private and self._tainted and not allowed

    @property
    def has_setup(self) -> bool:
        return bool(self._config.setup)

    @property
    def generator(self) -> str | None:
        return self._config.generate

    def distrust(self, config: Settings) -> None:
        """From now on the commands are these, which are a model's."""
        self._config = config
        self._tainted = self._by_model = True
        self._installed = None
        self._results.clear()

    def set_up(self, tree: GitTree) -> Installation:
        """Runs nothing if the tree's manifests are the ones that it last ran on."""
        inputs = self._inputs(tree)
        if not self._installed or self._installed[0] != inputs:
            subject = next((t for t in self._trusted if self._inputs(t) == inputs), tree)
            self._installed = inputs, self._install(subject)
        installation = self._installed[1]
        self._ready.setdefault(tree.id, installation.ready)
        return installation

    def make_ready(self, tree: GitTree) -> bool:
        """Whether commands can run on this tree, after `setup` for it."""
        return self.set_up(tree).ready

    def was_ready(self, tree: GitTree) -> bool:
        """Like `make_ready`, but it answers from memory if it can, and so installs nothing."""
        if tree.id in self._ready:
            return self._ready[tree.id]
        return self.make_ready(tree)

    def forget_setup(self) -> None:
        self._installed = None

    def can_install(self, change: DependencyChange) -> bool:
        return self._installer.can_update(change.packages)

    def dependency_changes(self, old: GitTree, new: GitTree) -> list[DependencyChange]:
        """Those in this runner's folder, in a workspace that holds it, or in no suite at all."""

        def touches(folder: str, change: DependencyChange) -> bool:
            return folder in upwards(change.packages.folder) or change.packages.folder in upwards(
                folder
            )

        folders = [suite.folder for suite in self._config.suites.values()]
        if (old.id, new.id) not in self._changes:
            paths = self._workspace.changed(old, new) if old.id != new.id else []
            self._changes[old.id, new.id] = dependency_changes(old, new, paths)
        return [
            change
            for change in self._changes[old.id, new.id]
            if touches(self.folder, change) or not any(touches(f, change) for f in folders)
        ]

    def lock(self, tree: GitTree, change: DependencyChange) -> tuple[GitTree, Measured | None]:
        """The tree with its lock file made again by the project's own tool."""
        packages = change.packages
        command = lock_command(tree, packages, change.paths)
        # Go's lock also follows the imports.
        is_current = packages.manager != "go" and self._locked.get(packages) == self._inputs(tree)
        if not command or is_current:
            return tree, None
        self.lay(tree)
        self._installer.fetch_tool(tree, packages)
        result = self._install_in(command, packages.folder)
        if packages.manager == "yarn":  # It cannot lock without installing.
            self._holds.append(tree)
            self._installed = None
        if not result.green:
            return tree, result
        changed = self._scratch.changed(tree)
        paths = self._workspace.changed(tree, changed)
        kept = [path for path in paths if is_made_by_locking(tree, packages, path)]
        locked = self._workspace.take(tree, changed, kept)
        self._locked[packages] = self._inputs(locked)
        if not self._tainted:
            self._trusted.append(locked)
        return locked, result

    def generate(self, tree: GitTree) -> tuple[GitTree, Measured]:
        command = self.generator or ""
        self._progress(f"Running {command}")
        self.lay(tree)
        result = self._run(command, network=self._config.sandbox.network)
        return (self.changed(tree) if result.green else tree), result

    def changed(self, tree: GitTree) -> GitTree:
        """The laid tree with what the last command wrote, unless that is ignored or litter."""
        changed = self._scratch.changed(tree)
        paths = self._workspace.changed(tree, changed)
        litter = [path for path in paths if LITTER(path) and not tree.entry(path)]
        return self._workspace.take(changed, tree, litter)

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
        network = self._config.sandbox.network
        result = self._run(
            line or command, network=network, prelude=prelude, listen=listen, timeout=timeout
        )
        self._note_dropped(self._laid, command)
        return replace(result, check=result.check.model_copy(update={"command": command}))

    def reports(self, limit: int) -> Iterator[bytes]:
        """The XML files of at most `limit` bytes that the last command wrote."""
        return self._scratch.reports(limit)

    def lint(self, command: str, tree: GitTree) -> Measured:
        if known := self.known(command, tree):
            return known
        self.lay(tree)
        return self._results.setdefault((command, tree.id), self.run(command))

    def format(self, command: str, tree: GitTree, paths: Sequence[str]) -> tuple[GitTree, Measured]:
        self.lay(tree)
        network = self._config.sandbox.network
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
        self._laid = tree

    @property
    def _installer(self) -> Installer:
        return Installer(
            install=self._install_in,
            probe=lambda command, folder: self._run(command, network=False, folder=folder),
            root=self.directory,
            folder=self.folder,
            test=self._config.test or "",
            isolated=isolates(self._sandbox),
        )

    def _install(self, tree: GitTree) -> Installation:
        """The config's `setup` or else a detected one, then whatever the manifests changed."""
        config = self._config
        self.lay(tree)
        result = None
        if config.setup:
            result = self._install_in(config.setup, self.folder)
            self._setup_dropped = dict.fromkeys(self._altered(tree), config.setup)
        elif not self._supplied:
            commands = (config.generate, config.format, config.lint, config.test)
            result = self._installer.supply(tree, " ".join(filter(None, commands)))
            self._supplied = True
        if result and not result.green and config.setup:
            installation = Installation(result, ready=False)
        elif config.setup and self._by_model:  # A new project has no older versions to replace.
            installation = Installation(result)
        else:
            installation = self._update(tree, result)
        complete = installation.ready and not installation.lacking
        self._holds = [tree] if complete else [*self._holds, tree]
        if installation.result:
            self._scratch.keep()
        return installation

    def _update(self, tree: GitTree, shown: Measured | None) -> Installation:
        """Even after `setup`, which may not cover the manifest that changed."""
        changes = [c for held in self._holds for c in self.dependency_changes(held, tree)]
        lacking, failure = [], None
        for change in dict.fromkeys(c for c in changes if c.needs_install):
            if not self.can_install(change):
                if not self._installer.is_covered(tree, change, self._config.setup or ""):
                    lacking.append(change)
            elif result := self._installer.update(tree, change):
                if not result.green:
                    lacking.append(change)
                    failure = failure or result
                    continue
                self._moved.add(change.packages)
                if not self.has_setup:
                    shown = result
        return Installation(failure or shown, lacking=tuple(lacking), moved=frozenset(self._moved))

    def _install_in(self, command: str, folder: str) -> Measured:
        self._progress(f"Running {command}")
        return self._run(command, network=not self.withholds_network, folder=folder)

    def _inputs(self, tree: GitTree) -> dict[str, str]:
        """The manifests, and any file that `setup` names, such as its own script."""
        setup = self._config.setup or ""
        named = paths_named(self.folder, setup) | paths_named("", setup)
        named.update(p for c in self.dependency_changes(self._trusted[0], tree) for p in c.paths)
        paths = (path for path in tree.paths() if path in named or is_manifest(path))
        return {path: tree.blob_id(path) for path in paths}

    def _note_dropped(self, tree: GitTree, command: str) -> None:
        if tree.id in self._dropped:
            for path in self._altered(tree):
                self._dropped[tree.id].setdefault(path, command)

    def _altered(self, tree: GitTree) -> list[str]:
        """The paths at which the copy differs from this tree, unless git ignores them."""
        return self._workspace.changed(tree, self.changed(self._laid))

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
        if result.exit_code and isolates(self._sandbox):
            result = replace(result, output=result.output + self._scratch.explain(result.output))
        return read_result(command, result, time.monotonic() - started)

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise Cancelled
