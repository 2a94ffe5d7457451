"""A private rootful Podman, and a Bastion that follows it through its Docker-compatible socket."""

import json
import signal
from collections.abc import Mapping, Sequence
from typing import Any

from . import image
from .api import Api
from .bastion import Bastion
from .container import Container, HostContainer
from .system import Argument, LabError, Service, cgroup, joining, run, scratch
from .timing import STARTUP, wait_until

BACKENDS = ("netavark", "cni")

_SETTINGS = """
[containers]
default_ulimits = []
pids_limit = 0
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
[network]
network_backend = "{backend}"
network_config_dir = "{folder}/networks"
"""

# Podman's parent cgroup and several of its folders are fixed. So it gets namespaces in which a
# cgroup of the sandbox is the root, and those folders are empty.
_FURNISH = """
set -e
echo 0 >"$0/service/cgroup.procs"
mount --bind "$0" "$1/cgroup"
mount --move "$1/cgroup" /sys/fs/cgroup
for folder in /var/lib /var/tmp /dev/shm; do mount -t tmpfs podman "$folder"; done
touch "$1/furnished"
exec sleep infinity
"""


class Podman:
    def __init__(self, backend: str = "netavark"):
        self.backend = backend
        self.folder = scratch() / f"podman-{backend}"
        self.socket = self.folder / "podman.sock"
        self.log = self.folder / "podman.log"
        self.api = Api(self.socket)
        self._service: Service | None = None
        self._root = cgroup() / self.folder.name
        (self._root / "service").mkdir(parents=True)
        (self.folder / "cgroup").mkdir(parents=True)
        settings = _SETTINGS.format(backend=backend, folder=self.folder)
        (self.folder / "containers.conf").write_text(settings)
        self._holder = self._make_namespaces()

    def _make_namespaces(self) -> Service:
        unshare = ["unshare", "--cgroup", "--mount", "sh", "-c", _FURNISH]
        argv: list[Argument] = [*joining(self._root), *unshare, self._root, self.folder]
        holder = Service("podman", argv, self.log)

        def furnished() -> bool:
            holder.require_running()
            return (self.folder / "furnished").exists()

        wait_until(furnished, "Podman's namespaces", STARTUP)
        return holder

    def inside(self, *argv: Argument) -> list[Argument]:
        """The command line that runs a program with Podman's view of files and cgroups."""
        enter: list[Argument] = ["nsenter", "--mount", "--cgroup", "-t", self._holder.process.pid]
        return [*joining(self._root / "service"), *enter, *argv]

    def _command(self, *words: Argument) -> list[Argument]:
        return self.inside(
            *("env", "--unset=DOCKER_CONFIG", f"CONTAINERS_CONF={self.folder}/containers.conf"),
            "podman",
            *("--storage-driver", "vfs", "--root", self.folder / "data"),
            *("--runroot", self.folder / "run", "--tmpdir", self.folder / "tmp"),
            *words,
        )

    def cli(self, *words: Argument) -> str:
        """Runs `podman WORDS`, which works whether the service runs or not."""
        return run(*self._command(*words))

    def start(self) -> Podman:
        """Starts the API's service, with the image `box`."""
        argv = self._command("system", "service", "--time=0", f"unix://{self.socket}")
        service = self._service = Service("podman", argv, self.log)

        def ready() -> bool:
            service.require_running()
            return self.api.answers()

        wait_until(ready, "Podman's service", STARTUP)
        if not self.api.call("GET", "/images/json"):
            archive = self.folder / "box.tar"
            archive.write_bytes(image.box())
            self.cli("import", archive, "localhost/box")
        return self

    def stop(self) -> None:
        """Ends the service. Containers run on."""
        if self._service:
            self._service.end(signal.SIGTERM)
            self._service = None

    def clear(self) -> None:
        """Removes every pod, container and network."""
        self.cli("pod", "rm", "--all", "--force", "--time=0")
        self.cli("rm", "--all", "--force", "--time=0")
        self.cli("network", "prune", "--force")

    def close(self) -> None:
        self.clear()
        self.stop()
        self._holder.end(signal.SIGTERM)

    def network(self, name: str, *flags: str) -> dict[str, Any]:
        """Creates a network, and returns Podman's own description of it."""
        self.cli("network", "create", *flags, name)
        details: dict[str, Any] = json.loads(self.cli("network", "inspect", name))[0]
        return details

    def run(
        self,
        name: str,
        *flags: str,
        labels: Mapping[str, str] | None = None,
        command: Sequence[str] = ("sleep", "1000000"),
    ) -> Container:
        """Like `podman run --detach FLAGS`."""
        marks = [f"--label={key}={value}" for key, value in (labels or {}).items()]
        self.cli("run", "--detach", "--name", name, *marks, *flags, "localhost/box", *command)
        return self.container(name)

    def container(self, name: str) -> Container:
        container = Container(self.api, name)
        if not container.pid:
            raise LabError(f"{name} does not run: {container.logs()}")
        if container.details["HostConfig"]["NetworkMode"] == "host":
            return HostContainer(self.api, name)
        # Podman's NetworkMode does not name the network.
        for network in sorted(container.details["NetworkSettings"]["Networks"] or {})[:1]:
            container.addresses = container.addresses_on(network)
        return container


class PodmanBastion(Bastion):
    def __init__(self, podman: Podman):
        super().__init__(podman.socket)
        self.podman = podman

    def command(self, *flags: str) -> list[Argument]:
        return self.podman.inside(*super().command(*flags))
