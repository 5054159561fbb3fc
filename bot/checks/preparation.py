"""Gets a changed tree ready to be checked, and says if the tests had what it asks for.

In order: lock files follow the manifests, dependencies are installed, and `generate` runs.
"""

from dataclasses import replace
from functools import partial

from bot.checks.failed_step import LIST_THE_HOST, NO_CONNECTION, failure_cause, without_network
from bot.checks.generate_step import generate
from bot.checks.install_step import lock_and_install
from bot.checks.leftovers import judge_leftovers
from bot.checks.prepared import Prepared
from bot.checks.project_pythons import OWN_ENVIRONMENTS
from bot.checks.python_versions import absence, mismatch
from bot.checks.services import blame_service, judge_database, judge_schema
from bot.checks.shared_python import foreign_version
from bot.checks.stale_build import judge_copies
from bot.checks.suite_run import SuiteRun
from bot.checks.tree_runner import TreeRunner
from bot.checks.verdict import Judgement, combine
from bot.project.command_words import ecosystems_named, words_reached
from bot.project.package_archives import uninstalled_archives
from bot.project.task_runners import WITHOUT_NETWORK
from bot.project.toolchain_pins import moves_pin
from bot.report.layout import names
from bot.sandbox.allowlist import refused_hosts
from bot.text.outbound import code
from bot.tree import SUBMODULE
from bot.workspace import GitTree

INSTALL_EARLIER = (
    "Install the dependencies in an earlier step or in `setup`, or give any registry's settings "
    "through `sandbox.env`."
)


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
    if by_model:
        runner.start_afresh(tree)
    install = partial(
        lock_and_install, runner, before=before, origin=origin, base=base, by_model=by_model
    )
    prepared = install(tree)
    if prepared.ready and runner.generator:
        prepared = generate(runner, prepared, origin, install)
    prepared = replace(prepared, origin=origin)
    runner.watch(prepared.tree)
    if prepared.judgement.verdict == "passed":
        # On a stale copy, a failure would say as little as a pass.
        if (copies := judge_copies(runner, prepared.tree)).verdict != "passed":
            return replace(prepared, ready=False, judgement=copies)
        found = (
            _judge_checkout(runner, origin, prepared.tree),
            _judge_archives(runner, origin, prepared.tree),
            judge_database(runner, origin, prepared.tree),
            judge_leftovers(runner, prepared.tree),
        )
        return replace(prepared, judgement=combine(found))
    return prepared


def judge_surroundings(runner: TreeRunner, prepared: Prepared, run: SuiteRun) -> Judgement:
    """Whether this run of the tests had the Python packages and the tables of the change."""
    if run.check.status in ("timeout", "not-run"):
        return Judgement()
    words = words_reached(prepared.tree, runner.folder, run.check.command)
    names_python = "python" in ecosystems_named(words) or words & OWN_ENVIRONMENTS
    reason = mismatch(prepared.versions, run.pythons) if run.pythons or names_python else None
    reason = reason or absence(prepared.required, run.pythons)
    if not reason and runner.config.suites:
        setup = runner.config.setup or ""
        reason = foreign_version(prepared.tree, runner.folder, setup, run.pythons)
    return Judgement("untested", reason) if reason else judge_schema(runner, prepared, run)


def packages_had(runner: TreeRunner, tree: GitTree, run: SuiteRun) -> set[str] | None:
    """The Python packages of this run. None if it may have had a Python that did not report."""
    if run.pythons:
        has_ended = not run.unfinished and run.exit_code is not None
        return {name for python in run.pythons for name in python} if has_ended else None
    words = words_reached(tree, runner.folder, run.check.command)
    ecosystems = ecosystems_named(words)
    return None if not ecosystems or "python" in ecosystems or words & OWN_ENVIRONMENTS else set()


def blame_surroundings(
    runner: TreeRunner, prepared: Prepared, run: SuiteRun, judgement: Judgement
) -> Judgement:
    """The tests' judgement, unless an install or a service may be the cause, not the change."""
    if judgement.verdict != "failing":
        return _blame_install(runner, prepared, run, judgement)
    if not prepared.is_lacking:
        return blame_service(runner, prepared, run, judgement)
    named = f" ({names(judgement.failures)})" if judgement.failures else ""
    return Judgement(
        "untested", f"Tests fail{named}, perhaps only for lack of the changed dependencies."
    )


def _blame_install(
    runner: TreeRunner, prepared: Prepared, run: SuiteRun, judgement: Judgement
) -> Judgement:
    """Tests still run after a detected install fails. If they get nowhere, it is the reason."""
    install = prepared.setup
    if (
        prepared.judgement.verdict != "passed"
        or judgement.verdict != "untested"
        or run.check.passed
    ):
        return judgement
    if not install or install.status == "passed":
        return replace(
            judgement, reason=_fetches_in_test(runner, prepared, run) or judgement.reason
        )
    cause = failure_cause("install", install)
    remedy = LIST_THE_HOST if refused_hosts(install.output) else INSTALL_EARLIER
    reason = without_network(runner, cause) or f"{cause}, and no test was seen to pass. {remedy}"
    return replace(judgement, reason=reason)


def _fetches_in_test(runner: TreeRunner, prepared: Prepared, run: SuiteRun) -> str:
    """Empty unless tox or nox tried to fill an environment before any test could start."""
    output = run.measured.output
    # pip may only say that it found no version.
    has_tried = NO_CONNECTION.search(output) or "(from versions: none)" in output
    if not has_tried or run.sessions or runner.config.sandbox.network:
        return ""
    tools = words_reached(prepared.tree, runner.folder, run.check.command) & WITHOUT_NETWORK.keys()
    for tool in sorted(tools):
        return f"{tool} tried to fetch packages, and `test` has no network. {WITHOUT_NETWORK[tool]}"
    return ""


def _judge_checkout(runner: TreeRunner, origin: GitTree, tree: GitTree) -> Judgement:
    """Submodules and toolchains are those that the workflow's steps got for its own checkout."""

    def comes_with_the_checkout(path: str) -> bool:
        entry = tree.entry(path)
        return bool(entry and (entry.mode == SUBMODULE or moves_pin(origin, tree, path)))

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


def _judge_archives(runner: TreeRunner, origin: GitTree, tree: GitTree) -> Judgement:
    paths = set(uninstalled_archives(origin, tree, runner.workspace.changed(origin, tree)))
    if paths:
        paths.intersection_update(runner.workspace.changed(runner.checkout, tree))
    if not paths:
        return Judgement()
    return Judgement(
        "untested",
        f"A committed package changed ({names(sorted(paths))}), and the tests may have had "
        "the old one. Give it a new version, and ask for that in the manifest.",
    )
