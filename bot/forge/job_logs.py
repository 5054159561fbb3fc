"""The CI jobs that failed on a commit, and what they printed around their errors."""

import re
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from bot.errors import ForgeError
from bot.forge.api import Api, Purpose
from bot.forge.downloads import DownloadFailed, fetch
from bot.forge.types import FailedJob, Json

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
    series: dict[tuple[str, str], list[Json]] = {}
    for run in api.pages(READ, f"{root}/actions/runs", "workflow_runs", head_sha=sha):
        workflow, event = (run.get("path") or "").partition("@")[0], run.get("event") or ""
        if event not in NOT_CI and not (workflow and workflow == own_workflow):
            series.setdefault((workflow, event), []).append(run)
    return [
        FailedJob(job["id"], _name(job), workflow)
        for (workflow, _), runs in series.items()
        for job in _still_red(api, root, runs)
    ]


def _still_red(api: Api, root: str, runs: Sequence[Json]) -> list[Json]:
    """Of one workflow's runs for one kind of event. A job's latest result is the one that counts.

    A workflow runs again on the same commit when a title is edited or a label is added.
    """
    # A run that is still going has no conclusion, but one of its jobs may have failed.
    read = [run["id"] for run in runs if run.get("conclusion") in (*FAILED, None)]
    green = max((run["id"] for run in runs if run.get("conclusion") == "success"), default=0)
    if read and green > min(read):
        read.append(green)
    red: list[Json] = []
    for id in sorted(read):
        jobs = api.pages(READ, f"{root}/actions/runs/{id}/jobs", "jobs")
        ended = [job for job in jobs if job.get("conclusion") in (*FAILED, "success")]
        red = [job for job in red if _name(job) not in map(_name, ended)]
        red += [job for job in ended if job["conclusion"] in FAILED]
    return red


def _name(job: Json) -> str:
    return str(job.get("name") or job["id"])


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
