"""Makes a changed tree's lock files follow its manifests, and installs its dependencies."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

from packaging.specifiers import SpecifierSet

from bot.checks.failed_step import judge_failure
from bot.checks.measurement import Measured
from bot.checks.node_versions import stale_package
from bot.checks.prepared import Prepared
from bot.checks.python_versions import allowed_versions, required_packages
from bot.checks.tree_runner import Installation, TreeRunner
from bot.checks.verdict import Judgement
from bot.project.command_words import words_reached
from bot.project.dependency_changes import DependencyChange
from bot.project.manifests import is_manifest, text_of
from bot.project.package_managers import lock_command, lock_files
from bot.report import layout
from bot.run import Check
from bot.sandbox.allowlist import refused_hosts
from bot.text.outbound import code
from bot.tree import File
from bot.workspace import GitTree

COMMITTED = (
    "The install changes {}, and gpte does not update committed packages, so the tests "
    "would get the old ones. Install on this branch, and commit the result."
)


def lock_and_install(
    runner: TreeRunner,
    tree: GitTree,
    before: GitTree,
    origin: GitTree,
    *,
    base: GitTree,
    by_model: bool,
) -> Prepared:
    # Taken before locking, which also records changes that are no dependency's.
    changes = [c for c in runner.dependency_changes(origin, tree) if c.needs_install]
    if not _has_manifest(origin):
        # An earlier run's package had its lock, and someone may have deleted it since.
        new = [c for c in changes if not base.entry(c.packages.path("package.json"))]
        tree = _with_first_lock(runner, tree, new)
    results = []
    for change in _to_lock(runner, tree, before, origin):
        locked, result = runner.lock(tree, change)
        results.append(result)
        if result and not result.green:
            locks_origin = cache(partial(_locks, runner, origin, change))
            # A package's own name or version needs no install, but another may ask for the old one.
            if change.needs_install or locks_origin():
                judgement = judge_failure(runner, "lock", result, locks_origin)
                return Prepared(tree, result.check, ready=False, judgement=judgement)
        tree = locked
    installation = runner.set_up(tree)
    shown = installation.result.check if installation.result else None
    if installation.result and not installation.ready:
        return _setup_failed(runner, tree, origin, installation.result, by_model=by_model)
    # A branch may also differ from the checkout because it is older, and that is not its doing.
    ours = {change.packages for change in changes} | installation.moved
    lacking = [change for change in installation.lacking if change.packages in ours]
    if changes and installation.undone:
        reason = COMMITTED.format(layout.names(installation.undone))
        return Prepared(tree, shown, ready=False, judgement=Judgement("untested", reason))
    if not lacking:
        output = "\n".join(one.output for one in (*results, installation.result) if one)
        return _installed(runner, origin, tree, shown, refused_hosts(output))
    judgement = _not_installed(runner, origin, installation, lacking)
    # Tests on the old versions still say something. Without a new package they can only fail.
    ready = judgement.verdict == "untested" and not any(change.added for change in changes)
    ready = ready and not _bundler_refuses(runner, tree, lacking)
    if ready:
        runner.set_up(tree)
    # A branch that fails as it stands still gets its first repair.
    return Prepared(tree, shown, ready, judgement, is_lacking=tree.id != before.id)


def _with_first_lock(
    runner: TreeRunner, tree: GitTree, changes: Sequence[DependencyChange]
) -> GitTree:
    """A new npm project's, since `npm ci` needs one. If locking fails, the install says why."""
    words = words_reached(tree, runner.folder, f"{runner.config.setup} {runner.config.test}")
    for change in changes if words.isdisjoint(("pnpm", "yarn", "bun", "deno")) else ():
        packages = change.packages
        settings = {".gitignore", packages.path(".gitignore"), packages.path(".npmrc")}
        is_unwanted = any("package-lock" in text_of(tree, path) for path in settings)
        if packages.manager == "npm" and not (is_unwanted or lock_files(tree, packages)):
            empty = {packages.path("package-lock.json"): File(b'{\n  "lockfileVersion": 3\n}\n')}
            locked, result = runner.lock(runner.workspace.change(tree, empty), change)
            tree = locked if result and result.green else tree
    return tree


def _bundler_refuses(
    runner: TreeRunner, tree: GitTree, lacking: Sequence[DependencyChange]
) -> bool:
    """It starts nothing on other gems than those listed, which would look like failing tests."""
    words = words_reached(tree, runner.folder, runner.config.test or "")
    paths = " ".join(path for change in lacking for path in change.paths)
    return bool(words & {"bundle", "rails"}) and ("Gemfile" in paths or ".gemspec" in paths)


def _installed(
    runner: TreeRunner, origin: GitTree, tree: GitTree, shown: Check | None, refused: Sequence[str]
) -> Prepared:
    """No install failed. Node's packages can be seen now, and Python's when the tests run."""
    changes = [c for c in runner.dependency_changes(origin, tree) if c.needs_install]
    allowed: dict[str, list[SpecifierSet]] = defaultdict(list)
    required: set[str] = set()
    for change in changes:
        if reason := stale_package(runner.directory, origin, tree, change, refused):
            return Prepared(tree, shown, judgement=Judgement("untested", reason))
        resolved = runner.versions_from_pip(tree, change)
        for name, specifiers in allowed_versions(origin, tree, change, resolved).items():
            allowed[name] += specifiers
        if change.packages.folder == runner.folder:  # Another project may have its own Python.
            required |= required_packages(tree, change)
    return Prepared(tree, shown, versions=dict(allowed), required=frozenset(required))


def _to_lock(
    runner: TreeRunner, tree: GitTree, before: GitTree, origin: GitTree
) -> list[DependencyChange]:
    """This run's changes, and earlier ones on the branch that left their lock file behind."""
    stale = [c for c in runner.dependency_changes(origin, tree) if not c.lock_differs]
    changes = {c.packages: c for c in (*stale, *runner.dependency_changes(before, tree))}
    return [c for c in changes.values() if lock_command(tree, c.packages, c.paths)]


def _locks(runner: TreeRunner, origin: GitTree, change: DependencyChange) -> bool:
    _, result = runner.lock(origin, change)
    return not result or result.green


def _setup_failed(
    runner: TreeRunner, tree: GitTree, origin: GitTree, result: Measured, *, by_model: bool
) -> Prepared:
    def is_the_changes_fault() -> bool:
        first_manifest = _has_manifest(tree) and not _has_manifest(origin)
        if by_model or (first_manifest and result.check.status == "failed"):
            return True
        return runner.was_ready(origin)

    if by_model:
        runner.forget_setup()  # Any file of the next attempt may be what mends it.
    fetches = any(change.needs_install for change in runner.dependency_changes(origin, tree))
    judgement = judge_failure(runner, "setup", result, is_the_changes_fault, fetches=fetches)
    return Prepared(tree, result.check, ready=False, judgement=judgement)


def _not_installed(
    runner: TreeRunner,
    origin: GitTree,
    installation: Installation,
    lacking: Sequence[DependencyChange],
) -> Judgement:
    def installs_on_origin() -> bool:
        # Where the maintainer's own `setup` succeeded, the fault may be in gpte's command.
        return not runner.has_setup and not runner.set_up(origin).lacking

    result = installation.result
    if result and not result.green and any(map(runner.can_install, lacking)):
        return judge_failure(runner, "install", result, installs_on_origin)
    files = ", ".join(code(path) for change in lacking for path in change.paths[:3])
    return Judgement(
        "untested",
        f"The dependencies in {files} changed and were not installed. "
        "Set `setup` to the command that installs them.",
    )


def _has_manifest(tree: GitTree) -> bool:
    return any(map(is_manifest, tree.paths()))
