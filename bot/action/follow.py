"""Decides what gpte mends unasked on its own pull requests, under `pull_request.follow`."""

from collections.abc import Iterator
from dataclasses import replace

from bot.action.workflow_io import own_workflow
from bot.forge.types import FailedJob, Pull
from bot.pulls.admissible import has_a_say
from bot.pulls.branches import Branch, pull_branch
from bot.pulls.comments import LedgerEntry, Status, entries
from bot.pulls.conflicts import find_conflict
from bot.pulls.connection import Host
from bot.pulls.slash_commands import parse_command
from bot.pulls.trigger import Trigger
from bot.report.layout import name, names
from bot.run import Run, Task, Trailer
from bot.work import branch_names

TRIES = 3
STOPPED = "stopped"
"""Stands for the cause in the comment that says that the tries are used up."""
BY_HAND = "by-hand"
"""Begins the cause of a conflict that only a person can end. To say so is no try."""


class Leave(Exception):
    """Why gpte leaves a pull request alone."""


def follow_ups(host: Host, event: Trigger) -> Iterator[Trigger | Run]:
    """For each pull request that the event concerns, a trigger or the run that says why not."""
    if event.unasked not in host.config.pull_request.follow:
        yield _ignored(f"`pull_request.follow` does not list `{event.unasked}`.")
        return
    pulls = [pull for pull in _concerned(host, event) if _is_own(host, pull)]
    if not pulls:
        yield _ignored("This concerns no open pull request of gpte's own.")
    for pull in pulls:
        try:
            yield _follow_up(host, replace(event, number=pull.number, opened_at=pull.created_at))
        except Leave as reason:
            yield _ignored(f"gpte leaves #{pull.number} alone: {reason}.")


def _concerned(host: Host, event: Trigger) -> list[Pull]:
    github = host.link.github
    if event.unasked == "reviews":
        return [github.pull(event.number)]
    if event.unasked == "ci":
        return list(filter(None, [github.latest_pull(event.branch)]))
    return [pull for pull in github.pulls("open") if pull.base_ref == event.branch]


def _is_own(host: Host, pull: Pull) -> bool:
    link = host.link
    on_own_branch = pull.is_from(link.repository) and branch_names.is_own(pull.head_ref)
    return pull.state == "open" and on_own_branch and link.is_gpte(pull.author.login)


def _follow_up(host: Host, event: Trigger) -> Trigger:
    github = host.link.github
    branch = pull_branch(host, event.number)
    if not all(commit.by_gpte for commit in branch.commits):
        raise Leave("it has a person's commit")
    if event.unasked == "reviews":
        _check_review(host, event)
        trigger = replace(event, cause=f"review-{event.review}")
    elif event.unasked == "ci":
        trigger = replace(event, cause=f"ci-{branch.tip}", failed=_newly_red(host, event, branch))
    else:
        trigger = replace(event, cause=_conflict_cause(host, branch))
    _check_tries(host, trigger)
    return replace(trigger, subject=trigger.subject or github.issue(event.number))


def _conflict_cause(host: Host, branch: Branch) -> str:
    conflict = find_conflict(host.tools(host.config), branch.tip or "", branch.base_tip)
    if not conflict:
        raise Leave("it has no conflict")
    if conflict.obstacle:  # Said once, however often the base branch moves.
        return f"{BY_HAND}-{branch.tip}"
    return f"conflicts-{branch.tip}-{branch.base_tip}"


def _check_review(host: Host, event: Trigger) -> None:
    if not (event.actor and has_a_say(host.link, host.config, event.actor)):
        raise Leave("the review is not a writer's")
    for comment in host.link.github.review_comments(event.number):
        if comment.review == event.review and parse_command(comment.body):
            raise Leave("a command in the review starts a run of its own")


def _newly_red(host: Host, event: Trigger, branch: Branch) -> tuple[FailedJob, ...]:
    """The failed jobs of the branch's tip, without those that fail on the base branch too."""
    github, own = host.link.github, own_workflow(host.env)
    if event.commit != branch.tip:
        raise Leave("the run that failed was for an earlier commit")
    if branch.commits and branch.commits[0].trailer(Trailer.UNDO):
        raise Leave("its latest commit is an undo, and a repair might put back what was undone")
    failed = github.failed_jobs(event.commit, own)
    if not failed:
        raise Leave("none of its CI jobs is red")
    # The base branch's latest run may not have ended, so the commit that this began at counts too.
    bases = {branch.base_tip, branch.start.before or branch.base_tip}
    known = {(job.workflow, job.name) for base in bases for job in github.failed_jobs(base, own)}
    new = tuple(job for job in failed if (job.workflow, job.name) not in known)
    if not new:
        raise Leave(f"{name(branch.base)} fails {names([job.name for job in failed])} too")
    return new


def _check_tries(host: Host, trigger: Trigger) -> None:
    """A try is counted by its status comment, so one that was killed counts too."""
    link = host.link
    tries: list[LedgerEntry] = []
    for _, entry in entries(link, link.github.comments(trigger.number)):
        if entry.cause:
            tries.append(entry)
        elif entry.runs:
            tries = []  # A writer has taken a hand since.
    if any(e.cause == trigger.cause and e.outcome not in (None, "error") for e in tries):
        raise Leave("it has tried this already")
    tries = [entry for entry in tries if not entry.cause.startswith(BY_HAND)]
    if len(tries) < TRIES or trigger.cause.startswith(BY_HAND):
        return
    if tries[-1].cause != STOPPED and host.stage != "solve":
        Status(link, trigger.number, STOPPED, cause=STOPPED).show(
            f"gpte has tried {TRIES} times unasked, and stops here. To go on, comment `/gpte fix`, "
            "or `/gpte` with what you want.",
            outcome="ignored",
        )
    raise Leave(f"it has had {TRIES} tries")


def _ignored(why: str) -> Run:
    return Run(task=Task(prompt=""), outcome="ignored", notes=[why])
