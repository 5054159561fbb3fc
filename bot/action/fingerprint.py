"""Remembers a refresh's inputs under `refs/gpte/`, so that the same inputs cost nothing twice."""

import hashlib
import json

from bot.agent import Tools
from bot.context import Scope, select
from bot.pulls.connection import Connection
from bot.run import Task
from bot.workspace import GitTree

VERSION = 1


def fingerprint(task: Task, base: GitTree, scaffolded: GitTree, tools: Tools) -> str:
    """Of the task's config, its selected files and its command's diff. Not of the base commit."""
    config, files = tools.config, []
    if task.prompt:
        view = select(Scope(scaffolded, config.files), task.prompt, tokens=config.files.tokens)
        files = sorted((file.path, scaffolded.blob_id(file.path)) for file in view.shown)
    # Only keys that were set count, so a release that adds a key changes no fingerprint.
    keys = config.model_dump(mode="json", exclude_unset=True, exclude={"tasks"})
    digest = hashlib.sha256(
        json.dumps([task.prompt, task.command, keys, files], sort_keys=True).encode()
    )
    changed = tools.workspace.changed(base, scaffolded)
    for tree in (base, scaffolded):
        blobs = [(path, tree.entry(path) and tree.blob_id(path)) for path in changed]
        digest.update(json.dumps(blobs).encode())
    return digest.hexdigest()


def recall(link: Connection, name: str) -> str | None:
    commit = link.remote.fetch(_ref(name))
    try:
        return (
            str(json.loads(link.workspace.log(commit, limit=1)[0].message)["fingerprint"])
            if commit
            else None
        )
    except (ValueError, LookupError, TypeError):
        return None


def remember(link: Connection, name: str, value: str) -> None:
    """Each value is a commit on the one before, so the ref only moves forward."""
    workspace, previous = link.workspace, link.remote.fetch(_ref(name))
    message = json.dumps({"version": VERSION, "fingerprint": value})
    commit = workspace.commit(workspace.tree(None), [previous] if previous else [], message)
    link.remote.push(commit, _ref(name))


def _ref(name: str) -> str:
    return f"refs/gpte/tasks/{name}"
