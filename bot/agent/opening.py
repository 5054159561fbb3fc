"""How a conversation opens: the system prompt, and a first turn that fits the model and budget."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.agent.house_rules import HouseRules, WithoutRules
from bot.agent.job import Job
from bot.agent.prompts import Prompts, is_overridden, join, tagged
from bot.agent.running import MAX_OUTPUT
from bot.config import Config
from bot.config.keys import SuiteConfig
from bot.context import Scope, View, select
from bot.models.meter import Meter
from bot.models.providers import MANUAL
from bot.project.file_kinds import is_boilerplate
from bot.run import ReviewThread, Task
from bot.text.tokens import estimate
from bot.tree import Tree
from bot.workspace import GitTree

SMALL_OPENING = 8_000
"""Tokens of files, where the model can ask for more. Every later turn pays for these again."""
MIN_TOKENS = 500
"""Files get at least this much, so that a budget too small for any use is refused as such."""


@dataclass(frozen=True)
class Opening:
    text: str
    files: View
    tokens: int
    """What the files were allowed."""


def preview(
    task: Task, tree: Tree, config: Config, prompts: Prompts, model: str | None
) -> tuple[View, int]:
    """The files that a run with a sandbox would show first, and the tokens that they may take."""
    room = None
    if model:
        may_run = config.allow.commands and not task.lite
        rules, names = HouseRules(tree, config.files.exclude), edit_prompts(task, tree, config)
        system = system_prompt(task, prompts, rules, names, may_run=may_run)
        told = facts(task, config, checked=True, may_run=may_run)
        meter = Meter(config.budget, config.prices, lambda call: None, lambda note: None)
        room = meter.room(model) - estimate(system + told)
    scope = Scope(tree, config.files)
    opening = compose(task, scope, model, limit=config.files.tokens, room=room)
    return opening.files, opening.tokens


def is_new_project(task: Task, origin: Tree, config: Config) -> bool:
    """The base branch has no code, and nobody has said how to test."""
    is_told = config.test or config.suites or task.name
    return not is_told and all(map(is_boilerplate, origin.paths()))


def edit_prompts(task: Task, origin: Tree, config: Config) -> list[str]:
    """The names of the prompts that ask for edits."""
    names = ["format"] if task.lite else ["edit", "format"]
    if is_new_project(task, origin, config):
        names.append("new-project")
    wanted = {
        "threads": task.threads,
        "merge": task.offers_merge,
        "template": task.template,
        "description": task.earlier_summary,
    }
    return names + [name for name, needed in wanted.items() if needed]


def system_prompt(
    task: Task, prompts: Prompts, rules: HouseRules, names: Sequence[str], *, may_run: bool
) -> str:
    if task.lite:
        return join(*(prompts[name] for name in names))
    names = ["system", *names]
    # A command can do all that a look-up can, but a repository's own words are always sent.
    if not may_run or is_overridden(prompts, "lookup"):
        names.append("lookup")
    if may_run:
        if any(is_overridden(prompts, name) for name in names):
            names.append("run-overrules")
        names += ["run", "review-probe" if "review" in names else "probe"]
    return join(*(prompts[name] for name in names), rules.everywhere())


def facts(task: Task, config: Config, *, checked: bool, may_run: bool) -> str:
    """What no prompt file can know. With `checked`, the project's commands follow the edits."""
    if task.lite:
        return ""
    lines = ["You cannot run commands."]
    if may_run:
        lines = [
            f"A command is stopped after {config.timeout:g} s, and its output is cut to "
            f"at most {MAX_OUTPUT:,} characters."
        ]
        setups = [config.setup, *(suite.setup for suite in config.suites.values())]
        lines += [f"Run already, and not again for a change to source: {s}" for s in setups if s]
    commands = _commands(config, "")
    for suite in config.suites.values():
        commands += _commands(suite, f" in {suite.path}")
    if checked and commands:
        then = " and tells you of any new fault" if config.attempts > 1 else ", with no repair"
        commands.append(f"After your final reply, gpte runs these{then}.")
    return tagged("facts", "\n".join(lines + commands))


def _commands(section: Config | SuiteConfig, place: str) -> list[str]:
    commands = {key: getattr(section, key) for key in ("generate", "format", "lint", "test")}
    return [f"The {key} command{place}: {command}" for key, command in commands.items() if command]


def compose(
    task: Task,
    scope: Scope,
    model: str | None,
    *,
    limit: int,
    room: int | None,
    first: Sequence[str] = (),
    changes: Callable[[int], str] = lambda tokens: "",
) -> Opening:
    """The files and the diff so far share `limit` tokens, or what the turn's `room` leaves them.

    `changes` gives that diff, given the tokens that it shares.
    """
    background = task.background
    threads = join(*map(_thread, task.threads))
    forms = join(tagged("template", task.template), tagged("description", task.earlier_summary))
    if room is not None:
        room -= estimate(task.prompt + threads + forms)
        background = _ends(background, max(room // 3, MIN_TOKENS))
        limit = min(limit, max(room - estimate(background), MIN_TOKENS))
    diff = tagged("changes", changes(limit))
    tokens = limit - estimate(diff)
    looks_cheaply = not task.lite and model != MANUAL
    if looks_cheaply and "tokens" not in scope.files.model_fields_set:
        tokens = min(tokens, SMALL_OPENING)
    request = join(task.prompt, task.background[:4000], threads[:4000])
    first = first or task.files
    if not task.lite:
        scope = scope.at(WithoutRules(scope.tree, task.prompt, first))
    files = select(scope, request, tokens=tokens, first=first)
    text = join(
        tagged("request", task.prompt),
        tagged("background", background),
        threads,
        forms,
        diff,
        tagged("repository", files.text),
    )
    return Opening(text, files, tokens)


def changes_so_far(job: Job, tree: GitTree, tokens: int) -> tuple[list[str], list[str]]:
    """The diffs from the base branch of as many files as fit, and the names of the others.

    A diff shows the old file too, so one that held a credential is only named.
    """
    workspace, old, new = job.tools.workspace, job.scope.at(job.origin), job.scope.at(tree)
    changed = [path for path in workspace.changed(job.origin, tree) if not new.hidden(path)]
    left_out = [path for path in changed if old.hidden(path)]
    visible = [path for path in changed if path not in left_out]
    if not visible:
        return [], left_out
    patch = workspace.diff(job.origin, workspace.take(job.origin, tree, visible))
    diffs = re.split(r"(?m)^(?=diff --git )", patch.decode(errors="replace"))[1:]
    kept = []
    for diff in diffs:
        if "\nGIT binary patch\n" not in diff and estimate(diff) <= tokens:
            kept.append(job.tools.redact(diff))
            tokens -= estimate(diff)
        else:
            left_out.append(diff.partition("\n")[0].rpartition(" b/")[2])
    return kept, left_out


def _thread(thread: ReviewThread) -> str:
    place = f"{thread.path}:{thread.line}" if thread.line else thread.path
    return tagged("thread", f"Thread {thread.id}, on {place}\n\n{thread.text}")


def _ends(text: str, tokens: int) -> str:
    """The start and the end of a text that is too long: the issue, and the latest comments."""
    size = estimate(text)
    if size <= tokens:
        return text
    half = len(text) * tokens // size // 2
    return f"{text[:half]}\n[…]\n{text[-half:]}"
