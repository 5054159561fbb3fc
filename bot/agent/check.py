"""Judges the latest draft: first by reading it, then by running the project's checks."""

import re
from dataclasses import replace

from bot.agent.guard import hold_back
from bot.agent.job import Job
from bot.edits import syntax_errors
from bot.run import Evidence
from bot.tree import EXECUTABLE, REGULAR, File
from bot.workspace import GitTree

CONFLICT_MARKER = re.compile(rb"(?m)^(?:<{7}|>{7}) ")


def check(job: Job, *, final: bool = False) -> None:
    """Tests wait for rejected hunks to be sent again, unless this draft is `final`."""
    if job.draft.evidence:
        return
    workspace, tree = job.tools.workspace, job.draft.tree
    allowed, held = hold_back(job.tools, job.base, tree)
    files = plain_files(allowed, workspace.changed(job.base, allowed))
    conflicts = [path for path, file in files.items() if conflicted(job.base, path, file)]
    errors = syntax_errors(job.base, {p: file for p, file in files.items() if p not in conflicts})
    draft = replace(job.draft, conflicts=tuple(conflicts), syntax_errors=tuple(errors))
    untouched = allowed.id == job.base.id == job.before.id and job.task.mode != "fix"

    if draft.broken:
        reason = f"Conflicts remain in {', '.join(conflicts)}." if conflicts else "; ".join(errors)
        draft = replace(draft, evidence=Evidence(verdict="failing", reason=reason, tree=allowed.id))
    elif same := next((d for d in job.drafts if d.evidence and d.tree.id == tree.id), None):
        draft = replace(draft, evidence=same.evidence)
    elif (final or not draft.rejected) and not untouched:
        formatted, evidence = job.checker.check(allowed)
        draft = replace(
            draft,
            tree=workspace.take(formatted, tree, [change.path for change in held]),
            formatting=workspace.diff(allowed, formatted).decode(errors="replace"),
            evidence=evidence,
        )
    job.drafts[-1] = draft


def plain_files(tree: GitTree, paths: list[str]) -> dict[str, File]:
    modes = {path: entry.mode for path in paths if (entry := tree.entry(path))}
    plain = [path for path, mode in modes.items() if mode in (REGULAR, EXECUTABLE)]
    contents = zip(plain, tree.read_many(plain), strict=True)
    return {path: File(data, modes[path]) for path, data in contents}


def conflicted(base: GitTree, path: str, file: File) -> bool:
    if path.endswith(".rej") and not base.entry(path):
        return True
    markers = len(CONFLICT_MARKER.findall(file.data))
    # A file may be about conflicts, and have had markers all along.
    return markers > 0 and markers > len(
        CONFLICT_MARKER.findall(base.read(path) if base.entry(path) else b"")
    )
