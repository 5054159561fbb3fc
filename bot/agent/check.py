"""The steps that run the project's own commands: checking a draft, and scaffolding the first."""

import re
from dataclasses import replace

from bot.agent.draft import Draft
from bot.agent.guard import hold_back
from bot.agent.job import Job, Tools
from bot.checks import Checker
from bot.edits import syntax_errors
from bot.errors import GpteError
from bot.run import Evidence, Task
from bot.tree import EXECUTABLE, REGULAR, File
from bot.workspace import GitTree, Workspace

CONFLICT_MARKER = re.compile(rb"(?m)^(?:<{7}|>{7}) ")


def check(job: Job, draft: Draft, *, final: bool = False) -> Draft:
    """The draft with its evidence: first from reading it, then from the project's checks.

    Tests wait for rejected hunks to be sent again, unless this draft is `final`.
    """
    if draft.evidence:
        return draft
    workspace = job.tools.workspace
    allowed, held = hold_back(job.tools, job.base, draft.tree)
    files = _changed_files(workspace, job.base, allowed)
    conflicts = [path for path, file in files.items() if _conflicted(job.base, path, file)]
    errors = syntax_errors(job.base, {p: file for p, file in files.items() if p not in conflicts})
    draft = replace(draft, conflicts=tuple(conflicts), syntax_errors=tuple(errors))

    if draft.broken:
        reason = f"Conflicts remain in {', '.join(conflicts)}." if conflicts else "; ".join(errors)
        return replace(draft, evidence=Evidence(verdict="failing", reason=reason, tree=allowed.id))
    for earlier in job.drafts:
        if earlier.evidence and earlier.tree.id == draft.tree.id:
            return replace(draft, evidence=earlier.evidence)
    untouched = allowed.id == job.base.id == job.before.id and not job.recheck
    if untouched or (draft.rejected and not final):
        return draft

    formatted, evidence = job.checker.check(allowed)
    return replace(
        draft,
        tree=workspace.take(formatted, draft.tree, [change.path for change in held]),
        formatting=workspace.diff(allowed, formatted).decode(errors="replace"),
        evidence=evidence,
    )


def scaffold(task: Task, tree: GitTree, tools: Tools) -> GitTree:
    """The tree after a refresh's scaffolding command. It is the run's first draft."""
    if not task.command:
        return tree
    workspace = tools.workspace
    with Checker(
        workspace, tools.sandbox, tools.config, task, before=tree, progress=tools.progress
    ) as checker:
        changed, result = checker.scaffold(task.command, tree)
    # Some tools exit with 1 to say that they left conflicts, and those are the model's to resolve.
    files = _changed_files(workspace, tree, changed)
    if result.exit_code == 0 or any(_conflicted(tree, *item) for item in files.items()):
        return changed
    ending = "timed out" if result.status == "timeout" else f"exited with {result.exit_code}"
    raise GpteError(
        f"`{task.command}` {ending}: {tools.redact(result.output)[-1000:].strip()}",
        f"Mend `tasks.{task.name}.run`, or install the tool in an earlier step.",
    )


def _changed_files(workspace: Workspace, base: GitTree, tree: GitTree) -> dict[str, File]:
    """Without links, submodules and deleted files."""
    entries = {path: tree.entry(path) for path in workspace.changed(base, tree)}
    modes = {path: e.mode for path, e in entries.items() if e and e.mode in (REGULAR, EXECUTABLE)}
    contents = zip(modes, tree.read_many(list(modes)), strict=True)
    return {path: File(data, modes[path]) for path, data in contents}


def _conflicted(base: GitTree, path: str, file: File) -> bool:
    markers = len(CONFLICT_MARKER.findall(file.data))
    if not base.entry(path):
        return markers > 0 or path.endswith(".rej")
    # A file may be about conflicts, and have had markers all along.
    return markers > 0 and markers > len(CONFLICT_MARKER.findall(base.read(path)))
