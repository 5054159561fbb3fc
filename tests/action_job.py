"""One run of `gpte action` in a process of its own, and what it left behind.

Starting Python and importing an SDK takes seconds, so a job is normally forked from a process
that has done so already.
"""

import gc
import multiprocessing
import os
import pkgutil
import re
import signal
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import bot
from bot.run import Run

TIMEOUT = 180
LIBRARIES = (
    "anthropic.resources", "openai.resources.chat", "openai.resources.responses", "httpcore2",
    "genai_prices.data", "genai_prices.decompose", "markdown_it", "pytest", "truststore",
)  # fmt: skip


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
        self._process = _forks().Process(target=_main, args=(env, self._log, cold))
        self._process.start()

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


@cache
def _forks():
    ours = [found.name for found in pkgutil.walk_packages(bot.__path__, "bot.")]
    wanted = [name for name in ours if not name.startswith(("bot.__", "bot.cli.", "bot.bench"))]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*LIBRARIES, *wanted, __name__])
    return context


def _main(env, log, cold):
    gc.freeze()  # Collecting would walk, and so copy, all that was imported.
    os.environ.clear()
    os.environ.update(env)
    os.chdir(env["GITHUB_WORKSPACE"])
    tempfile.tempdir = None
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    if cold:
        os.execv(sys.executable, [sys.executable, "-I", "-m", "bot", "action"])
    sys.stdout.reconfigure(line_buffering=True)
    from bot.action import live_status, main
    from bot.forge import api
    from bot.workspace import remote

    for module in (api, remote):  # As many retries, without the wait.
        module.PAUSES = tuple(pause / 100 for pause in module.PAUSES)
    # Otherwise the number of requests would depend on the speed of the machine.
    live_status.pause_after = lambda seconds: float(env.get("STATUS_PAUSE", TIMEOUT))
    sys.exit(main())


def _outputs(text):
    """Read `name=value` and `name<<END` entries, and as the runner does, refuse anything else."""
    outputs, lines = {}, iter(text.splitlines())
    for line in filter(None, lines):
        found = re.fullmatch(r"([\w-]+)(=|<<)(.*)", line)
        assert found, f"The runner cannot read this output: {line}"
        name, form, value = found.groups()
        outputs[name] = value if form == "=" else "\n".join(iter(lines.__next__, value))
    return outputs
