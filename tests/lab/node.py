"""A network namespace in which this process can make sockets and run programs."""

import ctypes
import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .system import Argument, LabError, run, scratch
from .timing import wait_until

CLONE_NEWNET = 0x40000000
VERSIONS = (4, 6)

_libc = ctypes.CDLL(None, use_errno=True)


def version_of(address: str) -> int:
    return 6 if ":" in address else 4


def family_of(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def _setns(namespace: int) -> None:
    if _libc.setns(namespace, CLONE_NEWNET) != 0:
        raise LabError(f"setns: {os.strerror(ctypes.get_errno())}")


class Node:
    """The host, a container or a machine beside them. `interface` is its main link."""

    def __init__(self, name: str, namespace: str, interface: str = "eth0"):
        self.name = name
        self.namespace = namespace
        self.interface = interface
        self.addresses: dict[int, str] = {}

    def __repr__(self) -> str:
        return self.name

    def ip(self, version: int = 4) -> str:
        return self.addresses[version]

    @property
    def mac(self) -> str:
        with self.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
            link.bind((self.interface, 0))
            return bytes(link.getsockname()[4]).hex(":")

    @property
    def link_local(self) -> str:
        """Waits out duplicate address detection, which takes a new link a second or two."""

        def settled() -> list[str]:
            links = self.show(
                "-6", "address", "show", self.interface, "scope", "link", "-tentative"
            )
            return [entry["local"] for link in links for entry in link["addr_info"] if entry]

        return wait_until(settled, f"the link-local address of {self}")[0]

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Moves the calling thread, and no other, into the namespace."""
        scratch()
        with open("/proc/thread-self/ns/net") as home, open(self.namespace) as target:
            _setns(target.fileno())
            try:
                yield
            finally:
                _setns(home.fileno())

    def socket(self, family: int, kind: int, protocol: int = 0) -> socket.socket:
        """A socket that lives in the namespace. It keeps this process's cgroup."""
        with self.entered():
            return socket.socket(family, kind, protocol)

    def run(self, *argv: Argument, stdin: str = "") -> str:
        """Runs one of the machine's programs in the namespace."""
        with self.entered():
            return run(*argv, stdin=stdin)

    def configure(self, *commands: str) -> None:
        """Runs `ip` commands, given without the `ip`."""
        self.run("ip", "-batch", "-", stdin="\n".join(commands) + "\n")

    def show(self, *words: Argument) -> Any:
        """The parsed output of `ip -json WORDS`."""
        return json.loads(self.run("ip", "-json", *words))

    def sysctl(self, key: str, value: int) -> int:
        """Sets a key under `net.`, the only ones that a namespace owns. Returns the old value."""
        if not key.startswith("net."):
            raise LabError(f"{key} is a setting of the whole machine")
        path = Path("/proc/sys", key.replace(".", "/"))
        with self.entered():
            old = int(path.read_text())
            path.write_text(str(value))
        return old

    def neighbour(self, address: str) -> str | None:
        """The MAC that the neighbour cache holds for an address."""
        entries = self.show("neighbour", "show", "to", address)
        return next((entry["lladdr"] for entry in entries if "lladdr" in entry), None)

    def forget_neighbours(self) -> None:
        self.run("ip", "neighbour", "flush", "all")


# The sandbox's own namespace, where the engine and Bastion run. Outside gives it addresses.
HOST = Node("host", "/proc/1/ns/net", "uplink")
