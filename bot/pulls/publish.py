"""Delivers a run: the commit, then the draft pull request and its description."""

from collections.abc import Callable
from urllib.parse import quote, urlencode

from bot import report
from bot.agent import Tools
from bot.errors import ForgeError
from bot.forge.types import PullsForbidden
from bot.pulls import ledger
from bot.pulls.branches import Branch
from bot.pulls.host import Host
from bot.pulls.markers import read_section, replace_section, section
from bot.pulls.push import push
from bot.report.earlier import summary_in, with_total
from bot.run import Run, recorded
from bot.text.secrets import redact_run
from bot.work.signals import shielded
from bot.workspace import standing

MAX_BODY = 65_000


def publish(host: Host, run: Run, find: Callable[[], Branch], tools: Tools) -> None:
    """`find` looks at the branch anew. After a failure, the patch is still on the run."""
    with shielded(run), recorded(run):
        _update(run, log_url=host.log_url)
        branch = push(host, run, find, tools)
        if branch.pull:
            _update(run, pr_number=branch.pull.number, pr_url=branch.pull.url, branch=branch.name)
        unopened = not branch.pull and (run.delivery.commit or (branch.commits and run.evidence))
        if branch.pull or unopened:
            total = ledger.total(host.link, branch.pull, issue=run.task.issue, also=[run])
            _update(run, total=total)
        if unopened:
            _open(host, run, branch, tools)
        elif branch.pull and branch.name.startswith("gpte/") and (run.calls or run.delivery.commit):
            _redescribe(host, run, branch, branch.pull.number, tools)


def _open(host: Host, run: Run, branch: Branch, tools: Tools) -> None:
    link, wishes = host.link, tools.config.pull_request
    whole = _whole(run, branch, tools)
    _update(run, branch=branch.name)
    try:
        pull = link.github.open_pull(branch.name, branch.base, report.title(whole), _body(whole))
    except ForgeError as error:
        closes = f"Closes #{run.task.issue}." if run.task.issue else ""
        query = urlencode({"expand": 1, "title": report.title(whole), "body": closes})
        span = quote(f"{branch.base}...{branch.name}")
        _update(run, open_url=f"{link.server}/{link.repository}/compare/{span}?{query}")
        if not isinstance(error, PullsForbidden):
            raise
        run.notes.append(str(error))
        return
    _update(run, pr_number=pull.number, pr_url=pull.url)
    extras = (
        (link.github.add_labels, wishes.labels),
        (link.github.request_reviewers, wishes.reviewers),
    )
    for add, names in extras:
        try:
            if names:
                add(pull.number, names)
        except ForgeError as error:
            run.notes.append(str(error))


def _redescribe(host: Host, run: Run, branch: Branch, number: int, tools: Tools) -> None:
    """Rewrites gpte's part of its own description, which is read now so that no edit is lost."""
    pull = host.link.github.pull(number)
    old = read_section("description", pull.body)
    if old is None or not pull.is_from(host.link.repository):
        return
    if run.delivery.commit or (run.evidence and not run.patch and run.outcome != "asked"):
        text = report.description(_whole(run, branch, tools))
    else:
        text = with_total(old, run.delivery.total or run.spend)
    body = replace_section("description", pull.body, text)
    if len(body) > MAX_BODY:
        body = replace_section("description", pull.body, report.headline(run))
    if body != pull.body and len(body) <= MAX_BODY:
        host.link.github.edit_pull(number, body=body)


def _whole(run: Run, branch: Branch, tools: Tools) -> Run:
    """The run as the description shows it, which is about the whole branch."""
    whole = redact_run(run, tools.redact).model_copy()
    undone = run.marks.undo
    kept = [c for c in standing(branch.commits) if c.id not in (undone, run.delivery.commit)]
    earlier = [commit for commit in reversed(kept) if commit.by_gpte and not run.task.name]
    summaries = [summary_in(commit.message) for commit in earlier]
    summaries.append(whole.summary if run.patch and not undone else "")
    whole.summary = "\n\n".join(filter(None, summaries))
    whole.notes = whole.notes + [
        f"Commit {commit.id[:12]} was partial. Check that later commits supply what it lacked."
        for commit in earlier
        if commit.trailer("Gpte-Outcome") == "partial"
    ]
    if undone and not kept:
        whole.summary = "Every commit here has been undone, so this pull request changes nothing."
        whole.task = whole.task.model_copy(update={"issue": None})  # Merging must not close it.
    if not run.patch and run.evidence:
        whole.outcome = run.evidence.verdict
        _update(whole, commit=branch.tip)
    return whole


def _body(run: Run) -> str:
    return section("description", report.description(run))


def _update(run: Run, **facts: object) -> None:
    run.delivery = run.delivery.model_copy(update=facts)
