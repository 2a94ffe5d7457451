"""What Bastion adds to a container's start: to `docker run`, and to its first connection."""

import time
from typing import TypedDict

from lab import HOST, PATIENCE, Bastion, Echo, Engine, LabError
from lab.eager import ALLOWED_PORT, FORBIDDEN_PORT, Eager, cpu_load
from lab.policies import allow, network_policy, ports
from lab.vigil import Sink

SIDES = ("bridge", "bastion")


class Startup(TypedDict):
    """Seconds, by side."""

    run: dict[str, list[float]]
    first_connection: dict[str, list[float]]


class Starter:
    """Starts containers beside a server. With `enforce`, policy opens one port to them."""

    def __init__(self, engine: Engine, enforce: bool):
        self._enforce = enforce
        self._eager = Eager(engine)
        self._network = engine.network("shop", ipv6=False)
        self._server = engine.run("server", self._network)
        self._echo = Echo(self._server, ALLOWED_PORT)
        self._sink = Sink(self._server, FORBIDDEN_PORT)
        if enforce:
            Bastion().start().apply(network_policy({}, egress=[allow(ports=ports(ALLOWED_PORT))]))

    def time_run(self) -> float:
        place = (f"--network={self._network}", "--label=bastion.namespace=shop")
        began = time.perf_counter()
        HOST.run("docker", "run", "--rm", *place, "box", "true")
        return time.perf_counter() - began

    def time_first_connection(self) -> float:
        """From the container's first instruction, with every core busy."""
        with cpu_load():
            start = self._eager.run(self._network, [self._server.ip()])
        if bool(self._sink.take()) == self._enforce:
            raise LabError(f"the forbidden datagram {'arrived' if self._enforce else 'was lost'}")
        return PATIENCE if start.connect_seconds is None else start.connect_seconds
