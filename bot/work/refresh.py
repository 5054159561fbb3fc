"""Scheduled refreshes, which cost nothing while their inputs stay the same."""

import hashlib
import json
from dataclasses import replace

from bot.agent import Tools, scaffold
from bot.config import Config
from bot.context import Scope, select
from bot.errors import ConfigError
from bot.run import Marks, Run, Task
from bot.text.outbound import code
from bot.work.destination import RefreshDestination
from bot.work.journal import Journal
from bot.work.orchestrator import Session, deliver, solve
from bot.workspace import GitTree


def task_named(config: Config, name: str, *, private: bool) -> Task:
    if name not in config.tasks:
        known = ", ".join(config.tasks) or "none"
        raise ConfigError(f"The config has no task {code(name)}.", f"Its tasks are: {known}.")
    entry = config.tasks[name]
    title = f"Refresh {name}"
    return Task(
        prompt=entry.prompt or "", title=title, command=entry.run, name=name, private=private
    )


def refresh(task: Task, tools: Tools, destination: RefreshDestination, journal: Journal) -> Run:
    base = tools.workspace.tree(destination.base())
    scaffolded, warning = scaffold(task, base, tools)
    inputs = fingerprint(task, base, scaffolded, tools)
    if inputs == destination.last_fingerprint():
        unchanged = "The task's inputs have not changed since its last run."
        return journal.add(Run(task=task, notes=[unchanged]))

    start = destination.start()
    if tools.workspace.tree(start.base).id == base.id:  # Otherwise the command must run again.
        start = replace(start, draft=scaffolded.id, warning=warning)
    session = Session(tools, destination, journal)
    return deliver(solve(task, session, start), session, Marks(task=task.name, fingerprint=inputs))


def fingerprint(task: Task, base: GitTree, scaffolded: GitTree, tools: Tools) -> str:
    """Of the task's config, its selected files and its command's diff. Not of the base commit."""
    config, files = tools.config, []
    if task.prompt:
        view = select(Scope(scaffolded, config.files), task.prompt, tokens=config.files.tokens)
        files = sorted((file.path, scaffolded.blob_id(file.path)) for file in view.shown)
    # Only keys that were set count, so a release that adds a key changes no fingerprint.
    keys = config.model_dump(mode="json", exclude_unset=True, exclude={"tasks"})
    facts = json.dumps([task.prompt, task.command, keys, files], sort_keys=True)
    digest = hashlib.sha256(facts.encode())
    changed = tools.workspace.changed(base, scaffolded)
    for tree in (base, scaffolded):
        blobs = [(path, tree.entry(path) and tree.blob_id(path)) for path in changed]
        digest.update(json.dumps(blobs).encode())
    return digest.hexdigest()
