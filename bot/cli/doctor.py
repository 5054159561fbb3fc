"""`gpte doctor`: what would stop a run, and how to mend it."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import typer

from bot.cli.options import AsJson, Directory


def command(directory: Directory = Path(), as_json: AsJson = False) -> None:
    """Check the set-up, with a remedy for each problem. Spends nothing."""
    from bot.cli.doctor_checks import examine
    from bot.cli.keys import environment
    from bot.text.outbound import log
    from bot.work.equip import redactor
    from bot.workspace import Workspace

    def say(text: str) -> None:
        print(log(text), file=sys.stderr)

    workspace = Workspace.find(directory)
    root = workspace.root if workspace else directory.resolve()
    env = environment([directory, root], say)
    redact = redactor(env)
    rows = []
    for finding in examine(root, workspace, env, say):
        rows.append(row := {key: log(redact(text)) for key, text in asdict(finding).items()})
        if not as_json:
            print("{status:8} {name:9} {detail}".format(**row), flush=True)
            print(f"{'':18} {row['remedy']}\n" if row["remedy"] else "", end="")
    healthy = all(row["status"] != "problem" for row in rows)
    if as_json:
        print(json.dumps({"ok": healthy, "checks": rows}))
    raise typer.Exit(0 if healthy else 1)
