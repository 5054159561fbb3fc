"""Gets a changed tree ready to be checked, and says whose fault it is if that fails."""

import re
from dataclasses import dataclass, field

from bot.checks.tree_runner import TreeRunner
from bot.checks.verdict import Judgement
from bot.project.manifests import is_manifest
from bot.run import Check
from bot.text.outbound import code
from bot.workspace import GitTree

_NEEDS_NETWORK = re.compile(
    r"(?i)resolv|resolution|network|offline|ENOT(FOUND|CACHED)|EAI_AGAIN|connect|dial tcp"
    r"|no matching distribution"
)


@dataclass(frozen=True)
class Prepared:
    tree: GitTree
    """The tree to check and to deliver."""
    setup: Check | None = None
    ready: bool = True
    """Whether the other commands can run."""
    judgement: Judgement = field(default_factory=Judgement)
    """The verdict is never better than this, whatever the tests say."""


def prepare(runner: TreeRunner, tree: GitTree, origin: GitTree, *, by_model: bool) -> Prepared:
    """`origin` is the base branch. With `by_model`, a model chose the commands."""
    setup = runner.set_up(tree)
    if not setup:
        return Prepared(tree)
    if setup.green:
        return Prepared(tree, setup.check)
    withheld = runner.withholds_network
    if by_model:
        runner.forget_setup()  # Any file of the next attempt may be what mends it.
    first_manifest = _has_manifest(tree) and not _has_manifest(origin)
    ours = by_model or (first_manifest and setup.check.status == "failed")
    ours = ours or runner.was_ready(origin)
    judgement = _judge(setup.check, ours=ours, offline=runner.task.offline, withheld=withheld)
    return Prepared(tree, setup.check, ready=False, judgement=judgement)


def _has_manifest(tree: GitTree) -> bool:
    return any(map(is_manifest, tree.paths()))


def _judge(setup: Check, *, ours: bool, offline: bool, withheld: bool) -> Judgement:
    how = "timed out" if setup.status == "timeout" else "failed"
    cause = f"The setup command, {code(setup.command)}, {how}"
    if (offline or withheld) and _NEEDS_NETWORK.search(setup.output):
        if offline:
            why = "a stranger's code never gets. Install the dependencies in an earlier step."
        else:
            why = "a private repository's edited manifests get only with `sandbox.network`."
        return Judgement("untested", f"{cause} without the network, which {why}")
    if ours:
        return Judgement("failing", f"{cause} with this change.", blamed=("setup",))
    return Judgement("untested", f"{cause}, as it does without this change. Mend `setup`.")
