"""Gets a changed tree ready to be checked, and says if the tests had what it asks for.

In order: lock files follow the manifests, dependencies are installed, and `generate` runs.
"""

from dataclasses import replace
from functools import partial

from bot.checks.failed_step import failure_cause, without_network
from bot.checks.generate_step import generate
from bot.checks.install_step import lock_and_install
from bot.checks.leftovers import judge_leftovers
from bot.checks.prepared import Prepared
from bot.checks.project_pythons import OWN_ENVIRONMENTS
from bot.checks.python_versions import mismatch
from bot.checks.stale_build import judge_copies
from bot.checks.suite_run import SuiteRun, labels, run_suite
from bot.checks.tree_runner import TreeRunner
from bot.checks.verdict import Judgement, combine
from bot.project.command_words import ecosystems_named, words_reached
from bot.project.kept_database import keeping_flag
from bot.project.package_managers import upwards
from bot.project.toolchain_pins import moves_pin
from bot.report import layout
from bot.text.outbound import code
from bot.tree import SUBMODULE
from bot.workspace import GitTree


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
    """Tests still run after a detected install fails. If they get nowhere, it is the reason.

    So is a service that an earlier run has spoilt, if they fail.
    """
    if judgement.verdict == "failing":
        return _blame_service(runner, prepared, run, judgement)
    install = prepared.setup
    if not install or install.status == "passed" or prepared.judgement.verdict != "passed":
        return judgement
    if judgement.verdict != "untested" or run.check.passed:
        return judgement
    cause = failure_cause("install", install)
    reason = without_network(runner, cause) or (
        f"{cause}, and no test was seen to pass. Install the dependencies in an earlier step or "
        "in `setup`, or give any registry's settings through `sandbox.env`."
    )
    return replace(judgement, reason=reason)


def _blame_service(
    runner: TreeRunner, prepared: Prepared, run: SuiteRun, judgement: Judgement
) -> Judgement:
    """Tests that gpte stopped leave their tables in a service, where the next run meets them."""
    origin, command = prepared.origin, run.check.command
    may_be_spoilt = runner.was_cut_short and _reaches_services(runner)
    if not (origin and may_be_spoilt) or run.check.status == "timeout":
        return judgement
    runner.progress("Seeing whether the base branch still passes after the timeout")
    installation = runner.set_up(origin)
    usable = installation.ready and not installation.lacking
    control = run_suite(runner, command, origin, keep_going=True) if usable else None
    runner.make_ready(prepared.tree)
    if not control or not _fails_alike(run, control, judgement):
        return judgement
    return Judgement(
        "untested",
        f"gpte stopped an earlier run at its time limit, and {code(command)} now fails in the same "
        "way on the base branch. That run may have left something in a service, such as a test "
        "database. Have `test` clear that first, as Django's `--noinput` does, and run again.",
    )


def _fails_alike(run: SuiteRun, control: SuiteRun, judgement: Judgement) -> bool:
    """Whether the control fails some of the tests that are blamed, and passes none of them."""
    if control.check.status != "failed":
        return False
    if not run.check.passed and not control.check.passed:
        return True
    passing = labels(case for case in control.cases if case.status == "passed")
    blamed = set(judgement.failures)
    return blamed.isdisjoint(passing) and not blamed.isdisjoint(labels(control.failures))


def _reaches_services(runner: TreeRunner) -> bool:
    sandbox = runner.config.sandbox
    return bool(sandbox.ports or sandbox.network or sandbox.kind == "none")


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


def _judge_database(runner: TreeRunner, origin: GitTree, tree: GitTree) -> Judgement:
    """A database in the copy is put back with it. One in a service outlives each run."""
    if not _reaches_services(runner):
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
