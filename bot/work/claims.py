"""The failing tests that earlier runs meant to mend, which a later run must not excuse."""

from collections.abc import Sequence

from bot.report.commits import paths_in
from bot.run import Trailer
from bot.workspace import Commit, standing


def claimed_on(commits: Sequence[Commit], *, undoing: bool = False) -> tuple[str, ...]:
    """A claim goes with the commit that made it, and an undo reverts gpte's last."""
    own = [c for c in standing(commits) if c.began_as_gptes]
    if undoing:
        own = [c for c in own if not c.only_merges][1:]
    names = (name for commit in own for name in paths_in(commit.trailer(Trailer.MENDS)))
    return tuple(dict.fromkeys(names))
