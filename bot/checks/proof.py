"""Whether the changed tests fail without the rest of the change."""

from collections.abc import Sequence

from bot.checks.change import FileChange, split_tests
from bot.checks.tally import is_whole_file
from bot.project.paths import is_test
from bot.run import Check
from bot.tree import File
from bot.workspace import GitTree, Workspace


def tests_alone(
    workspace: Workspace, before: GitTree, after: GitTree, change: Sequence[FileChange]
) -> GitTree | None:
    """None if the change adds nothing to the tests, or holds nothing else."""
    files = [edit for edit in change if is_test(edit.path)]
    inline = {}
    for edit in change:
        old, new = (split_tests(edit.path, text or "") for text in (edit.old, edit.new))
        if not is_test(edit.path) and edit.old and new[1] and new[1] != old[1]:
            inline[edit.path] = File(f"{old[0].rstrip()}\n\n{new[1]}".encode())
    if not inline and all(edit.new is None for edit in files):
        return None
    alone = workspace.change(workspace.take(before, after, [edit.path for edit in files]), inline)
    return None if alone.id == after.id else alone


def proof(before: Check | None, alone: Check, after: Check) -> tuple[bool | None, tuple[str, ...]]:
    """Whether the change is proven, and by which tests."""
    if alone.status in ("passed", "not-run"):
        return (False if alone.status == "passed" else None), ()
    if not alone.failures:
        # Without names, only a base that was not red makes the failure the new tests' own.
        return (
            None if before and before.status == alone.status and not before.failures else True
        ), ()
    known = {*(before.failures if before else ()), *after.failures}
    if new := [name for name in alone.failures if name not in known]:
        return True, tuple(name for name in new if not is_whole_file(name))
    mended = set(alone.failures) - set(after.failures)
    return (None if mended else False), ()
