"""A service such as a database outlives each run, so one run can spoil the next."""

from bot.checks.prepared import Prepared
from bot.checks.stale_build import NONSENSE, same_results
from bot.checks.suite_run import SuiteRun, labels, run_suite
from bot.checks.tree_runner import TreeRunner
from bot.checks.verdict import Judgement
from bot.project.kept_database import keeping_flag
from bot.project.package_managers import upwards
from bot.project.schema_files import schema_files, starts_services
from bot.report import layout
from bot.text.outbound import code
from bot.workspace import GitTree

MIGRATE_IN_TEST = "Have `test` empty the database and then migrate it."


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


def judge_schema(runner: TreeRunner, prepared: Prepared, run: SuiteRun) -> Judgement:
    """What `setup` or an earlier step made in a service does not follow the change.

    So `test` must apply a migration itself, and then it cannot pass with nonsense in its place.
    """
    paths = _changed_schema(runner, prepared) if _has_passes(run) else []
    if not paths or prepared.judgement.verdict != "passed":
        return Judgement()
    runner.progress("Seeing whether the tests apply the change to the database")
    runner.make_ready(prepared.tree)
    if not same_results(run, _run_spoilt(runner, run.check.command, prepared.tree, paths)):
        return Judgement()
    return Judgement(
        "untested",
        f"{code(run.check.command)} ends the same with nonsense in {layout.names(paths)}, so the "
        f"tests may have had the database as it was before this change. {MIGRATE_IN_TEST}",
    )


def _has_passes(run: SuiteRun) -> bool:
    return run.check.status == "passed" or bool(run.check.passed)


def _run_spoilt(runner: TreeRunner, command: str, tree: GitTree, paths: list[str]) -> SuiteRun:
    runner.clear_home()
    spoilt = runner.workspace.change(tree, dict.fromkeys(paths, NONSENSE))
    return run_suite(runner, command, spoilt, keep_going=True)


def _changed_schema(runner: TreeRunner, prepared: Prepared) -> list[str]:
    """Empty without a service. A file in a suite below this one is left to that suite."""
    config, tree = runner.config, prepared.tree
    if not (prepared.origin and _reaches_services(runner)):
        return []
    folders = {runner.folder, *(suite.folder for suite in config.suites.values() if suite.test)}

    def is_own(path: str) -> bool:
        return runner.folder == next((up for up in upwards(path) if up in folders), None)

    own = filter(is_own, filter(tree.entry, runner.workspace.changed(prepared.origin, tree)))
    paths = schema_files(tree, own, runner.folder, f"{config.setup or ''} {config.test}")
    return paths if paths and (config.sandbox.ports or starts_services(tree)) else []


def blame_service(
    runner: TreeRunner, prepared: Prepared, run: SuiteRun, judgement: Judgement
) -> Judgement:
    """A failing verdict, unless the state of a service may be the cause."""
    judgement = _blame_timeout(runner, prepared, run, judgement)
    if judgement.verdict != "failing" or not judgement.failures or judgement.lost:
        return judgement
    paths = _changed_schema(runner, prepared) if prepared.judgement.verdict == "passed" else []
    if not paths or not _never_applies(runner, prepared, run, paths):
        return judgement
    reason = (
        f"Tests fail ({layout.names(judgement.failures)}), perhaps only because nothing applied "
        f"{layout.names(paths)} to the database."
    )
    # After a run with passes, `judge_schema` gives the remedy.
    return Judgement("untested", reason if _has_passes(run) else f"{reason} {MIGRATE_IN_TEST}")


def _never_applies(runner: TreeRunner, prepared: Prepared, run: SuiteRun, paths: list[str]) -> bool:
    """A broken migration fails just as nonsense does, so the base branch must ignore it too."""
    origin, command = prepared.origin, run.check.command
    runner.progress("Seeing whether the tests fail for lack of a migration")
    runner.make_ready(prepared.tree)
    spoilt = _run_spoilt(runner, command, prepared.tree, paths)
    is_quoted = NONSENSE.data.decode().strip() in spoilt.measured.output
    if not origin or is_quoted or not same_results(run, spoilt):
        return False
    is_ignored = False
    if runner.make_ready(origin):
        control = _run_spoilt(runner, command, origin, paths)
        is_ignored = control.check.status == "passed" or (
            _has_passes(control)
            and same_results(control, run_suite(runner, command, origin, keep_going=True))
        )
    runner.make_ready(prepared.tree)
    return is_ignored


def _blame_timeout(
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
