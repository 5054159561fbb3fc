"""What is delivered is the tree that was tested. If it has to change, it is tested again."""

import re
from dataclasses import replace

from bot.agent import Start, Tools, verify
from bot.agent.guard import hold_back
from bot.errors import GitError
from bot.run import Evidence, Run
from bot.text.outbound import code
from bot.work.secret_patches import mark_secret_patches
from bot.workspace import GitTree, Workspace


def recorded_tree(run: Run, workspace: Workspace) -> GitTree:
    """The run's tree, made again from its patch, since the record may be another job's."""
    if run.base and not is_object_id(run.base):
        raise GitError("The run record names no base commit.", "Run the task again.")
    tree = workspace.apply(workspace.tree(run.base), run.patch)
    measured = run.evidence.tree if run.evidence else run.tree
    if not tree.id == run.tree == measured:
        raise GitError(
            "The run record's patch does not give the tree that was tested, so nothing was pushed.",
            "Run the task again, and pass its record on unchanged.",
        )
    return tree


def tree_to_deliver(run: Run, start: Start, tools: Tools, *, recheck: bool = False) -> GitTree:
    """The run's change on top of `start`. The run is brought up to date with what that took."""
    workspace = tools.workspace
    tree = recorded_tree(run, workspace)
    base, onto = workspace.tree(run.base), workspace.tree(start.base)
    moved = onto.id != base.id
    if moved:
        tree, conflicts = workspace.merge(base, onto, tree)
        if conflicts:
            raise GitError(
                f"The code changed during the run, and now conflicts in {code(conflicts[0])}.",
                "Apply the patch by hand with `git apply --3way`, or ask again.",
            )
        if tree.id == onto.id:  # An earlier try has delivered it, or a person has.
            if tree.id != run.tree:
                _withdraw_pass(run)
            return tree
        run.notes.append("The code changed during the run, so the change was rebased.")
    _, held = hold_back(tools, onto, tree)
    if moved or held or recheck:
        earlier = run.evidence
        verify(run, replace(start, draft=tree.id), tools)
        mark_secret_patches(run, tools)
        is_untested = not run.evidence or run.evidence.verdict == "untested"
        if earlier and earlier.verdict == "failing" and is_untested:
            run.notes.append(f"The change was failing when it was last tested. {earlier.reason}")
        return recorded_tree(run, workspace)
    return tree


def _withdraw_pass(run: Run) -> None:
    if run.evidence and run.evidence.verdict == "passed":
        reason = "The branch already has this change, along with others that this run did not test."
        run.evidence = Evidence(verdict="untested", reason=reason, tree=run.evidence.tree)
    if run.outcome == "passed":
        run.outcome = "untested"


def has_unrun_commands(run: Run, tools: Tools) -> bool:
    """Whether the config or a flag now names a command that the run's evidence lacks."""
    parts = run.evidence.parts if run.evidence else ()
    checks = [check for part in parts for check in (part.setup, part.format, part.lint, part.after)]
    return not {check.command for check in checks if check}.issuperset(tools.config.commands)


def is_object_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40,64}", text))
