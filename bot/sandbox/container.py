"""A Podman or Docker container for each command."""

import os
import shutil
import threading
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.config import SandboxConfig
from bot.errors import ConfigError, SandboxError
from bot.sandbox.base import FolderState, Result, ShellCommand, StatefulSandbox
from bot.sandbox.environment import OWN_KEYS, PROXIES, portable
from bot.sandbox.process import shell, supervise
from bot.sandbox.toolchains import named_paths

HOME = "/home/gpte-sandbox"
ISOLATION = (
    "--cap-drop=ALL", "--security-opt=no-new-privileges", "--security-opt=label=disable",
    "--log-driver=none", "--pull=never",
)  # fmt: skip
ENGINE_FAILED = 125
PULL_TIMEOUT = 900


@dataclass(frozen=True)
class Engine:
    program: str
    env: Mapping[str, str]
    options: tuple[str, ...] = ()
    """What `run` needs with this engine."""

    def __call__(
        self, *words: str, timeout: float = 60, stop: threading.Event | None = None
    ) -> Result:
        stop = stop or threading.Event()
        return supervise([self.program, *words], self.env, timeout=timeout, stop=stop)


class Container(StatefulSandbox):
    def __init__(self, config: SandboxConfig, checkout: Path, env: Mapping[str, str]) -> None:
        super().__init__()
        if not config.image or config.image.startswith("-"):
            raise ConfigError(
                "A container sandbox needs an image.", "Set `sandbox.image`, say to `python:3.13`."
            )
        self._config, self._checkout, self._env = config, checkout, env
        self._engine = _working_engine(env)
        self._base = config.image
        self._layers: dict[Path, str] = {}
        if self._engine("image", "inspect", self._base).exit_code != 0:
            pulled = self._engine("pull", "--quiet", self._base, timeout=PULL_TIMEOUT)
            if pulled.exit_code != 0:
                raise SandboxError(
                    f"There is no sandbox, because its image cannot be pulled ({_said(pulled)}).",
                    "Check `sandbox.image`, and log in to its registry in an earlier step.",
                )

    def _run(self, command: ShellCommand, state: FolderState) -> Result:
        directory, network = command.directory, command.network
        name = f"gpte-{uuid.uuid4().hex}"
        program, *arguments = shell(command.text)
        words = ["run", f"--name={name}", f"--entrypoint={program}"]
        words += self._options(directory, state, network)
        words += [self._layers.get(state.folder, self._base), *arguments]
        result = Result(None, "")
        try:
            result = supervise(
                [self._engine.program, *words],
                self._engine.env,
                timeout=command.timeout,
                stop=state.stop,
                listen=command.listen,
            )
            if result.exit_code == ENGINE_FAILED and result.output.startswith(("Error", "docker")):
                raise SandboxError(
                    f"The sandbox's container cannot start ({_said(result)}).",
                    "Check that the image runs here and has `/bin/sh`.",
                )
            if network and result.exit_code == 0:
                self._keep(name, state)
        finally:
            if result.exit_code is None:  # Killing the client leaves the container running.
                self._engine("kill", name)
            self._engine("rm", "--force", "--volumes", name)
        return result

    def _options(self, directory: Path, state: FolderState, network: bool) -> list[str]:
        options = [*ISOLATION, *self._engine.options, f"--workdir={self._checkout}"]
        if not network:
            options.append("--network=none")
        options += [f"--volume={directory}:{self._checkout}", f"--volume={state.home}:{HOME}"]
        shown = named_paths(self._config.paths, self._env, self._checkout)
        options += [f"--volume={path}:{path}:ro" for path in shown]
        # Left unset, the proxies would be filled in by the engine, passwords and all.
        variables = dict.fromkeys(PROXIES, "") | {"HOME": HOME}
        variables |= portable(self._env, self._config.env, network=network)
        for name, value in variables.items():
            if name not in self._config.env:
                options.append(f"--env={name}={value}")
            elif name in self._env:
                # A bare name takes its value from the client's environment, which `ps` hides.
                options.append(f"--env={name}")
        return options

    def _keep(self, name: str, state: FolderState) -> None:
        """What `setup` installed in the image's own folders becomes a layer for later commands."""
        state.cleanup.callback(self._engine, "rmi", "--force", name)
        if self._engine("commit", name, name, timeout=600, stop=state.stop).exit_code == 0:
            self._layers[state.folder] = name


def _working_engine(env: Mapping[str, str]) -> Engine:
    own = {name: value for name, value in env.items() if not OWN_KEYS.fullmatch(name)}
    problem = "neither Podman nor Docker is installed"
    for name in ("podman", "docker"):
        if program := shutil.which(name, path=env.get("PATH", os.defpath)):
            info = Engine(program, own)("info")
            if info.exit_code == 0:
                # The copy must stay ours. Under a rootless engine, that is the container's root.
                rootless = name == "podman" or "rootless" in info.output
                user = "0:0" if rootless else f"{os.getuid()}:{os.getgid()}"
                return Engine(program, own, (f"--user={user}",))
            problem = f"{name} does not answer ({_said(info)})"
    raise SandboxError(
        f"There is no sandbox, because {problem}.",
        "Install or start one of them, or remove `sandbox.image` to use bubblewrap on Linux.",
    )


def _said(result: Result) -> str:
    return " ".join(result.output.split())[-300:] or "it gave no reason"
