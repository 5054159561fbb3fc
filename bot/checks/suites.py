"""Checks a change with each suite that it can affect, and puts their evidence together.

Each suite has a Checker of its own, so one suite's old failures never excuse another's.
"""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

from bot.checks import node_versions, python_versions
from bot.checks.change import file_changes
from bot.checks.checker import Checker
from bot.checks.review_flags import files_with_more_tests
from bot.config import Settings, SuiteConfig
from bot.config.loading import CONFIG_PATHS, differs_only_in_commands, parse_config, with_commands
from bot.project import python_locks
from bot.project.dependency_changes import DependencyChange, dependency_changes
from bot.project.detection import TEST_SECTIONS
from bot.project.file_kinds import is_boilerplate, is_code, kind_of
from bot.project.manifest_formats import EXTRA
from bot.project.manifests import is_manifest, text_of
from bot.project.package_managers import is_made_by_locking, lock_command, lock_files, upwards
from bot.project.reach import folders_affected
from bot.report import layout
from bot.run import Check, Evidence, Task
from bot.sandbox import NoSandbox, Sandbox
from bot.text.outbound import code
from bot.tree import File
from bot.workspace import GitTree, Workspace

DEFAULT = ""
"""The name of the suite that the top-level commands make."""
NAME_LISTS = ("proving", "failures", "excused", "lost", "removed", "mended", "flaky")
SEEN = ("package.json", *node_versions.LOCKS, *python_versions.MANIFESTS, *python_locks.LOCKS)
"""The files with which what is installed gets compared, whichever tool installs it."""
UNSETTLED = (
    "The suites' `generate` and `format` commands keep changing each other's files, so no tree "
    "was tested by all. Make each leave the others' files alone."
)
UNSEEN = (
    "Another `generate` command makes {}, which git ignores, so these tests did not get the new "
    "version. Give this suite a `generate` that makes it."
)


class Suites:
    def __init__(
        self,
        workspace: Workspace,
        sandbox: Sandbox | NoSandbox,
        config: Settings,
        task: Task,
        *,
        before: GitTree,
        origin: GitTree | None = None,
        **others: Any,
    ) -> None:
        """The arguments are a Checker's."""
        self._workspace, self._config = workspace, config
        self._before, self._origin = before, origin or before
        self._kept_commands: dict[str, File] = {}
        self._lacks_commands = not (config.test or config.suites or task.name or task.offline)
        self._undone: set[str] = set()
        """The files that an attempt edited, and that the commands put back as they were."""
        self._overwritten: dict[str, set[str]] = {}
        """For other edited files, the words that an attempt added and the commands took out."""
        self._made: set[tuple[str, str]] = set()
        """The path and blob of each file that the commands wrote, which is no attempt's edit."""
        self._settled: dict[str, GitTree] = {}
        """For the id of each tree that was checked, the attempt that the commands made it from."""
        others |= {"task": task, "before": before, "origin": origin}
        checker: Callable[..., Checker] = partial(Checker, workspace, sandbox, **others)
        self._checkers: dict[str, Checker] = {}
        if not config.suites or config.generate or config.format or config.lint or config.test:
            self._checkers[DEFAULT] = checker(config, needs_test=not config.suites)
        for name, suite in config.suites.items():
            self._checkers[name] = checker(suite_settings(config, suite), folder=suite.folder)
        self._open = ExitStack()

    def __enter__(self) -> Self:
        for checker in self._checkers.values():
            self._open.enter_context(checker)
        return self

    def __exit__(self, *exception: object) -> None:
        self._open.close()

    def start(self) -> None:
        """Named suites wait: they may be left out, and two at once could share a database."""
        if DEFAULT in self._checkers:
            self._checkers[DEFAULT].start()

    def use(self, *, setup: str | None, test: str) -> None:
        """Take the commands that the model proposed for a new project, and keep them in it."""
        self._checkers[DEFAULT].use(setup=setup, test=test)
        self._lacks_commands = False
        if all(map(is_boilerplate, self._before.paths())):
            path, old = _config_file(self._before)
            new = with_commands(old, setup=setup, test=test)
            self._kept_commands = {path: File(new)} if new else {}

    def check(self, tree: GitTree, mends: Sequence[str] = ()) -> tuple[GitTree, Evidence]:
        """The tree as the suites' commands left it, and what they say of that tree."""
        if self._lacks_commands:
            self._use_kept_commands(tree)
        if self._kept_commands:
            tree = self._workspace.change(tree, self._kept_commands)
        tree = self._without_old_output(tree)
        check = self._check_each if self._config.suites else self._checkers[DEFAULT].check
        settled, evidence = check(tree, mends)
        self._settled.setdefault(settled.id, tree)
        self._note_undone(tree, settled)
        return settled, evidence

    def _use_kept_commands(self, tree: GitTree) -> None:
        """Until a new project is merged, only its branch has them. They are still a model's."""
        if all(map(is_boilerplate, self._origin.paths())):
            (_, old), (_, new) = _config_file(self._origin), _config_file(tree)
            if differs_only_in_commands(old, new) and (kept := parse_config(new)).test:
                self.use(setup=kept.setup, test=kept.test)

    @property
    def _generates(self) -> bool:
        config = self._config
        return bool(config.generate) or any(suite.generate for suite in config.suites.values())

    def _without_old_output(self, tree: GitTree) -> GitTree:
        """What was generated for the last attempt is made afresh, so that no migrations pile up.

        It stays if the model has since written in one of its folders, and so may build on it.
        """
        if not (self._generates and self._settled) or tree.id in self._settled:
            return tree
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

    def _note_undone(self, tree: GitTree, settled: GitTree) -> None:
        edited = set(self._workspace.changed(self._before, tree))
        self._undone |= edited.difference(self._workspace.changed(self._before, settled))
        if not self._generates:
            return
        for path in filter(settled.entry, self._workspace.changed(tree, settled)):
            if path in edited and tree.entry(path) and (path, tree.blob_id(path)) not in self._made:
                lost = _words(tree, path) - _words(self._before, path) - _words(settled, path)
                self._overwritten.setdefault(path, set()).update(lost)
            self._made.add((path, settled.blob_id(path)))

    def _check_each(self, tree: GitTree, mends: Sequence[str]) -> tuple[GitTree, Evidence]:
        tree, names, settled = self._settle(tree, mends)
        parts = []
        for name in names:
            checked, evidence = self._checkers[name].check(tree, mends)
            if checked.id != tree.id or not settled:
                evidence = Evidence(verdict="untested", reason=UNSETTLED, tree=tree.id)
            elif evidence.verdict == "passed" and (unseen := self._unseen_by(name)):
                reason = UNSEEN.format(layout.names(unseen))
                evidence = evidence.model_copy(update={"verdict": "untested", "reason": reason})
            parts.append(evidence.model_copy(update={"suite": name}))
        return tree, self._together(parts)

    def prove(self, tree: GitTree, evidence: Evidence) -> Evidence:
        if evidence.suites:
            parts = []
            for part in evidence.suites:
                proven = self._checkers[part.suite].prove(tree, part)
                parts.append(proven.model_copy(update={"suite": part.suite}))
            evidence = self._together(parts)
        else:  # With suites, this is a draft that was too broken to check, and only gets flags.
            evidence = next(iter(self._checkers.values())).prove(tree, evidence)
        flags = (*evidence.flags, *self._dependency_flags(tree), *self._dropped_flags(tree))
        if evidence.verdict == "passed":
            flags += (*self._unrun_test_flags(tree, evidence), *self._unseen_version_flags(tree))
            flags += tuple(self._outside_flags(tree))
        return evidence.model_copy(update={"flags": flags})

    def _settle(self, tree: GitTree, mends: Sequence[str]) -> tuple[GitTree, list[str], bool]:
        """One suite's generator may write another's files, so they go round until none does."""
        # A test that the model means to mend may be in any suite.
        names = list(self._checkers) if mends else []
        for _ in range(len(self._checkers) + 1):
            start = tree
            reached = {*names, *self._affected(tree)}
            names = [name for name in self._checkers if name in reached]
            for name in names:
                tree = self._checkers[name].settle(tree)
            if tree.id == start.id and not set(filter(self._unseen_by, self._checkers)) - {*names}:
                return tree, names, True
        return tree, names, False

    def _affected(self, tree: GitTree) -> list[str]:
        changed = {
            path
            for old in (self._before, self._origin)
            for path in self._workspace.changed(old, tree)
        }
        commands: dict[str, str] = {}
        for suite in self._config.suites.values():
            commands[suite.folder] = " ".join([commands.get(suite.folder, ""), *suite.commands])
        reached = folders_affected(tree, commands, changed, (self._before, self._origin))
        return [
            name
            for name in self._checkers
            if name == DEFAULT
            or self._config.suites[name].folder in reached
            or self._unseen_by(name)
        ]

    def _unseen_by(self, name: str) -> list[str]:
        """Ignored code in a suite's folder that was generated only in another suite's copy."""
        suite = self._config.suites.get(name)
        if not suite or not suite.folder:
            return []
        made = {path for checker in self._checkers.values() for path in checker.ignored_output}
        made -= self._checkers[name].ignored_output
        return sorted(
            path for path in made if path.startswith(f"{suite.folder}/") and is_code(path)
        )

    def _together(self, parts: Sequence[Evidence]) -> Evidence:
        worst = min((p.verdict for p in parts), key=("failing", "untested", "passed").index)
        reasons = [_labelled(p, p.reason) for p in parts if p.verdict == worst and p.reason]
        proofs = {part.proven for part in parts} - {None}
        lists: dict[str, Any] = {
            key: tuple(name for part in parts for name in _names(part, key)) for key in NAME_LISTS
        }
        ran = {part.suite for part in parts}
        return Evidence(
            verdict=worst,
            reason=" ".join(reasons),
            blamed=tuple(step for part in parts for step in part.blamed),
            tree=parts[0].tree,
            chosen_by=parts[0].chosen_by,
            quick=any(part.quick for part in parts),
            proven=any(proofs) if proofs else None,
            unstarted=any(proofs) and all(part.unstarted for part in parts if part.proven),
            removed_count=sum(part.removed_count for part in parts),
            flags=tuple(dict.fromkeys(flag for part in parts for flag in part.flags)),
            suites=tuple(parts),
            left_out=tuple(name for name in self._checkers if name not in ran),
            **lists,
        )

    def _dependency_flags(self, tree: GitTree) -> Iterator[str]:
        changed = self._workspace.changed(self._before, tree)
        for change in dependency_changes(self._before, tree, changed):
            packages = change.packages
            # pip has no lock file of its own.
            if (
                packages.manager in ("pip", "poetry")
                and change.removed
                and not lock_files(tree, packages)
            ):
                names = layout.names(sorted(change.removed))
                yield f"dependencies were removed, and the tests could still import them ({names})"
            has_lock = packages.manager != "go" and lock_command(tree, packages)
            # A header may hold no command that gpte can run, such as `make requirements`.
            compiled = [f"{path[:-3]}.txt" for path in change.paths if path.endswith(".in")]
            is_behind = any(tree.entry(path) and path not in changed for path in compiled)
            is_behind = is_behind or bool(has_lock and not change.lock_differs)
            if is_behind and change.added | change.removed:
                yield f"the lock file did not follow {layout.names(change.paths)}"
            if optional := _only_in_extras(change):
                yield f"CI may not install what only an extra lists ({layout.names(optional)})"
            if change.displaced:
                names = layout.names(sorted(change.displaced))
                yield f"CI may no longer install what the tests could still import ({names})"

    def _unrun_test_flags(self, tree: GitTree, evidence: Evidence) -> Iterator[str]:
        """A new test may lie where no command looks, as in a nested module or in no suite."""
        if evidence.proven is not None or evidence.removed:
            return
        counts = [(_counted(part.before), _counted(part.after)) for part in evidence.parts]
        # A command that counts nothing may have run the new tests.
        is_blind = any(part.after and not _counted(part.after) for part in evidence.parts)
        if is_blind or any(before != after for before, after in counts):
            return
        if paths := files_with_more_tests(file_changes(self._workspace, self._before, tree)):
            yield (
                "tests were added, but no more ran than before, so `test` may not reach them "
                f"({layout.names(paths)})"
            )

    def _outside_flags(self, tree: GitTree) -> Iterator[str]:
        """A suite may import such code, so its passing still counts."""
        if not self._config.suites or self._config.test:
            return
        tested = {suite.folder for suite in self._config.suites.values() if suite.test}
        outside = [
            path
            for path in self._workspace.changed(self._before, tree)
            if kind_of(path) == "source" and tested.isdisjoint(upwards(posixpath.dirname(path)))
        ]
        if outside:
            yield (
                "source changed outside every suite, so it may be untested "
                f"({layout.names(outside)})"
            )

    def _unseen_version_flags(self, tree: GitTree) -> Iterator[str]:
        changed = self._workspace.changed(self._origin, tree)
        for change in dependency_changes(self._origin, tree, changed):
            if change.packages.manager == "other" and change.needs_install:
                unseen = [path for path in change.paths if posixpath.basename(path) not in SEEN]
                if unseen:
                    yield f"gpte cannot see which versions the tests had ({layout.names(unseen)})"

    def _dropped_flags(self, tree: GitTree) -> Iterator[str]:
        undone = self._undone.difference(self._workspace.changed(self._before, tree))
        undone |= {path for path, lost in self._overwritten.items() if lost - _words(tree, path)}
        if undone:
            yield (
                "`generate`, `format` or locking undid an edit, so it is not in this change "
                f"({layout.names(sorted(undone))})"
            )
        by_command: dict[str, list[str]] = {}
        for checker in self._checkers.values():
            for path, command in checker.dropped(tree).items():
                by_command.setdefault(command, []).append(path)
        for command, paths in by_command.items():
            yield (
                f"{code(command[:200])} changed {layout.names(paths)}, which gpte did not commit; "
                "to keep such changes, run the command that makes them as `generate`"
            )


def suite_settings(config: Settings, suite: SuiteConfig) -> Settings:
    """The config with this suite's commands in place of the top-level ones."""
    commands = suite.model_dump(exclude={"path"})
    if config.setup and not suite.setup:
        root = posixpath.relpath(".", suite.path)
        commands["setup"] = f"cd {shlex.quote(root)} && {config.setup}"
    return config.model_copy(update=commands)


def _config_file(tree: GitTree) -> tuple[str, bytes]:
    path = next(filter(tree.entry, CONFIG_PATHS), CONFIG_PATHS[0])
    return path, tree.read(path) if tree.entry(path) else b""


def _only_in_extras(change: DependencyChange) -> list[str]:
    """New packages that gpte installs for the tests, and that a plain install leaves out."""
    usual = {
        item.name
        for item in change.wanted
        if not item.section.startswith(EXTRA) or item.section in TEST_SECTIONS
    }
    return sorted(change.added - usual)


def _words(tree: GitTree, path: str) -> set[str]:
    """Without numbers, which a formatter may spell in another way."""
    return set(re.findall(r"\b[^\W\d]\w+", text_of(tree, path)))


def _counted(check: Check | None) -> int:
    return sum(n or 0 for n in (check.passed, check.failed, check.skipped)) if check else 0


def _labelled(part: Evidence, text: str) -> str:
    return f"In {code(part.suite)}: {text}" if part.suite else text


def _names(part: Evidence, key: str) -> Iterator[str]:
    for name in getattr(part, key):
        yield f"{part.suite}: {name}" if part.suite else name
