"""The CI jobs that failed on a commit, and what they printed around their errors."""

import re
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from bot.errors import ForgeError
from bot.forge.api import Api, Purpose
from bot.forge.downloads import DownloadFailed, fetch
from bot.forge.types import FailedJob

READ = Purpose("read the Actions logs", "actions: read")
FAILED = ("failure", "timed_out")
NOT_CI = (
    "issues", "issue_comment", "pull_request_review", "pull_request_review_comment", "workflow_run",
)  # fmt: skip
"""Events that start gpte. GitHub files such a run under a commit, though it is no test of it."""
JOBS = 4
LINES = 120
LINE_LENGTH = 400
CHARACTERS = 8_000
"""For each job."""
PIECES = 128
"""How many of a download's last pieces are kept: about 8 MB."""

NOISE = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;?]*[A-Za-z]")


def failed_jobs(api: Api, root: str, sha: str, own_workflow: str) -> list[FailedJob]:
    """Never one of gpte's own, which fails whenever its outcome is bad."""
    failed = []
    for run in api.pages(READ, f"{root}/actions/runs", "workflow_runs", head_sha=sha):
        workflow = (run.get("path") or "").partition("@")[0]
        is_own = run.get("event") in NOT_CI or (workflow and workflow == own_workflow)
        # A run that is still going has no conclusion, but one of its jobs may have failed.
        if is_own or run.get("conclusion") not in (*FAILED, None):
            continue
        for job in api.pages(READ, f"{root}/actions/runs/{run['id']}/jobs", "jobs"):
            if job.get("conclusion") in FAILED:
                failed.append(FailedJob(job["id"], job.get("name") or str(job["id"]), workflow))
    return failed


def read(api: Api, root: str, jobs: Sequence[FailedJob]) -> str:
    """Logs only add context, so one that cannot be read is left out."""
    sections = []
    for job in jobs[:JOBS]:
        with suppress(ForgeError, DownloadFailed):
            log = _log(api, f"{root}/actions/jobs/{job.id}/logs")
            sections.append(f"Job: {job.name}\n{trim(log)}")
    return "\n\n".join(sections)


def trim(log: str) -> str:
    """The lines that lead up to each error. What follows the last one is the runner tidying up."""
    lines = [NOISE.sub("", line)[:LINE_LENGTH] for line in log.splitlines()]
    errors = [number for number, line in enumerate(lines) if line.startswith("##[error]")]
    kept: list[str] = []
    shown = 0
    for error in errors or [len(lines) - 1]:
        start = max(shown, error + 1 - LINES)
        if start > shown:
            kept.append("...")
        kept += lines[start : error + 1]
        shown = error + 1
    return "\n".join(kept)[-CHARACTERS:]


def _log(api: Api, path: str) -> str:
    answer = api.download(READ, path)
    if location := answer.headers.get("location"):
        # The storage host differs between installations, so the API's word for it is taken.
        tail = deque(fetch(location, allowed=lambda url: url == location), PIECES)
        return b"".join(tail).decode(errors="replace")
    return str(answer.data)
