"""Remembers what `generate`, `format` and locking made of each attempt."""

import posixpath
import re

from bot.project.dependency_changes import DependencyChange, dependency_changes
from bot.project.manifests import is_manifest, text_of
from bot.project.package_managers import is_made_by_locking, upwards
from bot.workspace import GitTree, Workspace


class Rewrites:
    def __init__(
        self, workspace: Workspace, before: GitTree, origin: GitTree, *, generates: bool
    ) -> None:
        self._workspace, self._before, self._origin = workspace, before, origin
        self._generates = generates
        self._undone: set[str] = set()
        """The files that an attempt edited, and that the commands put back as they were."""
        self._overwritten: dict[str, set[str]] = {}
        """For other edited files, the words that an attempt added and the commands took out."""
        self._made: set[tuple[str, str]] = set()
        """The path and blob of each file that the commands wrote, which is no attempt's edit."""
        self._written: set[str] = set()
        """The files that any attempt has edited itself."""
        self._settled: dict[str, GitTree] = {}
        """For the id of each tree that was checked, the attempt that the commands made it from."""

    def without_old_output(self, tree: GitTree) -> GitTree:
        """A repair builds on what the commands made of the last attempt, which may not fit it."""
        if tree.id in self._settled:
            return tree
        last = self._workspace.tree([*self._settled][-1]) if self._settled else self._before
        since = self._workspace.changed(last, tree)
        self._written.update(since)
        if not self._settled:
            return tree
        if self._generates:
            tree = self._without_generated(tree)
        return self._without_locks(tree, dependency_changes(last, tree, since))

    def _without_locks(self, tree: GitTree, changes: list[DependencyChange]) -> GitTree:
        """Locking moves no more than it must, so it would keep a version that was taken back."""
        made = [
            path
            for packages in (change.packages for change in changes if change.asks_otherwise)
            for path in self._workspace.changed(self._before, tree)
            if path not in self._written
            and packages.folder in upwards(path)
            and is_made_by_locking(tree, packages, path)
        ]
        return self._workspace.take(tree, self._before, made) if made else tree

    def _without_generated(self, tree: GitTree) -> GitTree:
        """What was generated for the last attempt is made afresh, so that no migrations pile up.

        It stays if the model has since written in one of its folders, and so may build on it.
        """
        workspace, (last, attempt) = self._workspace, [*self._settled.items()][-1]
        settled, edited = workspace.tree(last), workspace.changed(self._before, attempt)
        changes = dependency_changes(
            self._origin, settled, workspace.changed(self._origin, settled)
        )
        made = [
            path
            for path in workspace.changed(attempt, settled)
            if path not in edited
            and not is_manifest(path)
            # Locking does not run again for the same manifests.
            and not any(is_made_by_locking(settled, change.packages, path) for change in changes)
        ]
        since = set(map(posixpath.dirname, workspace.changed(settled, tree)))
        if since.isdisjoint(map(posixpath.dirname, made)):
            return workspace.take(tree, attempt, made)
        return tree

    def note(self, tree: GitTree, settled: GitTree) -> None:
        """The commands made `settled` of this attempt."""
        self._settled.setdefault(settled.id, tree)
        edited = set(self._workspace.changed(self._before, tree))
        self._undone |= edited.difference(self._workspace.changed(self._before, settled))
        if not self._generates:
            return
        for path in filter(settled.entry, self._workspace.changed(tree, settled)):
            if path in edited and tree.entry(path) and (path, tree.blob_id(path)) not in self._made:
                lost = _words(tree, path) - _words(self._before, path) - _words(settled, path)
                self._overwritten.setdefault(path, set()).update(lost)
            self._made.add((path, settled.blob_id(path)))

    def undone(self, tree: GitTree) -> set[str]:
        """The files in which this tree lacks an attempt's edit, because a command took it out."""
        undone = self._undone.difference(self._workspace.changed(self._before, tree))
        undone |= {path for path, lost in self._overwritten.items() if lost - _words(tree, path)}
        return undone


def _words(tree: GitTree, path: str) -> set[str]:
    """Without numbers, which a formatter may spell in another way."""
    return set(re.findall(r"\b[^\W\d]\w+", text_of(tree, path)))
