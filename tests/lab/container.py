"""A Docker container, which is also a Node while it runs."""

import socket
import struct
from typing import Any

from . import cgroups
from .api import Api
from .network import Network
from .node import HOST, Node
from .system import Argument, joining


def _text(stream: bytes) -> str:
    """Joins the chunks of Docker's multiplexed stdout and stderr."""
    output = b""
    while stream:
        (size,) = struct.unpack_from("!4xI", stream)
        output, stream = output + stream[8 : 8 + size], stream[8 + size :]
    return output.decode(errors="replace")


class Container(Node):
    def __init__(self, api: Api, name: str):
        super().__init__(name, namespace="")
        self.api = api
        self.id: str = api.call("GET", f"/containers/{name}/json")["Id"]
        self.details: dict[str, Any] = {}
        self.refresh()

    def _call(self, method: str, verb: str, body: object = None, **query: str | int) -> Any:
        return self.api.call(method, f"/containers/{self.id}{verb}", body, **query)

    def refresh(self) -> None:
        """Reads the namespace and addresses again; each start changes them."""
        self.details = self._call("GET", "/json")
        self.namespace = f"/proc/{self.pid}/ns/net"
        endpoints = self.details["NetworkSettings"]["Networks"]
        mode = self.details["HostConfig"]["NetworkMode"]
        first = "bridge" if mode == "default" else mode
        self.addresses = self.addresses_on(first) if first in endpoints else {}

    @property
    def pid(self) -> int:
        return int(self.details["State"]["Pid"])

    @property
    def veth(self) -> str:
        """The host's end of the main link."""
        return socket.if_indextoname(self.show("link", "show", self.interface)[0]["link_index"])

    def addresses_on(self, network: Network | str) -> dict[int, str]:
        endpoint = self.details["NetworkSettings"]["Networks"][str(network)]
        both = {4: endpoint["IPAddress"], 6: endpoint["GlobalIPv6Address"]}
        return {version: address for version, address in both.items() if address}

    def start(self) -> None:
        self._call("POST", "/start")
        self.refresh()

    def stop(self) -> None:
        self._call("POST", "/stop", t=0)

    def restart(self) -> None:
        self._call("POST", "/restart", t=0)
        self.refresh()

    def rename(self, name: str) -> None:
        self._call("POST", "/rename", name=name)
        self.name = name

    def remove(self) -> None:
        self._call("DELETE", "", force=1)

    def connect(self, network: Network) -> None:
        self.api.call("POST", f"/networks/{network}/connect", {"Container": self.id})
        self.refresh()

    def disconnect(self, network: Network) -> None:
        self.api.call("POST", f"/networks/{network}/disconnect", {"Container": self.id})
        self.refresh()

    def wait(self) -> int:
        """Waits for the container's command to end, and returns its exit status."""
        return int(self._call("POST", "/wait")["StatusCode"])

    def logs(self) -> str:
        return _text(self.api.raw("GET", f"/containers/{self.id}/logs", stdout=1, stderr=1))

    def exec(self, *argv: str) -> tuple[int, str]:
        """Like `docker exec`: returns the exit status and the output."""
        request = {"Cmd": argv, "AttachStdout": True, "AttachStderr": True}
        job = self._call("POST", "/exec", request)["Id"]
        output = _text(self.api.raw("POST", f"/exec/{job}/start", {}))
        return self.api.call("GET", f"/exec/{job}/json")["ExitCode"], output


class CgroupContainer(Container):
    """Its sockets and programs are made in its cgroup too, which is slower.

    That matters wherever a container has no veth of its own in the host's namespace.
    """

    def socket(self, family: int, kind: int, protocol: int = 0) -> socket.socket:
        return cgroups.make_socket(self.pid, family, kind, protocol)

    def run(self, *argv: Argument, stdin: str = "") -> str:
        return super().run(*joining(cgroups.of_process(self.pid)), *argv, stdin=stdin)


class HostContainer(CgroupContainer):
    """One in the host's network namespace."""

    def refresh(self) -> None:
        super().refresh()
        self.interface, self.addresses = HOST.interface, HOST.addresses
