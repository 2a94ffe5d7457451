"""A private Docker engine. A sandbox holds one, as two would fight over docker0 and iptables."""

import functools
import itertools
import json
import os
import re
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import image
from .api import Api
from .container import CgroupContainer, Container, HostContainer
from .network import Network
from .system import LabError, Service, cgroup, run, scratch
from .timing import SLOWDOWN, STARTUP, wait_until

ENGINES = ("20.10", "28")


@functools.cache
def installed_version() -> str:
    """The version of the machine's own dockerd, in the form that ENGINES has."""
    major, minor = re.findall(r"\d+", run("dockerd", "--version"))[:2]
    return major if int(major) > 20 else f"{major}.{minor}"


def _search_path(version: str) -> str:
    if version == installed_version():
        return f"/usr/sbin:/usr/bin:{os.environ['PATH']}"
    folder = Path(os.environ.get("BASTION_CACHE", "/var/cache/bastion-dev"), f"docker-{version}")
    if not folder.is_dir():
        raise LabError(f"Docker {version} is missing; run tests/lab/fetch docker-{version}")
    return f"{folder}/bin:/usr/sbin:/usr/bin:{os.environ['PATH']}"


class Engine:
    def __init__(self, version: str = "20.10"):
        self.version = version
        self.folder = scratch() / f"docker-{version}"
        self.folder.mkdir(exist_ok=True)
        self.log = self.folder / "dockerd.log"
        # The usual place, in the sandbox's own /run, so that `docker` needs no flag.
        self.socket = Path("/run/docker.sock")
        self.api = Api(self.socket)
        self.flags: tuple[str, ...] = ()
        self._service: Service | None = None
        self._subnets = itertools.cycle(range(1, 255))

    @property
    def running(self) -> bool:
        return self._service is not None and self._service.running

    def start(self, *flags: str) -> Engine:
        """Starts dockerd, dual stack, with the image `box`. `flags` are dockerd's."""
        settings = self.folder / "daemon.json"
        settings.write_text(json.dumps(self._settings()))
        argv = ["dockerd", f"--config-file={settings}", *flags]
        if SLOWDOWN > 1:
            argv.append(f"--containerd={self._containerd}")
        service = Service("docker", list(argv), self.log, {"PATH": _search_path(self.version)})
        self._service, self.flags = service, flags

        def ready() -> bool:
            service.require_running()
            return self.api.answers()

        wait_until(ready, "dockerd", STARTUP)
        found = self.api.call("GET", "/version")["Version"]
        if not found.startswith(f"{self.version}."):
            raise LabError(f"asked for Docker {self.version}, but dockerd is {found}")
        if not self.api.call("GET", "/images/json"):
            self.add_image("box", image.box())
        return self

    @functools.cached_property
    def _containerd(self) -> Path:
        """The socket of a containerd. dockerd gives one of its own only 15 seconds to start."""
        settings, address = self.folder / "containerd.toml", Path("/run/lab-containerd.sock")
        settings.write_text(
            f'version = 2\nroot = "{self.folder}/containerd"\n'
            f'disabled_plugins = ["io.containerd.grpc.v1.cri"]\n[grpc]\naddress = "{address}"\n'
        )
        path = {"PATH": _search_path(self.version)}
        service = Service("containerd", ["containerd", "--config", settings], self.log, path)

        def listens() -> bool:
            service.require_running()
            return address.exists()

        wait_until(listens, "containerd", STARTUP)
        return address

    def add_image(self, name: str, root: bytes) -> None:
        """Makes an image from the archive of a root file system."""
        self.api.raw("POST", "/images/create", root, fromSrc="-", repo=name)

    def _settings(self) -> dict[str, object]:
        return {
            "data-root": str(self.folder / "data"),
            "hosts": [f"unix://{self.socket}"],
            "exec-opts": ["native.cgroupdriver=cgroupfs"],
            "cgroup-parent": f"/{cgroup().name}/containers",
            "bip": "10.200.0.1/24",
            "ipv6": True,
            "fixed-cidr-v6": "fd00:200::/64",
            # Docker 20.10 filters and translates IPv6 only as an experiment.
            "ip6tables": True,
            "experimental": self.version == "20.10",
        }

    def stop(self) -> None:
        if self._service:
            self._service.end(signal.SIGTERM)
            self._service = None

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """The engine accepts requests, and answers none until the block ends."""
        assert self._service
        self._service.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._service.process.send_signal(signal.SIGCONT)

    def restart(self, *flags: str) -> None:
        self.stop()
        self.start(*flags)

    def network(
        self,
        name: str,
        *,
        ipv6: bool = True,
        internal: bool = False,
        options: Mapping[str, str] | None = None,
        driver: str = "bridge",
    ) -> Network:
        """Creates a network on 10.200.N.0/24 and fd00:200:N::/64."""
        number = next(self._subnets)
        pools = [{"Subnet": f"10.200.{number}.0/24", "Gateway": f"10.200.{number}.1"}]
        if ipv6:
            pools.append({"Subnet": f"fd00:200:{number}::/64", "Gateway": f"fd00:200:{number}::1"})
        request = {
            "Name": name,
            "Driver": driver,
            "Attachable": driver == "overlay",
            "EnableIPv6": ipv6,
            "Internal": internal,
            "IPAM": {"Config": pools},
            "Options": options or {},
        }
        self.api.call("POST", "/networks/create", request)
        return Network(self.api, name)

    def create(
        self,
        name: str,
        network: Network | str = "bridge",
        *,
        labels: Mapping[str, str] | None = None,
        command: Sequence[str] = (),
        image: str = "box",
        publish: Mapping[int, int] | None = None,
        addresses: Mapping[int, str] | None = None,
        mac: str = "",
        **host_config: Any,
    ) -> Container:
        """Creates a container, which idles unless it is given a command.

        `network` may also be "host" or "container:NAME". `publish` maps host ports to the
        container's, for TCP and UDP. Other keywords go to the API's HostConfig, such as
        `Binds=MACHINE_TOOLS` or `Dns=[...]`.
        """
        bindings = {
            f"{inner}/{protocol}": [{"HostPort": str(outer)}]
            for outer, inner in (publish or {}).items()
            for protocol in ("tcp", "udp")
        }
        request: dict[str, object] = {
            "Image": image,
            "Cmd": command or ["sleep", "1000000"],
            # As process 1, sleep ignores SIGTERM, and every stop would take ten seconds.
            "StopSignal": "SIGKILL",
            "Labels": labels or {},
            "MacAddress": mac,
            "ExposedPorts": {port: {} for port in bindings},
            "HostConfig": {"NetworkMode": str(network), "PortBindings": bindings, **host_config},
        }
        if addresses:
            fixed = {f"IPv{version}Address": address for version, address in addresses.items()}
            request["NetworkingConfig"] = {"EndpointsConfig": {str(network): {"IPAMConfig": fixed}}}
        self.api.call("POST", "/containers/create", request, name=name)
        if isinstance(network, Network) and network.driver != "bridge":
            return CgroupContainer(self.api, name)
        return (HostContainer if network == "host" else Container)(self.api, name)

    def run(self, name: str, network: Network | str = "bridge", **options: Any) -> Container:
        """Creates a container, with the options of `create`, and starts it."""
        container = self.create(name, network, **options)
        container.start()
        return container

    def build(self, tag: str, dockerfile: str, network: str = "default") -> str:
        """Builds an image and returns the steps' output."""
        context = image.archive({"Dockerfile": dockerfile.encode()})
        answer = self.api.raw(
            "POST", "/build", context, t=tag, nocache=1, forcerm=1, networkmode=network
        )
        messages = [json.loads(line) for line in answer.splitlines()]
        output = "".join(message.get("stream", "") for message in messages)
        if "error" in messages[-1]:
            raise LabError(f"building {tag}: {messages[-1]['error']}\n{output}")
        return output
