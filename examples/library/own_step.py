"""A step that wants a changelog entry with every change.

python own_step.py FOLDER REQUEST PROGRAM [ARGUMENT ...]
"""

import sys
from pathlib import Path

from own_model import Program

import bot


def changelog(run: bot.Run) -> list[str]:
    return [] if b"+++ b/CHANGELOG.md" in run.patch else ["Add a line to CHANGELOG.md."]


if __name__ == "__main__":
    run = bot.solve(sys.argv[2], Path(sys.argv[1]), model=Program(sys.argv[3:]), steps=[changelog])
    print(run.outcome, run.patch.decode(), *run.objections, sep="\n")
