"""Real git repositories, and the real `gpte` command."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests import forks


@dataclass(frozen=True)
class Repo:
    path: Path

    @classmethod
    def create(cls, path):
        path.mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "-q", "-b", "main")
        return repo

    def git(self, *words):
        identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
        done = subprocess.run(
            ["git", *identity, *words], cwd=self.path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """Takes {path: text, bytes, or None to delete}."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files, message="Change files"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


def gpte(*words, cwd, env=None, stdin=""):
    """Runs the command to its end. `stdin` is text, or the `Path` of a terminal."""
    words = [str(word) for word in words]
    with tempfile.TemporaryDirectory() as folder:
        typed, out, err = (Path(folder, name) for name in ("in", "out", "err"))
        if isinstance(stdin, Path):
            typed = stdin
        else:
            typed.write_text(stdin)
        variables = os.environ | (env or {})
        process = forks.start(words, cwd, variables, stdin=typed, stdout=out, stderr=err)
        process.join(300)
        process.kill()
        said = out.read_text(), err.read_text()
    return subprocess.CompletedProcess(words, process.exitcode, *said)
