"""Fetches and pushes. The token reaches git through the environment, one call at a time."""

import base64
import subprocess
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from bot.errors import GitError
from bot.workspace.repository import Workspace

PAUSES = (0.5, 2.0)
"""Seconds before each further try."""
PASSING_REFUSALS = ("error: 403", "Unable to determine if workflow can be created or updated")
"""What GitHub also says for a rate limit, and when a check of its own has timed out."""


class PushRejected(GitError):
    """The server understood the push, and said no."""


@dataclass(frozen=True)
class Remote:
    workspace: Workspace
    url: str
    server: str
    """The token is sent to this address and no other."""
    token: str = field(repr=False)

    def __post_init__(self) -> None:
        self.workspace.login = self._login

    def tip(self, ref: str) -> str | None:
        rows = (row.split() for row in self._patiently("ls-remote", self.url, ref).splitlines())
        return next((commit for commit, name in rows if name == ref), None)

    def fetch(self, ref: str) -> str | None:
        """The commit that a full ref name points to, made available locally."""
        commit = self.tip(ref)
        if commit and not self.workspace.resolve(commit):
            self._fetch(ref, *self._depth)
            return self.workspace.resolve("FETCH_HEAD")
        return commit

    def obtain(self, commit: str) -> bool:
        """Whether this commit is available locally, after fetching it if the server has it."""
        if not self.workspace.resolve(commit):
            self._git("fetch", "-q", "--no-tags", *self._depth, self.url, commit)
        return self.workspace.resolve(commit) is not None

    def fork_point(self, tips: dict[str, str]) -> str | None:
        """The merge base of two fetched refs, given as {ref: commit}. Deepens a shallow clone."""
        for depth in ("--depth=50", "--depth=1000", "--unshallow"):
            found = self.workspace.merge_base(*tips.values())
            if not self._shallow or (found and self._is_whole(tips.values(), since=found)):
                return found
            self._fetch(*tips, depth)
        return self.workspace.merge_base(*tips.values())

    def accepts_pushes(self, commit: str, ref: str) -> bool:
        return self._git("push", "--dry-run", self.url, f"{commit}:{ref}").returncode == 0

    def forbids_pushes(self, commit: str, ref: str) -> bool:
        """A 403 may be a rate limit, so only one that lasts is taken for an answer."""
        for pause in (0, *PAUSES):
            time.sleep(pause)
            if "error: 403" not in _said(
                self._git("push", "--dry-run", self.url, f"{commit}:{ref}")
            ):
                return False
        return True

    def push(self, commit: str, ref: str) -> None:
        """Move the ref forward, never by force. Returns only if the remote has the commit."""
        for pause in (*PAUSES, None):
            done = self._git("push", "--porcelain", self.url, f"{commit}:{ref}")
            # A push whose reply was lost has still landed, and one that "worked" may not have.
            if self._holds(commit, ref, accepted=done.returncode == 0):
                return
            said = _said(done)
            may_pass = any(sign in said for sign in PASSING_REFUSALS)
            is_refused = "rejected]" in said or "error: 403" in said
            if is_refused and not (may_pass and pause is not None):
                raise PushRejected(
                    f"The push to {ref.removeprefix('refs/heads/')} was rejected: {said}",
                    "Check the branch's rules, and that the token has `contents: write`.",
                )
            if pause:
                time.sleep(pause)
        raise GitError(f"The push did not arrive: {said}", "Try again.")

    def delete(self, ref: str, expected: str) -> None:
        """Remove a ref, unless someone has moved it."""
        self._git("push", f"--force-with-lease={ref}:{expected}", self.url, f":{ref}")

    @property
    def _shallow(self) -> bool:
        return self.workspace.git.text("rev-parse", "--is-shallow-repository") == "true"

    @property
    def _depth(self) -> list[str]:
        """A shallow clone stays shallow, and a whole one whole."""
        return ["--depth=1"] if self._shallow else []

    def _is_whole(self, tips: Collection[str], *, since: str) -> bool:
        """Whether a shallow clone's history breaks off only before all that came since a commit.

        Otherwise the gap may hide a later merge base, or that a commit is on both sides.
        """
        ends = self._times("--max-parents=0", *tips)
        return all(max(ends) < made for made in self._times(*tips, f"^{since}"))

    def _times(self, *span: str) -> list[int]:
        rows = self.workspace.git.text("rev-list", "--timestamp", *span).splitlines()
        return [int(row.split()[0]) for row in rows]

    def _holds(self, commit: str, ref: str, *, accepted: bool) -> bool:
        tip = self.tip(ref)
        if not accepted or tip in (None, commit):
            return tip == commit
        self._fetch(ref)  # Someone may have built on the commit already.
        return self.workspace.merge_base(commit, "FETCH_HEAD") == commit

    def _fetch(self, *words: str) -> None:
        self._patiently("fetch", "-q", "--no-tags", "--no-recurse-submodules", self.url, *words)

    def _patiently(self, *words: str) -> str:
        for pause in (*PAUSES, None):
            done = self._git(*words)
            if done.returncode == 0:
                return done.stdout.decode(errors="replace")
            if pause:
                time.sleep(pause)
        raise GitError(
            f"git cannot reach the repository: {_said(done)}",
            "Check that the token may read its contents, then try again.",
        )

    def _git(self, *words: str) -> subprocess.CompletedProcess[bytes]:
        return self.workspace.git.attempt(*words, env=self._login)

    @property
    def _login(self) -> dict[str, str]:
        login = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
        header = f"http.{self.server.rstrip('/')}/.extraheader"
        settings = [
            (header, ""),  # Drops a header that actions/checkout left behind.
            (header, f"Authorization: Basic {login}"),
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", "120"),
        ]
        env = {"GIT_CONFIG_COUNT": str(len(settings))}
        for number, (key, value) in enumerate(settings):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return env


def _said(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = (done.stdout + done.stderr).decode(errors="replace").splitlines()
    noise = ("hint:", "To ", "Done")
    return " ".join(" ".join(line for line in lines if not line.startswith(noise)).split())[:600]
