"""Any program that reads a prompt and prints a reply, as the model.

python own_model.py FOLDER REQUEST PROGRAM [ARGUMENT ...]
"""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import bot


@dataclass
class Program:
    command: list[str]
    name: str = "local/program"

    def complete(self, request: bot.Request, on_text: Callable[[str], None]) -> bot.Reply:
        prompt = "\n\n".join([request.system, *(message.text for message in request.messages)])
        return bot.Reply(subprocess.check_output(self.command, input=prompt, text=True))


if __name__ == "__main__":
    run = bot.solve(sys.argv[2], Path(sys.argv[1]), model=Program(sys.argv[3:]))
    print(run.outcome, run.patch.decode(), sep="\n")
