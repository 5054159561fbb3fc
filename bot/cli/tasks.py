"""`gpte tasks`: the scheduled tasks and the waiting issues."""

import json
import os
import sys
from pathlib import Path

from bot.action.admission import waiting_issues
from bot.cli.options import AsJson, Directory
from bot.pulls.connection import Host, connect
from bot.work.checkout import config_in_checkout
from bot.workspace import Workspace

MAX_JOBS = 256
"""The most that a job matrix may have."""


def command(directory: Directory = Path(), as_json: AsJson = False) -> None:

    def say(text: str) -> None:
        print(text, file=sys.stderr)

    workspace = Workspace.find(directory)
    if workspace and (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN")):
        host = Host(connect(workspace, os.environ), os.environ, say)
        config, issues = host.config, waiting_issues(host)
    else:
        config, issues = config_in_checkout(workspace.root if workspace else directory), []
        say("Issues are not listed: that needs a clone, and GITHUB_TOKEN.")

    jobs: list[dict[str, object]] = [{"task": name} for name in config.tasks]
    jobs += [{"issue": number} for number in issues]
    if len(jobs) > MAX_JOBS:
        say(f"Only the first {MAX_JOBS} of {len(jobs)} are listed. The rest wait for the next run.")
    if as_json:
        print(json.dumps({"include": jobs[:MAX_JOBS]}))
    else:
        lines = [f"{kind} {name}" for job in jobs[:MAX_JOBS] for kind, name in job.items()]
        print("\n".join(lines) or "No tasks, and no waiting issues.")
