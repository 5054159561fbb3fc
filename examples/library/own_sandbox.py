"""A sandbox for a machine that is disposable already: it only hides the environment.

python own_sandbox.py FOLDER REQUEST PROGRAM [ARGUMENT ...]
"""

import os
import subprocess
import sys
from pathlib import Path

from own_model import Program

import bot


class Disposable:
    def run(self, command: str, directory: Path, *, timeout: float, network: bool) -> bot.Result:
        words = ["sh", "-c", f"exec 2>&1; {command}"]
        env = {"PATH": os.environ["PATH"]}
        try:
            done = subprocess.run(
                words, cwd=directory, env=env, timeout=timeout, capture_output=True
            )
        except subprocess.TimeoutExpired:
            return bot.Result(exit_code=None, output="")
        return bot.Result(done.returncode, done.stdout.decode(errors="replace"))


if __name__ == "__main__":
    model = Program(sys.argv[3:])
    run = bot.solve(sys.argv[2], Path(sys.argv[1]), model=model, sandbox=Disposable())
    print(run.outcome, run.patch.decode(), sep="\n")
