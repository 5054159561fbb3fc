"""Reads the event that started the job. Needs no network, so it cannot say who may trigger."""

import json
from pathlib import Path
from typing import Literal

from bot.action.workflow_io import Env, action_input
from bot.errors import ConfigError
from bot.forge.types import Comment, Issue, Json, Pull, Repository, ReviewComment, User
from bot.pulls.markers import PREFIX
from bot.pulls.slash_commands import parse_command
from bot.pulls.trigger import Trigger


def read_trigger(env: Env) -> Trigger | None:
    name = env.get("GITHUB_EVENT_NAME")
    try:
        payload = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes()) or {}
    except (KeyError, OSError, ValueError) as error:
        raise ConfigError(
            "`gpte action` found no event to read in GITHUB_EVENT_PATH.",
            "It runs inside GitHub Actions; from a terminal, use `gpte run`.",
        ) from error
    match name, payload.get("action"):
        case "issues", "labeled":
            return _label(payload, env)
        case "issue_comment", "created":
            return _comment("comment", payload, Comment.from_json(payload["comment"]))
        case "pull_request_review_comment", "created":
            return _comment("inline", payload, ReviewComment.from_json(payload["comment"]))
        case "pull_request_review", "submitted":
            review = payload["review"] | {"created_at": payload["review"].get("submitted_at")}
            return _comment("review", payload, Comment.from_json(review))
        case (("schedule" | "workflow_dispatch" | "repository_dispatch" | "push"), _):
            return _unattended(payload, env)
    return None


def _label(payload: Json, env: Env) -> Trigger | None:
    label = (payload.get("label") or {}).get("name") or ""
    if not _could_be_ours(label, Path(env.get("GITHUB_WORKSPACE") or ".")):
        return None
    issue = Issue.from_json(payload["issue"])
    return Trigger(
        "label",
        _repository(payload),
        issue.number,
        actor=User.from_json(payload.get("sender")),
        subject=issue,
        at=payload["issue"].get("updated_at"),
        label=label,
    )


def _could_be_ours(label: str, checkout: Path) -> bool:
    """Most labels are not ours, and the config's bytes tell that without loading a parser."""
    if label.lower() == "gpte" or not label.isascii():
        return True
    if not (checkout / ".github").is_dir():
        return True  # Without a checkout of the config, only GitHub can tell.
    configs = (path.read_bytes() for path in checkout.glob(".github/gpte.y*ml"))
    return any(label.lower().encode() in data.replace(b"\0", b"").lower() for data in configs)


def _comment(
    kind: Literal["comment", "inline", "review"], payload: Json, comment: Comment
) -> Trigger | None:
    # With a personal token, gpte's own comments come from a person and start workflows.
    command = None if comment.body.startswith(PREFIX) else parse_command(comment.body)
    if not command:
        return None
    subject = Issue.from_json(
        payload.get("issue") or payload["pull_request"] | {"pull_request": {}}
    )
    pull = payload.get("pull_request", {})
    home = payload.get("repository", {}).get("full_name", "")
    review = comment.review if isinstance(comment, ReviewComment) else None
    return Trigger(
        kind,
        _repository(payload),
        subject.number,
        actor=comment.author,
        subject=subject,
        at=comment.updated_at or None,
        command=command,
        comment=comment,
        review=comment.id if kind == "review" else review,
        from_fork=bool(pull) and not Pull.from_json(pull).is_from(home),
    )


def _unattended(payload: Json, env: Env) -> Trigger | None:
    typed = payload.get("inputs") or {}
    task, issue = (action_input(env, name) or typed.get(name) for name in ("task", "issue"))
    if task and issue:
        raise ConfigError("Both `task` and `issue` are set.", "Give one of them.")
    if issue:
        number = str(issue).strip().removeprefix("#")
        if not number.isdecimal():
            raise ConfigError(f"The `issue` input is {issue!r}.", "Give an issue's number.")
        by_hand = env["GITHUB_EVENT_NAME"] == "workflow_dispatch"
        actor = User.from_json(payload.get("sender")) if by_hand else None
        return Trigger("issue", _repository(payload), int(number), actor)
    if task or env["GITHUB_EVENT_NAME"] in ("schedule", "workflow_dispatch"):
        return Trigger("tasks", _repository(payload), task=task or None)
    return None


def _repository(payload: Json) -> Repository | None:
    data = payload.get("repository") or {}
    return Repository.from_json(data) if "default_branch" in data else None
