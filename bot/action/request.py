"""Serves a label or a `/gpte` comment: admit it, acknowledge it, do the work, report."""

from collections.abc import Sequence
from contextlib import suppress

from bot import report
from bot.action.admission import admit
from bot.action.journal import Journal
from bot.action.work import Work, place_of
from bot.errors import ForgeError
from bot.forge.types import ReviewComment
from bot.pulls.commands import HELP
from bot.pulls.host import Host
from bot.pulls.markers import section
from bot.pulls.status import Status
from bot.pulls.trigger import Trigger
from bot.run import Run, recorded
from bot.text.outbound import prose
from bot.work.signals import shielded

MAX_PLAN = 30_000


def serve(host: Host, trigger: Trigger, journal: Journal, solved: Sequence[Run] | None) -> None:
    """`solved` is the solve stage's work, when this job only publishes."""
    github, status = host.link.github, _status(host, trigger)
    label = None
    with journal.catching(place_of(trigger)):
        admitted = admit(host, trigger)
        if isinstance(admitted, Run):
            journal.add(admitted)
            return
        host.warm_up()
        label, comments = admitted.label, github.comments(trigger.number)
        if status:
            posted = github.review_comments(trigger.number) if status.thread else comments
            status.resume(posted, rerun=host.env.get("GITHUB_RUN_ATTEMPT", "1") != "1")
            status.show(_working(host))
        work = Work(host, admitted, comments, journal, lambda: _checkpoint(host, status, journal))
        if solved is None:
            work.do()
        else:
            work.publish_all(solved)

    if status:
        run = journal.runs[-1]
        with shielded(run):
            try:
                if label:
                    github.remove_label(trigger.number, label)
            except ForgeError as error:
                run.notes.append(f"The label is still there. {error}")
            with recorded(run):
                status.show(_result(host, journal), journal.runs, journal.result.outcome)


def _working(host: Host) -> str:
    return "gpte is working on this." + (f" [Log]({host.log_url})" if host.log_url else "")


def _status(host: Host, trigger: Trigger) -> Status | None:
    if host.stage == "solve":
        return None
    comment = trigger.comment
    key = f"{host.env.get('GITHUB_RUN_ID', '')}-{comment.id if comment else trigger.kind}"
    thread = comment.thread if isinstance(comment, ReviewComment) else None
    return Status(host.link, trigger.number, key, thread)


def _checkpoint(host: Host, status: Status | None, journal: Journal) -> None:
    """Books what is spent so far, in case the runner dies during the next step."""
    if status:
        with suppress(ForgeError):
            status.show(
                f"{_working(host)} Spent so far: {report.money(journal.spend)}.", journal.runs
            )


def _result(host: Host, journal: Journal) -> str:
    run = journal.result
    run.delivery = run.delivery.model_copy(update={"log_url": host.log_url})
    if run.state.get("help"):
        return HELP
    if run.others:
        spent = report.money(journal.spend)
        run.notes = [*run.notes, f"gpte worked on {len(journal.runs)} steps, for {spent} in all."]
    if run.outcome == "planned":
        return f"{report.comment(run)}\n\n{section('plan', prose(run.summary)[:MAX_PLAN])}"
    return report.comment(run)
