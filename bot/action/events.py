"""Reads the event that started the job. Needs no network, so it cannot say who may trigger."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Literal

from bot.action.workflow_io import Env, action_input
from bot.errors import ConfigError
from bot.forge.types import Comment, Issue, Json, Pull, Repository, ReviewComment, User
from bot.pulls.markers import PREFIX
from bot.pulls.slash_commands import Command, parse_command
from bot.pulls.trigger import Trigger
from bot.text.inbound import visible
from bot.work import branch_names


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
            review = Comment.from_review(payload["review"])
            return _comment("review", payload, review) or _changes_requested(payload, review, env)
        case "workflow_run", "completed":
            return _red_ci(payload, env)
        case "push", _:
            return _unattended(payload, env) or _pushed(payload, env)
        case (("schedule" | "workflow_dispatch" | "repository_dispatch"), _):
            return _unattended(payload, env)
    return None


def _label(payload: Json, env: Env) -> Trigger | None:
    label = (payload.get("label") or {}).get("name") or ""
    if label.lower() != "gpte" and not _config_may_say(label, env):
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


def _config_may_say(word: str, env: Env) -> bool:
    """Most events are not ours, and the config's bytes tell that without loading a parser."""
    checkout = Path(env.get("GITHUB_WORKSPACE") or ".")
    if not word.isascii() or not (checkout / ".github").is_dir():
        return True  # Only the parsed config of the default branch can tell.
    configs = (path.read_bytes() for path in checkout.glob(".github/gpte.y*ml"))
    return any(word.lower().encode() in data.replace(b"\0", b"").lower() for data in configs)


def _comment(
    kind: Literal["comment", "inline", "review"], payload: Json, comment: Comment
) -> Trigger | None:
    # With a personal token, gpte's own comments come from a person and start workflows.
    command = None if comment.body.startswith(PREFIX) else parse_command(comment.body)
    return _said(kind, payload, comment, command) if command else None


def _said(
    kind: Literal["comment", "inline", "review"], payload: Json, comment: Comment, command: Command
) -> Trigger:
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


def _changes_requested(payload: Json, review: Comment, env: Env) -> Trigger | None:
    if payload["review"].get("state", "").lower() != "changes_requested":
        return None
    if not _config_may_say("follow", env):
        return None
    command = Command(text=visible(review.body).strip())
    return replace(_said("review", payload, review, command), unasked="reviews")


def _red_ci(payload: Json, env: Env) -> Trigger | None:
    run = payload["workflow_run"]
    branch = run.get("head_branch") or ""
    is_red = run.get("conclusion") in ("failure", "timed_out")
    if not (is_red and branch_names.is_own(branch) and _config_may_say("follow", env)):
        return None
    trigger = Trigger("commit", _repository(payload), command=Command("fix"))
    return replace(trigger, unasked="ci", branch=branch, commit=run["head_sha"])


def _pushed(payload: Json, env: Env) -> Trigger | None:
    """A push to a base branch, which may have made a conflict."""
    ref = payload.get("ref") or ""
    if payload.get("deleted") or not ref.startswith("refs/heads/"):
        return None
    if not _config_may_say("follow", env):
        return None
    trigger = Trigger("commit", _repository(payload), command=Command("fix"))
    return replace(trigger, unasked="conflicts", branch=ref.removeprefix("refs/heads/"))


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
