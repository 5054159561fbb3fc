"""What the command line borrows: an issue as a task, a pull request, a refresh."""

from collections.abc import Callable

from bot import report
from bot.action.journal import Journal
from bot.action.refresh import refresh_all
from bot.action.runner import Env
from bot.agent import Start, Tools
from bot.errors import ConfigError
from bot.pulls.branches import own_branch
from bot.pulls.connection import connect
from bot.pulls.discussion import read_task
from bot.pulls.host import Host
from bot.pulls.publish import publish
from bot.pulls.status import Status
from bot.pulls.trigger import Trigger
from bot.run import Run, Task, recorded
from bot.work.equip import redactor
from bot.workspace import Workspace


def open_host(workspace: Workspace, env: Env, progress: Callable[[str], None]) -> Host:
    """Raises ConfigError if there is no token or no GitHub remote. Sends no request."""
    return Host(connect(workspace, env), env, progress)


def issue_task(host: Host, number: int) -> Task:
    github = host.link.github
    issue = github.issue(number)
    if issue.is_pull:
        raise ConfigError(
            f"{number} is a pull request.", "Comment `/gpte` on it, or name an issue."
        )
    task, notes = read_task(
        host.link, Trigger("issue", number=number), issue, github.comments(number)
    )
    for note in notes:
        host.progress(note)
    return task.model_copy(update={"issue": number, "private": host.repository.private})


def pull_start(host: Host, branch: str, tools: Tools) -> Start:
    """Where a run for `--pr` begins: on GitHub's side, so that no local commit is published."""
    return own_branch(host, branch, tools.config).start


def open_pull(host: Host, run: Run, branch: str, tools: Tools) -> None:
    """Push the run to this `gpte/` branch, and open or update its draft pull request."""
    publish(host, run, lambda: own_branch(host, branch, tools.config), tools)
    with recorded(run):
        if run.delivery.pr_number and run.calls:  # The comment is the ledger's entry.
            status = Status(host.link, run.delivery.pr_number, run.id)
            status.show(report.comment(run), [run], run.outcome)


def refresh(host: Host, name: str) -> Run:
    """A task exactly as the schedule runs it, with the default branch's config."""
    journal = Journal(host.link.workspace.store / "refresh.json", redactor(host.env))
    refresh_all(host, name, journal, None)
    return journal.result
