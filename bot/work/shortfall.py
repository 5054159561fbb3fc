"""What a partial run left lacking, so that the run that takes its request up must answer for it."""

from collections.abc import Sequence

from bot.agent.placing import UNWRITTEN
from bot.report.commits import paths_in
from bot.run import Frozen, Run, Trailer
from bot.workspace import Commit, Workspace, standing

GAPS = (Trailer.MISSING, Trailer.HELD)

STOPPED = (None, "error", "over-budget")
"""The outcomes of a run that ended early. One that was killed has none."""


class Shortfall(Frozen):
    paths: tuple[str, ...]
    """The files whose change never landed or was held back. An empty path is an unnamed file."""
    since: str
    """The commit or tree that lacks them."""
    step: str | None = None
    """The key of the plan's step that the run worked on."""

    def open_paths(self, workspace: Workspace, base: str | None) -> list[str]:
        """Whoever has changed a file since is taken to have seen to it."""
        changed: list[str] = []
        if workspace.git.attempt("cat-file", "-e", self.since).returncode == 0:
            changed = workspace.changed(workspace.tree(self.since), workspace.tree(base))
        return [path for path in self.paths if path not in changed]


def left_by(run: Run, earlier: Shortfall | None) -> Shortfall | None:
    """With none of the work in place, the next try starts afresh and owes nothing."""
    if not (run.tree or run.done):  # It ended before it had a draft.
        return earlier
    paths = dict.fromkeys([*(gap.path for gap in run.missing), *(gap.path for gap in run.held)])
    if not (paths and run.tree and (run.patch or earlier)):
        return None
    return Shortfall(paths=tuple(paths), since=run.tree, step=run.marks.step)


def left_on(commits: Sequence[Commit]) -> list[Shortfall]:
    """What gpte's commits on a branch say that they lack. Other work may have come in between."""
    found: list[Shortfall] = []
    seen: set[str | None] = set()
    for commit in standing(commits):
        step = commit.trailer(Trailer.STEP)
        if not commit.began_as_gptes or len(commit.parents) != 1:
            continue
        if step and step in seen:
            continue  # A later try at the step has answered for this one.
        named = [path for key in GAPS for path in paths_in(commit.trailer(key))]
        # A deleted `.rej` file is named there only as a warning.
        paths = ["" if path == "?" else path for path in named if not path.endswith(".rej")]
        if step in seen:  # Nothing shows whether later work supplied a file that has no name.
            paths = [path for path in paths if path and path != UNWRITTEN.path]
        seen.add(step)
        if paths:
            found.append(Shortfall(paths=tuple(paths), since=commit.id, step=step))
    return found
