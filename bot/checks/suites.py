"""Checks a change with each suite that it can affect, and puts their evidence together.

Each suite has a Checker of its own, so one suite's old failures never excuse another's.
"""

import posixpath
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

from bot.checks import blind_spots
from bot.checks.checker import Checker
from bot.checks.rewrites import Rewrites
from bot.checks.tree_runner import commands_by_folder
from bot.config import Settings, SuiteConfig
from bot.config.loading import CONFIG_PATHS, differs_only_in_commands, parse_config, with_commands
from bot.project.file_kinds import is_boilerplate, suffix_of
from bot.project.package_managers import upwards
from bot.project.reach import folders_affected, within_reach
from bot.report import layout
from bot.run import Evidence, Task
from bot.sandbox import NoSandbox, Sandbox
from bot.text.outbound import code
from bot.tree import File
from bot.workspace import GitTree, Workspace

DEFAULT = ""
"""The name of the suite that the top-level commands make."""
NAME_LISTS = ("proving", "failures", "excused", "lost", "removed", "mended", "flaky")
BY_PRODUCTS = ("log", "db", "sqlite", "sqlite3", "tsbuildinfo")
"""The suffixes of what a generator leaves in passing, and no test needs."""
UNSETTLED = (
    "The suites' `generate` and `format` commands keep changing each other's files, so no tree "
    "was tested by all. Make each leave the others' files alone."
)
NO_FOLDER = "There is no folder {}, so nothing ran. Correct {} in the config."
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
        first: GitTree | None = None,
        **others: Any,
    ) -> None:
        """The arguments are a Checker's, except `first`: the files before the model's edits."""
        self._workspace, self._config = workspace, config
        self._before, self._origin = before, origin or before
        self._first = first or before
        self._kept_commands: dict[str, File] = {}
        self._lacks_commands = not (config.test or config.suites or task.name or task.offline)
        generates = bool(config.generate) or any(one.generate for one in config.suites.values())
        self._rewrites = Rewrites(workspace, before, self._origin, generates=generates)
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
        tree = self._rewrites.without_old_output(tree)
        check = self._check_each if self._config.suites else self._checkers[DEFAULT].check
        settled, evidence = check(tree, mends)
        self._rewrites.note(tree, settled)
        return settled, evidence

    def _use_kept_commands(self, tree: GitTree) -> None:
        """Until a new project is merged, only its branch has them. They are still a model's."""
        if all(map(is_boilerplate, self._origin.paths())):
            (_, old), (_, new) = _config_file(self._origin), _config_file(tree)
            if differs_only_in_commands(old, new) and (kept := parse_config(new)).test:
                self.use(setup=kept.setup, test=kept.test)

    def _check_each(self, tree: GitTree, mends: Sequence[str]) -> tuple[GitTree, Evidence]:
        tree, names, settled = self._settle(tree, mends)
        parts = []
        for name in names:
            if reason := self._misplaced(name, tree):
                parts.append(Evidence(verdict="untested", reason=reason, tree=tree.id, suite=name))
                continue
            checked, evidence = self._checkers[name].check(tree, mends)
            if checked.id != tree.id or not settled:
                evidence = Evidence(verdict="untested", reason=UNSETTLED, tree=tree.id)
            elif evidence.verdict == "passed" and (unseen := self._unseen_by(name, tree)):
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
        workspace, before = self._workspace, self._before
        lost = blind_spots.lost_rejects(workspace, self._first, tree)
        flags = (
            *evidence.flags,
            *blind_spots.dependency_flags(workspace, before, tree, self._had(tree, evidence)),
            *blind_spots.taken_back_flags(workspace, self._origin, before, tree),
            *blind_spots.reject_flags(lost),
            *self._dropped_flags(tree),
        )
        unbuilt = partial(blind_spots.unbuilt_change, workspace, self._config)
        # On a bot's branch, the bump itself is what the tests are meant to try.
        if evidence.verdict == "passed" and (
            reason := unbuilt(before, tree, evidence) or unbuilt(self._origin, tree, evidence)
        ):
            evidence = evidence.model_copy(update={"verdict": "untested", "reason": reason})
        if evidence.verdict == "passed":
            flags += (
                *blind_spots.unrun_test_flags(workspace, before, tree, evidence),
                *blind_spots.unseen_version_flags(workspace, self._origin, tree),
                *blind_spots.outside_flags(workspace, self._config, before, tree),
                *blind_spots.nested_module_flags(workspace, self._config, before, tree),
                *blind_spots.other_crate_flags(workspace, self._config, before, tree),
            )
        return evidence.model_copy(update={"flags": flags})

    def _had(self, tree: GitTree, evidence: Evidence) -> set[str] | None:
        """The Python packages that any suite's tests had. None if that is not known."""
        checkers = (self._checkers.get(part.suite) for part in evidence.parts)
        found = [checker.python_packages(tree) if checker else None for checker in checkers]
        return None if None in found else {name for one in found for name in one or ()} or None

    def _settle(self, tree: GitTree, mends: Sequence[str]) -> tuple[GitTree, list[str], bool]:
        """One suite's generator may write another's files, so they go round until none does."""
        # A test that the model means to mend may be in any suite.
        names = list(self._checkers) if mends else []
        for _ in range(len(self._checkers) + 1):
            start = tree
            reached = {*names, *self._affected(tree)}
            names = [name for name in self._checkers if name in reached]
            for name in names:
                if not self._misplaced(name, tree):
                    tree = self._checkers[name].settle(tree)
            left_out = self._checkers.keys() - names
            if tree.id == start.id and not any(self._unseen_by(name, tree) for name in left_out):
                return tree, names, True
        return tree, names, False

    def _affected(self, tree: GitTree) -> list[str]:
        changed = {
            path
            for old in (self._before, self._origin)
            for path in self._workspace.changed(old, tree)
        }
        commands = commands_by_folder(self._config)
        reached = folders_affected(tree, commands, changed, (self._before, self._origin))
        return [
            name
            for name in self._checkers
            if name == DEFAULT
            or self._config.suites[name].folder in reached
            or self._unseen_by(name, tree)
        ]

    def _misplaced(self, name: str, tree: GitTree) -> str:
        """Why this suite's commands have nowhere to run. Empty if they have."""
        suite = self._config.suites.get(name)
        if not suite or not suite.folder:
            return ""
        # A path may also lead into a submodule, or through a link.
        if any(tree.entry(up) for up in upwards(suite.folder) if up):
            return ""
        if any(path.startswith(f"{suite.folder}/") for path in tree.paths()):
            return ""
        return NO_FOLDER.format(code(suite.path), code(f"suites.{name}.path"))

    def _unseen_by(self, name: str, tree: GitTree) -> list[str]:
        """Ignored files that a suite may read, and that were generated only in another's copy."""
        suite = self._config.suites.get(name)
        if not suite or not suite.folder:
            return []
        made = {path for checker in self._checkers.values() for path in checker.ignored_output}
        made -= self._checkers[name].ignored_output
        needed = [path for path in made if suffix_of(path) not in BY_PRODUCTS]
        parts = {one.folder for one in self._config.suites.values()}
        return sorted(within_reach(tree, suite.folder, " ".join(suite.commands), parts, needed))

    def _together(self, parts: Sequence[Evidence]) -> Evidence:
        worst = min((p.verdict for p in parts), key=("failing", "untested", "passed").index)
        reasons = [_labelled(p, p.reason) for p in parts if p.verdict == worst and p.reason]
        if worst == "failing":
            reasons += [
                f"{code(p.suite) if p.suite else 'The top level'} is untested: {p.reason}"
                for p in parts
                if p.verdict == "untested" and p.reason
            ]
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

    def _dropped_flags(self, tree: GitTree) -> Iterator[str]:
        if undone := self._rewrites.undone(tree):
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


def _labelled(part: Evidence, text: str) -> str:
    return f"In {code(part.suite)}: {text}" if part.suite else text


def _names(part: Evidence, key: str) -> Iterator[str]:
    for name in getattr(part, key):
        yield f"{part.suite}: {name}" if part.suite else name
