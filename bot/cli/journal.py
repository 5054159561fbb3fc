"""What `--continue` needs to know besides what git has."""

from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Literal

from bot.errors import ConfigError
from bot.run import Frozen, Outcome

FILE = "journal.json"


class Work(Frozen):
    """One request, over as many runs as it takes."""

    prompt: str
    title: str = ""
    background: str = ""
    issue: int | None = None
    branch: str | None = None
    """None if the work goes into the work tree."""
    pr: bool = False
    fork: str | None = None
    """The commit or tree that the work started from."""
    plan: str | None = None
    """The name of its plan's file in the store."""
    outcome: Outcome | None = None
    """Of the last run; None if that was killed."""
    question: str = ""
    wants_plan: bool = False
    task: str | None = None
    """This and the rest are flags that hold until they are given again."""
    model: str | None = None
    test: str | None = None
    images: tuple[Path, ...] = ()


class Journal(Frozen):
    version: Literal[1] = 1
    last: Work | None = None
    planned: Work | None = None
    """The latest work with a plan, which other runs in between do not displace."""


def read_journal(store: Path) -> Journal:
    path = store / FILE
    try:
        return Journal.model_validate_json(path.read_bytes()) if path.exists() else Journal()
    except ValueError as error:
        cause = f"{path} is damaged, or was written by a newer gpte."
        raise ConfigError(cause, "Upgrade gpte, or delete the file and start afresh.") from error


def last_used(store: Path) -> float:
    return (store / FILE).stat().st_mtime if (store / FILE).exists() else 0


def remember(store: Path, work: Work) -> None:
    planned = work if work.plan else read_journal(store).planned
    save(store / FILE, Journal(last=work, planned=planned).model_dump_json(indent=1))


def save(path: Path, text: str) -> None:
    """All of the text or none of it, even if the process is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
    Path(draft.name).replace(path)
