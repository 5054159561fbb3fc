"""The flags of `gpte run` that reach GitHub: `--issue`, `--pr` and `--task`."""

from functools import partial

from bot.agent import Tools
from bot.agent.prompts import join
from bot.cli.consent import agree_on_checks, terminal_tools
from bot.cli.flags import Flags, configured
from bot.cli.terminal import Terminal
from bot.errors import ConfigError
from bot.pulls.branches import own_branch
from bot.pulls.connection import Host, connect
from bot.pulls.discussion import read_task
from bot.pulls.duplicates import rival_of
from bot.pulls.pull_request import PullRequest
from bot.pulls.refresh_pull import RefreshPull
from bot.pulls.trigger import Trigger
from bot.run import Task
from bot.work.journal import Journal
from bot.work.refresh import refresh, task_named


def with_issue(
    task: Task, number: int, tools: Tools, env: dict[str, str], terminal: Terminal
) -> Task:
    """The issue as the request. A prompt given as well is added to it."""
    host = _host(tools, env)
    github = host.link.github
    issue = github.issue(number)
    if issue.is_pull:
        remedy = "Comment `/gpte` on it, or name an issue."
        raise ConfigError(f"{number} is a pull request.", remedy)
    rival = rival_of(host.link, number)
    if rival and not terminal.confirm(f"Pull request #{rival} is open for this issue. Go on?"):
        cause = f"Pull request #{rival} is already open for this issue."
        raise ConfigError(cause, "To solve it anyway, pass --yes.")
    trigger = Trigger("issue", number=number)
    asked, notes = read_task(host.link, tools.config, trigger, issue, github.comments(number))
    for note in notes:
        tools.progress(note)
    facts = {
        "prompt": join(asked.prompt, task.prompt),
        "mode": task.mode,
        "lite": task.lite,
        "images": asked.images + task.images,
        "issue": number,
        "private": host.repository.private,
    }
    return asked.model_copy(update=facts)


def is_private(tools: Tools, env: dict[str, str]) -> bool:
    return _host(tools, env).repository.private


def pull_request(branch: str, tools: Tools, env: dict[str, str]) -> PullRequest:
    """Its runs begin on GitHub's side, so that no local commit is published."""
    host = _host(tools, env)
    return PullRequest(host, partial(own_branch, host, branch, tools.config), keeps_ledger=True)


def refreshed(
    flags: Flags, local: Tools, env: dict[str, str], terminal: Terminal, journal: Journal
) -> bool:
    """Run `--task` as the schedule does. False if GitHub is out of reach and there is no `--pr`."""
    assert flags.task
    try:
        host = _host(local, env)
    except ConfigError as error:
        if flags.pr:
            raise
        terminal.say(f"{error.cause} So the task stays local, with no pull request.")
        return False

    task = task_named(host.config, flags.task, private=host.repository.private)
    config = configured(host.settings(flags.task), flags)
    tools = terminal_tools(local.workspace, config, env, terminal, cache=flags.cache)
    tools = agree_on_checks(tools, host.trusted, env, terminal, also=task.command)
    refresh(task, tools, RefreshPull(host, flags.task, config), journal)
    return True


def _host(tools: Tools, env: dict[str, str]) -> Host:
    return Host(connect(tools.workspace, env), env, tools.progress)
