"""A service such as a database outlives each run, so one run can spoil the next."""

from bot.checks.prepared import Prepared
from bot.checks.suite_run import SuiteRun, labels, run_suite
from bot.checks.tree_runner import TreeRunner
from bot.checks.verdict import Judgement
from bot.project.kept_database import keeping_flag
from bot.project.package_managers import upwards
from bot.report import layout
from bot.text.outbound import code
from bot.workspace import GitTree


def judge_database(runner: TreeRunner, origin: GitTree, tree: GitTree) -> Judgement:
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


def blame_service(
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
