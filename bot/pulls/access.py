"""Who may start a run."""

from bot.forge.types import Issue, Labelling, User
from bot.pulls.host import Host


def may_trigger(host: Host, user: User) -> bool:
    """Asks the permission API: an author's association says nothing about what they may do."""
    if user.is_bot:
        listed = {login.lower().removesuffix("[bot]") for login in host.config.allow.bots}
        return user.login.lower().removesuffix("[bot]") in listed
    return host.link.github.can_write(user.login)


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
