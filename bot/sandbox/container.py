"""A Podman or Docker container for each command."""

import os
import re
import shutil
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.config import SandboxConfig
from bot.errors import ConfigError, SandboxError
from bot.sandbox.base import FolderState, Result, ShellCommand, StatefulSandbox
from bot.sandbox.environment import OWN_KEYS, PROXIES, portable
from bot.sandbox.process import shell, supervise
from bot.sandbox.relay import Relay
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
        super().__init__(config, checkout, env)
        if not config.image or config.image.startswith("-"):
            raise ConfigError(
                "A container sandbox needs an image.", "Set `sandbox.image`, say to `python:3.13`."
            )
        self._engine = _engine_with(env, config.image)
        self._base = config.image
        self._layers: dict[Path, str] = {}
        if config.ports or config.hosts is not None:
            # An engine that cannot do this is found out now, before a model is paid.
            with self._network(Relay(config, env, network=config.hosts is not None)):
                pass

    def _run(self, command: ShellCommand, state: FolderState) -> Result:
        relay = Relay(self._config, self._env, network=command.network)
        with self._network(relay) as network:
            options = [*network, *self._options(command, state, relay)]
            result = self._start(options, command, state)
        return relay.with_refusals(result)

    @contextmanager
    def _network(self, relay: Relay) -> Iterator[list[str]]:
        """The options that give a container its network.

        A relay needs the network before the command starts, so an idle container holds it.
        """
        options = [] if relay.open_network else ["--network=none"]
        if not relay.ports:
            yield options
            return
        name = _new_name()
        words = ["run", "--detach", "--interactive", f"--name={name}", "--entrypoint=/bin/sh"]
        try:
            started = self._engine(*words, *ISOLATION, *self._engine.options, *options, self._base)
            found = self._engine("inspect", "--format=pid={{.State.Pid}}", name)
            pid = re.search(r"pid=(\d+)", found.output)
            if not pid:
                raise _cannot_start(started)
            with relay:
                relay.attach(int(pid[1]))
                yield [f"--network=container:{name}"]
        finally:
            self._engine("kill", name)
            self._engine("rm", "--force", "--volumes", name)

    def _start(self, options: list[str], command: ShellCommand, state: FolderState) -> Result:
        name = _new_name()
        program, *arguments = shell(command.text)
        words = [self._engine.program, "run", f"--name={name}", f"--entrypoint={program}"]
        words += [*options, self._layers.get(state.folder, self._base), *arguments]
        result = Result(None, "")
        try:
            env = self._engine.env
            result = supervise(
                words, env, timeout=command.timeout, stop=state.stop, listen=command.listen
            )
            if result.exit_code == ENGINE_FAILED and result.output.startswith(("Error", "docker")):
                raise _cannot_start(result)
            if command.network and result.exit_code == 0:
                self._keep(name, state)
        finally:
            if result.exit_code is None:  # Killing the client leaves the container running.
                self._engine("kill", name)
            self._engine("rm", "--force", "--volumes", name)
        return result

    def _options(self, command: ShellCommand, state: FolderState, relay: Relay) -> list[str]:
        directory = command.directory
        options = [*ISOLATION, *self._engine.options, f"--workdir={self._checkout}"]
        options += [f"--volume={directory}:{self._checkout}", f"--volume={state.home}:{HOME}"]
        shown = named_paths(self._config.paths, self._env, self._checkout)
        options += [f"--volume={path}:{path}:ro" for path in shown]
        # Left unset, the proxies would be filled in by the engine, passwords and all.
        variables = dict.fromkeys(PROXIES, "") | {"HOME": HOME}
        variables |= portable(self._env, self._config.env, network=command.network)
        variables |= relay.variables
        for name, value in variables.items():
            if name not in self._config.env or name in relay.variables:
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


def _engine_with(env: Mapping[str, str], image: str) -> Engine:
    """An engine that has the image, as only Docker does after `docker build`, or that pulled it."""
    own = {name: value for name, value in env.items() if not OWN_KEYS.fullmatch(name)}
    problem = "neither Podman nor Docker is installed"
    working = []
    for name in ("podman", "docker"):
        program = shutil.which(name, path=env.get("PATH", os.defpath))
        if not program:
            continue
        info = Engine(program, own)("info")
        if info.exit_code != 0:
            problem = f"{name} does not answer ({_said(info)})"
            continue
        # The copy must stay ours. Under a rootless engine, that is the container's root.
        rootless = name == "podman" or "rootless" in info.output
        user = "0:0" if rootless else f"{os.getuid()}:{os.getgid()}"
        engine = Engine(program, own, (f"--user={user}",))
        if engine("image", "inspect", image).exit_code == 0:
            return engine
        working.append(engine)
    if not working:
        raise SandboxError(
            f"There is no sandbox, because {problem}.",
            "Install or start one of them, or remove `sandbox.image` to use bubblewrap on Linux.",
        )
    pulled = working[0]("pull", "--quiet", image, timeout=PULL_TIMEOUT)
    if pulled.exit_code != 0:
        raise SandboxError(
            f"There is no sandbox, because its image cannot be pulled ({_said(pulled)}).",
            "Check `sandbox.image`, and log in to its registry in an earlier step.",
        )
    return working[0]


def _new_name() -> str:
    return f"gpte-{uuid.uuid4().hex}"


def _cannot_start(result: Result) -> SandboxError:
    return SandboxError(
        f"The sandbox's container cannot start ({_said(result)}).",
        "Check that the image runs here and has `/bin/sh`.",
    )


def _said(result: Result) -> str:
    return " ".join(result.output.split())[-300:] or "it gave no reason"
