"""What `gpte run` does: builds the task and the destination, and calls the orchestrator."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from secrets import token_hex

from bot.cli.api_keys import environment
from bot.cli.bookmark import Bookmark
from bot.cli.consent import agree_on_checks, offer_script, terminal_tools
from bot.cli.flags import Flags, configured, image_paths, read_image, requested
from bot.cli.local_work import LocalWork
from bot.cli.project import open_project
from bot.cli.results import Results
from bot.cli.terminal import Terminal
from bot.cli.workplace import bookmark_to_continue, destination_of, new_bookmark
from bot.errors import Cancelled
from bot.run import FINISHED, Task
from bot.work.equip import project_config
from bot.work.local_destinations import tip
from bot.work.refresh import task_named


def run_locally(flags: Flags, terminal: Terminal, results: Results) -> None:
    flags.check()
    task = requested(flags, terminal)
    workspace = open_project(flags)
    earlier = bookmark_to_continue(workspace, flags, task) if flags.resume else None
    if earlier:
        flags = replace(flags, model=flags.model or earlier.model, test=flags.test or earlier.test)
        task = _with_earlier_images(task, earlier, terminal)

    env = environment([flags.directory, workspace.root, Path()], terminal.say)
    config = project_config(workspace)
    name = earlier.task if earlier else flags.task
    settings = config.for_task(name) if name and name in config.tasks else config
    tools = terminal_tools(workspace, configured(settings, flags), env, terminal, cache=flags.cache)
    if task.prompt:
        tools.model("edit")  # A missing key is better heard of before any question.
    record = f"{time.strftime('%Y%m%d-%H%M%S')}-{token_hex(3)}.json"
    results.journal.redact, results.journal.path = tools.redact, workspace.store / "runs" / record

    if flags.task or flags.issue or flags.pr:
        from bot.cli import github_flags  # GitHub's client is slow to load.
    if flags.task:
        if not flags.write and github_flags.refreshed(flags, tools, env, terminal, results.journal):
            return
        # With no word from GitHub, the repository is taken to be private.
        task = task_named(config, flags.task, private=True)
    elif flags.issue and not flags.resume:
        task = github_flags.with_issue(task, flags.issue, tools, env, terminal)
    elif flags.pr:
        task = task.model_copy(update={"private": github_flags.is_private(tools, env)})

    bookmark = earlier or new_bookmark(tools, flags, task)
    images = tuple(image_paths(flags)) or bookmark.images
    kept_flags = {"model": flags.model, "test": flags.test, "images": images}
    private = bookmark.private or task.private
    bookmark = bookmark.model_copy(update={**kept_flags, "private": private})
    destination = destination_of(bookmark, tools, env)
    if flags.resume and tip(workspace, bookmark.branch):
        results.branch = bookmark.branch
    if bookmark.branch and workspace.is_dirty():
        terminal.say("Uncommitted changes are left alone and not used. --write works with them.")
    unasked = tools  # A yes to testing without a sandbox does not cover `run.sh`.
    if not flags.plan:
        tree = workspace.tree(destination.start().base)
        tools = agree_on_checks(tools, tree, env, terminal, also=task.command)

    work = LocalWork(bookmark, destination, tools, terminal, results)
    if flags.resume:
        work.resume(task)
    else:
        work.begin(task)

    runs = results.journal.runs
    if runs[-1].outcome in FINISHED and runs[0].tree and not (flags.improve or flags.task):
        with suppress(Cancelled):  # That is how a server is stopped.
            offer_script(runs, unasked, terminal)


def _with_earlier_images(task: Task, earlier: Bookmark, terminal: Terminal) -> Task:
    if task.images:
        return task
    for path in earlier.images:
        if not path.exists():
            terminal.say(f"The image {path} is gone, so the model will not see it.")
    images = tuple(read_image(path) for path in earlier.images if path.exists())
    return task.model_copy(update={"images": images})
