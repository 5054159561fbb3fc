"""Keeps the dependencies in a scratch copy in step with the tree that commands run on."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from bot.checks.installer import Installer
from bot.checks.measurement import Measured
from bot.checks.project_pythons import PYTHON_MANAGERS
from bot.checks.python_pruner import Environments
from bot.checks.python_staging import staged_files
from bot.checks.scratch_runner import LITTER, ScratchRunner
from bot.config import Settings
from bot.project import tox_commands
from bot.project.command_words import files_reached, paths_named, words_reached
from bot.project.dependency_changes import DependencyChange, committed_packages, dependency_changes
from bot.project.lock_addresses import without_passed_logins, without_runners_settings
from bot.project.manifests import is_lock_file, is_manifest
from bot.project.package_managers import (
    Packages,
    former_members,
    is_made_by_locking,
    lock_command,
    upwards,
)
from bot.project.paths import matcher
from bot.project.reach import folders_affected, within_reach
from bot.sandbox import Releasable, isolates, passed_values
from bot.workspace import GitTree
from bot.workspace.scratch import Scratch

READ_BY = {
    "pre-commit": (".pre-commit-config.yaml",),
    "tox": tox_commands.SETTINGS,
    "nox": ("noxfile.py",),
}
"""Where each of these tools lists what it installs into environments of its own."""
TOOL_STATE = matcher(["node_modules/", "build/", ".yarn/", ".pnp.*"])
NODE_PACKAGE = re.compile(r"(^|/)node_modules/(?!\.(cache|tmp|vite))[^/]+/")
"""Not the caches that tools keep beside the packages. Prisma's client is in a hidden folder too."""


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
    undone: tuple[str, ...] = ()
    """Committed files of packages that it replaced. The tests get the tree's."""


def commands_by_folder(config: Settings) -> dict[str, str]:
    """Each suite's folder, with the text of the commands that run there."""
    commands: dict[str, str] = {}
    for suite in config.suites.values():
        commands[suite.folder] = " ".join([commands.get(suite.folder, ""), *suite.commands])
    return commands


class TreeRunner(ScratchRunner):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._installed: tuple[dict[str, str], Installation] | None = None
        """The last installation, with the files that it depended on."""
        head = self.workspace.resolve("HEAD")
        self.checkout = self.workspace.tree(head) if head else self.trusted[0]
        """The tree for which earlier steps installed."""
        self._holds = [self.checkout]
        """The trees whose dependencies may be in the copy."""
        self._moved: set[Packages] = set()
        self._untried: tuple[list[GitTree], Environments] | None = None
        """What the copy held, and its Python packages, before pip installed for any attempt."""
        self._changes: dict[tuple[str, str], list[DependencyChange]] = {}
        self._supplied = False
        self._locked: dict[object, dict[str, str]] = {}
        self._lock_dropped: dict[Packages, dict[str, str]] = {}
        """The files that each project's last locking changed in vain, each with the command."""
        self._ready: dict[str, bool] = {}
        """For each tree's id, whether `setup` succeeded on it."""
        self._by_model = False
        self._begun_for: tuple[str | None, dict[str, str]] | None = None
        """In a new project, the `setup` and the manifests for which this copy was begun."""
        self.was_cut_short = False
        """Whether gpte has stopped a check, which then could not clean up after itself."""

    @property
    def has_setup(self) -> bool:
        return bool(self.config.setup)

    def distrust(self, config: Settings) -> None:
        """From now on the commands are these, which are a model's."""
        self.config = config
        self._tainted = self._by_model = True
        self._installed = None
        self._results.clear()

    def start_afresh(self, tree: GitTree) -> None:
        """Takes a new copy and home, if an earlier attempt at a new project installed otherwise.

        There is no base whose packages could be put back, and `setup` may install anywhere.
        """
        inputs = {path: blob for path, blob in self._inputs(tree).items() if not is_lock_file(path)}
        earlier, self._begun_for = self._begun_for, (self.config.setup, inputs)
        # Without the network no attempt fetched anything, and nothing could be fetched again.
        if earlier in (None, self._begun_for) or self.withholds_network:
            return
        old = self._scratch
        self._scratch = Scratch(self.workspace, self.trusted[0], self._stop, hide=self.hide)
        if isinstance(self.sandbox, Releasable):
            self.sandbox.release(old.directory)
        old.remove()
        self._installed, self._untried, self._supplied = None, None, False
        self._holds, self._moved, self._locked = [self.checkout], set(), {}
        self._generated_for, self.left_at_home = (), frozenset()

    def run(self, command: str, **options: Any) -> Measured:
        result = super().run(command, **options)
        self.was_cut_short |= result.check.status == "timeout"
        return result

    def lay(self, tree: GitTree) -> None:
        super().lay(tree)
        checks = " ".join(filter(None, (self.config.lint, self.config.test)))
        if staged := staged_files(tree, self._scratch.untracked(), self.folder, checks):
            self._scratch.forget(staged)
            super().lay(tree)

    def watch(self, tree: GitTree) -> None:
        super().watch(tree)
        for change in self.dependency_changes(self.checkout, tree):
            self._dropped[tree.id] |= self._lock_dropped.get(change.packages, {})

    def generate(self, tree: GitTree) -> tuple[GitTree, Measured]:
        """Other suites must also learn of a client that it writes among Node's packages."""
        if not self._generated_for:
            self._find_earlier_output(tree)
        generated, result = super().generate(tree)
        if self.config.suites:
            written = filter(NODE_PACKAGE.search, self._scratch.written_anywhere())
            self.ignored_output.update(path for path in written if not generated.entry(path))
        generated = self._without_logins(tree, generated)
        self._generated_for += (generated.id,)
        return generated, result

    def scaffold(self, command: str, tree: GitTree) -> tuple[GitTree, Measured]:
        """A task may lock too, as with `pip-compile --upgrade`."""
        changed, result = super().scaffold(command, tree)
        cleaned = self._without_logins(tree, changed)
        if cleaned.id != changed.id and not self._tainted:
            self.trusted.append(cleaned)
        return cleaned, result

    def _without_logins(self, tree: GitTree, made: GitTree) -> GitTree:
        """What one of the maintainer's commands made of `tree`, fit to be committed."""
        paths = self.workspace.changed(tree, made)
        cleaned = without_passed_logins(tree, made, paths, passed_values(self.sandbox))
        cleaned |= without_runners_settings(tree, made, paths, keep_indexes=True)
        return self.workspace.change(made, cleaned) if cleaned else made

    def _find_earlier_output(self, tree: GitTree) -> None:
        """Learns which of the ignored files that earlier steps left are the generator's.

        On `tree` it need not write them: they may be up to date, or their input may be gone.
        """
        # A checkout can hold a model's edits, which would cost a private run its network.
        source = self.trusted[0] if self.task.private else self.checkout
        self.lay(tree)
        earlier = [path for path in self._scratch.untracked() if not LITTER(path)]
        if not earlier:
            return
        self.lay(source)
        self._scratch.take_out(earlier)
        if self._run(self.generator or "", network=self.config.sandbox.network).green:
            # Not a database that an earlier step filled, and that the generator only opens.
            self.ignored_output.update(filter(self._scratch.is_as_kept, self.new_files()))
        if source.id != tree.id:  # For output that differs each time, or needs an ignored file.
            super().generate(source)

    def set_up(self, tree: GitTree) -> Installation:
        """Runs nothing if the tree's manifests are the ones that it last ran on."""
        inputs = self._inputs(tree)
        if not self._installed or self._installed[0] != inputs:
            subject = next((t for t in self.trusted if self._inputs(t) == inputs), tree)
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

    def versions_from_pip(self, tree: GitTree, change: DependencyChange) -> dict[str, str]:
        """Empty unless gpte's own pip installed this change."""
        if change.packages.manager != "pip" or not self.can_install(change):
            return {}
        return self._installer.python.versions(tree, change)

    def copied_modules(self, tree: GitTree) -> list[str]:
        return self._installer.python.copied_modules(tree)

    def dependency_changes(self, old: GitTree, new: GitTree) -> list[DependencyChange]:
        """Those that this runner's commands can meet."""
        if (old.id, new.id) not in self._changes:
            paths = self.workspace.changed(old, new) if old.id != new.id else []
            changes = dependency_changes(old, new, paths)
            self._changes[old.id, new.id] = [c for c in changes if self._concerns(new, c)]
        return self._changes[old.id, new.id]

    def _concerns(self, tree: GitTree, change: DependencyChange) -> bool:
        """It is in this folder, a workspace that holds it, a suite that it reaches, or none."""
        place = change.packages.folder

        def touches(folder: str) -> bool:
            return folder in upwards(place) or place in upwards(folder)

        parts = commands_by_folder(self.config)
        owners = list(filter(touches, parts))
        if touches(self.folder) or not owners:
            return True
        others = [owner for owner in owners if owner and self.can_install(change)]
        if change.packages.manager in PYTHON_MANAGERS:
            # These would go into this suite's own Python, so a mere mention is not enough.
            return bool(within_reach(tree, self.folder, parts[self.folder], parts, others))
        inside = [f"{owner}/" for owner in others]
        return bool(others) and self.folder in folders_affected(tree, parts, inside)

    def lock(self, tree: GitTree, change: DependencyChange) -> tuple[GitTree, Measured | None]:
        """The tree with its lock file made again by the project's own tool."""
        packages = change.packages
        command = lock_command(tree, packages, change.paths, change.overridden)
        # Go's lock also follows the imports.
        is_current = packages.manager != "go" and self._locked.get(packages) == self._inputs(tree)
        if not command or is_current:
            return tree, None
        self.lay(tree)
        self._installer.fetch_tool(tree, packages)
        result = self._installer.resolve(tree, packages, command)
        if packages.manager == "yarn":  # It cannot lock without installing.
            self._holds.append(tree)
            self._installed = None
        if not result.green:
            return tree, result
        changed = self._scratch.changed(tree)
        paths = self.workspace.changed(tree, changed)
        kept = [path for path in paths if is_made_by_locking(tree, packages, path)]
        locked = self.workspace.take(tree, changed, kept)
        if cleaned := without_runners_settings(tree, locked, kept):
            locked = self.workspace.change(locked, cleaned)
        self._lock_dropped[packages] = _worth_naming(tree, set(paths).difference(kept), command)
        self._locked[packages] = self._inputs(locked)
        if not self._tainted:
            self.trusted.append(locked)
        return locked, result

    @property
    def _installer(self) -> Installer:
        return Installer(
            install=self._install_in,
            probe=lambda command, folder: self._run(command, network=False, folder=folder),
            root=self.directory,
            folder=self.folder,
            setup=self.config.setup or "",
            test=self.config.test or "",
            isolated=isolates(self.sandbox),
        )

    def _install(self, tree: GitTree) -> Installation:
        """The config's `setup` or else a detected one, then whatever the manifests changed."""
        config = self.config
        self.lay(tree)
        self._undo_attempts(tree)
        # Asked before `setup` replaces the old versions.
        changes = {c: self._installer.pruner.brought_in(tree, c) for c in self._due(tree)}
        self._drop_former_members(tree, changes)
        result, self._setup_dropped = None, {}
        if config.setup:
            self._drop_pnpm_locks(tree, changes)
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
            installation = self._update(tree, changes, result)
        if committed := committed_packages(tree):
            undone = self.workspace.changed(tree, self._scratch.rewritten(tree, committed))
            installation = replace(installation, undone=tuple(undone))
        complete = installation.ready and not installation.lacking
        self._holds = [tree] if complete else [*self._holds, tree]
        if installation.result:
            self._scratch.keep()
        return installation

    def _drop_pnpm_locks(self, tree: GitTree, changes: Iterable[DependencyChange]) -> None:
        """In CI pnpm refuses to update a lock, even one that only an earlier install has left."""
        folders = {c.packages.folder for c in changes if c.packages.manager in ("npm", "pnpm")}
        stale = {
            path
            for path in self._scratch.untracked()
            if posixpath.basename(path) == "pnpm-lock.yaml" and folders.intersection(upwards(path))
        }
        if stale:
            self._scratch.forget(stale)
            self.lay(tree)

    def _drop_former_members(self, tree: GitTree, changes: Iterable[DependencyChange]) -> None:
        """An install leaves the `node_modules` of a folder that is no longer in its workspace."""
        roots = {change.packages.folder for change in changes}
        gone = {one for held in self._holds for one in former_members(held, tree, roots)}
        if gone:
            folders = (f"{folder}/node_modules" for folder in sorted(gone))
            self._run(shlex.join(["rm", "-rf", "--", *folders]), network=False, folder="")
            self.lay(tree)

    def _due(self, tree: GitTree) -> list[DependencyChange]:
        found = (c for held in self._holds for c in self.dependency_changes(held, tree))
        return [change for change in found if change.needs_install]

    def _undo_attempts(self, tree: GitTree) -> None:
        """Without a lock, an install keeps what an earlier attempt added, and what that moved."""
        pruner = self._installer.pruner
        unlocked = [c.packages for c in self._due(tree) if pruner.only_adds(tree, c.packages)]
        if unlocked and self._untried:
            holds, environments = self._untried
            pruner.restore(tree, environments)
            self._holds = [*self._holds, *holds]
        # A person's changes are never undone, since the network may be withheld by then.
        elif unlocked and self._tainted and (self._supplied or self.has_setup):
            self._untried = self._holds, pruner.environments(tree, unlocked)

    def _update(
        self, tree: GitTree, changes: dict[DependencyChange, set[str]], shown: Measured | None
    ) -> Installation:
        """Even after `setup`, which may not cover the manifest that changed."""
        lacking, failure = [], None
        for change, brought in changes.items():
            if not self.can_install(change):
                if not self._installer.is_covered(tree, change):
                    lacking.append(change)
            elif result := self._installer.update(tree, change, brought):
                if not result.green:
                    lacking.append(change)
                    failure = failure or result
                    continue
                self._moved.add(change.packages)
                dropped = _worth_naming(tree, self._altered(tree), result.check.command)
                self._setup_dropped = dropped | self._setup_dropped
                if not self.has_setup:
                    shown = result
        if result := self._installer.python.renumber(tree, self._holds):
            shown = shown if shown and result.green else result
        return Installation(failure or shown, lacking=tuple(lacking), moved=frozenset(self._moved))

    def _install_in(self, command: str, folder: str) -> Measured:
        self.progress(f"Running {command}")
        return self._run(command, network=not self.withholds_network, folder=folder)

    def _inputs(self, tree: GitTree) -> dict[str, str]:
        """The manifests, and any file that `setup` names or runs, such as its own script."""
        setup = self.config.setup or ""
        named = paths_named(self.folder, setup) | paths_named("", setup)
        named |= files_reached(tree, self.folder, setup)
        for tool in words_reached(tree, self.folder, setup) & READ_BY.keys():
            for name in READ_BY[tool]:
                named.update(posixpath.join(up, name) for up in upwards(self.folder))
        named.update(p for c in self.dependency_changes(self.trusted[0], tree) for p in c.paths)
        paths = (path for path in tree.paths() if path in named or is_manifest(path))
        return {path: tree.blob_id(path) for path in paths}


def _worth_naming(tree: GitTree, paths: Iterable[str], command: str) -> dict[str, str]:
    """Of what gpte's own lock or install command changed, all but the tool's uncommitted state."""

    def is_state(path: str) -> bool:
        return is_lock_file(path) or LITTER(path) or TOOL_STATE(path)

    return {path: command for path in sorted(paths) if tree.entry(path) or not is_state(path)}
