"""The title and the description of gpte's own pull request, which are about the whole branch.

People's words stay: all that they write around gpte's sections, a title that they changed, and a
template that they have worked on.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from bot import report
from bot.agent import Tools
from bot.agent.prompts import join
from bot.forge.types import Pull
from bot.pulls import markers
from bot.pulls.branches import Branch
from bot.pulls.template import posted, without_ticks
from bot.report.commits import paths_in, summary_in
from bot.report.cost import with_total
from bot.report.layout import clip, names
from bot.run import Held, Run, Trailer, Verdict
from bot.text.secrets import redact_run
from bot.workspace import Commit, standing

MAX_BODY = 65_000
MAX_SUMMARY = 4_000
UNFINISHED = {
    "partial": "was partial",
    "over-budget": "was over budget",
    "error": "was cut short",
}


class Described(BaseModel):
    """What gpte last wrote, kept in a hidden mark so that no prose has to be read back."""

    title: str = ""
    summary: str = ""
    commit: str = ""
    """The latest commit that the summary covers."""
    template: str = ""
    """A digest of the filled template."""


@dataclass(frozen=True)
class Page:
    title: str
    body: str


def summary_so_far(branch: Branch) -> str:
    """What the description says, or the commits do if it does not cover exactly gpte's."""
    described = _described(branch.pull.body if branch.pull else "")
    if described.commit == _latest_own(branch):
        return described.summary
    return _summary_of(standing(branch.commits))


def first_page(run: Run, branch: Branch, tools: Tools) -> Page:
    whole = _whole(run, branch, tools)
    template = _filled(whole)
    if run.calls and not template:
        template = posted(run.task.template)
    described = _describing(run, whole.summary, branch, report.title(whole), template)
    body = markers.section("description", _text(whole, described))
    with_template = join(body, markers.section("template", template))
    if template and len(with_template) <= MAX_BODY:
        body = with_template
    return Page(described.title, body)


def next_page(run: Run, branch: Branch, pull: Pull, tools: Tools) -> Page:
    """`pull` is as it stands at this moment, so that no edit is lost."""
    old = markers.read_section("description", pull.body)
    if old is None:
        return Page(pull.title, pull.body)
    measured_the_tip = run.evidence and not run.patch and run.base == branch.tip
    if not (run.delivery.commit or (measured_the_tip and run.outcome != "asked")):
        text = with_total(old, run.delivery.total or run.spend)
        return Page(pull.title, markers.replace_section("description", pull.body, text))

    whole, before, body = _whole(run, branch, tools), _described(pull.body), pull.body
    described = _describing(run, whole.summary, branch, before.title, "")
    described.template, title = before.template, pull.title
    if (run.description or run.marks.undo) and run.delivery.commit and pull.title == before.title:
        title = described.title = report.title(whole)
    untouched = markers.digest(markers.read_section("template", body) or "") == before.template
    if untouched and run.delivery.commit and (template := _filled(whole)):
        body = markers.replace_section("template", body, template)
        described.template = markers.digest(template)
    for text in (_text(whole, described), report.headline(whole)):
        if len(new := markers.replace_section("description", body, text)) <= MAX_BODY:
            return Page(title, new)
    return Page(pull.title, pull.body)


def _whole(run: Run, branch: Branch, tools: Tools) -> Run:
    """The run as the description shows it."""
    whole = redact_run(run, tools.redact).model_copy()
    undone = run.marks.undo
    kept = [c for c in standing(branch.commits) if c.id not in (undone, run.delivery.commit)]
    is_new_work = run.patch and run.delivery.commit != branch.tip and not run.marks.merge
    tip = run.delivery.commit or branch.tip
    redone = run.task.name and branch.only_refreshes
    if not redone and _changes_nothing(tip, branch, tools):
        whole.title = _described(branch.pull.body if branch.pull else "").title
        whole.summary = "None of its work is left, so this pull request changes nothing."
        whole.task = whole.task.model_copy(update={"issue": None})  # Merging must not close it.
    elif undone:
        subjects = [commit.message.partition("\n")[0] for commit in _work(kept)]
        title_so_far = branch.pull.title if branch.pull else ""
        whole.title = subjects[-1] if subjects else title_so_far
        whole.summary = _summary_of(kept)
    elif run.description and run.delivery.commit:
        title, _, summary = whole.description.strip().partition("\n")
        whole.title, whole.summary = title, summary.strip() or whole.summary
    elif not redone:
        all_undone = _changes_nothing(branch.tip, branch, tools)
        earlier = "" if all_undone and is_new_work else summary_so_far(branch)
        whole.summary = join(earlier, whole.summary if is_new_work else "")
    whole.summary = without_ticks(whole.summary)
    if tip and not redone:
        for commit in reversed(kept):
            _recall_gaps(whole, commit, tip, tools)
    if not (run.patch or run.delivery.commit) and run.evidence:
        whole.outcome = "partial" if run.outcome == "partial" else run.evidence.verdict
        whole.note_delivery(commit=branch.tip)
    return whole


def _recall_gaps(whole: Run, commit: Commit, tip: str, tools: Tools) -> None:
    """Tests that pass later do not supply what an earlier commit lacked."""
    missing, held = (paths_in(commit.trailer(key)) for key in (Trailer.MISSING, Trailer.HELD))
    short, workspace = commit.id[:12], tools.workspace
    rejects = (path for path in missing if path.endswith(".rej"))
    if lost := [path for path in rejects if not workspace.tree(commit.id).entry(path)]:
        note = (
            f"Commit {short} has no edit in place of rejected changes that were deleted, so they "
            f"may be lost ({names(lost)})."
        )
        whole.notes = [*whole.notes, note]
        missing = [path for path in missing if path not in lost]
    outcome = "partial" if missing or held else commit.trailer(Trailer.OUTCOME)
    stopped = "may be unfinished" if commit.trailer(Trailer.CUT_SHORT) else ""
    if not (gap := UNFINISHED.get(outcome or "", stopped)):
        return
    note = f"Commit {short} {gap}. Check that later commits supply what it lacked."
    whole.notes = [*whole.notes, note]
    passed_over = {one.path for one in whole.missing} | {one.path for one in whole.held}
    passed_over |= set(workspace.changed(workspace.tree(commit.id), workspace.tree(tip)))
    reason = f"commit {short} lacks a change to it, and no later commit touches it"
    whole.missing = whole.missing + [
        Verdict(path=path, status="rejected", reason=reason)
        for path in missing
        if path not in passed_over
    ]
    whole.held = whole.held + [Held(path=p, reason=reason) for p in held if p not in passed_over]


def _changes_nothing(tip: str | None, branch: Branch, tools: Tools) -> bool:
    workspace = tools.workspace
    fork = workspace.merge_base(tip, branch.base_tip) if tip and branch.tip else None
    if fork in (None, tip):  # A tip that the base branch has was merged.
        return False
    return workspace.tree(tip).id == workspace.tree(fork).id


def _summary_of(commits: Sequence[Commit]) -> str:
    own = [commit for commit in reversed(_work(commits)) if commit.began_as_gptes]
    return join(*(summary_in(commit.message) for commit in own))


def _work(commits: Sequence[Commit]) -> list[Commit]:
    """Without the merges, whose words say nothing of the change."""
    return [c for c in commits if len(c.parents) == 1 or c.trailer(Trailer.TASK)]


def _latest_own(branch: Branch) -> str:
    return next((commit.id for commit in branch.commits if commit.began_as_gptes), "")


def _describing(run: Run, summary: str, branch: Branch, title: str, template: str) -> Described:
    commit, summary = run.delivery.commit or _latest_own(branch), clip(summary, MAX_SUMMARY)
    return Described(title=title, summary=summary, commit=commit, template=markers.digest(template))


def _text(whole: Run, described: Described) -> str:
    return join(report.description(whole), markers.memo(described.model_dump_json()))


def _described(body: str) -> Described:
    memo = markers.read_memo(markers.read_section("description", body) or "")
    try:
        return Described.model_validate_json(memo)
    except ValidationError:
        return Described()


def _filled(run: Run) -> str:
    """After an undo it is blank again, since it spoke of the work that is gone."""
    if run.marks.undo:
        return posted(run.task.template)
    return posted(run.filled_template, run.task.template) if run.task.template else ""
