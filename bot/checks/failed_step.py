"""Says whose fault it is when locking, `setup`, an install or `generate` fails."""

import re
from collections.abc import Callable

from bot.checks.measurement import Measured
from bot.checks.tree_runner import TreeRunner
from bot.checks.verdict import Judgement
from bot.report import layout
from bot.run import Check
from bot.sandbox.allowlist import refused_hosts
from bot.text.outbound import code

OFFLINE = (
    "without the network, which a stranger's code never gets. "
    "Only dependencies that an earlier step installed can be tested."
)
WITHHELD = (
    "without the network, which a private repository's edited manifests do not get. List the "
    "package registry under `sandbox.hosts`, or set `sandbox.network`."
)
NO_CONNECTION = re.compile(
    r"(?i)Could(n't| not) (resolve (host|proxy)|connect to server)|failure in name resolution"
    r"|\b(ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH)\b|dial tcp|dns error|tcp connect error"
    r"|Failed to establish a new connection"
)
"""How package managers say that they got no answer at all."""
CROSS_DEVICE = re.compile(r"cross-device link")
LIST_THE_HOST = "If it needs that host, list it under `sandbox.hosts` and run again."
MAX_SHOWN = 200


def judge_failure(
    runner: TreeRunner,
    step: str,
    result: Measured,
    works_without: Callable[[], bool],
    *,
    fetches: bool = True,
) -> Judgement:
    """`works_without` tries the same step on the base branch.

    With `fetches`, the step had changed dependencies to get.
    """
    cause = failure_cause(step, result.check)
    if step != "generate" and (reason := without_network(runner, cause)):
        return Judgement("untested", reason)
    is_configured = step in ("setup", "generate")
    # The base branch may work only because it has nothing to fetch.
    if fetches and refused_hosts(result.output):
        return Judgement(
            "untested",
            f"{cause}, so the changed dependencies were not installed. If they come from there, "
            "list that host and run again.",
        )
    if fetches and NO_CONNECTION.search(result.output):
        return Judgement(
            "untested",
            f"{cause}. It could not reach a server, so the changed dependencies were not "
            "installed. Check the address and the runner's network, and run again.",
        )
    if fetches and CROSS_DEVICE.search(result.output):
        return Judgement(
            "untested",
            f"{cause}, so the changed dependencies were not installed. The sandbox allows no hard "
            "link from its home folder into the project. Have the tool copy its files, as Yarn "
            "does with `nodeLinker: node-modules`.",
        )
    if (is_configured or not result.missing) and works_without():
        return Judgement("failing", f"{cause} with this change.", blamed=("setup",))
    if is_configured:
        remedy = LIST_THE_HOST if refused_hosts(result.output) else f"Mend `{step}`."
        return Judgement("untested", f"{cause}, as it does without this change. {remedy}")
    remedy = (
        "Install the tool in an earlier step."
        if result.missing
        else "Its output says why. A registry's settings can be passed with `sandbox.env`."
    )
    return Judgement(
        "untested", f"{cause}, so the changed dependencies were not installed. {remedy}"
    )


def failure_cause(step: str, check: Check) -> str:
    how = "timed out" if check.status == "timeout" else "failed"
    if hosts := refused_hosts(check.output):
        how += f" (`sandbox.hosts` refused {layout.names(hosts, 3)})"
    return f"The {step} command, {code(check.command[:MAX_SHOWN])}, {how}"


def without_network(runner: TreeRunner, cause: str) -> str:
    """Empty if installs have the network."""
    if runner.task.offline:
        return f"{cause} {OFFLINE}"
    return f"{cause} {WITHHELD}" if runner.withholds_network else ""
