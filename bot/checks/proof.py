"""Proof is a new or edited test that passed with the change, and failed without it."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace

from bot.checks import rust_source
from bot.checks.accounting import Account
from bot.checks.cases import Case
from bot.checks.change import FileChange, split_tests
from bot.checks.diff_of_tests import DiffOfTests
from bot.checks.suite_run import SuiteRun
from bot.project.dependency_changes import dependency_changes
from bot.project.file_kinds import kind_of
from bot.project.paths import is_test
from bot.run import Check
from bot.tree import File
from bot.workspace import GitTree, Workspace

_MANIFESTS = ("go.mod", "Cargo.toml")
_FIXTURE_FOLDER = re.compile(r"(^|/)_*((test[-_]?)?fixtures?|test[-_]?(data|files|cases))_*/")


@dataclass(frozen=True)
class Proof:
    alone: Check | None = None
    proven: bool | None = None
    """False if the change's tests pass without the rest of it. None if that is not known."""
    proving: tuple[Case, ...] = ()
    edited: bool = False
    """Not all the tests that `proven` speaks of are new."""
    only_some: bool = False
    """The change has more tests of its own than those that prove it."""
    unstarted: bool = False
    """`proven` says only that the tests need the change to build or load. None was seen to fail."""
    skipped: tuple[Case, ...] = ()
    """The change's own tests that were skipped with it."""
    unrun: tuple[str, ...] = ()
    """The titles of its own tests that the command left out, although it ran others."""
    blocked: bool = False
    """A proving test failed while it was being set up."""


def tests_alone(
    workspace: Workspace, before: GitTree, after: GitTree, change: Sequence[FileChange]
) -> GitTree | None:
    """`before` with the changed tests. None if the change adds nothing to the tests."""
    modules = tuple(
        place
        for edit in change
        if edit.new and edit.path.endswith(".rs")
        for module in rust_source.modules_for_tests(edit.path, edit.new)
        for place in (f"{module}.rs", f"{module}/")
    )
    files = [edit for edit in change if is_test(edit.path) or edit.path.startswith(modules)]
    inline = {}
    for edit in change:
        old, new = (split_tests(edit.path, text or "")[1] for text in (edit.old, edit.new))
        if edit not in files and edit.old and edit.new and new and new != old:
            inline[edit.path] = File(rust_source.with_tests_of(edit.old, edit.new).encode())
    if not inline and all(edit.new is None for edit in files):
        return None
    paths = [*(edit.path for edit in files), *_manifests_for_tests(before, after, change)]
    paths += outside_fixtures(change)
    return workspace.change(workspace.take(before, after, paths), inline)


def outside_fixtures(change: Sequence[FileChange]) -> list[str]:
    """A test that only lacks its data shows no bug. But with no other source, they are the fix."""
    paths = [edit.path for edit in change if not is_test(edit.path)]
    fixtures = [path for path in paths if _FIXTURE_FOLDER.search(path)]
    has_source = any(kind_of(path) == "source" for path in paths if path not in fixtures)
    return fixtures if has_source else []


def doubtful_fixtures(change: Sequence[FileChange]) -> set[str]:
    """Those that may be half of the source's change: its code, or data that no test asks for."""
    tests = " ".join(edit.new or "" for edit in change if is_test(edit.path))
    edited = {edit.path for edit in change if edit.old and kind_of(edit.path) == "source"}

    def is_asked_for(path: str) -> bool:
        folders = (found[0].strip("/") for found in _FIXTURE_FOLDER.finditer(path))
        return any(name in tests for name in (*folders, posixpath.basename(path)))

    return {path for path in outside_fixtures(change) if path in edited or not is_asked_for(path)}


def possible_inputs(change: Sequence[FileChange], alone_blocked: bool) -> list[str]:
    """The files beside the source that a test may fail for want of, such as an example.

    Those that are new, or that a changed test names. If a test could not be set up, any of them.
    With no source beside them, they are the fix.
    """
    fixtures = outside_fixtures(change)
    rest = [edit for edit in change if not is_test(edit.path) and edit.path not in fixtures]
    if not any(kind_of(edit.path) == "source" for edit in rest):
        return []
    tests = " ".join(edit.new or "" for edit in change if is_test(edit.path))
    return [
        edit.path
        for edit in rest
        if kind_of(edit.path) != "source"
        and not edit.path.endswith(_MANIFESTS)
        and (alone_blocked or edit.old is None or posixpath.basename(edit.path) in tests)
    ]


def _manifests_for_tests(
    before: GitTree, after: GitTree, change: Sequence[FileChange]
) -> list[str]:
    """Go and Cargo find a package only by the manifest, and a new test may need one that is new."""
    changed = [edit.path for edit in change]
    if any(edit.old is None and edit.path.endswith(_MANIFESTS) for edit in change):
        return []  # They may point to a package that the old tree lacks.
    paths: list[str] = []
    for found in dependency_changes(before, after, changed):
        # The old code may need a package that goes.
        if found.packages.manager in ("go", "cargo") and found.added and not found.removed:
            companions = (found.packages.path("vendor/"), found.packages.path("go.sum"))
            paths += [*found.paths, *(path for path in changed if path.startswith(companions))]
    return paths


def prove(
    before: SuiteRun | None,
    alone: SuiteRun,
    own: Sequence[Case],
    passes_alike: Callable[[Case], bool],
) -> Proof:
    """`own` are the change's new and edited tests that passed with it.

    `passes_alike` says whether a test passes with the change when it is picked out as in `alone`.
    One that needs the tests before it fails in `alone` for that reason, and so proves nothing.
    """
    old = {case.key for case in before.failures} if before else set()
    unloaded = [case for case in alone.failures if case.status == "blocked" and case.key not in old]
    crashed = alone.unfinished > (before.unfinished if before else 0)
    never_began = not crashed and alone.exit_code != 0 and bool(before and before.exit_code == 0)
    seen = defaultdict(list)
    for case in alone.cases:
        for function in case.answers_for:
            seen[function].append(case)

    def fails_alone(test: Case) -> bool:
        twins = seen[test.function]
        if exact := [case for case in twins if case.key == test.key]:
            # Mocha reports a second call of `done` beside the pass.
            aside = (c for c in twins if c.part and c.name.startswith(f"{test.name} ("))
            return exact[0].fails or any(case.fails and case.key not in old for case in aside)
        return any(case.fails and case.key not in old for case in twins)

    def cannot_start(test: Case) -> bool:
        """Nothing says whether it calls a new function, or only lacks a helper."""
        return never_began or any(case.file in ("", test.file) for case in unloaded)

    if alone.check.status == "timeout":
        return Proof(alone.check)
    if failing := [test for test in own if fails_alone(test) and passes_alike(test)]:
        new = [case for case in alone.failures if case.key not in old]
        proving = _one_for_each_failure(failing, new, {case.key for case in alone.failures})
        spare = {test.function for test in set(failing) - set(proving)}
        some_pass = any(case.status == "passed" for function in spare for case in seen[function])
        only_some = len(failing) < len(own) or some_pass
        stuck = {case.function for case in unloaded}
        blocked = any(test.function in stuck for test in proving)
        return Proof(alone.check, True, proving, only_some=only_some, blocked=blocked)
    unseen = [test for test in own if not seen[test.function] and passes_alike(test)]
    if unstarted := sum(map(cannot_start, unseen)):
        return Proof(alone.check, True, only_some=unstarted < len(own), unstarted=True)
    # One test that takes the runner down says nothing of those that were still to come.
    if crashed and unseen:
        return Proof(alone.check, True)
    passed = {case.function for case in alone.cases if case.status == "passed"}
    all_pass = all(test.function in passed and not fails_alone(test) for test in own)
    return Proof(alone.check, False if all_pass else None)


def common_proof(proof: Proof, other: Proof) -> Proof:
    """What is left of `proof`, given the `other`, which comes from a second run."""
    if not other.proven or (other.unstarted and not proof.unstarted):
        return Proof(other.alone)
    if not proof.proving:
        return proof
    if not (both := tuple(test for test in proof.proving if test in other.proving)):
        return Proof(other.alone)
    return proof if both == proof.proving else replace(other, proving=both, only_some=True)


def _one_for_each_failure(
    tests: Sequence[Case], failures: Sequence[Case], named: Collection[Hashable]
) -> tuple[Case, ...]:
    """A test that is not `named`, as a subtest's parent is not, needs a failure to itself."""
    keys = {test.key for test in tests}
    left = Counter(f for case in failures if case.key not in keys for f in case.answers_for)
    proving = []
    for test in tests:
        if test.key in named:
            proving.append(test)
        elif left[test.function]:
            left[test.function] -= 1
            proving.append(test)
    return tuple(proving)


def leaves_own_untried(after: SuiteRun, found: Account, diff: DiffOfTests) -> bool:
    """Whether a new or edited test was skipped, or is one that the command does not pick."""
    if any(case.status == "skipped" for case in found.own):
        return True
    if after.unnamed.passed:
        return bool(after.unnamed.skipped) and diff.edits_a_test
    return diff.writes_other_tests(after.cases)


def unrun_tests(after: SuiteRun, diff: DiffOfTests) -> list[str]:
    """Only a probe names every test as it is written."""
    return diff.unrun_titles(after.cases) if after.is_probed else []


def prove_by_counts(before: SuiteRun, alone: SuiteRun, after: SuiteRun, diff: DiffOfTests) -> Proof:
    """For a runner that names only its failures. Its count shows that the new tests passed."""
    old = {case.key for case in (*before.failures, *after.failures)}
    new = [case for case in alone.failures if case.key not in old]
    proving = tuple(case for case in new if diff.writes(case, is_new=False))
    if after.unnamed.skipped > before.unnamed.skipped:
        return Proof(alone.check)
    if proving:
        return Proof(alone.check, True, proving)
    more_pass = after.unnamed.passed > before.unnamed.passed
    if more_pass and any(case.status == "blocked" for case in new):
        return Proof(alone.check, True, unstarted=True)
    # tape names no failure. Between two green runs, only the changed tests can have added one.
    if more_pass and alone.unnamed.failed and before.check.status == after.check.status == "passed":
        return Proof(alone.check, True)
    as_many = alone.unnamed.passed == after.unnamed.passed
    return Proof(alone.check, False if more_pass and as_many else None)
