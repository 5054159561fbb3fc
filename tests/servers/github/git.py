"""Bare repositories, served by `git http-backend`."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

CONFIG = """
[http]
receivepack = true
[receive]
hideRefs = refs/pull
autogc = false
[uploadpack]
allowAnySHA1InWant = true
[user]
name = GitHub
email = noreply@github.com
"""
PRE_RECEIVE = """#!/bin/sh
[ -n "$MAY_CHANGE_WORKFLOWS" ] && exit
while read -r _ new _; do
  git cat-file -e "$new" 2>/dev/null || continue
  path=$(git log -c --format= --name-only "$new" --not --all -- .github/workflows | grep -m1 .)
  [ -z "$path" ] && continue
  echo "refusing to allow a GitHub App to create or update workflow \\`$path\\`" \\
    'without `workflows` permission'
  exit 1
done
"""


@dataclass(frozen=True)
class Bare:
    path: Path

    @classmethod
    def create(cls, path):
        (path / "hooks").mkdir(parents=True)
        bare = cls(path)
        bare.git("init", "-q", "--bare", "--template=", "-b", "main")
        with (path / "config").open("a") as config:
            config.write(CONFIG)
        (path / "hooks/pre-receive").write_text(PRE_RECEIVE)
        (path / "hooks/pre-receive").chmod(0o755)
        return bare

    def fork(self, path):
        """As on GitHub, a fork has refs of its own and shares the objects."""
        shutil.copytree(self.path, path, ignore=shutil.ignore_patterns("objects", "pull"))
        (path / "objects").symlink_to(self.path / "objects")
        return Bare(path)

    def run(self, *words, stdin=b"", **env):
        env |= {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(
            ["git", *words], cwd=self.path, env=env, input=stdin, capture_output=True
        )

    def git(self, *words, stdin=b"", **env):
        done = self.run(*words, stdin=stdin, **env)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    def tip(self, revision):
        return self.run("rev-parse", "-q", "--verify", revision).stdout.decode().strip() or None

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    def contains(self, commit, ancestor):
        return self.run("merge-base", "--is-ancestor", ancestor, commit).returncode == 0

    def read(self, revision, path):
        done = self.run("cat-file", "blob", f"{revision}:{path}")
        return None if done.returncode else done.stdout

    def commit(self, branch, files, message, author, start, email=None):
        """Takes {path: text, bytes, or None to delete}. A new branch begins at `start`."""

        def data(content):
            content = content.encode() if isinstance(content, str) else content
            return b"data %d\n%s\n" % (len(content), content)

        parent = self.tip(f"refs/heads/{branch}") or self.tip(start)
        email = email or f"{author}@example.com"
        head = f"commit refs/heads/{branch}\ncommitter {author} <{email}> now\n"
        script = [head.encode(), data(message), f"from {parent}\n".encode() if parent else b""]
        for path, content in files.items():
            if content is None:
                script.append(f"D {path}\n".encode())
            else:
                script.append(f"M 100644 inline {path}\n".encode() + data(content))
        self.git("fast-import", "--quiet", "--date-format=now", stdin=b"".join(script))
        return self.tip(f"refs/heads/{branch}")

    def merge(self, branch, commit, *, squash):
        tree = self.git("merge-tree", "--write-tree", branch, commit)
        parents = ["-p", branch] if squash else ["-p", branch, "-p", commit]
        merged = self.git("commit-tree", tree, *parents, "-m", "Merge a pull request")
        self.git("update-ref", f"refs/heads/{branch}", merged)

    def serve(self, request, path, *, workflows):
        """Answer one request of git's own protocol with (status, headers, body)."""
        done = self.run(
            "http-backend",
            stdin=request.raw,
            GIT_PROJECT_ROOT=str(self.path),
            GIT_HTTP_EXPORT_ALL="1",
            GIT_PROTOCOL=request.headers.get("git-protocol", ""),
            PATH_INFO=path,
            QUERY_STRING="&".join(map("=".join, request.query.items())),
            REQUEST_METHOD=request.verb,
            CONTENT_TYPE=request.headers.get("content-type", ""),
            HTTP_CONTENT_ENCODING=request.headers.get("content-encoding", ""),
            MAY_CHANGE_WORKFLOWS="1" if workflows else "",
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, body
