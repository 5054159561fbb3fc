"""The ways out of a sandbox that has its own network: `sandbox.ports` and `sandbox.hosts`."""

import asyncio
import re
import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Self

from bot.config import SandboxConfig
from bot.errors import SandboxError
from bot.sandbox import allowlist
from bot.sandbox.allowlist import AllowlistProxy, Connection, connect
from bot.sandbox.base import Result
from bot.sandbox.environment import PROXIES
from bot.sandbox.listeners import LOOPBACK, listen_inside, shares_our_network

FIRST_PROXY_PORT = 31280
"""Below the ports that the kernel hands out, and not one that a test's server is likely to want."""
MAX_CONNECTIONS = 300
"""Each takes two of gpte's file descriptors, which a command must not be able to use up."""
CLOSED = "gpte found nothing listening on port"


def closed_ports(output: str) -> list[str]:
    """The listed ports that a command's output says it tried, and never reached."""
    return re.findall(rf"(?m)^{CLOSED} (\d{{1,5}}),", output)


class Relay:
    """Serves one command, from a thread. Leaving the `with` block cuts every connection."""

    def __init__(self, config: SandboxConfig, env: Mapping[str, str], *, network: bool) -> None:
        self._proxy = None
        self._proxy_port = next(p for p in count(FIRST_PROXY_PORT) if p not in config.ports)
        self.ports = set(config.ports)
        """Where it listens in the sandbox. Without any, there is nothing to attach."""
        if network and config.hosts is not None:
            self._proxy = AllowlistProxy(config, env, allowlist.look_up)
            self.ports.add(self._proxy_port)
        self.open_network = network and not self._proxy
        """Whether the command is to reach any host, and directly."""
        self._thread: threading.Thread | None = None
        self._connections: set[asyncio.Task[None]] = set()
        self._closed: set[int] = set()
        self._reached: set[int] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._thread:
            self._loop.call_soon_threadsafe(self._done.set)
            self._thread.join()

    @property
    def variables(self) -> dict[str, str]:
        """What points tools to the proxy. One that ignores them has no route."""
        if not self._proxy:
            return {}
        port = self._proxy_port
        # A test's own servers are on the sandbox's loopback, unless the host's is listed.
        names = ("localhost", *LOOPBACK.values())
        direct = ",".join(name for name in names if not self._proxy.lists(name))
        variables = dict.fromkeys(
            [*PROXIES, "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"], f"http://127.0.0.1:{port}"
        )
        java = (f"-D{s}.proxyHost=127.0.0.1 -D{s}.proxyPort={port}" for s in ("http", "https"))
        return variables | {
            "NO_PROXY": direct,
            "no_proxy": direct,
            "NODE_USE_ENV_PROXY": "1",
            "JAVA_TOOL_OPTIONS": " ".join(java),
        }

    def attach(self, pid: int) -> None:
        """Start to serve the network that this process is in."""
        try:
            if self.open_network and shares_our_network(pid):
                return
            listeners = listen_inside(pid, self.ports)
        except OSError as error:
            raise SandboxError(
                f"`sandbox.ports` and `sandbox.hosts` cannot be used with this sandbox ({error}).",
                "They need Linux, with bubblewrap, Podman, or a Docker that runs as gpte's user.",
            ) from error
        self._loop, self._done = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=[listeners], daemon=True)
        self._thread.start()

    def with_refusals(self, result: Result) -> Result:
        """Few tools can tell why their connection was cut, so it is added to their output."""
        closed = sorted(self._closed - self._reached)
        lines = [f"{CLOSED} {port}, which `sandbox.ports` lists." for port in closed]
        lines += self._proxy.refusals if self._proxy else []
        return replace(result, output="\n".join([result.output, *lines, ""])) if lines else result

    def _run(self, listeners: list[socket.socket]) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(listeners))

    async def _serve(self, listeners: list[socket.socket]) -> None:
        servers = [await asyncio.start_server(self._accept, sock=one) for one in listeners]
        await self._done.wait()
        for server in servers:
            server.close()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= MAX_CONNECTIONS:
            writer.close()
            return
        task = asyncio.create_task(self._carry((reader, writer)))
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)

    async def _carry(self, client: Connection) -> None:
        server = None
        try:
            port = client[1].get_extra_info("sockname")[1]
            if self._proxy and port == self._proxy_port:
                server = await self._proxy.admit(client)
            else:
                server = await self._service(port)
            if server:
                await asyncio.gather(_pump(client[0], server[1]), _pump(server[0], client[1]))
        except OSError:
            pass  # Nothing listens on the host, and the client finds its connection closed.
        finally:
            client[1].close()
            if server:
                server[1].close()

    async def _service(self, port: int) -> Connection:
        try:
            server = await connect(list(LOOPBACK.values()), port)
        except OSError:
            self._closed.add(port)
            raise
        self._reached.add(port)
        return server


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()
        sink.write_eof()
        return
    sink.close()
