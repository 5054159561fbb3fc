"""Where `gpte run` left off: what `--continue` needs to know besides what git has."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from bot.disk import write_whole
from bot.errors import ConfigError
from bot.run import Frozen, Outcome, Spend
from bot.text.secrets import Redactor
from bot.work.shortfall import Shortfall

FILE = "journal.json"
KEPT_OF_A_TASK = {"title", "background", "issue", "private"}
"""What the bookmark holds for `--continue`, besides the prompt."""


class Bookmark(Frozen):
    """One request, over as many runs as it takes."""

    prompt: str
    title: str = ""
    background: str = ""
    issue: int | None = None
    private: bool = False
    branch: str | None = None
    """None if the work goes into the work tree."""
    pr: bool = False
    fork: str | None = None
    """The commit or tree that the work started from."""
    mends: tuple[str, ...] = ()
    """The failing tests that work in the work tree is meant to mend."""
    pushed_from: str | None = None
    """The commit that the work's branch on GitHub was made from."""
    unbooked: dict[str, Spend] = Field(default_factory=dict)
    """By run id: the costs that wait for the work's pull request to open."""
    plan: str | None = None
    """The name of its plan's file in the store."""
    outcome: Outcome | None = None
    """Of the last run; None if that was killed, or if its model was cut short."""
    shortfall: Shortfall | None = None
    set_aside: tuple[Shortfall, ...] = ()
    """Of the earlier requests in this work, which a further one has taken the place of."""
    undelivered: str | None = None
    """The name of the record whose change could not be delivered."""
    question: str = ""
    masked: bool = False
    """Whether a run hid a secret, so that a mask in the saved texts or the plan may be one."""
    wants_plan: bool = False
    task: str | None = None
    """This and the rest are flags that hold until they are given again."""
    model: str | None = None
    test: str | None = None
    images: tuple[Path, ...] = ()


class Bookmarks(Frozen):
    version: Literal[1] = 1
    last: Bookmark | None = None
    planned: Bookmark | None = None
    """The latest work with a plan, which other runs in between do not displace."""


def read_bookmarks(store: Path) -> Bookmarks:
    path = store / FILE
    try:
        return Bookmarks.model_validate_json(path.read_bytes()) if path.exists() else Bookmarks()
    except ValueError as error:
        cause = f"{path} is damaged, or was written by a newer gpte."
        raise ConfigError(cause, "Upgrade gpte, or delete the file and start afresh.") from error


def last_used(store: Path) -> float:
    return (store / FILE).stat().st_mtime if (store / FILE).exists() else 0


def remember(store: Path, bookmark: Bookmark, redact: Redactor) -> None:
    texts = bookmark.model_dump(include={"prompt", "background", "test"}, exclude_none=True)
    texts = {key: redact(text) for key, text in texts.items()}
    masked = bookmark.masked or bool(redact.masked)
    bookmark = bookmark.model_copy(update={**texts, "masked": masked})
    planned = bookmark if bookmark.plan else read_bookmarks(store).planned
    write_whole(
        store / FILE, Bookmarks(last=bookmark, planned=planned).model_dump_json(indent=1).encode()
    )
