"""`gpte run` from end to end: the folder, the tools, the work and the report."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bot import agent
from bot.agent import Tools, plans
from bot.agent.prompts import HOUSE_RULES, OVERRIDES
from bot.cli import delivery, handover
from bot.cli.consent import agree_on_checks, offer_script
from bot.cli.flags import Flags, configured, requested
from bot.cli.journal import Work, read_journal
from bot.cli.keys import environment
from bot.cli.results import show
from bot.cli.session import Results, Session
from bot.cli.signals import cancellable
from bot.cli.terminal import Terminal
from bot.config import Config
from bot.config_file import config_in_folder
from bot.errors import Cancelled, ConfigError, explain
from bot.run import Run, Task
from bot.tree import File, MemoryTree
from bot.workspace import Workspace


def carry_out(flags: Flags, terminal: Terminal) -> int:
    """Returns the exit code."""
    return show(gathered(lambda results: _run(flags, terminal, results), terminal), terminal)


def gathered(work: Callable[[Results], None], terminal: Terminal) -> Results:
    """Whatever stops the work becomes the last run, after those that were paid for."""
    results = Results()
    with cancellable():
        try:
            work(results)
        except (Exception, Cancelled) as error:
            problem = terminal.redact(explain(error))
            results.runs.append(Run(task=Task(prompt=""), outcome="error", problem=problem))
    return results


def _run(flags: Flags, terminal: Terminal, results: Results) -> None:
    flags.check()
    task = requested(flags, terminal)
    workspace = _workspace(flags)
    env = environment([flags.directory, workspace.root, Path()], terminal.say)
    config = configured(config_in_folder(workspace.root), flags)
    tools = equipped(workspace, config, env, terminal, cache=flags.cache)
    if task.prompt:
        tools.model("edit")  # A missing key is better heard of before any question.
    work = _earlier(workspace, task) if flags.resume else _fresh(workspace, flags, task)
    if work.branch:
        _warn_of_uncommitted(workspace, terminal)
    if not flags.plan:
        tree = workspace.tree(delivery.starting_point(workspace, work.branch))
        tools = agree_on_checks(tools, tree, env, terminal)

    session = Session(work, tools, terminal, results)
    if flags.resume:
        session.resume(task)
    else:
        session.begin(task)
    last = results.runs[-1]
    if last.outcome in plans.FINISHED and last.patch and not flags.improve:
        with suppress(Cancelled):  # That is how a server is stopped.
            offer_script(last, tools, terminal)


def equipped(
    workspace: Workspace, config: Config, env: dict[str, str], terminal: Terminal, *, cache: bool
) -> Tools:
    tools = agent.equip(
        workspace,
        config,
        _own_prompts(workspace.root),
        env,
        exchange=handover.exchange(workspace.store),
        cache_folder=workspace.store / "cache" if cache else None,
    )
    terminal.redact = tools.redact
    models = (config.model, *(role.model for role in config.roles.values()))
    terminal.piped_answers = "manual" not in models
    return replace(tools, progress=terminal.say, on_text=terminal.receiving)


def _own_prompts(root: Path) -> MemoryTree:
    """House rules and prompt overrides count as soon as they are saved, like the config."""
    paths = [root / HOUSE_RULES, *(root / OVERRIDES).glob("*.md")]
    inside = [p for p in paths if p.is_file() and p.resolve().is_relative_to(root.resolve())]
    return MemoryTree({p.relative_to(root).as_posix(): File(p.read_bytes()) for p in inside})


def _workspace(flags: Flags) -> Workspace:
    folder = flags.directory
    if not folder.exists() and not (flags.resume or flags.issue or flags.task):
        folder.mkdir(parents=True)
    found = Workspace.find(folder)
    if found and not flags.project and not (folder / ".gpte" / "HEAD").exists():
        return found
    if Path.home().resolve().is_relative_to(folder.resolve()):
        raise ConfigError(
            f"{folder.resolve()} holds your home folder, so it is not taken for a project.",
            "Give the project a folder of its own, with -C DIR.",
        )
    return Workspace.adopt(folder)


def _fresh(workspace: Workspace, flags: Flags, task: Task) -> Work:
    in_place = flags.write or workspace.adopted
    topic = f"issue {task.issue}" if task.issue else task.prompt
    return Work(
        prompt=task.prompt,
        background=task.background,
        issue=task.issue,
        branch=None if in_place else delivery.new_branch(workspace, topic),
        wants_plan=flags.plan,
    )


def _earlier(workspace: Workspace, task: Task) -> Work:
    journal = read_journal(workspace.store)
    if not journal.last:
        raise ConfigError("There is nothing to continue here.", "Start with `gpte run`.")
    done = journal.last.outcome in plans.FINISHED and not task.prompt
    return journal.planned if journal.planned and done else journal.last


def _warn_of_uncommitted(workspace: Workspace, terminal: Terminal) -> None:
    if workspace.git("status", "--porcelain", env={"GIT_OPTIONAL_LOCKS": "0"}):
        terminal.say("Uncommitted changes are left alone and not used. --write works with them.")
