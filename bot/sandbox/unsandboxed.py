"""`sandbox: none`. Commands get a bare environment and a time limit, and nothing holds them in."""

import os
import signal
import uuid
from contextlib import suppress
from pathlib import Path

from bot.sandbox.base import FolderState, Result, ShellCommand, StatefulSandbox
from bot.sandbox.environment import for_host_tools, home_of
from bot.sandbox.process import shell, supervise
from bot.sandbox.python_installs import editable_sources, environments_near, shadowed_sources
from bot.sandbox.toolchains import toolchains

MARK = "GPTE_COMMAND"


class Unsandboxed(StatefulSandbox):
    isolates = False

    def _run(self, command: ShellCommand, state: FolderState) -> Result:
        directory, network = command.directory, command.network
        variables = for_host_tools(self._env, self._config.env, directory, network=network)
        # The copy cannot stand at the checkout's path, so Python is pointed to it.
        prefixes = [*toolchains(self._env, self._checkout), home_of(self._env) / ".local"]
        prefixes += environments_near(self._checkout, command.text)
        prefixes.append(Path("/usr/local"))
        sources = editable_sources(prefixes, self._checkout)
        sources += shadowed_sources(prefixes, self._checkout)
        sources += map(Path, filter(None, variables.get("PYTHONPATH", "").split(os.pathsep)))
        if sources:
            moved = (self._in_copy(path, directory) for path in dict.fromkeys(sources))
            variables["PYTHONPATH"] = os.pathsep.join(map(str, moved))
        variables[MARK] = mark = uuid.uuid4().hex
        try:
            words = shell(command.text)
            return supervise(
                words,
                variables,
                timeout=command.timeout,
                stop=state.stop,
                listen=command.listen,
                cwd=directory,
            )
        finally:
            _end_strays(mark)

    def _in_copy(self, path: Path, directory: Path) -> Path:
        inside = path.is_relative_to(self._checkout)
        return directory / path.relative_to(self._checkout) if inside else path


def _end_strays(mark: str) -> None:
    """A child that left the process group still carries the command's mark, where /proc exists."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"{MARK}={mark}".encode() in (process / "environ").read_bytes():
                os.kill(int(process.name), signal.SIGKILL)
