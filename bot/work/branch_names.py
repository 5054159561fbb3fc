"""The names of gpte's branches, on GitHub and on a person's machine.

gpte knows its own open pull requests by these names, and `examples/workflows/follow.yml` filters
by the folder, so a change here must reach both.
"""

import re

FOLDER = "gpte"
"""git cannot make a branch in this folder while another branch has the folder's name."""
ISSUE = f"{FOLDER}/issue-"


def for_issue(number: int) -> str:
    return f"{ISSUE}{number}"


def for_task(name: str) -> str:
    return f"{FOLDER}/task-{name}"


def for_topic(topic: str) -> str:
    """From the first words of any text."""
    words = re.findall("[a-z0-9]+", topic.lower())[:6]
    return f"{FOLDER}/{'-'.join(words)[:48].strip('-') or 'change'}"


def is_own(branch: str) -> bool:
    return branch.startswith(f"{FOLDER}/")


def issue_of(branch: str) -> int | None:
    found = re.fullmatch(rf"{re.escape(ISSUE)}(\d+)", branch)
    return int(found[1]) if found else None
