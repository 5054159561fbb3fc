"""The copy of the project in which the model's commands run.

It is never the copy that is tested, so no command can prepare the evidence. It has no network, and
neither its files nor its git objects hold a file that the model may not see.
"""

import hashlib
import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from bot.agent.strays import Listing, list_copy, strays
from bot.checks.tree_runner import TreeRunner
from bot.config import Settings
from bot.context import Scope
from bot.project.paths import matcher
from bot.run import Task
from bot.sandbox import Sandbox
from bot.tree import SUBMODULE, SYMLINK, Changes, File
from bot.workspace import GitTree, Workspace
from bot.workspace.untracked import is_dependency_folder

AS_AT_A_PROMPT = 'set +e; [ -z "$BASH_VERSION" ] || set +o pipefail\n'
"""A check stops at its first error. Here, a search that finds nothing must not end the script."""


@dataclass(frozen=True)
class Printed:
    exit_code: int | None
    """None if the time ran out."""
    output: str
    """Capped, and without colour codes, carriage returns or invisible characters."""
    digest: str
    """Of every byte that was printed."""
    seconds: float = 0


class Shell:
    """Nothing is copied or installed until the first command."""

    def __init__(
        self,
        workspace: Workspace,
        sandbox: Sandbox,
        config: Settings,
        task: Task,
        scope: Scope,
        trusted: GitTree,
        progress: Callable[[str], None],
    ) -> None:
        """`trusted` is a tree that no model has edited."""
        self._workspace, self._sandbox, self._task = workspace, sandbox, task
        self._scope, self._trusted, self._progress = scope, trusted, progress
        offline = config.sandbox.model_copy(update={"network": False})
        self._config = config.model_copy(update={"sandbox": offline, "setup": every_setup(config)})
        self._runner: TreeRunner | None = None
        self._listing: Listing = {}
        self._visible = lru_cache(4)(self._without_hidden)

    def set_up(self, tree: GitTree) -> str | None:
        """Installs the tree's dependencies, if they are not there. Returns why it could not."""
        installation = self._open().set_up(self._visible(tree))
        if installation.result and not installation.result.green:
            return installation.result.check.output
        return "gpte has no way to install those that changed." if installation.lacking else None

    def run(self, script: str, tree: GitTree, *, keeps: bool = False) -> Printed:
        """On the tree as it is: what an earlier command wrote in it is gone.

        `written` may follow only if it `keeps`.
        """
        runner = self._open()
        runner.lay(self._visible(tree))
        self._listing = list_copy(runner.directory) if keeps else {}
        digest = hashlib.sha256()
        measured = runner.run(script, prelude=AS_AT_A_PROMPT, listen=digest.update)
        check = measured.check
        return Printed(check.exit_code, measured.output, digest.hexdigest(), check.seconds)

    def written(self, tree: GitTree) -> Changes:
        """What the last command, which ran on this tree, changed. Ignored files are left out."""
        runner, laid = self._open(), self._visible(tree)
        after = runner.changed(laid)
        changes: dict[str, File | None] = dict.fromkeys(self._workspace.changed(laid, after))
        modes = {path: entry.mode for path in changes if (entry := after.entry(path))}
        for path, data in zip(modes, after.read_many(list(modes)), strict=True):
            changes[path] = File(data, modes[path])
        moved = strays(runner.directory, self._listing, laid, changes, runner.new_files())
        return {**changes, **moved}

    def as_left(self, tree: GitTree, paths: list[str]) -> GitTree:
        """The tree, with these paths as the last command, which ran on it, left them."""
        return self._workspace.take(tree, self._open().changed(self._visible(tree)), paths)

    def lost_submodules(self, tree: GitTree) -> list[str]:
        """Those that the last command, which ran on this tree, moved or removed."""
        root, laid = self._open().directory, self._visible(tree)
        submodules = [p for p in laid.paths() if (e := laid.entry(p)) and e.mode == SUBMODULE]
        return [path for path in submodules if not os.path.lexists(root / path)]

    def touched(self) -> list[str]:
        """The paths that the last command wrote or deleted. Ignored files are left out."""
        return self._open().touched()

    def new_files(self) -> list[str]:
        """Those that the last command wrote, even if they are ignored."""
        return self._open().new_files()

    def close(self) -> None:
        if self._runner:
            self._runner.stop()
            self._runner.remove()

    def _open(self) -> TreeRunner:
        if not self._runner:
            self._progress("Preparing a copy for the model's commands")
            trusted = self._visible_trusted
            self._runner = TreeRunner(
                self._workspace,
                self._sandbox,
                self._config,
                self._task,
                [trusted],
                hide=self._hides(),
            )
            if self._task.private:  # While nothing of a model's has run, `setup` has the network.
                self._runner.set_up(trusted)
        return self._runner

    def _hides(self) -> Callable[[str], bool]:
        """For the checkout's untracked files. Installed libraries need not be in `include`."""
        files, root = self._config.files, self._workspace.root
        included, excluded = matcher(files.include), matcher(files.exclude)

        def hides(path: str) -> bool:
            return excluded(path) or not (included(path) or is_dependency_folder(root / path))

        return hides

    @cached_property
    def _visible_trusted(self) -> GitTree:
        scope = self._scope.at(self._trusted)
        paths = self._readable(self._trusted, scope.paths())
        return self._workspace.take(self._workspace.tree(None), self._trusted, paths)

    def _without_hidden(self, tree: GitTree) -> GitTree:
        workspace = self._workspace
        changed = workspace.changed(self._trusted, tree)
        rest = workspace.take(self._visible_trusted, workspace.tree(None), changed)
        named = set(self._scope.at(tree).paths())
        paths = self._readable(tree, [path for path in changed if path in named])
        return workspace.take(rest, tree, paths)

    def _readable(self, tree: GitTree, paths: list[str]) -> list[str]:
        """Of paths that their names do not hide, those that their content does not hide either."""
        links = [p for p in paths if (e := tree.entry(p)) and e.mode in (SYMLINK, SUBMODULE)]
        return links + [path for path, _ in self._scope.at(tree).read(paths)]


def every_setup(config: Settings) -> str | None:
    """A command may go anywhere, so this one copy gets every suite's dependencies."""
    parts = [(".", config.setup), *((suite.path, suite.setup) for suite in config.suites.values())]
    commands = [f"(cd {shlex.quote(f'./{path}')}\n{setup}\n)" for path, setup in parts if setup]
    return " && ".join(commands) if config.suites and commands else config.setup
