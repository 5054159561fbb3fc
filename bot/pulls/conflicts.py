"""A pull request's conflict with its base branch, and the merge commit that ends it.

git merges what it can. The model's patch is only the resolution, so the base branch's own changes,
even to files that gpte may not touch, come through untouched.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from bot.agent import Start, Tools
from bot.agent.check import conflicts_in
from bot.agent.guard import hold_back
from bot.agent.prompts import join, tagged
from bot.context import Scope
from bot.errors import GitError
from bot.project.dependency_changes import dependency_changes
from bot.project.manifests import is_lock_file
from bot.project.package_managers import can_relock
from bot.pulls.branches import Branch
from bot.pulls.connection import Host
from bot.pulls.push import commit_to
from bot.report.layout import clip, name, names
from bot.run import FINISHED, Marks, Run, Task
from bot.text.decoding import as_text
from bot.tree import EXECUTABLE, REGULAR, File
from bot.work import orchestrator
from bot.work.orchestrator import Session
from bot.work.tested_tree import is_object_id, recorded_tree
from bot.workspace import GitTree

GITS_OPENING = re.compile(rb"(?m)^<{7} [0-9a-f]{40,64}")
GITS_CLOSING = re.compile(rb"(?m)^>{7} [0-9a-f]{40,64}")
OURS = b"<<<<<<< this pull request"
THEIRS = b">>>>>>> the base branch"
REGION = re.compile(rb"(?ms)^%b.*?^%b" % (OURS, THEIRS))
MAX_SHOWN = 20_000


@dataclass(frozen=True)
class Conflict:
    paths: tuple[str, ...]
    draft: GitTree
    """git's merge, with markers in every file that the model must resolve."""
    settled: GitTree
    """The same, with the conflicted files as the pull request has them."""
    obstacle: str
    """Why only a person can make this merge. Empty if gpte can."""

    def sides(self, tools: Tools) -> str:
        """Both sides of each conflict, for a model that has not been asked to merge."""
        parts = []
        for path, data in Scope(self.draft, tools.config.files).read(self.paths):
            parts.append(f"{path}\n" + as_text(b"\n...\n".join(REGION.findall(data))))
        return tagged("conflicts-with-the-base-branch", clip(join(*parts), MAX_SHOWN))

    def note(self, base: str) -> str:
        remedy = "Comment `/gpte fix` for a tested merge commit."
        if self.obstacle:
            remedy = f"Merge it by hand: {self.obstacle}."
        return f"This pull request conflicts with {name(base)} in {names(self.paths)}. {remedy}"


def find_conflict(tools: Tools, tip: str, base_tip: str) -> Conflict | None:
    workspace = tools.workspace
    fork = workspace.merge_base(tip, base_tip)
    if fork in (None, tip, base_tip):
        return None
    ours, theirs = workspace.tree(tip), workspace.tree(base_tip)
    merged, paths = workspace.merge(workspace.tree(fork), ours, theirs)
    if not paths:
        return None
    scope = Scope(theirs, tools.config.files).at(merged)
    locks = [path for path in paths if is_lock_file(path)]
    forked = workspace.tree(fork)
    asked = dependency_changes(forked, ours, workspace.changed(forked, ours))
    # No manifest asks for these versions, so a lock that is made again would drop them.
    only_locked = {change.paths[0] for change in asked if all(map(is_lock_file, change.paths))}
    obstacles = []
    for path in locks:
        if not can_relock(theirs, path):
            obstacles.append(f"gpte cannot make {name(path)} again")
        elif path in only_locked:
            obstacles.append(f"making {name(path)} again would undo this pull request's versions")
    marked = {}
    for path in paths:
        entry = merged.entry(path)
        if path in locks or not entry:
            continue
        if entry.mode not in (REGULAR, EXECUTABLE) or b"\0" in merged.read(path):
            obstacles.append(f"{name(path)} is not a text file")
        elif ours.entry(path) and theirs.entry(path) and not GITS_OPENING.search(merged.read(path)):
            obstacles.append(f"git cannot merge {name(path)} line by line")
        elif scope.hidden(path):
            obstacles.append(f"the model may not see {name(path)}")
        else:
            marked[path] = File(_marked(merged.read(path), bool(ours.entry(path))), entry.mode)
    draft = workspace.take(workspace.change(merged, marked), theirs, locks)
    settled = workspace.take(merged, ours, paths)
    obstacles += [f"{name(h.path)}: {h.reason}" for h in hold_back(tools, settled, draft)[1]]
    return Conflict(tuple(paths), draft, settled, obstacles[0] if obstacles else "")


def _marked(data: bytes, is_ours: bool) -> bytes:
    """The file with markers that name the sides.

    git leaves none where one side deleted or moved the file, which would pass for resolved.
    """
    data, found = GITS_OPENING.subn(OURS, data)
    if found:
        return GITS_CLOSING.sub(THEIRS, data)
    whole, gone = data.removesuffix(b"\n"), b"(This side deleted or moved the file.)"
    ours, theirs = (whole, gone) if is_ours else (gone, whole)
    return b"\n".join([OURS, ours, b"=======", theirs, THEIRS, b""])


def solve_merge(task: Task, session: Session, branch: Branch, conflict: Conflict) -> Run:
    """A run whose tree is the tested merge, and whose patch leads there from the branch's tip."""
    workspace = session.tools.workspace
    start = Start(conflict.settled.id, before=branch.base_tip, draft=conflict.draft.id)
    run = orchestrator.solve(task, session, replace(start, recheck=True))
    run.mark(Marks(merge=branch.base_tip))
    run.base = branch.tip
    run.title = run.title or f"Merge {branch.base} into {branch.name}"
    if run.tree:
        run.patch = workspace.diff(workspace.tree(branch.tip), workspace.tree(run.tree))
    if run.outcome == "unchanged":  # Every conflict went the pull request's way.
        run.outcome = run.evidence.verdict if run.evidence else "untested"
    return run


def push_merge(host: Host, run: Run, find: Callable[[], Branch], tools: Tools) -> Branch:
    """Like `push`, but a merge is never rebased, and never pushed in part."""
    branch, workspace, merged = find(), tools.workspace, run.marks.merge or ""
    for commit in branch.commits:
        if commit.parents == (run.base, merged):  # An earlier try has pushed it.
            run.note_delivery(branch=branch.name, commit=commit.id)
            return branch
    if not (branch.remote and branch.tip and branch.tip == run.base):
        raise GitError(
            "The pull request moved or was closed during the run, so the merge was not pushed.",
            "Comment `/gpte fix` to merge again.",
        )
    # The record may be another job's, so the merge is worked out again and compared.
    conflict = None
    if is_object_id(merged) and workspace.merge_base(merged, branch.base_tip) == merged:
        conflict = find_conflict(tools, branch.tip, merged)
    if not conflict:
        cause = f"The commit that was merged is not on {name(branch.base)}."
        raise GitError(cause, "Comment `/gpte fix` to merge again.")
    tree = recorded_tree(run, workspace) if run.tree else conflict.draft
    if not _is_resolved(conflict, tree, run, tools):
        cause = "The merge was not pushed, because not every conflict was resolved."
        if run.outcome in FINISHED:  # A green verdict must not head a merge that never arrived.
            raise GitError(cause, "Comment `/gpte fix` to try again, or merge by hand.")
        run.notes.append(cause)
        return branch
    branch = replace(branch, parents=(branch.tip, merged))
    run.note_delivery(branch=branch.name, commit=commit_to(host, run, branch, tree, tools))
    run.notes.append(f"gpte merged {name(branch.base)}, and resolved {names(conflict.paths)}.")
    if locks := [path for path in conflict.paths if is_lock_file(path)]:
        run.notes.append(
            f"The merge started from {name(branch.base)}'s {names(locks)}. A version that this "
            "pull request had changed only there is gone, so lock it again if you still need it."
        )
    return branch


def _is_resolved(conflict: Conflict, tree: GitTree, run: Run, tools: Tools) -> bool:
    """A conflicted file that was held back would keep one side, and drop the other unseen."""
    if not run.tree or conflict.obstacle or any(held.path in conflict.paths for held in run.held):
        return False
    if hold_back(tools, conflict.settled, tree)[1]:
        return False
    # A lock file that is still the base branch's may be one that could not be made again.
    remade = tools.workspace.changed(conflict.draft, tree)
    stale = any(is_lock_file(path) and path not in remade for path in conflict.paths)
    if stale and not (run.evidence and run.evidence.verdict == "passed"):
        return False
    return not conflicts_in(tools.workspace, conflict.settled, conflict.draft, tree)
