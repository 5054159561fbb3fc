"""Gets a changed tree ready to be checked, and says whose fault it is if that fails.

In order: lock files follow the manifests, dependencies are installed, and `generate` runs.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from packaging.specifiers import SpecifierSet

from bot.checks.leftovers import judge_leftovers
from bot.checks.measurement import Measured
from bot.checks.node_versions import stale_package
from bot.checks.python_installer import OWN_ENVIRONMENTS
from bot.checks.python_versions import Allowed, allowed_versions, mismatch
from bot.checks.stale_build import judge_copies
from bot.checks.suite_run import SuiteRun
from bot.checks.tree_runner import Installation, TreeRunner
from bot.checks.verdict import Judgement, combine
from bot.project.command_words import ecosystems_named, words_reached
from bot.project.dependency_changes import DependencyChange
from bot.project.kept_database import keeping_flag
from bot.project.manifests import is_manifest, text_of
from bot.project.package_managers import lock_command, lock_files, upwards
from bot.report import layout
from bot.run import Check
from bot.sandbox.allowlist import refused_hosts
from bot.text.outbound import code
from bot.tree import SUBMODULE, File
from bot.workspace import GitTree
from bot.workspace.scratch import is_too_large

OFFLINE = (
    "without the network, which a stranger's code never gets. "
    "Only dependencies that an earlier step installed can be tested."
)
WITHHELD = (
    "without the network, which a private repository's edited manifests do not get. List the "
    "package registry under `sandbox.hosts`, or set `sandbox.network`."
)
TOO_LARGE = (
    "`generate` wrote more than GitHub's limit of 100 MiB to {}, so this change and its tests lack "
    "that output. Make it smaller, or have git ignore it and make it in `test`."
)
TOOLCHAIN_PINS = (
    ".nvmrc", ".node-version", ".python-version", ".ruby-version", ".java-version", ".go-version",
    ".tool-versions", "rust-toolchain", "rust-toolchain.toml", ".sdkmanrc",
)  # fmt: skip
NO_CONNECTION = re.compile(
    r"(?i)Could(n't| not) (resolve (host|proxy)|connect to server)|failure in name resolution"
    r"|\b(ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH)\b|dial tcp|dns error|tcp connect error"
    r"|Failed to establish a new connection"
)
"""How package managers say that they got no answer at all."""
MAX_SHOWN = 200


@dataclass(frozen=True)
class Prepared:
    tree: GitTree
    """The tree to check and to deliver."""
    setup: Check | None = None
    """The step that failed, or else the install."""
    ready: bool = True
    """Whether the other commands can run."""
    judgement: Judgement = field(default_factory=Judgement)
    """The verdict is never better than this, whatever the tests say."""
    versions: Allowed = field(default_factory=dict)
    """What the tests' own Python must have, if their passing is to count."""


def prepare(
    runner: TreeRunner,
    tree: GitTree,
    before: GitTree,
    origin: GitTree,
    *,
    base: GitTree,
    by_model: bool,
) -> Prepared:
    """The trees are a Checker's. With `by_model`, a model chose the commands."""
    install = partial(_install, runner, before=before, origin=origin, base=base, by_model=by_model)
    prepared = install(tree)
    if prepared.ready and runner.generator:
        prepared = _generate(runner, prepared, origin, install)
    runner.watch(prepared.tree)
    if prepared.judgement.verdict == "passed":
        # On a stale copy, a failure would say as little as a pass.
        if (copies := judge_copies(runner, prepared.tree)).verdict != "passed":
            return replace(prepared, ready=False, judgement=copies)
        found = (
            _judge_checkout(runner, origin, prepared.tree),
            _judge_database(runner, origin, prepared.tree),
            judge_leftovers(runner, prepared.tree),
        )
        return replace(prepared, judgement=combine(found))
    return prepared


def judge_versions(runner: TreeRunner, prepared: Prepared, run: SuiteRun) -> Judgement:
    """Whether this run of the tests was on the Python packages that the change asks for."""
    if not prepared.versions or run.check.status in ("timeout", "not-run"):
        return Judgement()
    words = words_reached(prepared.tree, runner.folder, run.check.command)
    names_python = "python" in ecosystems_named(words) or words & OWN_ENVIRONMENTS
    reason = mismatch(prepared.versions, run.pythons) if run.pythons or names_python else None
    return Judgement("untested", reason) if reason else Judgement()


def blame_install(
    runner: TreeRunner, prepared: Prepared, run: SuiteRun, judgement: Judgement
) -> Judgement:
    """Tests still run after a detected install fails. If they get nowhere, it is the reason."""
    install = prepared.setup
    if not install or install.status == "passed" or prepared.judgement.verdict != "passed":
        return judgement
    if judgement.verdict != "untested" or run.check.passed:
        return judgement
    cause = _cause("install", install)
    reason = _without_network(runner, cause) or (
        f"{cause}, and no test was seen to pass. Install the dependencies in an earlier step or "
        "in `setup`, or give any registry's settings through `sandbox.env`."
    )
    return replace(judgement, reason=reason)


def _judge_checkout(runner: TreeRunner, origin: GitTree, tree: GitTree) -> Judgement:
    """Submodules and toolchains are those that the workflow's steps got for its own checkout."""

    def comes_with_the_checkout(path: str) -> bool:
        entry = tree.entry(path)
        is_pin = posixpath.basename(path) in TOOLCHAIN_PINS and origin.entry(path)
        return bool(entry and (entry.mode == SUBMODULE or is_pin))

    paths = set(filter(comes_with_the_checkout, runner.workspace.changed(origin, tree)))
    if paths:
        paths.intersection_update(runner.workspace.changed(runner.checkout, tree))
    if not paths:
        return Judgement()
    return Judgement(
        "untested",
        f"This change moves {', '.join(map(code, sorted(paths)[:3]))} to another version, and the "
        "tests had the checkout's. gpte cannot replace a submodule or a toolchain, so rely on CI.",
    )


def _judge_database(runner: TreeRunner, origin: GitTree, tree: GitTree) -> Judgement:
    """A database in the copy is put back with it. One in a service outlives each run."""
    sandbox = runner.config.sandbox
    if not (sandbox.ports or sandbox.network or sandbox.kind == "none"):
        return Judgement()
    migrations = [
        path
        for path in runner.workspace.changed(origin, tree)
        if "migrations" in path.split("/") and runner.folder in upwards(path)
    ]
    flag = migrations and keeping_flag(tree, runner.folder, runner.config.test or "")
    if not flag:
        return Judgement()
    remedy = (
        "Take it out of `test`" if flag == "--keepdb" else "Give pytest `--create-db` in `test`"
    )
    return Judgement(
        "untested",
        f"With `{flag}` the tests keep their database between runs, so they may not have applied "
        f"{layout.names(migrations)}. {remedy}.",
    )


def _generate(
    runner: TreeRunner, prepared: Prepared, origin: GitTree, install: Callable[[GitTree], Prepared]
) -> Prepared:
    generated, result = runner.generate(prepared.tree)
    if not result.green:
        failed = _judge(
            runner, "generate", result, lambda: _generates(runner, origin), fetches=False
        )
        if prepared.judgement.verdict != "passed":
            failed = prepared.judgement
        return Prepared(prepared.tree, result.check, ready=False, judgement=failed)
    too_large = [path for path in runner.touched() if is_too_large(runner.directory / path)]
    if runner.dependency_changes(prepared.tree, generated):
        prepared = install(generated)
    else:
        prepared = replace(prepared, tree=generated)
    if not too_large:
        return prepared
    lost = Judgement("untested", TOO_LARGE.format(layout.names(too_large)))
    return replace(prepared, judgement=combine([prepared.judgement, lost]))


def _install(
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
    for change in _to_lock(runner, tree, before, origin):
        locked, result = runner.lock(tree, change)
        if result and not result.green:
            locks_origin = cache(partial(_locks, runner, origin, change))
            # A package's own name or version needs no install, but another may ask for the old one.
            if change.needs_install or locks_origin():
                judgement = _judge(runner, "lock", result, locks_origin)
                return Prepared(tree, result.check, ready=False, judgement=judgement)
        tree = locked
    installation = runner.set_up(tree)
    shown = installation.result.check if installation.result else None
    if installation.result and not installation.ready:
        return _setup_failed(runner, tree, origin, installation.result, by_model=by_model)
    # A branch may also differ from the checkout because it is older, and that is not its doing.
    ours = {change.packages for change in changes} | installation.moved
    lacking = [change for change in installation.lacking if change.packages in ours]
    if not lacking:
        return _installed(runner, origin, tree, shown)
    judgement = _not_installed(runner, origin, installation, lacking)
    # Tests on the old versions still say something. Without a new package they can only fail.
    ready = judgement.verdict == "untested" and not any(change.added for change in changes)
    ready = ready and not _bundler_refuses(runner, tree, lacking)
    if ready:
        runner.set_up(tree)
    return Prepared(tree, shown, ready, judgement)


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


def _installed(runner: TreeRunner, origin: GitTree, tree: GitTree, shown: Check | None) -> Prepared:
    """No install failed. Node's packages can be seen now, and Python's when the tests run."""
    changes = [c for c in runner.dependency_changes(origin, tree) if c.needs_install]
    allowed: dict[str, list[SpecifierSet]] = defaultdict(list)
    for change in changes:
        if reason := stale_package(runner.directory, origin, tree, change):
            return Prepared(tree, shown, judgement=Judgement("untested", reason))
        resolved = runner.versions_from_pip(tree, change)
        for name, specifiers in allowed_versions(origin, tree, change, resolved).items():
            allowed[name] += specifiers
    return Prepared(tree, shown, versions=dict(allowed))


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


def _generates(runner: TreeRunner, origin: GitTree) -> bool:
    return runner.make_ready(origin) and runner.generate(origin)[1].green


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
    judgement = _judge(runner, "setup", result, is_the_changes_fault, fetches=fetches)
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
        return _judge(runner, "install", result, installs_on_origin)
    files = ", ".join(code(path) for change in lacking for path in change.paths[:3])
    return Judgement(
        "untested",
        f"The dependencies in {files} changed and were not installed. "
        "Set `setup` to the command that installs them.",
    )


def _judge(
    runner: TreeRunner,
    step: str,
    result: Measured,
    works_without: Callable[[], bool],
    *,
    fetches: bool = True,
) -> Judgement:
    """`works_without` tries the same step on the base branch.

    With `fetches`, the step had changed dependencies to get.
    """
    cause = _cause(step, result.check)
    if step != "generate" and (reason := _without_network(runner, cause)):
        return Judgement("untested", reason)
    is_configured = step in ("setup", "generate")
    # The base branch may work only because it has nothing to fetch.
    if fetches and refused_hosts(result.output):
        return Judgement(
            "untested",
            f"{cause}, so the changed dependencies were not installed. If they come from there, "
            "list that host and run again.",
        )
    if fetches and NO_CONNECTION.search(result.output):
        return Judgement(
            "untested",
            f"{cause}. It could not reach a server, so the changed dependencies were not "
            "installed. Check the address and the runner's network, and run again.",
        )
    if (is_configured or not result.missing) and works_without():
        return Judgement("failing", f"{cause} with this change.", blamed=("setup",))
    if is_configured:
        return Judgement("untested", f"{cause}, as it does without this change. Mend `{step}`.")
    return Judgement(
        "untested",
        f"{cause}, so the changed dependencies were not installed. Install the tool in an earlier "
        "step, and give it any registry's settings through `sandbox.env`.",
    )


def _cause(step: str, check: Check) -> str:
    how = "timed out" if check.status == "timeout" else "failed"
    if hosts := refused_hosts(check.output):
        how += f" (`sandbox.hosts` refused {layout.names(hosts, 3)})"
    return f"The {step} command, {code(check.command[:MAX_SHOWN])}, {how}"


def _without_network(runner: TreeRunner, cause: str) -> str:
    """Empty if installs have the network."""
    if runner.task.offline:
        return f"{cause} {OFFLINE}"
    return f"{cause} {WITHHELD}" if runner.withholds_network else ""


def _has_manifest(tree: GitTree) -> bool:
    return any(map(is_manifest, tree.paths()))
