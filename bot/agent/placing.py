"""Makes the next draft's tree, from a reply's edits or from the files that a command wrote."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from posixpath import basename

from bot import edits
from bot.agent.draft import Draft
from bot.agent.guard import protection
from bot.agent.job import Job
from bot.agent.line_ends import keep_line_ends
from bot.agent.prompts import join, tagged
from bot.agent.reply import Response
from bot.run import Shown, Verdict
from bot.text.masked_tree import MaskedTree
from bot.text.outbound import code
from bot.text.secrets import MASK, Redactor
from bot.tree import EXECUTABLE, REGULAR, Changes, Tree

MAX_QUOTED = 4000
"""Characters of a rejected hunk. The model has the whole of it, earlier in the conversation."""
MAX_NAMED = 30
UNWRITTEN = Verdict(
    path="(the rest of the reply)",
    status="rejected",
    reason="the reply was cut off, so further edits may be missing",
)


def take_edits(
    job: Job, draft: Draft, reply: Response, shown: Sequence[Shown], *, continued: bool = False
) -> Draft:
    """`continued` says that the reply is the rest of one that was cut off."""
    workspace = job.tools.workspace
    created = {p for p in workspace.changed(job.first, draft.tree) if not job.first.entry(p)}
    whole = {file.path for file in shown if file.lines is None}
    # A reply that has the mask was written against the files as they were shown.
    masked = MaskedTree(draft.tree, job.tools.redact if MASK in reply.text else Redactor(()))
    applied = edits.apply(
        masked,
        reply.edits,
        seen=whole | created,
        refuse=_refusal(job, draft),
        unlisted=partial(workspace.is_unlisted, job.base),
        existed=lambda path: job.base.entry(path) is not None,
    )
    sources = {verdict.path: verdict.source for verdict in applied.verdicts if verdict.source}
    applied = replace(applied, changes=masked.unmasked(applied.changes, sources))
    unwritten = reply.cut_off or (UNWRITTEN in draft.missing and not (continued or reply.has_edits))
    hunks = tuple(verdict for verdict in draft.missing if verdict != UNWRITTEN)
    draft = _after(job, replace(draft, missing=hunks), applied)
    return replace(draft, missing=(*draft.missing, UNWRITTEN)) if unwritten else draft


def take_written(
    job: Job, draft: Draft, script: str, changes: Changes, new_files: Sequence[str]
) -> tuple[Draft, str]:
    """The draft with a command's changes, and what to tell the model of them."""
    scope, refusal = job.scope.at(draft.tree), _refusal(job, draft)
    ignored = [path for path in new_files if path not in changes]
    carried = _carried_along(job, draft, changes)
    lost = {basename(path): path for path in ignored}

    def refuse(path: str) -> str | None:
        target = None if changes[path] else lost.get(basename(path))
        if target and not _has_arrived(draft.tree, changes, path):
            return f"It may have moved to `{target}`, which git ignores."
        # A file that the command's copy lacked would be replaced unseen.
        if draft.tree.entry(path):
            return refusal(path) or scope.hidden(path)
        if job.tools.workspace.is_unlisted(job.base, path):
            return "an untracked file is at this path"
        return refusal(path)

    own = {path: file for path, file in changes.items() if path not in carried}
    wanted, of_line_ends = keep_line_ends(draft.tree, _with_modes(draft.tree, own, script), script)
    applied = edits.admit(draft.tree, wanted, refuse=refuse)
    kept = [path if file else f"{path} (deleted)" for path, file in applied.changes.items()]
    lines = [f"Kept: {some(kept) or 'nothing'}", of_line_ends, refusals(applied.verdicts)]
    if ignored:
        lines.append(f"Not kept, as git ignores them: {some(ignored)}")
    if carried:
        paths = some([code(path) for path in carried])
        lines.append(f"Not kept, as git did not track them before the move: {paths}")
        job.note(f"A script's move leaves out what git did not track at the old place: {paths}.")
    if tracked := [code(path) for path in ignored if draft.tree.entry(path)]:
        job.note(f"What a script wrote to {some(tracked)} is left out: tracked, but git-ignored.")
    return _after(job, draft, applied), "\n".join(filter(None, lines))


def _with_modes(tree: Tree, changes: Changes, script: str) -> Changes:
    """`sed … a > t && mv t a` takes away the executable bit, and the model never sees that."""
    if "chmod" in script:
        return changes
    kept = dict(changes)
    for path, file in changes.items():
        if (
            file
            and (entry := tree.entry(path))
            and (entry.mode, file.mode) == (EXECUTABLE, REGULAR)
        ):
            kept[path] = replace(file, mode=EXECUTABLE)
            if file.data == tree.read(path):
                del kept[path]
    return kept


def _has_arrived(tree: Tree, changes: Changes, path: str) -> bool:
    """Whether a deleted file is in a new one of its name, and each deleted namesake can be too."""
    namesakes = {p: file for p, file in changes.items() if basename(p) == basename(path)}
    new = [file.data for p, file in namesakes.items() if file and not tree.entry(p)]
    gone = [p for p, file in namesakes.items() if not file]
    old = tree.read(path) if tree.entry(path) else b""
    return len(new) >= len(gone) and edits.has_moved(old, new, ())


def _carried_along(job: Job, draft: Draft, changes: Changes) -> list[str]:
    """New files that were a moved folder's ignored ones. Git may not ignore their new paths."""
    new = [path for path, file in changes.items() if file and not draft.tree.entry(path)]
    gone = [path for path, file in changes.items() if not file]
    moves = {_move(old, path) for old in gone for path in new if basename(old) == basename(path)}

    def is_untracked(path: str) -> bool:
        return not draft.tree.entry(path) and job.tools.workspace.is_unlisted(job.base, path)

    return [
        path
        for path in new
        if any(is_untracked(old + path[len(to) :]) for old, to in moves if path.startswith(to))
    ]


def _move(old: str, new: str) -> tuple[str, str]:
    """The folders in which two paths differ, each empty or ending in a slash."""
    before, after = old.split("/"), new.split("/")
    while before and after and before[-1] == after[-1]:
        del before[-1], after[-1]
    return "/".join([*before, ""]), "/".join([*after, ""])


def rejections(draft: Draft) -> str:
    """The hunks that the model should send again."""
    return join(*map(_rejection, draft.rejected))


def refusals(verdicts: Sequence[Verdict]) -> str:
    """The edits that no correction would get in."""
    lines = dict.fromkeys(
        f"Not kept: {v.path}: {v.reason}" for v in verdicts if v.status == "refused"
    )
    return "\n".join(list(lines)[:MAX_NAMED])


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more


def _rejection(verdict: Verdict) -> str:
    reason = f"{verdict.path}: {verdict.reason}"
    closest = tagged("closest-lines", verdict.closest)
    return tagged("rejected", join(reason, verdict.hunk[:MAX_QUOTED], closest))


def _refusal(job: Job, draft: Draft) -> Callable[[str], str | None]:
    protected, scope = protection(job.tools.config), job.scope.at(draft.tree)
    return lambda path: protected(path) or scope.forbidden(path)


def _after(job: Job, draft: Draft, applied: edits.Applied) -> Draft:
    verdicts = applied.verdicts
    attempt = 1 + max((verdict.attempt for verdict in job.run.verdicts), default=0)
    job.run.verdicts.extend(verdict.model_copy(update={"attempt": attempt}) for verdict in verdicts)
    if verdicts:
        placed = sum(verdict.status == "placed" for verdict in verdicts)
        job.tools.progress(f"Placed {placed} of {len(verdicts)} hunks")
    tree = job.tools.workspace.change(draft.tree, applied.changes)
    if dropped := edits.given_up(draft.missing, applied, tree):
        paths = some(list(dict.fromkeys(v.path or "an unnamed file" for v in dropped)))
        job.note(
            f"gpte asked whether code that the model showed for {paths} was meant as an edit. "
            "The model did not send it again, so it is left out."
        )
    missing = edits.unsettled(draft.missing, applied, tree)
    if tree.id != draft.tree.id:
        draft = replace(draft, script_failed=False)
    return replace(draft, tree=tree, missing=tuple(missing), edited=draft.edited or bool(verdicts))
