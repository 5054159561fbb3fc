"""Makes the next draft's tree, from a reply's edits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from bot import edits
from bot.agent.draft import Draft
from bot.agent.guard import protection
from bot.agent.job import Job
from bot.agent.prompts import join, tagged
from bot.agent.reply import Response
from bot.run import Shown, Verdict
from bot.text.masked_tree import MaskedTree
from bot.text.secrets import MASK, Redactor

MAX_QUOTED = 4000
"""Characters of a rejected hunk. The model has the whole of it, earlier in the conversation."""
MAX_NAMED = 30
UNWRITTEN = Verdict(
    path="(the rest of the reply)",
    status="rejected",
    reason="the reply was cut off, so further edits may be missing",
)
OWED = "an earlier run's change to this file never landed or was held back, and is still lacking"


def still_owed(paths: Sequence[str]) -> tuple[Verdict, ...]:
    """They stand as rejected hunks do, until the model edits their files or withdraws them."""
    named = dict.fromkeys("" if path == UNWRITTEN.path else path for path in paths)
    return tuple(Verdict(path=path, status="rejected", reason=OWED) for path in named)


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
        refuse=refuser(job, draft),
        unlisted=partial(workspace.is_unlisted, job.base),
        existed=lambda path: job.base.entry(path) is not None,
        first=replace(masked, tree=job.first),
    )
    sources = {verdict.path: verdict.source for verdict in applied.verdicts if verdict.source}
    changes = masked.unmasked(applied.changes, sources)
    verdicts = tuple(_quotable(job, draft, verdict) for verdict in applied.verdicts)
    applied = replace(applied, changes=changes, verdicts=verdicts)
    unwritten = reply.cut_off or (UNWRITTEN in draft.missing and not (continued or reply.has_edits))
    hunks = tuple(verdict for verdict in draft.missing if verdict != UNWRITTEN)
    draft = with_applied(job, replace(draft, missing=hunks), applied)
    return replace(draft, missing=(*draft.missing, UNWRITTEN)) if unwritten else draft


def _quotable(job: Job, draft: Draft, verdict: Verdict) -> Verdict:
    """A file outside `files.include` may be edited, but the model sees only what it wrote there."""
    paths = [path for path in (verdict.path, verdict.source) if path and job.first.entry(path)]
    if verdict.closest and any(map(job.scope.at(draft.tree).hidden, paths)):
        return verdict.model_copy(update={"closest": ""})
    return verdict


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


def refuser(job: Job, draft: Draft) -> Callable[[str], str | None]:
    """Says why a path may not be written, if it may not."""
    protected, scope = protection(job.tools.config), job.scope.at(draft.tree)
    return lambda path: protected(path) or scope.forbidden(path)


def with_applied(job: Job, draft: Draft, applied: edits.Applied) -> Draft:
    """The next draft. The verdicts also go into the run's record."""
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
        changed = job.tools.workspace.changed(draft.tree, tree)  # A rename's verdict has one name.
        missing = [v for v in missing if v.reason != OWED or v.path not in changed]
        draft = replace(draft, script_failed=False)
    return replace(draft, tree=tree, missing=tuple(missing), edited=draft.edited or bool(verdicts))
