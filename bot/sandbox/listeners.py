"""Opens listening sockets on a sandbox's loopback, from outside it.

A socket belongs to the network that it was made in, whoever holds it afterwards. So this file runs
as a short-lived process, which joins the sandbox's network, makes the sockets and hands them back.
Nothing of gpte's has to run in the sandbox, and an image needs no tool for it.
"""

import ctypes
import fcntl
import os
import socket
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

NS_GET_USERNS = 0xB701
IP_FREEBIND = 15
MAX_DESCRIPTORS = 253
"""The most that Linux passes in one message."""
LOOPBACK = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}


def listen_inside(pid: int, ports: Iterable[int]) -> list[socket.socket]:
    """Listens on these ports in the network of this process. Raises OSError if that is denied."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs:
        words = [sys.executable, "-I", "-S", __file__, str(pid), *map(str, ports)]
        done = subprocess.run(words, stdin=theirs.fileno(), capture_output=True, text=True)
        if done.returncode:
            raise OSError(done.stderr.strip().rpartition("\n")[2])
        _, descriptors, _, _ = socket.recv_fds(ours, 1, MAX_DESCRIPTORS)
    return [socket.socket(fileno=descriptor) for descriptor in descriptors]


def shares_our_network(pid: int) -> bool:
    return _is_ours(Path(f"/proc/{pid}/ns/net").stat(), "net")


def _is_ours(namespace: os.stat_result, kind: str) -> bool:
    return os.path.samestat(namespace, Path(f"/proc/self/ns/{kind}").stat())


def _join_network(pid: int) -> None:
    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    # The right to join a network comes from joining the user namespace that owns it.
    owner = fcntl.ioctl(network, NS_GET_USERNS)
    if not _is_ours(os.fstat(owner), "user"):
        _join(owner)
    _join(network)


def _join(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, 0):  # Python 3.11 has no os.setns.
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _listen(port: int) -> Iterator[socket.socket]:
    for family, address in LOOPBACK.items():
        try:
            listener = socket.socket(family)
            # The sandbox may not have brought its loopback up yet.
            listener.setsockopt(socket.IPPROTO_IP, IP_FREEBIND, 1)
            listener.bind((address, port))
        except OSError:
            if family == socket.AF_INET6:
                continue  # Some machines have no IPv6.
            raise
        listener.listen()
        yield listener


if __name__ == "__main__":
    _join_network(int(sys.argv[1]))
    made = [listener for port in sys.argv[2:] for listener in _listen(int(port))]
    socket.send_fds(socket.socket(fileno=0), [b"."], [listener.fileno() for listener in made])
