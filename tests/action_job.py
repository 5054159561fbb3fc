"""One run of `gpte action` in a process of its own, and what it left behind."""

import os
import re
import signal
from dataclasses import dataclass
from pathlib import Path

from bot.run import Run
from tests import forks

TIMEOUT = 180


@dataclass(frozen=True)
class Result:
    code: int
    log: str
    outputs: dict
    summary: str
    event: tuple
    """The name and the payload, to run it again."""
    checkout: Path

    @property
    def outcome(self):
        return self.outputs.get("outcome")

    @property
    def run(self):
        return Run.load(Path(self.outputs["run-file"]))


class Job:
    def __init__(self, event, folder, env, *, cold):
        self._event = event
        self._env = env
        self._log = folder / "log"
        self._log.touch()
        self._process = forks.start(
            ["action"], env["GITHUB_WORKSPACE"], env, stdout=self._log, stderr=self._log, cold=cold
        )

    def signal(self, number):
        os.kill(self._process.pid, number)

    def kill(self):
        if self._process.is_alive():
            self.signal(signal.SIGKILL)
            self._process.join()

    def wait(self):
        self._process.join(TIMEOUT)
        self.kill()
        log = self._log.read_text(errors="replace")
        print(log)  # pytest shows it if the test fails.
        return Result(
            code=self._process.exitcode,
            log=log,
            outputs=_outputs(Path(self._env["GITHUB_OUTPUT"]).read_text()),
            summary=Path(self._env["GITHUB_STEP_SUMMARY"]).read_text(),
            event=self._event,
            checkout=Path(self._env["GITHUB_WORKSPACE"]),
        )


def _outputs(text):
    """Read `name=value` and `name<<END` entries, and as the runner does, refuse anything else."""
    outputs, lines = {}, iter(text.splitlines())
    for line in filter(None, lines):
        found = re.fullmatch(r"([\w-]+)(=|<<)(.*)", line)
        assert found, f"The runner cannot read this output: {line}"
        name, form, value = found.groups()
        outputs[name] = value if form == "=" else "\n".join(iter(lines.__next__, value))
    return outputs
