"""`samples/` is what the first release wrote, and is never rewritten.

The model's replies in it are scripted. Only addresses and scratch folders were renamed.
"""

import json
from datetime import datetime
from itertools import count
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def upgraded(world):
    """The repository as the release left it.

    Issue 1 has pull request 2, with three commits of which the last was undone. Issue 3 has a plan
    whose first step is in pull request 4. 5 and 6 are refreshes. Issue 7 is solved in `run.json`.
    """
    github = world.github
    history = (SAMPLES / "github/history.fast-export").read_bytes()
    github.git.git("fast-import", "--quiet", "--force", stdin=history)
    text = (SAMPLES / "github/records.json").read_text(encoding="utf-8")
    records = json.loads(text.replace("https://github.example", github.url))
    github.issues = {issue["number"]: issue for issue in records["issues"]}
    github.comments = {comment["id"]: comment for comment in records["comments"]}
    github.reviews = {review["id"]: review for review in records["reviews"]}
    github.ids = count(2001)
    latest = max(issue["updated_at"] for issue in records["issues"])
    github.last_change = int(datetime.fromisoformat(latest).timestamp())
    return world
