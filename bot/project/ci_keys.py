"""The keys of a workflow that `init` reads or knows to be harmless. It lists every other one."""

import re
from collections.abc import Iterator

from bot.project.ci_jobs import CiJob, Table
from bot.project.manifest_formats import table

WORKFLOW_KEYS = "name run-name on permissions concurrency env defaults jobs"
JOB_KEYS = (
    "name permissions concurrency needs outputs if timeout-minutes continue-on-error "
    "runs-on container services strategy env defaults steps"
)
CALLER_KEYS = "name permissions concurrency needs if strategy uses with secrets"
STEP_KEYS = "name id timeout-minutes continue-on-error if env uses with run shell working-directory"
CHECKOUT_KEYS = "persist-credentials token show-progress clean filter path repository"
PLAIN_SHELL = re.compile(r"(ba)?sh( (-[euxo]+|pipefail|--noprofile|--norc))*( \{0\})?")


def unread_keys(job: CiJob) -> Iterator[str]:
    """Each as it is named to the user."""
    places = [
        ("the workflow's", job.workflow, WORKFLOW_KEYS),
        ("its", job.keys, JOB_KEYS),
        ("its caller's", job.caller, CALLER_KEYS),
        *(("a step's", step, STEP_KEYS) for step in job.steps),
    ]
    for whose, keys, known in places:
        yield from (f"{whose} `{key}`" for key in other_keys(keys, known))
    defaults = table(job.workflow, "defaults", "run") | table(job.keys, "defaults", "run")
    for step, _ in job.commands:
        shell = job.filled(str((defaults | step).get("shell", "bash")))
        if not PLAIN_SHELL.fullmatch(shell):
            yield f"the shell `{shell}`"


def other_keys(keys: Table, known: str) -> list[str]:
    return sorted(keys.keys() - known.split())
