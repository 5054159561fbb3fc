"""Runs a refresh's scaffolding command. Its changes are the run's first draft."""

from bot.agent.check import conflicted, plain_files
from bot.agent.tools import Tools
from bot.checks import Checker
from bot.errors import GpteError
from bot.run import Task
from bot.workspace import GitTree


def scaffold(task: Task, tree: GitTree, tools: Tools) -> GitTree:
    if not task.command:
        return tree
    workspace = tools.workspace
    with Checker(
        workspace, tools.sandbox, tools.config, task, before=tree, progress=tools.progress
    ) as checker:
        changed, result = checker.scaffold(task.command, tree)
    # Some tools exit with 1 to say that they left conflicts, and those are the model's to resolve.
    files = plain_files(changed, workspace.changed(tree, changed))
    if result.exit_code == 0 or any(conflicted(tree, *item) for item in files.items()):
        return changed
    ending = "timed out" if result.status == "timeout" else f"exited with {result.exit_code}"
    raise GpteError(
        f"`{task.command}` {ending}: {tools.redact(result.output)[-1000:].strip()}",
        f"Mend `tasks.{task.name}.run`, or install the tool in an earlier step.",
    )
