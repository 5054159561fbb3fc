"""Which of the lines that GitHub sends with a review comment the model may see."""

from dataclasses import dataclass, replace
from functools import cached_property

from bot.config import Files
from bot.context import Scope
from bot.forge.types import ReviewComment
from bot.pulls.branches import Branch
from bot.text.secrets import holds_credential
from bot.workspace import Workspace

MAX_LINES = 30


@dataclass
class CommentedLines:
    """They are a file's contents, from both sides of the pull request, so its scope binds them."""

    workspace: Workspace
    branch: Branch
    files: Files

    def screened(self, comment: ReviewComment) -> ReviewComment:
        old, new = self._sides
        # An outdated comment may quote a credential that neither side has any more.
        is_secret = holds_credential(comment.diff_hunk.encode(errors="replace"))
        if is_secret or old.hidden(comment.path) or new.hidden(comment.path):
            return replace(comment, diff_hunk="")
        # A heading may quote too little of a secret for it to be masked. And what a renamed file
        # loses is from a file of another name, such as `.env` before it became a sample.
        left_out = ("@@",) if old.tree.entry(comment.path) else ("@@", "-")
        lines = [line for line in comment.diff_hunk.split("\n") if not line.startswith(left_out)]
        return replace(comment, diff_hunk="\n".join(lines[-MAX_LINES:]))

    @cached_property
    def _sides(self) -> tuple[Scope, Scope]:
        start, tree = self.branch.start, self.workspace.tree
        fork = start.before or start.origin or start.base
        return Scope(tree(fork), self.files), Scope(tree(start.base), self.files)
