"""Who asked for what, and where on GitHub."""

from dataclasses import dataclass, field
from typing import Literal

from bot.forge.types import Comment, FailedJob, Issue, Repository, User
from bot.pulls.slash_commands import Command


@dataclass(frozen=True)
class Trigger:
    kind: Literal["label", "comment", "inline", "review", "issue", "tasks", "commit"]
    """`issue` and `tasks` come from a schedule or a dispatch, and `commit` from CI or a push."""
    repository: Repository | None = None
    number: int = 0
    actor: User | None = None
    subject: Issue | None = None
    """The issue or pull request, with its text as it stood at the trigger."""
    at: str | None = None
    label: str | None = None
    command: Command = field(default_factory=Command)
    comment: Comment | None = None
    review: int | None = None
    task: str | None = None
    from_fork: bool = False
    """Known only for review events, which then have no secrets and a read-only token."""
    unasked: Literal["ci", "reviews", "conflicts"] | None = None
    """Nobody gave a command, so this must be listed in `pull_request.follow`."""
    branch: str = ""
    """The branch that CI failed on, or that was pushed to."""
    commit: str = ""
    """The commit that CI failed on."""
    failed: tuple[FailedJob, ...] = ()
    cause: str = ""
    """Names what gpte reacts to, so that it reacts once."""
    opened_at: str | None = None
    """With no person's request to go by, issues count as they were when the pull request opened."""
