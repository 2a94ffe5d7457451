"""What the daemon costs on a busy host: the time to apply policy, memory, and work while idle."""

import time
from contextlib import ExitStack
from typing import TypedDict

from lab import Bastion, Container, Echo, Engine, expect, udp
from lab.bastion import manifest
from lab.policies import allow, network_policy, pods, ports

from . import usage
from .pair import NAMESPACE

TIERS = 10
PORTS = (80, 81)
# Lets the work that follows a change end before idleness is measured.
# The kernel sends one more link event for each bridge port, 15 seconds after it comes up.
SETTLE_SECONDS = 17


class Footprint(TypedDict):
    apply_seconds: list[float]
    resident_bytes: int
    map_bytes: int
    idle_cpu_share: float
    idle_wake_ups_per_second: float


def _policies(port: int) -> str:
    """A ring of tiers, each open to the one before it and to nothing else."""
    return manifest(
        *(
            network_policy(
                f"tier-{tier}",
                namespace=NAMESPACE,
                ingress=[allow(pods(app=f"tier-{(tier - 1) % TIERS}"), ports=ports(port))],
                egress=[allow(pods(app=f"tier-{(tier + 1) % TIERS}"), ports=ports(port))],
            )
            for tier in range(TIERS)
        )
    )


def _time_apply(bastion: Bastion, ring: list[Container], opened: int, closed: int) -> float:
    """Moves every container's open port. Nothing resends the datagrams that check the result."""
    policies = _policies(opened)
    hops = list(zip(ring, ring[1:] + ring[:1], strict=True))
    start = time.perf_counter()
    bastion.ctl("apply", "-f", "-", stdin=policies)
    seconds = time.perf_counter() - start
    expect(
        passing=[udp(client, server.ip(), opened) for client, server in hops],
        dropped=[udp(client, server.ip(), closed) for client, server in hops],
    )
    return seconds


def measure(engine: Engine, containers: int, applies: int, idle: float) -> Footprint:
    network = engine.network(NAMESPACE, ipv6=False)
    bastion = Bastion().start()
    assert bastion.service
    pid = bastion.service.process.pid
    fleet = [
        engine.run(
            f"worker-{n}",
            network,
            labels={"bastion.namespace": NAMESPACE, "app": f"tier-{n % TIERS}"},
        )
        for n in range(containers)
    ]
    bastion.wait()

    ring = fleet[-TIERS:]
    with ExitStack() as servers:
        for container in ring:
            servers.enter_context(Echo(container, *PORTS))
        times = [_time_apply(bastion, ring, PORTS[n % 2], PORTS[1 - n % 2]) for n in range(applies)]

    time.sleep(min(SETTLE_SECONDS, idle))
    cpu, wake_ups = usage.cpu_seconds(pid), usage.wake_ups(pid)
    time.sleep(idle)
    return Footprint(
        apply_seconds=times,
        idle_cpu_share=(usage.cpu_seconds(pid) - cpu) / idle,
        idle_wake_ups_per_second=(usage.wake_ups(pid) - wake_ups) / idle,
        resident_bytes=usage.resident_bytes(pid),
        map_bytes=usage.map_bytes(bastion.pin_dir, pid),
    )
