"""Git. Work is done on trees in the object store, so the user's checkout and index stay alone."""

from bot.workspace.remote import PushRejected, Remote
from bot.workspace.repository import GPTE, Commit, Workspace, standing
from bot.workspace.trees import GitTree

__all__ = ["GPTE", "Commit", "GitTree", "PushRejected", "Remote", "Workspace", "standing"]
