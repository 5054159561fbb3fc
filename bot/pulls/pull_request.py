"""A pull request as a destination: the commit, then the draft and its description."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import quote, urlencode

from bot import report
from bot.agent import Start, Tools
from bot.errors import ConfigError, ForgeError
from bot.forge.types import Pull, PullsForbidden
from bot.pulls.branches import Branch
from bot.pulls.comments import Status, total_spent
from bot.pulls.conflicts import find_conflict, push_merge
from bot.pulls.connection import Host
from bot.pulls.description import Page, first_page, next_page, summary_so_far
from bot.pulls.earlier_masks import has_earlier_mask
from bot.pulls.monthly_budget import explain_the_month
from bot.pulls.push import push
from bot.pulls.template import template_in
from bot.pulls.threads import answer_threads
from bot.run import Marks, Run, Spend, Task, recorded
from bot.text import checklist
from bot.text.secrets import redact_run
from bot.work import branch_names
from bot.workspace import Commit


@dataclass
class PullRequest:
    host: Host
    find: Callable[[], Branch]
    """Looks at the branch anew."""
    keeps_ledger: bool = False
    """Set where no status comment books the cost, so that a comment is posted for it."""
    unbooked: dict[str, Spend] = field(default_factory=dict)
    """By run id: what was spent while there was no pull request to post that comment on."""
    fork: str | None = None
    """The commit that the branch was made from, once it is pushed."""
    pushed: set[str] = field(default_factory=set)
    """The ids of the saved runs that an earlier job has pushed."""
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
        folder = branch_names.FOLDER
        if branch_names.is_own(branch.name) and branch.remote.tip(f"refs/heads/{folder}"):
            raise ConfigError(
                f"git cannot make `{branch.name}` beside a branch that is named `{folder}`.",
                "Rename or delete that branch, and ask again.",
            )
        # The solve stage has a read-only token on purpose.
        if self.host.stage != "solve" and branch.remote.forbids_pushes(branch.base_tip, branch.ref):
            cause = f"The token may not push to {self.host.link.repository}."
            raise ConfigError(cause, "Give it `contents: write`.")

    def prepare(self, task: Task, tools: Tools) -> tuple[Task, Tools]:
        if task.mode == "undo":
            return task.model_copy(update={"template": template_in(self.host.trusted)}), tools
        if has_earlier_mask(self.host.link, task):
            tools.redact.inherit_mask()
        granted = self.host.grant(tools.config.budget)
        if granted < tools.config.budget:
            tools = replace(tools, config=tools.config.override(budget=granted))
        if self._is_own(self.branch) and task.mode in ("edit", "fix", "clarify") and not task.lite:
            redone = task.name and self.branch.only_refreshes
            earlier = "" if redone else summary_so_far(self.branch)
            forms = {"template": template_in(self.host.trusted), "earlier_summary": earlier}
            task = task.model_copy(update=forms)
        return task, tools

    def commits(self) -> Sequence[Commit]:
        return self.branch.commits

    def merged(self, plan: str) -> bool:
        if self.branch.tip or not any(step.commit for step in checklist.steps(plan)):
            return False
        pull = self.host.link.github.latest_pull(self.branch.name)
        return pull is not None and pull.state == "merged"

    def deliver(self, run: Run, tools: Tools) -> None:
        explain_the_month(run, tools.config)
        if run.patch and self._branch and not self._branch.remote:
            run.notes.append("gpte may not push to this branch, so the change is a patch.")
        if self._branch and self._branch.pull:
            run.mark(Marks(pull=str(self._branch.pull.number)))
        if self.host.stage == "solve" or not (run.calls or run.patch or run.evidence):
            return
        self.publish(run, tools)
        if self.keeps_ledger and run.calls:
            self.unbooked[run.id] = run.spend
        if self.unbooked:
            self.comment_on(run, tools)

    def publish(self, run: Run, tools: Tools) -> None:
        """A failure goes on the run, so that what was spent is still booked afterwards."""
        host, self._branch = self.host, None
        with recorded(run):
            run.note_delivery(log_url=host.log_url)
            deliver = push_merge if run.marks.merge else partial(push, pushed=self.pushed)
            branch = deliver(host, run, self.find, tools)
            self.fork = branch.start.before or (run.base if run.delivery.commit else None)
            if pull := branch.pull:
                run.note_delivery(pr_number=pull.number, pr_url=pull.url, branch=branch.name)
            elif not (run.delivery.commit or _lacks_only_its_pull(run, branch)):
                return
            spent = self.unbooked | {run.id: run.spend}
            run.note_delivery(total=total_spent(host.link, pull, issue=run.task.issue, also=spent))
            _note_conflict(run, branch, tools)
            if not pull:
                _open(host, run, branch, tools)
            elif self._is_own(branch) and (run.calls or run.evidence or run.delivery.commit):
                _redescribe(host, run, branch, host.link.github.pull(pull.number), tools)
        if run.task.pull and run.task.pull == run.delivery.pr_number:
            with recorded(run):
                answer_threads(host.link, run.task.pull, run, tools.redact, branch.commits)

    def comment_on(self, run: Run, tools: Tools) -> None:
        """Post the run's result on its pull request. The comment is also the ledger's entry."""
        if run.delivery.pr_number:
            text = report.comment(redact_run(run, tools.redact))
            status = Status(self.host.link, run.delivery.pr_number, run.id)
            status.earlier = self.unbooked
            status.show(text, [run], run.outcome)
            self.unbooked = {}

    def _is_own(self, branch: Branch) -> bool:
        is_here = not branch.pull or branch.pull.is_from(self.host.link.repository)
        return is_here and branch_names.is_own(branch.name)


def _lacks_only_its_pull(run: Run, branch: Branch) -> bool:
    """The run measured the branch as it is, and nobody closed its pull request meanwhile."""
    return bool(branch.commits and run.evidence and not run.patch and not run.marks.pull)


def _note_conflict(run: Run, branch: Branch, tools: Tools) -> None:
    tip = run.delivery.commit or branch.tip
    if tip and (conflict := find_conflict(tools, tip, branch.base_tip)):
        run.notes = [*dict.fromkeys([*run.notes, conflict.note(branch.base)])]


def _open(host: Host, run: Run, branch: Branch, tools: Tools) -> None:
    link, wishes = host.link, tools.config.pull_request
    page = first_page(run, branch, tools)
    run.note_delivery(branch=branch.name)
    try:
        pull = link.github.open_pull(branch.name, branch.base, page.title, page.body)
    except ForgeError as error:
        closes = f"Closes #{run.task.issue}." if run.task.issue else ""
        query = urlencode({"expand": 1, "title": page.title, "body": closes})
        span = quote(f"{branch.base}...{branch.name}")
        run.note_delivery(open_url=f"{link.server}/{link.repository}/compare/{span}?{query}")
        if not isinstance(error, PullsForbidden):
            raise
        run.notes.append(str(error))
        return
    run.note_delivery(pr_number=pull.number, pr_url=pull.url)
    extras = (
        (link.github.add_labels, wishes.labels),
        (link.github.request_reviewers, wishes.reviewers or _asker(run, pull)),
    )
    for add, names in extras:
        try:
            add(pull.number, names)
        except ForgeError as error:
            run.notes.append(str(error))


def _asker(run: Run, pull: Pull) -> tuple[str, ...]:
    """Whoever asked, if GitHub lets them review: neither a bot nor the pull request's author."""
    person = run.task.requester
    if not person or person.name.endswith("[bot]") or person.name == pull.author.login:
        return ()
    return (person.name,)


def _redescribe(host: Host, run: Run, branch: Branch, pull: Pull, tools: Tools) -> None:
    page = next_page(run, branch, pull, tools)
    if page != Page(pull.title, pull.body):
        title = page.title if page.title != pull.title else None
        host.link.github.edit_pull(pull.number, title=title, body=page.body)
