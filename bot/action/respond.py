"""Responds to a label or a `/gpte` comment: admit it, acknowledge it, do the work, report."""

from collections.abc import Sequence

from bot import report
from bot.action.admission import admit
from bot.action.dispatch import Dispatcher, place_of
from bot.action.live_status import LiveStatus
from bot.errors import ForgeError
from bot.forge.types import ReviewComment
from bot.pulls.comments import Status
from bot.pulls.connection import Host
from bot.pulls.markers import section
from bot.pulls.slash_commands import HELP
from bot.pulls.trigger import Trigger
from bot.report.layout import count
from bot.run import Run, recorded
from bot.text.outbound import prose
from bot.work.journal import Journal
from bot.work.signals import shielded

MAX_PLAN = 30_000


def respond(host: Host, trigger: Trigger, journal: Journal, solved: Sequence[Run] | None) -> None:
    """`solved` is the solve stage's work, when this job only publishes."""
    github, status = host.link.github, _status(host, trigger)
    live = LiveStatus(status, journal, host.log_url) if status else None
    label, earlier = None, len(journal.runs)
    with journal.catching(place_of(trigger)):
        admitted = admit(host, trigger)
        if isinstance(admitted, Run):
            journal.add(admitted)
            return
        host.warm_up()
        label, comments = admitted.label, github.comments(trigger.number)
        if status and live:
            posted = github.review_comments(trigger.number) if status.thread else comments
            status.resume(posted, rerun=host.env.get("GITHUB_RUN_ATTEMPT", "1") != "1")
            live.begin()
        dispatcher = Dispatcher(host, admitted, comments, journal, live)
        if solved is None:
            dispatcher.dispatch()
        else:
            dispatcher.publish(solved)

    if status and live:
        # One push may concern several pull requests, and each is told only of its own runs.
        own = Journal(journal.redact, runs=journal.runs[earlier:])
        run = own.runs[-1]
        with shielded(run):
            live.end()
            try:
                if label:
                    github.remove_label(trigger.number, label)
            except ForgeError as error:
                run.notes.append(f"The label is still there. {error}")
            with recorded(run):
                status.show(_result(host, trigger, own), own.runs, own.result.outcome)


def _status(host: Host, trigger: Trigger) -> Status | None:
    if host.stage == "solve":
        return None
    comment = trigger.comment
    key = f"{host.env.get('GITHUB_RUN_ID', '')}-{comment.id if comment else trigger.kind}"
    thread = comment.thread if isinstance(comment, ReviewComment) else None
    status = Status(host.link, trigger.number, key, thread, trigger.cause)
    status.publishes = host.stage == "publish"
    return status


def _result(host: Host, trigger: Trigger, journal: Journal) -> str:
    run = journal.result
    run.note_delivery(log_url=host.log_url)
    if run.marks.help:
        return HELP
    if trigger.unasked:
        why = f"gpte did this unasked, because `pull_request.follow` lists `{trigger.unasked}`."
        run.notes = [*run.notes, why]
    if run.others:
        spent = report.money(journal.spend)
        steps = count(sum(bool(one.marks.step) for one in journal.runs), "step")
        run.notes = [*run.notes, f"gpte worked on {steps}, for {spent} in all."]
    if run.outcome == "planned":
        return f"{report.comment(run)}\n\n{section('plan', prose(run.summary)[:MAX_PLAN])}"
    return report.comment(run)
