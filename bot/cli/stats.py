"""`gpte stats`: what gpte's pull requests cost, and how they ended."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

from bot.cli.options import AsJson, Directory
from bot.errors import ConfigError
from bot.pulls import markers
from bot.pulls.comments import total_spent
from bot.pulls.connection import connect
from bot.report.pull_stats import PullRecord, Stats, as_data, as_text
from bot.work import branch_names
from bot.workspace import Workspace


def command(directory: Directory = Path(), as_json: AsJson = False) -> None:

    workspace = Workspace.find(directory)
    if not workspace:
        cause = f"{directory.resolve()} is not in a git repository."
        raise ConfigError(cause, "Run this in a clone, or name one with -C.")
    link = connect(workspace, os.environ)
    pulls = [
        pull
        for pull in link.github.pulls()
        if pull.is_from(link.repository)
        and branch_names.is_own(pull.head_ref)
        and markers.read_section("description", pull.body) is not None
    ]
    records = []
    for done, pull in enumerate(pulls, 1):
        if sys.stderr.isatty():
            print(f"Reading {done} of {len(pulls)}", end="\r", file=sys.stderr)
        # Here the token is a person's, so the account that gpte writes as is not the viewer.
        as_author = replace(link, logins=link.logins | {pull.author.login})
        reactions, spend = link.github.reactions(pull.number), total_spent(as_author, pull)
        records.append(
            PullRecord(pull.number, pull.state, pull.created_at, pull.merged_at, reactions, spend)
        )
    stats = Stats(records)
    print(json.dumps(as_data(stats)) if as_json else as_text(stats))
