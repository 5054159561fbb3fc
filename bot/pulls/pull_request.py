"""A pull request as a destination: the commit, then the draft and its description."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from bot import report
from bot.agent import Start, Tools
from bot.errors import ConfigError, ForgeError
from bot.forge.types import PullsForbidden
from bot.pulls.branches import Branch
from bot.pulls.comments import Status, total_spent
from bot.pulls.connection import Host
from bot.pulls.markers import read_section, replace_section, section
from bot.pulls.push import push
from bot.report.commits import summary_in
from bot.report.cost import with_total
from bot.run import Marks, Run, Trailer, recorded
from bot.text import checklist
from bot.text.secrets import redact_run
from bot.workspace import Commit, standing

MAX_BODY = 65_000


@dataclass
class PullRequest:
    host: Host
    find: Callable[[], Branch]
    """Looks at the branch anew."""
    keeps_ledger: bool = False
    """Set where no status comment books the cost, so that a comment is posted for it."""
    _branch: Branch | None = None

    @property
    def branch(self) -> Branch:
        """The branch as it was when first asked for since the last delivery."""
        self._branch = self._branch or self.find()
        return self._branch

    def start(self) -> Start:
        return self.branch.start

    def check_reachable(self) -> None:
        branch = self.branch
        if branch.tip or not branch.remote:
            return
        if branch.name.startswith("gpte/") and branch.remote.tip("refs/heads/gpte"):
            raise ConfigError(
                f"git cannot make `{branch.name}` beside a branch that is named `gpte`.",
                "Rename or delete that branch, and ask again.",
            )
        # The solve stage has a read-only token on purpose.
        if self.host.stage != "solve" and branch.remote.forbids_pushes(branch.base_tip, branch.ref):
            cause = f"The token may not push to {self.host.link.repository}."
            raise ConfigError(cause, "Give it `contents: write`.")

    def commits(self) -> Sequence[Commit]:
        return self.branch.commits

    def merged(self, plan: str) -> bool:
        if self.branch.tip or not any(step.commit for step in checklist.steps(plan)):
            return False
        pull = self.host.link.github.latest_pull(self.branch.name)
        return pull is not None and pull.state == "merged"

    def deliver(self, run: Run, tools: Tools) -> None:
        if run.patch and self._branch and not self._branch.remote:
            run.notes.append("gpte may not push to this branch, so the change is a patch.")
        if self._branch and self._branch.pull:
            run.mark(Marks(pull=str(self._branch.pull.number)))
        if self.host.stage == "solve" or not (run.calls or run.patch or run.evidence):
            return
        self.publish(run, tools)
        if self.keeps_ledger and run.calls:
            self.comment_on(run, tools)

    def publish(self, run: Run, tools: Tools) -> None:
        """A failure goes on the run, so that what was spent is still booked afterwards."""
        host, self._branch = self.host, None
        with recorded(run):
            run.note_delivery(log_url=host.log_url)
            branch = push(host, run, self.find, tools)
            if pull := branch.pull:
                run.note_delivery(pr_number=pull.number, pr_url=pull.url, branch=branch.name)
            elif not (run.delivery.commit or (branch.commits and run.evidence)):
                return
            run.note_delivery(total=total_spent(host.link, pull, issue=run.task.issue, also=[run]))
            if not pull:
                _open(host, run, branch, tools)
            elif branch.name.startswith("gpte/") and (run.calls or run.delivery.commit):
                _redescribe(host, run, branch, pull.number, tools)

    def comment_on(self, run: Run, tools: Tools) -> None:
        """Post the run's result on its pull request. The comment is also the ledger's entry."""
        if run.delivery.pr_number:
            text = report.comment(redact_run(run, tools.redact))
            Status(self.host.link, run.delivery.pr_number, run.id).show(text, [run], run.outcome)


def _open(host: Host, run: Run, branch: Branch, tools: Tools) -> None:
    link, wishes = host.link, tools.config.pull_request
    whole = _whole(run, branch, tools)
    run.note_delivery(branch=branch.name)
    try:
        pull = link.github.open_pull(branch.name, branch.base, report.title(whole), _body(whole))
    except ForgeError as error:
        closes = f"Closes #{run.task.issue}." if run.task.issue else ""
        query = urlencode({"expand": 1, "title": report.title(whole), "body": closes})
        span = quote(f"{branch.base}...{branch.name}")
        run.note_delivery(open_url=f"{link.server}/{link.repository}/compare/{span}?{query}")
        if not isinstance(error, PullsForbidden):
            raise
        run.notes.append(str(error))
        return
    run.note_delivery(pr_number=pull.number, pr_url=pull.url)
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
        if commit.trailer(Trailer.OUTCOME) == "partial"
    ]
    if undone and not kept:
        whole.summary = "Every commit here has been undone, so this pull request changes nothing."
        whole.task = whole.task.model_copy(update={"issue": None})  # Merging must not close it.
    if not run.patch and run.evidence:
        whole.outcome = run.evidence.verdict
        whole.note_delivery(commit=branch.tip)
    return whole


def _body(run: Run) -> str:
    return section("description", report.description(run))
