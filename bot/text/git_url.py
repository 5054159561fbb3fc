"""Reads the address of a git remote."""

from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True)
class GitUrl:
    host: str
    """In lower case, without a port."""
    repository: str
    """OWNER/NAME"""


def parse_git_url(url: str) -> GitUrl | None:
    """Reads `https://`, `ssh://` and `git@HOST:OWNER/NAME`. None for a folder or any other text."""
    if "://" not in url:
        login, colon, path = url.partition(":")
        if not colon or "/" in login:
            return None
        url = f"ssh://{login}/{path}"
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    names = parts.path.strip("/").removesuffix(".git").split("/")
    if not parts.hostname or len(names) != 2 or not all(names):
        return None
    return GitUrl(parts.hostname, "/".join(names))
