"""The flags that reach GitHub: `--issue`, `--pr` and `--task`."""

from dataclasses import dataclass, replace

from bot.action import local
from bot.action.refresh import task_named
from bot.agent import Start, Tools
from bot.agent.prompts import join
from bot.cli.consent import agree_on_checks
from bot.cli.equipment import equipped
from bot.cli.flags import Flags, configured
from bot.cli.terminal import Terminal
from bot.config import Config
from bot.errors import ConfigError
from bot.pulls.host import Host
from bot.run import Run, Task
from bot.workspace import GitTree


@dataclass(frozen=True)
class PullRequest:
    host: Host
    branch: str
    tools: Tools

    def start(self, fork: str | None) -> Start:
        return local.pull_start(self.host, self.branch, self.tools)

    def deliver(self, run: Run) -> None:
        local.open_pull(self.host, run, self.branch, self.tools)


def with_issue(task: Task, number: int, tools: Tools, env: dict[str, str]) -> Task:
    """The issue as the request. A prompt given as well is added to it."""
    issue = local.issue_task(local.open_host(tools.workspace, env, tools.progress), number)
    own = {"mode": task.mode, "lite": task.lite, "images": issue.images + task.images}
    return issue.model_copy(update={**own, "prompt": join(issue.prompt, task.prompt)})


def pull_request(branch: str, tools: Tools, env: dict[str, str]) -> PullRequest:
    return PullRequest(local.open_host(tools.workspace, env, tools.progress), branch, tools)


def local_task(config: Config, name: str) -> Task:
    """With no word from GitHub, the repository is taken to be private."""
    return task_named(config, name).model_copy(update={"private": True})


def refresh(
    name: str, flags: Flags, tools: Tools, env: dict[str, str], terminal: Terminal
) -> Run | None:
    """The task as the schedule runs it. None if GitHub is out of reach and `--pr` was not given."""
    try:
        host = local.open_host(tools.workspace, env, tools.progress)
    except ConfigError as error:
        if flags.pr:
            raise
        tools.progress(f"{error.cause} So the task stays local, with no pull request.")
        return None

    def agreed(config: Config, tree: GitTree) -> Tools:
        own = equipped(tools.workspace, configured(config, flags), env, terminal, cache=flags.cache)
        return agree_on_checks(own, tree, env, terminal, also=config.tasks[name].run)

    return local.refresh(replace(host, own_tools=agreed), name)
