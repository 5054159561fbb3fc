"""Git. Work is done on trees in the object store, so the user's checkout and index stay alone."""

from bot.workspace.git import GitCommand, GitTree
from bot.workspace.remote import PushRejected, Remote
from bot.workspace.repository import GPTE, Commit, Workspace, standing

__all__ = [
    "GPTE",
    "Commit",
    "GitCommand",
    "GitTree",
    "PushRejected",
    "Remote",
    "Workspace",
    "standing",
]
