"""One repository's data, and what people do to it. Records have the shape of GitHub's JSON."""

import re
import time
import uuid
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count

from tests.servers.github.git import Bare

OWNER, NAME = "example", "shop"
REPOSITORY = f"{OWNER}/{NAME}"
BODY_LIMIT = 65_536
TITLE_LIMIT = 256


@dataclass(frozen=True)
class Token:
    login: str
    writes: tuple = ("contents", "issues", "pull-requests")
    reads: tuple = ("contents", "issues", "pull-requests", "actions")


TOKEN = "ghs_" + "workflow" * 5
READ_ONLY_TOKEN = "ghs_" + "readonly" * 5
APP_TOKEN = "ghs_" + "appl" * 10
PERSONAL_TOKEN = "ghp_" + "person" * 6
ACTIONS = "github-actions[bot]"
TOKENS = {
    TOKEN: Token(ACTIONS),
    READ_ONLY_TOKEN: Token(ACTIONS, writes=()),
    APP_TOKEN: Token("gpte-app[bot]", ("contents", "issues", "pull-requests", "workflows")),
    PERSONAL_TOKEN: Token("machine", ("contents", "issues", "pull-requests", "workflows")),
}


class Refusal(Exception):
    def __init__(self, status, message, detail=None):
        errors = {"errors": [{"code": "custom", "message": detail}]} if detail else {}
        self.status = status
        self.body = {"message": message, **errors, "status": str(status)}


def invalid(detail):
    return Refusal(422, "Validation Failed", detail)


def user(login):
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"login": login, "id": zlib.crc32(login.encode()), "type": kind}


def closed_by(pull):
    """The issues that its description closes, and those that are `linked` in its sidebar."""
    closing = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)"
    return {*map(int, re.findall(closing, pull["body"] or "")), *pull.get("linked", ())}


def within(limit, name, text):
    if len(text or "") > limit:
        raise invalid(f"{name} is too long (maximum is {limit} characters)")
    return text


class State:
    def __init__(self, folder, url):
        self.folder = folder
        self.url = url
        self.git = Bare.create(folder / f"{REPOSITORY}.git")
        self.repositories = {REPOSITORY: self.git}
        self.private = False
        self.default_branch = "main"
        self.actions_may_open_pulls = True
        self.drafts = True
        self.tokens = dict(TOKENS)
        self.roles = {"writer": "write", "machine": "write", "triager": "triage"}
        self.issues = {}
        """By number. A pull request is an issue that has a `head`."""
        self.comments = {}
        """By id. A review comment is one that has a `path`."""
        self.reviews = {}
        self.resolved = set()
        """Review threads, by their first comment's id."""
        self.approvals = []
        """What reviewers said of a workflow run's deployment."""
        self.jobs = {}
        self.attachments = {}
        self.signed = set()
        """Commits that GitHub would show as verified."""
        self.ids = count(1001)
        self.last_change = 0

    def clock(self):
        return max(int(time.time()), self.last_change)

    def tick(self):
        """GitHub's times have whole seconds, so each change takes one, to keep them in order."""
        self.last_change = self.clock() + 1
        return f"{datetime.fromtimestamp(self.last_change, UTC):%Y-%m-%dT%H:%M:%SZ}"

    def repository(self, full_name=REPOSITORY):
        owner, _, name = full_name.partition("/")
        return {
            "name": name,
            "full_name": full_name,
            "owner": user(owner),
            "private": self.private,
            "fork": full_name != REPOSITORY,
            "default_branch": self.default_branch,
            "html_url": f"{self.url}/{full_name}",
            "clone_url": f"{self.url}/{full_name}.git",
        }

    @property
    def pulls(self):
        return [issue for issue in self.issues.values() if "head" in issue]

    def comments_on(self, number, *, inline=False):
        on_it = (one for one in self.comments.values() if one["number"] == number)
        return [one for one in on_it if ("path" in one) == inline]

    def open_issue(self, title, body, by="writer"):
        number = len(self.issues) + 1
        self.issues[number] = self._written(body, by) | {
            "number": number,
            "title": within(TITLE_LIMIT, "title", title),
            "state": "open",
            "html_url": f"{self.url}/{REPOSITORY}/issues/{number}",
            "labels": [],
            "events": [],
            "reactions": {},
            "edited_at": None,
        }
        return self.issues[number]

    def edit(self, record, *, body=None, title=None, by="writer"):
        """Change an issue, a pull request or a comment."""
        if body is not None:
            record["body"] = within(BODY_LIMIT, "Body", body)
            record["updated_at"] = record["edited_at"] = self.tick()
        if title is not None:
            self._event(record, "renamed", by, rename={"from": record["title"], "to": title})
            record["title"] = within(TITLE_LIMIT, "title", title)
        return record

    def label(self, number, name="gpte", by="writer"):
        issue, label = self.issues[number], {"name": name, "color": "ededed"}
        if label not in issue["labels"]:
            issue["labels"].append(label)
            self._event(issue, "labeled", by, label=label)
        return label

    def unlabel(self, number, name="gpte", by="writer"):
        issue = self.issues[number]
        found = [one for one in issue["labels"] if one["name"].lower() == name.lower()]
        if not found:
            raise Refusal(404, "Label does not exist")
        issue["labels"].remove(found[0])
        self._event(issue, "unlabeled", by, label=found[0])

    def comment(self, number, body, by="writer", **fields):
        if not body.strip():
            raise invalid("Body cannot be blank")
        made = self._written(body, by) | {"number": number} | fields
        anchor = "discussion_r" if "path" in made else "issuecomment-"
        made["html_url"] = f"{self.issues[number]['html_url']}#{anchor}{made['id']}"
        self.comments[made["id"]] = made
        return made

    def review(self, number, body, by="writer", state="COMMENTED"):
        made = self._written(body, by) | {"number": number, "state": state}
        self.reviews[made["id"]] = made | {"submitted_at": made["created_at"]}
        return self.reviews[made["id"]]

    def inline(self, number, body, path, line, by="writer", *, start_line=None, review=None):
        """A comment made outside a review gets an empty review of its own, as on GitHub."""
        head = self.issues[number]["head"]["sha"]
        lines = self.git.read(head, path).decode().splitlines()[:line]
        place = {"line": line, "start_line": start_line, "commit_id": head}
        place |= {f"original_{name}": value for name, value in place.items()}
        place["diff_hunk"] = "\n+".join([f"@@ -0,0 +1,{line} @@", *lines])
        place["pull_request_review_id"] = review or self.review(number, "", by)["id"]
        return self.comment(number, body, by, path=path, **place)

    def reply(self, thread, body, by="writer"):
        first = self.comments[thread]
        if "in_reply_to_id" in first:
            raise invalid("Replies to replies are not supported")
        place = {k: v for k, v in first.items() if re.search("path|line|hunk|commit_id", k)}
        place["pull_request_review_id"] = self.review(first["number"], "", by)["id"]
        return self.comment(first["number"], body, by, in_reply_to_id=thread, **place)

    def fork(self, owner):
        name = f"{owner}/{NAME}"
        if name not in self.repositories:
            self.repositories[name] = self.git.fork(self.folder / f"{name}.git")
        return name

    def push(self, branch, files, message="Change files", by="writer", repository=REPOSITORY):
        bare = self.repositories[repository]
        commit = bare.commit(branch, files, message, by, start=self.default_branch)
        self.follow_branches()
        return commit

    def open_pull(self, branch, base, title, body, by="writer", repository=REPOSITORY, **fields):
        head = self.repositories[repository].tip(f"refs/heads/{branch}")
        target = self.git.tip(f"refs/heads/{base}")
        if not (head and target):
            raise invalid(f"{'base' if head else 'head'} is invalid")
        if self.git.contains(target, head):
            raise invalid(f"No commits between {base} and {branch}")
        label = f"{repository.partition('/')[0]}:{branch}"
        same = (p for p in self.pulls if (p["head"]["label"], p["base"]["ref"]) == (label, base))
        if any(pull["state"] == "open" for pull in same):
            raise invalid(f"A pull request already exists for {label}.")
        pull = self.open_issue(title, body, by)
        url = f"{self.url}/{REPOSITORY}/pull/{pull['number']}"
        pull |= {
            "html_url": url,
            "pull_request": {"html_url": url},
            "head": {"label": label, "ref": branch, "repo": self.repository(repository)},
            "base": {"ref": base, "sha": target, "repo": self.repository()},
            "draft": False,
            "merged": False,
            "merged_at": None,
            "maintainer_can_modify": False,
            "requested_reviewers": [],
            "requested_teams": [],
        } | fields
        self.follow_branches()
        return pull

    def close(self, number):
        self.issues[number] |= {"state": "closed", "closed_at": self.tick()}

    def merge(self, number, *, squash=False):
        pull = self.issues[number]
        self.git.merge(pull["base"]["ref"], pull["head"]["sha"], squash=squash)
        self.close(number)
        pull |= {"merged": True, "merged_at": pull["closed_at"]}
        for closed in closed_by(pull) & self.issues.keys():
            self.close(closed)

    def follow_branches(self):
        """An open pull request follows its branch, and closes when that is deleted."""
        for pull in (pull for pull in self.pulls if pull["state"] == "open"):
            head = pull["head"]
            tip = self.repositories[head["repo"]["full_name"]].tip(f"refs/heads/{head['ref']}")
            if not tip:
                self.close(pull["number"])
            elif tip != head.get("sha"):
                head["sha"] = tip
                self.git.git("update-ref", f"refs/pull/{pull['number']}/head", tip)

    def add_job(self, commit, name, log, conclusion="failure", *, workflow="ci", event="push"):
        """An Actions job, in a workflow run of its own with the same id."""
        id = next(self.ids)
        job = {"id": id, "head_sha": commit, "name": name, "conclusion": conclusion}
        run = {"path": f".github/workflows/{workflow}.yml", "event": event}
        self.jobs[id] = job | run | {"status": "completed", "log": log}
        return self.jobs[id]

    def attach(self, data):
        """Upload a file, and return the address to put in a body."""
        name = str(uuid.UUID(int=next(self.ids)))
        self.attachments[name] = data
        return f"{self.url}/user-attachments/assets/{name}"

    def _written(self, body, by):
        at = self.tick()
        stamps = {"id": next(self.ids), "created_at": at, "updated_at": at}
        return stamps | {"body": within(BODY_LIMIT, "Body", body), "user": user(by)}

    def _event(self, issue, kind, by, **fields):
        issue["updated_at"] = at = self.tick()
        event = {"id": next(self.ids), "event": kind, "actor": user(by), "created_at": at}
        issue["events"].append(event | fields)
