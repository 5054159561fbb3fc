"""The steps that run the project's own commands: checking a draft, and scaffolding the first."""

from dataclasses import replace

from bot.agent.draft import Draft
from bot.agent.guard import hold_back
from bot.agent.job import Job, Tools
from bot.agent.shell import every_setup
from bot.checks import Checker
from bot.edits import syntax_errors
from bot.errors import GpteError
from bot.project.file_kinds import is_noise_name
from bot.project.paths import is_test
from bot.run import Evidence, Task
from bot.sandbox.allowlist import refused_hosts
from bot.text.conflict_markers import has_conflict, has_marks
from bot.text.outbound import code
from bot.tree import EXECUTABLE, REGULAR, File
from bot.workspace import GitTree, Workspace
from bot.workspace.scratch import WROTE_TOO_MUCH


def check(job: Job, draft: Draft, *, final: bool = False) -> Draft:
    """The draft with its evidence.

    Tests wait for rejected hunks to be sent again, unless this draft is `final`.
    """
    if draft.evidence:
        return draft
    allowed, held = hold_back(job.tools, job.base, draft.tree, draft.missing, job.first)
    held_paths = [change.path for change in held]
    draft = _read(job, draft, held_paths)
    if draft.conflicts:
        return _broken(draft, allowed, f"Conflicts remain in {', '.join(draft.conflicts)}.")
    draft = _tested(job, draft, allowed, held_paths, final=final)
    if draft.evidence and not _was_tried(draft.evidence):
        # With no check of the project's own to decide, gpte's parser does, until the model objects.
        errors = [error for error in draft.syntax_errors if error not in draft.words.stands_by]
        if errors:
            return _broken(draft, job.tools.workspace.tree(draft.evidence.tree), "; ".join(errors))
    return draft


def stood_by(job: Job, draft: Draft) -> Draft:
    """The draft, with gpte's parser overruled on all that it holds."""
    errors = _read(job, draft, []).syntax_errors
    return replace(draft, words=replace(draft.words, stands_by=errors))


def _read(job: Job, draft: Draft, held: list[str]) -> Draft:
    """With the conflict markers and the syntax errors that the change adds."""
    files = _changed_files(job.tools.workspace, job.base, draft.tree)
    conflicts = conflicts_in(job.tools.workspace, job.base, job.first, draft.tree)
    conflicts += [path for path in _inherited_conflicts(job, draft.tree) if path not in conflicts]
    parsed = {path: file for path, file in files.items() if path not in (*conflicts, *held)}
    return replace(
        draft,
        conflicts=tuple(path for path in conflicts if path not in held),
        held_conflicts=tuple(path for path in conflicts if path in held),
        syntax_errors=tuple(syntax_errors(job.base, parsed)),
    )


def _inherited_conflicts(job: Job, tree: GitTree) -> list[str]:
    """Those that an earlier run left on the branch, and that this tree still has."""
    workspace = job.tools.workspace
    left = conflicts_in(workspace, job.before, job.before, job.base)
    if not left:
        return []
    return [path for path in conflicts_in(workspace, job.before, job.base, tree) if path in left]


def _tested(job: Job, draft: Draft, allowed: GitTree, held: list[str], *, final: bool) -> Draft:
    workspace = job.tools.workspace
    for earlier in job.drafts:
        if earlier.evidence and not earlier.broken and earlier.same_change(draft):
            return replace(draft, evidence=earlier.evidence)
    untouched = allowed.id == job.base.id == job.before.id and not job.recheck
    if untouched or (draft.rejected and not final):
        return draft
    settled, evidence = job.checker.check(allowed, mends=draft.words.mends)
    scope = job.scope.at(settled)
    rewritten = workspace.changed(allowed, settled)
    shown = [path for path in rewritten if not (is_noise_name(path) or scope.hidden(path))]
    formatting = workspace.diff(allowed, settled, shown) if shown else b""
    return replace(
        draft,
        tree=workspace.take(settled, draft.tree, held),
        formatting=formatting.decode(errors="replace"),
        evidence=evidence,
    )


def _was_tried(evidence: Evidence) -> bool:
    linted = all(part.lint and part.lint.status == "passed" for part in evidence.parts)
    return evidence.verdict != "untested" or linted


def _broken(draft: Draft, tree: GitTree, reason: str) -> Draft:
    evidence = Evidence(verdict="failing", reason=reason, tree=tree.id)
    return replace(draft, broken=True, evidence=evidence)


def scaffold(task: Task, tree: GitTree, tools: Tools) -> tuple[GitTree, str]:
    """The tree after a refresh's command, which is the run's first draft, and any warning."""
    if not task.command:
        return tree, ""
    workspace = tools.workspace
    config = tools.config.model_copy(update={"setup": every_setup(tools.config)})
    with Checker(
        workspace, tools.sandbox, config, task, before=tree, progress=tools.progress
    ) as checker:
        changed, result = checker.scaffold(task.command, tree)
        if large := checker.too_large():
            raise GpteError(
                f"{code(task.command)} {WROTE_TOO_MUCH} to {', '.join(map(code, large[:5]))}.",
                "Make it smaller, or have git ignore it.",
            )
    if result.exit_code == 0 and (hosts := refused_hosts(result.output)):
        return changed, (
            f"`sandbox.hosts` refused {', '.join(map(code, hosts))} to {code(task.command)}, which "
            "went on. Its work may not be whole, and a file that it fetched may hold the refusal."
        )
    if result.exit_code == 0:
        return changed, ""
    output = tools.redact(result.output)[-1000:].strip()
    # Some tools exit with 1 to say that they left conflicts, and those are the model's to resolve.
    if result.exit_code == 1 and conflicts_in(workspace, tree, changed, changed):
        last_words = code(" ".join(output.split())[-300:]) if output else "nothing"
        return changed, (
            f"{code(task.command)} exited with 1, and left conflicts. If it failed for another "
            f"reason, its work is not whole. It last printed {last_words}."
        )
    ending = "timed out" if result.status == "timeout" else f"exited with {result.exit_code}"
    raise GpteError(
        f"{code(task.command)} {ending}: {output}",
        f"Mend `tasks.{task.name}.run`, or install the tool in an earlier step. The sandbox "
        "has none of the job's logins: clone a private template in an earlier step, and show it "
        "with `sandbox.paths`. A token in `sandbox.env` could be read by generated code.",
    )


def _changed_files(workspace: Workspace, base: GitTree, tree: GitTree) -> dict[str, File]:
    """Without links, submodules and deleted files."""
    entries = {path: tree.entry(path) for path in workspace.changed(base, tree)}
    modes = {path: e.mode for path, e in entries.items() if e and e.mode in (REGULAR, EXECUTABLE)}
    contents = zip(modes, tree.read_many(list(modes)), strict=True)
    return {path: File(data, modes[path]) for path, data in contents}


def conflicts_in(workspace: Workspace, base: GitTree, marked: GitTree, tree: GitTree) -> list[str]:
    """`marked` is the tree as a merge or a command left it, before any conflict was resolved."""
    files = _changed_files(workspace, base, tree)
    return [path for path, file in files.items() if _conflicted(base, marked, path, file)]


def _conflicted(base: GitTree, marked: GitTree, path: str, file: File) -> bool:
    if path.endswith(".rej") and not base.entry(path):
        return bool(marked.entry(path)) or not is_test(path)
    if not has_marks(file.data):  # This spares most files two more reads.
        return False
    before, as_marked = _content(base, path), _content(marked, path)
    if is_test(path) and not has_conflict(as_marked, before=before):
        return False  # No merge left these marks. They are test data, and the tests decide.
    return has_conflict(file.data, before=before, marked=as_marked)


def _content(tree: GitTree, path: str) -> bytes:
    entry = tree.entry(path)
    return tree.read(path) if entry and entry.mode in (REGULAR, EXECUTABLE) else b""
