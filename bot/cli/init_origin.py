"""Finds the `uses:` reference for this copy of gpte, from where it was installed."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from bot.config.problems import quoted
from bot.errors import ConfigError, GpteError
from bot.workspace import Workspace

REFERENCE = re.compile(r"[\w.-]+/[\w.-]+(?:/[\w./-]+)?@[\w./+-]+|\./[\w./-]*", re.ASCII)
GIT_URL = re.compile(
    r"(?:[\w+]+://)?(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+/|[:/])(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


def checked(reference: str) -> str:
    if not REFERENCE.fullmatch(reference):
        raise ConfigError(
            f"{quoted(reference)} is not a reference to an action.",
            "Write `--action OWNER/REPO@REF`, where REF is a commit or a tag.",
        )
    return reference


def installed_reference(env: Mapping[str, str]) -> str | None:
    """None unless the installer's record leads to a commit on GitHub."""
    try:
        record = json.loads(distribution("gpte-bot").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        return None
    url, commit = record.get("url", ""), record.get("vcs_info", {}).get("commit_id")
    if url.startswith("file:"):
        url, commit = _published(Path(url2pathname(urlsplit(url).path)), commit)
    found = GIT_URL.fullmatch(url)
    hosts = ("github.com", urlsplit(env.get("GITHUB_SERVER_URL", "")).hostname)
    return f"{found['name']}@{commit}" if found and commit and found["host"] in hosts else None


def _published(folder: Path, commit: str | None) -> tuple[str, str | None]:
    """A clone's origin, and the nearest commit that is there too: a runner can fetch no other."""
    with suppress(GpteError):
        clone = Workspace.find(folder)
        # A copy inside another project's repository says nothing of gpte's address.
        if clone and clone.root == folder.resolve():
            pushed = clone.git.text("rev-parse", "--remotes=origin").split()
            shared = pushed and clone.git.text("merge-base", commit or "HEAD", *pushed)
            return clone.setting("remote.origin.url") or "", shared or None
    return "", None
