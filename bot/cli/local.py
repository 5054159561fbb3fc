"""`gpte run` from end to end: the folder, the tools, the work and the report."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bot.agent import Tools
from bot.cli.consent import agree_on_checks, offer_script
from bot.cli.delivery import Destination, LocalBranch, WorkTree, branch_for, free_name, tip
from bot.cli.driver import Driver, Results
from bot.cli.equipment import equipped
from bot.cli.flags import Flags, configured, image_paths, read_image, requested
from bot.cli.journal import Work, read_journal
from bot.cli.keys import environment
from bot.cli.project import open_project, project_config
from bot.cli.results import show
from bot.cli.terminal import Terminal
from bot.errors import Cancelled, ConfigError, explain
from bot.run import Run, Task
from bot.work import plans
from bot.work.signals import cancel_on_signals
from bot.workspace import Workspace


def carry_out(flags: Flags, terminal: Terminal) -> int:
    """Returns the exit code."""
    return show(gathered(lambda results: _run(flags, terminal, results), terminal), terminal)


def gathered(work: Callable[[Results], None], terminal: Terminal) -> Results:
    """Whatever stops the work becomes the last run, after those that were paid for."""
    results = Results()
    cancel_on_signals()
    try:
        work(results)
    except (Exception, Cancelled) as error:
        problem = terminal.redact(explain(error))
        results.runs.append(Run(task=Task(prompt=""), outcome="error", problem=problem))
    return results


def _run(flags: Flags, terminal: Terminal, results: Results) -> None:
    flags.check()
    results.directory = flags.directory
    task = requested(flags, terminal)
    workspace = open_project(flags)
    work = _earlier(workspace, flags, task) if flags.resume else None
    if work:
        flags = replace(flags, model=flags.model or work.model, test=flags.test or work.test)
        task = _with_images(task, work, terminal)
    env = environment([flags.directory, workspace.root, Path()], terminal.say)
    config = project_config(workspace)
    name = work.task if work else flags.task
    settings = config.for_task(name) if name and name in config.tasks else config
    tools = equipped(workspace, configured(settings, flags), env, terminal, cache=flags.cache)
    if task.prompt:
        tools.model("edit")  # A missing key is better heard of before any question.
    if flags.task or flags.issue:
        from bot.cli import hosted  # GitHub's client is slow to load.
    if flags.task:
        if not flags.write and (run := hosted.refresh(flags.task, flags, tools, env, terminal)):
            results.runs, results.branch = [run], run.delivery.branch
            return
        task = hosted.local_task(config, flags.task)
    elif flags.issue and not flags.resume:
        task = hosted.with_issue(task, flags.issue, tools, env)

    work = work or _fresh(workspace, flags, task)
    images = tuple(image_paths(flags)) or work.images
    work = work.model_copy(update={"model": flags.model, "test": flags.test, "images": images})
    driver = Driver(work, _destination(work, tools, env), tools, terminal, results)
    results.branch = work.branch if flags.resume and tip(workspace, work.branch) else None
    if work.branch and workspace.is_dirty():
        terminal.say("Uncommitted changes are left alone and not used. --write works with them.")
    if not flags.plan:
        tree = workspace.tree(driver.start().base)
        driver.tools = agree_on_checks(tools, tree, env, terminal, also=task.command)
    (driver.resume if flags.resume else driver.begin)(task)

    last = results.runs[-1]
    if (
        last.outcome in plans.FINISHED
        and results.runs[0].tree
        and not (flags.improve or flags.task)
    ):
        with suppress(Cancelled):  # That is how a server is stopped.
            offer_script(results.runs, tools, terminal)


def _fresh(workspace: Workspace, flags: Flags, task: Task) -> Work:
    facts = task.model_dump(include={"prompt", "title", "background", "issue"})
    return _aimed(Work(**facts, wants_plan=flags.plan, task=flags.task), workspace, flags)


def _with_images(task: Task, work: Work, terminal: Terminal) -> Task:
    """The earlier run's images, unless others were given."""
    if task.images:
        return task
    for path in work.images:
        if not path.exists():
            terminal.say(f"The image {path} is gone, so the model will not see it.")
    images = tuple(read_image(path) for path in work.images if path.exists())
    return task.model_copy(update={"images": images})


def _aimed(work: Work, workspace: Workspace, flags: Flags) -> Work:
    if flags.write or (workspace.adopted and not flags.pr):
        return work.model_copy(update={"branch": None, "pr": False})
    topic = f"task {flags.task}" if flags.task else work.prompt
    branch = branch_for(f"issue {work.issue}" if work.issue else topic)
    if not flags.pr:
        if tip(workspace, "gpte"):
            cause = f"git cannot make {branch} beside a branch that is named `gpte`."
            raise ConfigError(cause, "Rename that one with `git branch -m gpte NAME`.")
        planned = read_journal(workspace.store).planned
        branch = free_name(workspace, branch, reserved=planned.branch if planned else None)
    elif not work.issue:  # The same request finds its pull request again, and no other does.
        branch += f"-{hashlib.sha256(work.prompt.encode()).hexdigest()[:6]}"
    return work.model_copy(update={"branch": branch, "pr": flags.pr})


def _earlier(workspace: Workspace, flags: Flags, task: Task) -> Work:
    """The last work, or the latest plan if that work is finished."""
    journal = read_journal(workspace.store)
    works = [w for w in (journal.last, journal.planned) if w and flags.issue in (None, w.issue)]
    if not works:
        raise ConfigError("There is nothing to continue here.", "Start with `gpte run`.")
    work = works[-1 if works[0].outcome in plans.FINISHED and not task.prompt else 0]
    if (flags.pr and not work.pr) or (flags.write and work.branch):
        if tip(workspace, work.branch):
            remedy = "Leave out --pr and --write, and push or merge it with git."
            raise ConfigError(f"This work has begun on the local branch {work.branch}.", remedy)
        return _aimed(work, workspace, flags)
    return work


def _destination(work: Work, tools: Tools, env: dict[str, str]) -> Destination:
    if not work.branch:
        return WorkTree(tools.workspace)
    if work.pr:
        from bot.cli.hosted import pull_request

        return pull_request(work.branch, tools, env)
    return LocalBranch(tools.workspace, work.branch, exists=bool(tip(tools.workspace, work.branch)))
