"""The two containers that run the load generator."""

import socket
from pathlib import Path

from lab import HOST, PATIENCE, Container, Engine, LabError, image, scratch, wait_until
from lab.system import run

from . import usage
from .measures import MEASURES, Sample

NAMESPACE = "bench"
# The load generator takes the first three. The last is left for probes, as is CLOSED_PORT.
PORTS = range(7000, 7004)
CLOSED_PORT = 7999


def _compile_load() -> Path:
    program = scratch() / "load"
    source = Path(__file__).with_name("load.c")
    run("cc", "-O2", "-Wall", "-Wextra", "-D_GNU_SOURCE", "-pthread", "-o", program, source)
    return program


class Pair:
    """With `loopback`, the client shares the server's network namespace."""

    def __init__(self, engine: Engine, cpu: int, loopback: bool):
        engine.add_image("load", image.of_program(_compile_load()))
        network = engine.network(NAMESPACE, ipv6=False)
        control = scratch() / "control.sock"

        def start(name: str, mode: str, verb: str, *more: str) -> Container:
            return engine.run(
                name,
                mode,
                image="load",
                labels={"bastion.namespace": NAMESPACE, "app": name},
                command=["/bin/load", verb, str(cpu), str(PORTS[0]), *more],
                Binds=[f"{control}:/control.sock"],
            )

        with HOST.socket(socket.AF_UNIX, socket.SOCK_STREAM) as listener:
            listener.bind(str(control))
            listener.listen()
            listener.settimeout(PATIENCE)
            self.server = start("server", network.name, "serve")
            self.address = "127.0.0.1" if loopback else self.server.ip()
            mode = "container:server" if loopback else network.name
            self.client = start("client", mode, "drive", self.address, "/control.sock")
            self._control, _ = listener.accept()
        wait_until(self._listening, "the load generator's server")

    def _listening(self) -> bool:
        ports = f"sport >= {PORTS[0]} and sport <= {PORTS[-1]}"
        return len(self.server.run("ss", "-Hlntu", ports).splitlines()) == len(MEASURES)

    def _cpu_seconds(self) -> float:
        return usage.cpu_seconds(self.client.pid) + usage.cpu_seconds(self.server.pid)

    def sample(self, measure: str, seconds: float) -> Sample:
        before = self._cpu_seconds()
        self._control.settimeout(seconds + PATIENCE)
        self._control.sendall(f"{measure} {seconds}\n".encode())
        try:
            count, wall = self._control.recv(256).split()
        except TimeoutError, ValueError:
            reason = self.client.logs().strip() or "it stalled, so a packet was lost"
            raise LabError(f"measuring {measure}: {reason}") from None
        return Sample(int(count), float(wall), self._cpu_seconds() - before)
