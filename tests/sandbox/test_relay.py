"""`sandbox.ports` and `sandbox.hosts`, against servers on loopback and names that are made up."""

import base64
import socket
import socketserver
import sys
import threading

import pytest

from bot.config import SandboxConfig
from bot.errors import ConfigError
from bot.sandbox import allowlist, choose_sandbox, limits_hosts

isolating = pytest.mark.parametrize("job", ["bubblewrap", "container"], indirect=True)


class Echo(socketserver.StreamRequestHandler):
    """Answers a request with its own head, and agrees to a tunnel to itself."""

    def handle(self):
        head = b"".join(iter(lambda: self.rfile.readline() or b"\r\n", b"\r\n"))
        self.server.heard.append(head.decode())
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        if head.startswith(b"CONNECT"):
            self.handle()
        else:
            self.wfile.write(head)


@pytest.fixture
def serve():
    servers = []

    def serve():
        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo)
        server.heard, server.port = [], server.server_address[1]
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    """Every name is on loopback, and no look-up leaves the machine."""
    names = []
    monkeypatch.setattr(allowlist, "look_up", lambda host: names.append(host) or ["127.0.0.1"])
    return names


def send(port, *heads):
    """A command that sends these requests to a loopback port, and prints the answer."""
    text = "".join(rf"{head} HTTP/1.1\r\n\r\n" for head in heads)
    return f"(exec 3<>/dev/tcp/127.0.0.1/{port}; printf '{text}' >&3; cat <&3)"


def by_proxy(*heads):
    return send("${HTTPS_PROXY##*:}", *heads)


@isolating
def test_a_listed_port_is_reached_at_its_usual_address_and_no_other_is(job, serve):
    listed, other = serve(), serve()
    job.open(ports=[listed.port])
    result = job.run(f"{send(listed.port, 'GET /db')}; {send(other.port, 'GET /other')}")
    assert "GET /db" in result.output
    assert (result.exit_code, other.heard) == (1, [])
    assert "GET /setup" in job.run(send(listed.port, "GET /setup"), network=True).output


def test_a_port_carries_much_data_both_ways_and_each_sides_end(job):
    def echo_at_the_end(server):
        with server.accept()[0] as peer:
            peer.sendall(peer.makefile("rb").read())

    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        threading.Thread(target=echo_at_the_end, args=[server], daemon=True).start()
        job.open(ports=[port])
        script = (
            f"import os, socket; s = socket.create_connection(('localhost', {port}));"
            "data = os.urandom(5_000_000); s.sendall(data); s.shutdown(socket.SHUT_WR);"
            "print(s.makefile('rb').read() == data)"
        )
        assert job.run(f'{sys.executable} -c "{script}"').output == "True\n"


@isolating
def test_only_a_listed_host_is_reached_and_a_refusal_names_the_host(job, serve, looked_up):
    server = serve()
    port = server.port
    job.open(hosts=["*.listed.test", f"127.0.0.1:{port}"])
    commands = [
        by_proxy(f"GET http://a.listed.test:{port}/plain?x=1"),
        by_proxy(f"CONNECT b.listed.test:{port}", "GET /tunnelled"),
        by_proxy(f"CONNECT unlisted.test:{port}") + " > /dev/null",
        send(port, "GET /direct"),
    ]
    result = job.run("; ".join(commands), network=True)
    assert [head.split()[1] for head in server.heard] == ["/plain?x=1", "/tunnelled"]
    assert f"Host: a.listed.test:{port}" in server.heard[0]
    assert "to unlisted.test: it is not in `sandbox.hosts`" in result.output
    assert looked_up == ["a.listed.test", "b.listed.test"]
    assert limits_hosts(job.sandbox)


def test_a_listed_name_cannot_lead_to_a_local_address_that_is_not_listed(job, serve):
    server = serve()
    job.open(hosts=["listed.test"])
    output = job.run(by_proxy(f"GET http://listed.test:{server.port}/"), network=True).output
    assert "listed.test: its address, 127.0.0.1, is a local one" in output
    assert server.heard == []


def test_another_port_of_a_listed_host_and_garbled_requests_are_refused(job, serve):
    listed, other = serve(), serve()
    job.open(hosts=[f"listed.test:{listed.port}", "127.0.0.1"])
    heads = [f"CONNECT listed.test:{other.port}", "GET /", "nonsense", "CONNECT listed.test:99999"]
    output = job.run("; ".join(map(by_proxy, heads)), network=True).output
    assert f"to listed.test:{other.port}: it is not in" in output
    assert output.count("400 Bad Request") == 3
    assert other.heard == []


def test_an_ordinary_client_finds_the_proxy(job, serve):
    server = serve()
    job.open(hosts=["listed.test", f"127.0.0.1:{server.port}"])
    script = f"import urllib.request as r; r.urlopen('http://listed.test:{server.port}/simple')"
    assert job.run(f'{sys.executable} -c "{script}"', network=True).exit_code == 0
    assert server.heard[0].startswith("GET /simple ")


def test_a_service_is_reached_though_another_port_of_localhost_is_listed(job, serve):
    service, registry, other = serve(), serve(), serve()
    job.open(ports=[service.port], hosts=[f"localhost:{registry.port}"])
    heads = [f"GET http://localhost:{server.port}/" for server in (service, registry, other)]
    job.run("; ".join(map(by_proxy, heads)), network=True)
    assert [len(server.heard) for server in (service, registry, other)] == [1, 1, 0]


def test_an_empty_list_allows_no_host(job):
    job.open(hosts=[])
    assert "403 Forbidden" in job.run(by_proxy("CONNECT any.test:443"), network=True).output


def test_a_command_without_the_network_has_no_proxy(job, serve):
    server = serve()
    job.open(hosts=["127.0.0.1"])
    assert job.run(send(31280, f"GET http://127.0.0.1:{server.port}/")).exit_code == 1
    assert server.heard == []


def test_the_jobs_own_proxy_is_used_and_its_login_stays_outside(job, serve, looked_up):
    company = serve()
    job.env["HTTPS_PROXY"] = f"http://me:CANARY@127.0.0.1:{company.port}"
    job.open(hosts=["listed.test"])
    output = job.run("env; " + by_proxy("CONNECT listed.test:443", "GET /in"), network=True).output
    assert "GET /in" in output
    assert company.heard[0].startswith("CONNECT listed.test:443 ")
    assert base64.b64encode(b"me:CANARY").decode() in company.heard[0]
    assert ("CANARY" in output, looked_up) == (False, [])


@pytest.mark.parametrize(
    "address", ["127.0.0.2", "::1", "::ffff:127.0.0.1", "64:ff9b::7f00:1", "192.0.2.1", "ff02::1"]
)
def test_an_address_is_local_however_it_is_written(address):
    assert not allowlist.is_public(address)


def test_hosts_are_refused_where_nothing_could_enforce_them(tmp_path):
    with pytest.raises(ConfigError, match=r"sandbox\.hosts"):
        choose_sandbox(SandboxConfig(kind="none", hosts=["listed.test"]), tmp_path, {})
