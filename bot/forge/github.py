"""One repository on GitHub, in gpte's terms."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Literal
from urllib.parse import quote

from bot.errors import ForgeError
from bot.forge import job_logs, queries, signed_commits
from bot.forge.api import Api, Purpose
from bot.forge.types import (
    Comment,
    FailedJob,
    Issue,
    Json,
    Labelling,
    Pull,
    Repository,
    ReviewComment,
    Unavailable,
    WorkflowRun,
)
from bot.tree import Changes

ACTIONS_BOT = "github-actions[bot]"
CLOCK_SLACK = timedelta(seconds=2)


class GitHub:
    """Every method raises ForgeError if GitHub refuses, or keeps failing."""

    def __init__(
        self, token: str, repository: str, api_url: str, graphql_url: str | None = None
    ) -> None:
        self.full_name = repository
        self._owner = repository.partition("/")[0]
        self._api = Api(token, api_url, graphql_url)
        self._root = f"/repos/{repository}"
        self._viewer: str | None = None
        self._writers: dict[str, bool] = {}
        self._events: dict[int, list[Json]] = {}
        self._posted: set[int] = set()

    def repository(self) -> Repository:
        purpose = Purpose(f"read the repository {self.full_name}", "contents: read")
        return Repository.from_json(self._api.get(purpose, self._root))

    def actions_may_open_pulls(self) -> bool | None:
        """None if the token may not read the setting, which covers approving too."""
        purpose = Purpose("read the Actions settings", "administration: read")
        with suppress(ForgeError):
            settings = self._api.get(purpose, f"{self._root}/actions/permissions/workflow")
            return bool(settings.get("can_approve_pull_request_reviews"))
        return None

    def lacks_label(self, name: str) -> bool:
        """False too if the token may not read the labels."""
        labels = self._api.pages(Purpose("list the labels", "issues: read"), f"{self._root}/labels")
        with suppress(ForgeError):
            return all(label["name"].casefold() != name.casefold() for label in labels)
        return False

    def viewer(self) -> str:
        """The login that the token's comments carry. Only a person's token may read `/user`."""
        purpose = Purpose("find out whose token it has", "contents: read")
        if not self._viewer:
            with _unless_refused():
                self._viewer = self._api.get(purpose, "/user").get("login")
        if not self._viewer:
            with _unless_refused():
                found = self._api.graphql(purpose, queries.VIEWER).get("viewer")
                self._viewer = found and found.get("login")
        self._viewer = self._viewer or ACTIONS_BOT
        return self._viewer

    def can_write(self, login: str) -> bool:
        if login not in self._writers:
            purpose = Purpose(f"check the permission of {login}", "contents: read")
            path = f"{self._root}/collaborators/{quote(login, safe='')}/permission"
            permission = None
            with _unless_missing():
                permission = self._api.get(purpose, path).get("permission")
            self._writers[login] = permission in ("admin", "maintain", "write", "push")
        return self._writers[login]

    def issue(self, number: int) -> Issue:
        return Issue.from_json(self._issue(number))

    def reactions(self, number: int) -> dict[str, int]:
        """How often each reaction, such as `+1`, was given to the description."""
        counts = self._issue(number).get("reactions") or {}
        return {name: n for name, n in counts.items() if n and name not in ("url", "total_count")}

    def labelled_issues(self, label: str) -> list[Issue]:
        """The open ones, oldest first."""
        purpose = Purpose("list the labelled issues", "issues: read")
        found = self._api.pages(purpose, f"{self._root}/issues", labels=label, state="open")
        issues = (issue for issue in map(Issue.from_json, found) if not issue.is_pull)
        return sorted(issues, key=lambda issue: issue.number)

    def labelling(self, number: int, label: str) -> Labelling | None:
        """The latest time that the label was put on."""
        self._events.pop(number, None)
        found = [
            Labelling.from_json(event)
            for event in self._history(number, "labeled")
            if (event.get("label") or {}).get("name", "").casefold() == label.casefold()
        ]
        return max(reversed(found), key=lambda labelling: labelling.at, default=None)

    def edited_since(self, number: int, at: str) -> bool:
        """Whether the title or the body changed. An edit within the same second counts."""
        edits = [queries.last_edit(self._api, self.full_name, number)]
        edits += [event.get("created_at") for event in self._history(number, "renamed")]
        return any(_since(edit, datetime.fromisoformat(at)) for edit in edits)

    def closing_pulls(self, number: int) -> dict[int, str]:
        return queries.closing_pulls(self._api, self.full_name, number)

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        if labels:
            purpose = Purpose(f"label #{number}", "issues: write", "pull-requests: write")
            path = f"{self._root}/issues/{number}/labels"
            self._api.send(purpose, "POST", path, {"labels": list(labels)})

    def remove_label(self, number: int, label: str) -> None:
        purpose = Purpose(f"remove the label from #{number}", "issues: write")
        path = f"{self._root}/issues/{number}/labels/{quote(label, safe='')}"
        with _unless_missing():
            self._api.send(purpose, "DELETE", path)

    def comments(self, number: int) -> list[Comment]:
        purpose = Purpose(f"read the comments on #{number}", "issues: read")
        found = self._api.pages(purpose, f"{self._root}/issues/{number}/comments")
        return list(map(Comment.from_json, found))

    def latest_comments(self, kind: Literal["issues", "pulls"], since: str) -> Iterator[Comment]:
        """Of the whole repository, newest first. Those of `pulls` are the review comments."""
        purpose = Purpose("read the latest comments", "issues: read")
        path = f"{self._root}/{kind}/comments"
        found = self._api.pages(purpose, path, since=since, sort="created", direction="desc")
        return map(Comment.from_json, found)

    def comment(self, number: int, body: str) -> Comment:
        purpose = Purpose(f"comment on #{number}", "issues: write", "pull-requests: write")
        path = f"{self._root}/issues/{number}/comments"
        return Comment.from_json(self._post(purpose, path, body, listed_at=path))

    def edit_comment(self, id: int, body: str) -> None:
        purpose = Purpose("update its comment", "issues: write", "pull-requests: write")
        self._api.send(purpose, "PATCH", f"{self._root}/issues/comments/{id}", {"body": body})

    def reviews(self, number: int) -> list[Comment]:
        """What each submitted review says above its inline comments."""
        purpose = Purpose(f"read the reviews of #{number}", "pull-requests: read")
        found = self._api.pages(purpose, f"{self._root}/pulls/{number}/reviews")
        return [Comment.from_review(review) for review in found if review.get("submitted_at")]

    def review_comments(self, number: int) -> list[ReviewComment]:
        purpose = Purpose(f"read the review comments on #{number}", "pull-requests: read")
        found = self._api.pages(purpose, f"{self._root}/pulls/{number}/comments")
        return list(map(ReviewComment.from_json, found))

    def resolved_threads(self, number: int) -> set[int]:
        return queries.resolved_threads(self._api, self.full_name, number)

    def reply(self, number: int, thread: int, body: str) -> ReviewComment:
        purpose = Purpose(f"reply on #{number}", "pull-requests: write")
        path = f"{self._root}/pulls/{number}/comments"
        posted = self._post(purpose, f"{path}/{thread}/replies", body, path, thread)
        return ReviewComment.from_json(posted)

    def edit_reply(self, id: int, body: str) -> None:
        purpose = Purpose("update its reply", "pull-requests: write")
        self._api.send(purpose, "PATCH", f"{self._root}/pulls/comments/{id}", {"body": body})

    def pull(self, number: int) -> Pull:
        purpose = Purpose(f"read pull request #{number}", "pull-requests: read")
        return Pull.from_json(self._api.get(purpose, f"{self._root}/pulls/{number}"))

    def pulls(self, state: Literal["all", "open"] = "all") -> Iterator[Pull]:
        """Newest first."""
        return map(Pull.from_json, self._pulls(state=state))

    def latest_pull(self, branch: str) -> Pull | None:
        """From this repository's own branch: the open one, or else the newest."""
        found = map(Pull.from_json, self._pulls_from(branch, "all"))
        return max(found, key=lambda pull: (pull.state == "open", pull.number), default=None)

    def open_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        """A draft, where the plan allows it. If the branch has an open one, that is returned."""
        purpose = Purpose("open a pull request", "pull-requests: write")
        fields = {"head": branch, "base": base, "title": title, "body": body}

        def existing() -> Json | None:
            return next(self._pulls_from(branch, "open"), None)

        def create(draft: bool) -> Json:
            try:
                request = fields | {"draft": draft}
                made: Json = self._api.create(purpose, f"{self._root}/pulls", request, existing)
            except ForgeError as error:
                if draft and "draft pull requests are not supported" in error.cause.lower():
                    return create(draft=False)
                if "already exists" in error.cause and (found := existing()):
                    return found
                raise
            return made

        return Pull.from_json(create(draft=True))

    def edit_pull(
        self,
        number: int,
        *,
        title: str | None = None,
        body: str | None = None,
        state: Literal["open", "closed"] | None = None,
    ) -> None:
        purpose = Purpose(f"update pull request #{number}", "pull-requests: write")
        fields = {"title": title, "body": body, "state": state}
        if given := {name: value for name, value in fields.items() if value is not None}:
            self._api.send(purpose, "PATCH", f"{self._root}/pulls/{number}", given)

    def request_reviewers(self, number: int, reviewers: Sequence[str]) -> None:
        """Takes logins and `org/team` names, with or without an `@`."""
        if names := [name.removeprefix("@") for name in reviewers]:
            purpose = Purpose(f"request reviewers for #{number}", "pull-requests: write")
            asked = {
                "reviewers": [name for name in names if "/" not in name],
                "team_reviewers": [name.partition("/")[2] for name in names if "/" in name],
            }
            path = f"{self._root}/pulls/{number}/requested_reviewers"
            self._api.send(purpose, "POST", path, asked)

    def failed_jobs(self, sha: str, own_workflow: str) -> list[FailedJob]:
        return job_logs.failed_jobs(self._api, self._root, sha, own_workflow)

    def workflow_runs(self, workflow: str, status: str, since: str) -> Iterator[WorkflowRun]:
        """`workflow` is the path of its file, and `status` may be a conclusion too."""
        purpose = Purpose("count the runs that are not yet published", "actions: read")
        path = f"{self._root}/actions/workflows/{quote(workflow.rpartition('/')[2])}/runs"
        found = self._api.pages(purpose, path, "workflow_runs", status=status, created=f">={since}")
        return map(WorkflowRun.from_json, found)

    def logs_of(self, jobs: Sequence[FailedJob]) -> str:
        return job_logs.read(self._api, self._root, jobs)

    def create_tree(self, base_tree: str, changes: Changes) -> str:
        return signed_commits.create_tree(self._api, self._root, base_tree, changes)

    def create_commit(self, parents: Sequence[str], tree: str, message: str) -> str:
        """A commit that GitHub signs, if the token is an App's or the workflow's."""
        return signed_commits.create_commit(self._api, self._root, parents, tree, message)

    def move_branch(self, branch: str, commit: str, *, new: bool) -> None:
        """Never by force: if someone else has moved or made the branch, the status is 422."""
        signed_commits.move(self._api, self._root, branch, commit, new=new)

    def _issue(self, number: int) -> Json:
        purpose = Purpose(f"read #{number}", "issues: read")
        found: Json = self._api.get(purpose, f"{self._root}/issues/{number}")
        return found

    def _history(self, number: int, kind: str) -> list[Json]:
        if number not in self._events:
            purpose = Purpose(f"read the history of #{number}", "issues: read")
            path = f"{self._root}/issues/{number}/events"
            self._events[number] = list(self._api.pages(purpose, path))
        return [event for event in self._events[number] if event.get("event") == kind]

    def _pulls(self, **query: str) -> Iterator[Json]:
        purpose = Purpose("list the pull requests", "pull-requests: read")
        return self._api.pages(purpose, f"{self._root}/pulls", **query)

    def _pulls_from(self, branch: str, state: str) -> Iterator[Json]:
        # The filter takes an owner, who may also own a fork with a branch of this name.
        for found in self._pulls(head=f"{self._owner}:{branch}", state=state):
            pull = Pull.from_json(found)
            if pull.head_ref == branch and pull.is_from(self.full_name):
                yield found

    def _post(
        self, purpose: Purpose, path: str, body: str, listed_at: str, thread: int | None = None
    ) -> Json:
        since = self._api.now() - CLOCK_SLACK

        def landed() -> Json | None:
            recent = self._api.pages(purpose, listed_at, since=f"{since:%Y-%m-%dT%H:%M:%SZ}")
            same = (
                found
                for found in recent
                if (found.get("body") or "").split() == body.split()
                and found.get("in_reply_to_id") == thread
                and found["id"] not in self._posted
                and _since(found.get("created_at"), since.replace(microsecond=0))
            )
            return next(same, None)

        posted: Json = self._api.create(purpose, path, {"body": body}, landed)
        self._posted.add(posted["id"])
        return posted


def _since(time: str | None, start: datetime) -> bool:
    return time is not None and datetime.fromisoformat(time) >= start


@contextmanager
def _unless_missing() -> Iterator[None]:
    try:
        yield
    except ForgeError as error:
        if error.status != 404:
            raise


@contextmanager
def _unless_refused() -> Iterator[None]:
    """An outage is still raised: a guess made during one could disown gpte's own comments."""
    try:
        yield
    except Unavailable:
        raise
    except ForgeError:
        pass
