"""What gpte reads from GitHub, in API replies and webhook payloads alike. Times are ISO strings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from bot.errors import ForgeError

Json = Mapping[str, Any]

PULLS_SETTING = "Allow GitHub Actions to create and approve pull requests"


class PullsForbidden(ForgeError):
    """The repository's settings do not let Actions open pull requests."""


class Unavailable(ForgeError):
    """GitHub failed, did not answer, or asked us to slow down. A later try may work."""


@dataclass(frozen=True)
class User:
    login: str
    id: int
    is_bot: bool

    @classmethod
    def from_json(cls, data: Json | None) -> Self:
        """A deleted account arrives as null. GitHub shows it as `ghost`."""
        data = data or {}
        login = data.get("login") or "ghost"
        is_bot = data.get("type") == "Bot" or login.endswith("[bot]")
        return cls(login, data.get("id") or 0, is_bot)


@dataclass(frozen=True)
class Repository:
    default_branch: str
    private: bool

    @classmethod
    def from_json(cls, data: Json) -> Self:
        # Unless it is known to be public, the source is guarded as private.
        return cls(data.get("default_branch") or "main", data.get("private") is not False)


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    html: str
    author: User
    state: str
    is_pull: bool
    labels: tuple[str, ...]
    updated_at: str

    @classmethod
    def from_json(cls, data: Json) -> Self:
        labels = data.get("labels") or ()
        return cls(
            number=data["number"],
            title=data.get("title") or "",
            state=data.get("state") or "open",
            updated_at=data.get("updated_at") or "",
            is_pull=data.get("pull_request") is not None,
            labels=tuple(one if isinstance(one, str) else one.get("name", "") for one in labels),
            **_writing(data),
        )


@dataclass(frozen=True)
class Comment:
    id: int
    author: User
    body: str
    html: str
    created_at: str
    updated_at: str
    url: str

    @classmethod
    def from_json(cls, data: Json) -> Self:
        return cls(**_comment(data))

    @classmethod
    def from_review(cls, data: Json) -> Self:
        return cls.from_json({**data, "created_at": data.get("submitted_at")})


@dataclass(frozen=True)
class ReviewComment(Comment):
    path: str
    line: int | None
    """For an outdated comment, the line as it was. None if it is about the whole file."""
    start_line: int | None
    diff_hunk: str
    thread: int
    """The id of the thread's first comment."""
    review: int | None

    @classmethod
    def from_json(cls, data: Json) -> Self:
        when = "" if data.get("line") else "original_"
        return cls(
            path=data.get("path") or "",
            line=data.get(f"{when}line"),
            start_line=data.get(f"{when}start_line"),
            diff_hunk=data.get("diff_hunk") or "",
            thread=data.get("in_reply_to_id") or data["id"],
            review=data.get("pull_request_review_id"),
            **_comment(data),
        )


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    title: str
    body: str
    author: User
    state: Literal["open", "closed", "merged"]
    draft: bool
    head_ref: str
    head_sha: str
    head_repository: str | None
    """As in `owner/name`; None if the fork was deleted."""
    head_clone_url: str
    base_ref: str
    maintainer_can_modify: bool
    """Lists leave this out, so only `GitHub.pull` can tell."""
    created_at: str
    merged_at: str | None

    @classmethod
    def from_json(cls, data: Json) -> Self:
        head = data.get("head") or {}
        source = head.get("repo") or {}
        return cls(
            number=data["number"],
            url=data.get("html_url") or "",
            title=data.get("title") or "",
            body=data.get("body") or "",
            author=User.from_json(data.get("user")),
            state=_pull_state(data),
            draft=bool(data.get("draft")),
            head_ref=head.get("ref") or "",
            head_sha=head.get("sha") or "",
            head_repository=source.get("full_name"),
            head_clone_url=source.get("clone_url") or "",
            base_ref=(data.get("base") or {}).get("ref") or "",
            maintainer_can_modify=bool(data.get("maintainer_can_modify")),
            created_at=data.get("created_at") or "",
            merged_at=data.get("merged_at"),
        )

    def is_from(self, repository: str) -> bool:
        """Whether the branch is in this repository, rather than in a fork."""
        return (self.head_repository or "").casefold() == repository.casefold()


@dataclass(frozen=True)
class FailedJob:
    id: int
    name: str
    workflow: str
    """The path of its workflow's file."""


@dataclass(frozen=True)
class WorkflowRun:
    id: int
    attempts: int
    event: str

    @classmethod
    def from_json(cls, data: Json) -> Self:
        return cls(data["id"], data.get("run_attempt") or 1, data.get("event") or "")


@dataclass(frozen=True)
class Labelling:
    actor: User
    at: str

    @classmethod
    def from_json(cls, data: Json) -> Self:
        return cls(User.from_json(data.get("actor")), data.get("created_at") or "")


def _pull_state(data: Json) -> Literal["open", "closed", "merged"]:
    if data.get("merged_at") or data.get("merged"):
        return "merged"
    return "closed" if data.get("state") == "closed" else "open"


def _writing(data: Json) -> dict[str, Any]:
    return {
        "author": User.from_json(data.get("user")),
        "body": data.get("body") or "",
        "html": data.get("body_html") or "",
    }


def _comment(data: Json) -> dict[str, Any]:
    created_at = data.get("created_at") or ""
    return _writing(data) | {
        "id": data["id"],
        "created_at": created_at,
        "updated_at": data.get("updated_at") or created_at,
        "url": data.get("html_url") or "",
    }
