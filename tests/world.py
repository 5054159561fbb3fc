"""A repository on a loopback GitHub, its people, a scripted model, and a runner.

    world.model.replies = [FIX]
    result = world.label()
    assert result.outcome == "passed" and FIXED in world.file("gpte/issue-1", "cart.py")

Issue 1 reports the bug in `project`. The people are named for their role: `writer`, `triager`,
`stranger` and `other[bot]`. The verbs under "Events" start the action, and take the options of
`World.fire`. To do the same things without starting it, use `world.github`.
"""

import json
import os
import subprocess
import sys
import tempfile
import venv
from functools import cache, cached_property
from pathlib import Path

import yaml

from bot.pulls.connection import Host, connect
from bot.workspace import Workspace
from bot.workspace.repository import GPTE
from tests import shop
from tests.action_job import Job
from tests.servers.github import spec
from tests.servers.github.state import NAME, OWNER, READ_ONLY_TOKEN, REPOSITORY, TOKEN, user

BOOKKEEPING = ("events", "edited_at", "reactions")
INPUTS = ("model", "budget", "task", "issue", "stage", "run_file")


class World:
    def __init__(self, folder, github, model):
        self.folder = folder
        self.github = github
        self.model = model
        self.provider = "anthropic"
        self.token = TOKEN
        self.jobs = []
        self.config = {"test": "python -m unittest", "sandbox": sandbox_kind()}
        github.push("main", shop.FILES | {".github/gpte.yml": yaml.safe_dump(self.config)})
        self.issue(shop.TITLE, shop.REQUEST)

    # What people do

    def configure(self, **keys):
        """Change keys of the config on the default branch. None removes one."""
        self.config = {k: v for k, v in (self.config | keys).items() if v is not None}
        self.push(self.github.default_branch, {".github/gpte.yml": yaml.safe_dump(self.config)})

    def issue(self, title, body, by="writer"):
        return self.github.open_issue(title, body, by)["number"]

    def push(self, branch, files, message="Change files", *, by="writer", fork=False):
        """Commit {path: text, bytes or None}. With `fork`, to the stranger's fork."""
        repository = self.github.fork("stranger") if fork else REPOSITORY
        return self.github.push(branch, files, message, "stranger" if fork else by, repository)

    def open_pull(self, branch, files, *, body="", base="main", fork=False, editable=False):
        """A person's pull request. `editable` lets maintainers push to the fork."""
        self.push(branch, files, fork=fork)
        by, repository = ("stranger", f"stranger/{NAME}") if fork else ("writer", REPOSITORY)
        return self.github.open_pull(
            branch, base, f"Work on {branch}", body, by, repository, maintainer_can_modify=editable
        )["number"]

    def open_own_pull(self, files, branch="gpte/issue-1"):
        """A pull request as gpte leaves it, without the cost of a run."""
        message = "Change files\n\nIt changes files.\n\nGpte-Outcome: passed\n"
        self.github.git.commit(branch, files, message, "gpte", "main", email=GPTE.email)
        login = self.github.tokens[self.token].login
        return self.github.open_pull(branch, "main", "Change files", "", login)["number"]

    def merge(self, number, *, squash=False):
        self.github.merge(number, squash=squash)

    def close(self, number):
        self.github.close(number)

    # What there is to see

    def file(self, branch, path, *, fork=False):
        data = self._bare(fork).read(branch, path)
        return None if data is None else data.decode()

    def tip(self, branch, *, fork=False):
        return self._bare(fork).tip(branch)

    def commits(self, branch, *, fork=False):
        """The messages of the commits that the default branch lacks, oldest first."""
        span = f"{self.github.default_branch}..{branch}"
        messages = self._bare(fork).git("log", "--reverse", "-z", "--format=%B", span)
        return [message.strip() for message in messages.split("\0") if message]

    def comments(self, number=1, *, inline=False):
        """The bodies of the comments that were made with the action's token."""
        login = self.github.tokens[self.token].login
        found = self.github.comments_on(number, inline=inline)
        return [comment["body"] for comment in found if comment["user"]["login"] == login]

    def booked(self):
        """The month's ledger: dollars by run."""
        ledger = self.github.git.git("for-each-ref", "--format=%(contents)", "refs/gpte/spent")
        return json.loads(ledger)["dollars"]

    def labels(self, number=1):
        return [label["name"] for label in self.github.issues[number]["labels"]]

    @property
    def pulls(self):
        return self.github.pulls

    # Events

    def label(self, number=1, *, name="gpte", by="writer", **options):
        label = self.github.label(number, name, by)
        payload = self.payload("issues", by, issue=self.github.issues[number], label=label)
        return self.fire("issues", payload, **options)

    def say(self, number, text, *, by="writer", **options):
        comment, issue = self.github.comment(number, text, by), self.github.issues[number]
        # Of a pull request, this event gives only what any issue has.
        issue = {key: value for key, value in issue.items() if key not in ("head", "base")}
        payload = self.payload("issue_comment", by, issue=issue, comment=comment)
        return self.fire("issue_comment", payload, **options)

    def inline(self, number, text, path="cart.py", line=5, *, thread=None, by="writer", **options):
        """Comment on a line, or reply in the thread whose first comment has the id `thread`."""
        if thread:
            comment = self.github.reply(thread, text, by)
        else:
            comment = self.github.inline(number, text, path, line, by)
        return self.review_event(comment, **options)

    def review(self, number, text, comments=(), *, by="writer", state="COMMENTED", **options):
        """Submit a review with (path, line, text) comments. Only the review's own event fires."""
        review = self.github.review(number, text or None, by, state)
        for path, line, body in comments:
            self.github.inline(number, body, path, line, by, review=review["id"])
        return self.review_event(review, **options)

    def review_event(self, record, **options):
        """Fire the event for a review, or a review comment, that `world.github` already has."""
        pull, by = self.github.issues[record["number"]], record["user"]["login"]
        if "path" in record:
            name, parts = "pull_request_review_comment", {"comment": record}
        else:
            review = record | {"state": record["state"].lower()}
            name, parts = "pull_request_review", {"review": review}
        return self.fire(name, self.payload(name, by, pull_request=pull, **parts), **options)

    def ci_fails(self, branch, log="##[error]red", name="tests", **options):
        """A CI job fails on the branch's tip, and its workflow run ends."""
        return self.fire("workflow_run", self.red_run(branch, log, name), **options)

    def red_run(self, branch, log, name="tests"):
        job = self.github.add_job(self.tip(branch), name, log, event="pull_request")
        run = {key: job[key] for key in ("id", "head_sha", "conclusion", "path", "event")}
        return self.payload("workflow_run", "writer", workflow_run=run | {"head_branch": branch})

    def pushed(self, branch="main", **options):
        """The event that follows a push."""
        payload = self.payload("push", "writer", ref=f"refs/heads/{branch}", deleted=False)
        return self.fire("push", payload, **options)

    def schedule(self, **options):
        return self.fire("schedule", {"schedule": "0 6 * * 1"}, **options)

    def dispatch(self, *, by="writer", **options):
        """Run the workflow by hand, usually with `task=` or `issue=`."""
        inputs = {name: str(options[name]) for name in ("task", "issue") if name in options}
        payload = self.payload("workflow_dispatch", by, ref="refs/heads/main") | {"inputs": inputs}
        return self.fire("workflow_dispatch", payload, **options)

    def rerun(self, result, **options):
        """The same event on a fresh runner: a re-run, or a later job of the workflow."""
        return self.fire(*result.event, **options)

    def payload(self, event, by, **parts):
        """GitHub's published example of the event, made to be about this repository."""
        parts |= {"repository": self.github.repository(), "sender": user(by)}
        return json.loads(json.dumps(_overlay(spec.load()["payloads"][event], parts)))

    def fire(self, event, payload, *, wait=True, cold=False, env=None, **inputs):
        """Run the action on a fresh runner, with any of `INPUTS`.

        Returns a `Result`, or with `wait=False` the `Job`. `cold` starts a real new Python.
        `env` adds variables, and None removes one.
        """
        assert inputs.keys() <= set(INPUTS), inputs
        folder = self.folder / f"job-{len(self.jobs) + 1}"
        variables = self.runner(folder, event, payload)
        variables |= {f"INPUT_{name.upper()}": str(inputs.get(name, "")) for name in INPUTS}
        variables = {k: v for k, v in (variables | (env or {})).items() if v is not None}
        self.jobs.append(job := Job((event, payload), folder, variables, cold=cold))
        return job.wait() if wait else job

    def checkout(self, path):
        """What actions/checkout leaves: one commit of the default branch, and no credentials."""
        source, origin = self.github.git.path.as_uri(), f"{self.github.url}/{REPOSITORY}"
        branch = self.github.default_branch
        for words in (
            ["clone", "-q", "--template=", "--depth=1", "-b", branch, source, path],
            ["-C", path, "remote", "set-url", "origin", origin],
        ):
            subprocess.run(["git", *words], check=True)
        return path

    def host(self, **options):
        """What a job works with, in this process: far quicker than starting the action."""
        checkout = self.checkout(Path(tempfile.mkdtemp(dir=self.folder)))
        env = self.github.env(self.token)
        return Host(connect(Workspace.find(checkout), env), env, print, **options)

    @cached_property
    def python(self):
        """An empty environment, since a sandbox copies the active one and ours is large."""
        venv.create(self.folder / "project-venv", symlinks=True)
        return self.folder / "project-venv/bin"

    def runner(self, folder, event, payload):
        commands = folder / "temp" / "_runner_file_commands"
        commands.mkdir(parents=True)
        (folder / "home").mkdir()
        (folder / "event.json").write_text(json.dumps(payload))
        files = {f"GITHUB_{name}": commands / name for name in ("OUTPUT", "STEP_SUMMARY", "ENV")}
        for file in files.values():
            file.touch()
        variables = files | {
            "PATH": f"{self.python}:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": folder / "home",
            "LANG": "C.UTF-8",
            "CI": "true",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTOR": payload.get("sender", {}).get("login", "stranger"),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": folder / "event.json",
            "GITHUB_REF": f"refs/heads/{self.github.default_branch}",
            "GITHUB_SHA": self.tip(self.github.default_branch),
            "GITHUB_REPOSITORY_OWNER": OWNER,
            "GITHUB_RUN_ID": 9000 + len(self.jobs),
            "GITHUB_RUN_ATTEMPT": 1,
            "GITHUB_WORKSPACE": self.checkout(folder / "work" / NAME),
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": folder / "temp",
        }
        if "pull_request" in payload and payload["pull_request"]["head"]["repo"]["fork"]:
            variables |= self.github.env(READ_ONLY_TOKEN)  # A fork's events get no secrets.
        else:
            variables |= self.github.env(self.token) | self.model.env(self.provider)
        return {name: str(value) for name, value in variables.items()}

    def _bare(self, fork):
        return self.github.repositories[f"stranger/{NAME}" if fork else REPOSITORY]


@cache
def sandbox_kind():
    """Bubblewrap where it works, so that the rest can still be tested where it does not."""
    probe = "bwrap --unshare-all --ro-bind / / true"
    works = subprocess.run(probe, shell=True, capture_output=True).returncode == 0
    return "bubblewrap" if works else "none"


def _overlay(example, ours):
    if not (isinstance(example, dict) and isinstance(ours, dict)):
        return ours
    return example | {k: _overlay(example.get(k), ours[k]) for k in ours if k not in BOOKKEEPING}
