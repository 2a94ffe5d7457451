"""Neither a flood nor a long life uses up what others need."""

import os
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from lab import HOST, PATIENCE, VERSIONS, expect, servers, survey, traffic
from lab.datagrams import Mailbox
from lab.eager import Eager
from lab.policies import allow, network_policy, pods
from lab.probes import fresh_port
from lab.vigil import Vigil
from rush import AT_ONCE, EAGER_POLICY

FLOOD_PORTS = range(10_000, 60_000)
FLOOD_SOCKETS = 20
# The kernel forgets a dead link's flows within two sweeps.
SWEEP_SECONDS = 60
# In a process of its own, so that the probes don't compete with it for the interpreter.
FLOOD = f"""
import socket, sys
sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
sock.bind(("", int(sys.argv[2])))
for port in {FLOOD_PORTS}:
    sock.sendto(b"", (sys.argv[1], port))
"""


def flood(source, address):
    for _ in range(FLOOD_SOCKETS):
        source.run(sys.executable, "-S", "-c", FLOOD, address, fresh_port())


def test_a_million_flows(shop, outside, temp, bastion):
    # Else it would be conntrack's table that overflows.
    temp.bridge_netfilter(False)
    vigil = temp.enter_context(Vigil())
    vigil.forbid(shop.guest, shop.db, 6000)
    vigil.forbid(shop.guest, HOST, 6001)
    wide = {"protocol": "UDP", "port": FLOOD_PORTS[0], "endPort": FLOOD_PORTS[-1]}
    bastion.start().apply(
        network_policy("db", ingress=[allow(pods(app="api")), allow(ports=[wide])]),
        network_policy("api", ingress=[]),
    )
    idle = []
    for target in (shop.db, outside):
        with servers.bound(target, socket.SOCK_STREAM, 5002) as listener:
            near = temp.connection(shop.api, target.ip(4), 5002, socket.SOCK_STREAM).socket
            idle.append((near, temp.enter_context(listener.accept()[0])))
    client, server = (temp.enter_context(Mailbox(node)) for node in (shop.api, shop.db))
    client.expect(True, server, via=(shop.db.ip(4), server.port))
    server.expect(True, client)
    for version in VERSIONS:
        vigil.allow(shop.api, shop.db.ip(version), 80)

    with vigil.kept():
        flood(shop.guest, shop.db.ip(4))

    # api admits nobody, so these pass only if their flows are still known.
    server.expect(True, client)
    for near, far in idle:
        far.sendall(b"hello")
        assert near.recv(5) == b"hello"
    expect(passing=traffic(shop.api, shop.db, 80), dropped=traffic(shop.guest, shop.db, 80))


def test_starts_and_stops_leave_nothing_behind(engine, shop, outside, bastion):
    eager = Eager(engine)
    targets = [*shop.db.addresses.values(), *outside.addresses.values()]

    def start_and_stop(number):
        place = "host" if number % 4 == 0 else shop.front
        return eager.run(
            place, targets, **({} if place == "host" else {"publish": {9000 + number: 80}})
        )

    def usage():
        bastion.wait()
        # The kernel's refusal counts are drained on request.
        bastion.denied()
        descriptors = os.listdir(f"/proc/{bastion.service.process.pid}/fd")
        return survey.map_entries(bastion.pin_dir) | {"descriptors": len(descriptors)}

    def excess():
        return {
            name: count - baseline[name]
            for name, count in usage().items()
            if count > baseline[name]
        }

    bastion.start().apply(EAGER_POLICY)
    baseline = usage()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        assert not any(start.lost for start in pool.map(start_and_stop, range(20)))
    annex = engine.network("annex")
    eager.run(annex, [outside.ip(4)])
    annex.remove()

    deadline = time.monotonic() + SWEEP_SECONDS + PATIENCE
    while (left := excess()) and time.monotonic() < deadline:
        time.sleep(1)
    assert not left
