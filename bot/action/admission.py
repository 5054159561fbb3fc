"""Who may start a run, and whether this trigger does."""

from dataclasses import replace

from bot.config import Config
from bot.errors import ConfigError, GitError
from bot.forge.types import Issue, Labelling, User
from bot.models.choose import secrets
from bot.pulls.admissible import has_a_say
from bot.pulls.connection import Host
from bot.pulls.slash_commands import parse_command
from bot.pulls.trigger import Trigger
from bot.run import Outcome, Run, Task


def admit(host: Host, trigger: Trigger) -> Trigger | Run:
    """The trigger with its subject, or the run that says why there is none."""
    if trigger.unasked:
        return trigger  # `follow` has admitted it.
    if trigger.kind == "issue":
        return _waiting_issue(host, trigger)
    if trigger.label and trigger.label.lower() != _label(host, trigger.label).lower():
        return _dismissed("ignored", "That label is not gpte's.")
    if not (trigger.actor and may_trigger(host, trigger.actor)):
        return _dismissed(
            "refused",
            "Only people with write permission, and bots in `allow.bots`, can start gpte.",
        )
    if trigger.from_fork and not secrets(host.env):
        return _dismissed(
            "ignored", "Reviews of a fork get no secrets. Comment in the conversation instead."
        )
    if trigger.kind == "inline" and not _speaks_for_review(host, trigger):
        return _dismissed("ignored", "Another event of the same review starts the run.")
    return trigger


def _label(host: Host, fallback: str) -> str:
    """If the config cannot be read, the run goes on far enough to say so in a comment."""
    try:
        return host.config.label
    except (ConfigError, GitError):
        return fallback


def _waiting_issue(host: Host, trigger: Trigger) -> Trigger | Run:
    issue = host.link.github.issue(trigger.number)
    if issue.is_pull:
        raise ConfigError("The `issue` input names a pull request.", "Comment `/gpte` on it.")
    if not has_label(issue, host.config.label):
        if trigger.actor and may_trigger(host, trigger.actor):
            return replace(trigger, subject=issue)
        return _dismissed("refused" if trigger.actor else "ignored", "The issue has no gpte label.")
    labelling = approval(host, issue)
    if not labelling:
        return _dismissed(
            "refused", "A writer did not label the issue, or it was edited since. Label it again."
        )
    label = host.config.label
    return replace(trigger, subject=issue, actor=labelling.actor, at=labelling.at, label=label)


def _speaks_for_review(host: Host, trigger: Trigger) -> bool:
    """A review fires one event for itself and one for each comment, and only one may run.

    That is the review's own if its body has a command, and else its first comment's that has.
    """
    github = host.link.github
    if not (trigger.review and trigger.comment):
        return True
    for review in github.reviews(trigger.number):
        if review.id == trigger.review and parse_command(review.body):
            return False
    return not any(
        comment.review == trigger.review
        and comment.id < trigger.comment.id
        and parse_command(comment.body)
        for comment in github.review_comments(trigger.number)
    )


def _dismissed(outcome: Outcome, why: str) -> Run:
    return Run(task=Task(prompt=""), outcome=outcome, notes=[why])


def may_trigger(host: Host, user: User) -> bool:
    """A person needs no config, so that they can be told when it is broken."""
    return has_a_say(host.link, host.config if user.is_bot else Config(), user)


def has_label(issue: Issue, label: str) -> bool:
    return label.lower() in (name.lower() for name in issue.labels)


def approval(host: Host, issue: Issue) -> Labelling | None:
    """The labelling of a waiting issue, if a writer did it and the text has not changed since."""
    github = host.link.github
    labelling = github.labelling(issue.number, host.config.label)
    if not labelling or not may_trigger(host, labelling.actor):
        return None
    return None if github.edited_since(issue.number, labelling.at) else labelling


def waiting_issues(host: Host) -> list[int]:
    issues = host.link.github.labelled_issues(host.config.label)
    return sorted(issue.number for issue in issues if approval(host, issue))
