"""`sandbox.hosts`: an HTTP proxy that connects to the listed hosts and to no other."""

import asyncio
import base64
import re
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from bot.config import SandboxConfig
from bot.sandbox.listeners import LOOPBACK

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Resolver = Callable[[str], list[str]]

HOST_NAME = re.compile(r"[a-z0-9_.:-]{1,253}")
NOT_FORWARDED = ("host", "connection", "proxy-connection", "proxy-authorization")
NAT64 = ip_network("64:ff9b::/96")
CONNECT_SECONDS = 15
MAX_REFUSALS = 10
REFUSED = "gpte refused a connection to"


class HostRefused(Exception):
    """Its text names the host, and says how to allow it."""


def refused_hosts(output: str) -> list[str]:
    """Those that a command's output names. The command could forge one, so only show them."""
    found = re.findall(rf"(?m)^{REFUSED} ([\w.:\[\]-]{{1,260}}): it", output)
    return list(dict.fromkeys(found))


def look_up(host: str) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


def is_public(address: str) -> bool:
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address) and (parsed.ipv4_mapped or parsed in NAT64):
        parsed = ip_address(parsed.packed[-4:])
    return parsed.is_global and not parsed.is_multicast


class AllowlistProxy:
    def __init__(self, config: SandboxConfig, env: Mapping[str, str], resolve: Resolver) -> None:
        """`env` is the job's, which may name a proxy that all traffic must go on through."""
        self._listed = [urlsplit(f"//{host}") for host in config.hosts or ()]
        self._services = config.ports
        self._env, self._resolve = env, resolve
        self.refusals: list[str] = []

    def lists(self, host: str, port: int | None = None) -> bool:
        for entry in self._listed:
            name = entry.hostname or ""
            is_named = host == name or (name.startswith("*.") and host.endswith(name[1:]))
            if is_named and (port is None or entry.port in (None, port)):
                return True
        return False

    async def admit(self, client: Connection) -> Connection | None:
        """Reads the client's request. Gives its destination, or None after answering why not."""
        reader, writer = client
        try:
            head = await reader.readuntil(b"\r\n\r\n")
            return await self._open(head.decode("latin-1"), writer)
        except HostRefused as refusal:
            status, text = "403 Forbidden", str(refusal)
            if text not in self.refusals and len(self.refusals) < MAX_REFUSALS:
                self.refusals.append(text)
        except (ValueError, EOFError, asyncio.LimitOverrunError):
            status, text = "400 Bad Request", "This is not a request for an HTTP proxy."
        except OSError as error:
            status, text = "502 Bad Gateway", f"The host cannot be reached: {error}"
        body = f"{text}\n".encode()
        writer.write(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\n".encode())
        writer.write(b"Connection: close\r\n\r\n" + body)
        return None

    async def _open(self, head: str, client: asyncio.StreamWriter) -> Connection:
        first, *headers = head.removesuffix("\r\n\r\n").split("\r\n")
        method, target, version = first.split(" ")
        is_tunnel = method == "CONNECT"
        url = urlsplit(f"https://{target}" if is_tunnel else target)
        host, port = (url.hostname or "").rstrip("."), _port(url)
        if not HOST_NAME.fullmatch(host) or not (is_tunnel or url.scheme == "http"):
            raise ValueError(target)
        authority = _authority(host, port)
        # Where one port of localhost is listed, clients send the services' ports here too.
        is_service = host in ("localhost", *LOOPBACK.values()) and port in self._services
        if not (is_service or self.lists(host, port)):
            name = authority if self.lists(host) else host
            raise HostRefused(f"{REFUSED} {name}: it is not in `sandbox.hosts`.")

        if not is_service and (onward := self._onward_proxy(url.scheme, host)):
            connection = await _tunnel(onward, authority)
        else:
            connection = await connect(await self._checked_addresses(host, port), port)
        if is_tunnel:
            client.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            return connection

        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        # A client that kept the connection would use it for its next request, to any host.
        lines = [f"{method} {path} {version}", "Connection: close"]
        lines.append(f"Host: {authority.removesuffix(':80')}")
        lines += [line for line in headers if line.partition(":")[0].lower() not in NOT_FORWARDED]
        connection[1].write(_head(lines))
        return connection

    async def _checked_addresses(self, host: str, port: int) -> list[str]:
        """Resolved once, and dialled as they are, so that a second answer cannot differ."""
        if host == "localhost":
            return ["127.0.0.1", "::1"]
        with suppress(ValueError):
            return [str(ip_address(host))]
        found = await asyncio.to_thread(self._resolve, host)
        allowed = [address for address in found if is_public(address) or self.lists(address, port)]
        if found and not allowed:
            raise HostRefused(
                f"{REFUSED} {host}: its address, {found[0]}, is a local one. "
                f"To allow it, add `{_authority(found[0], port)}` to `sandbox.hosts` too."
            )
        return allowed

    def _onward_proxy(self, scheme: str, host: str) -> SplitResult | None:
        address = self._setting(f"{scheme}_proxy")
        if not address or proxy_bypass_environment(host, {"no": self._setting("no_proxy")}):
            return None
        return urlsplit(address if "://" in address else f"http://{address}")

    def _setting(self, name: str) -> str:
        return self._env.get(name) or self._env.get(name.upper(), "")


async def connect(addresses: Sequence[str], port: int) -> Connection:
    problem = OSError("it has no address")
    for address in addresses:
        try:
            return await asyncio.wait_for(asyncio.open_connection(address, port), CONNECT_SECONDS)
        except OSError as error:
            problem = error
    raise problem


async def _tunnel(proxy: SplitResult, authority: str) -> Connection:
    """Plain HTTP is tunnelled too, or a client could go on to ask that proxy for any host."""
    reader, writer = await connect([proxy.hostname or ""], _port(proxy))
    lines = [f"CONNECT {authority} HTTP/1.1", f"Host: {authority}"]
    if proxy.username:
        login = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
    writer.write(_head(lines))
    status = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").partition("\r\n")[0]
    if not re.match(r"HTTP/\S+ 200", status):
        writer.close()
        raise OSError(f"the job's proxy answered {status}")
    return reader, writer


def _head(lines: Sequence[str]) -> bytes:
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def _port(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
