"""Whatever takes over an address, a MAC or an ifindex gets none of its rights or flows."""

import socket

import pytest

from lab import HOST, VERSIONS, Machine, expect, traffic
from lab.datagrams import Mailbox
from lab.node import family_of
from lab.policies import allow, network_policy, pods

MAC = "02:00:00:00:00:60"
POLICIES = [
    network_policy("db", ingress=[allow(pods(app="job"))]),
    network_policy("heir", ingress=[]),
]


@pytest.fixture
def fixed(shop):
    return {version: shop.front.address(61, version) for version in VERSIONS}


def introduce(one, other):
    """So that only the verdict on the flow, and not on discovery, can stop them."""
    for near, far in ((one, other), (other, one)):
        entry = f"lladdr {far.mac} dev eth0 nud reachable"
        near.configure(*(f"neighbour replace {far.ip(version)} {entry}" for version in VERSIONS))


@pytest.mark.parametrize("version", VERSIONS)
def test_address_and_mac(shop, temp, fixed, daemon, version):
    family, place = family_of(fixed[version]), {"addresses": fixed, "mac": MAC, "serve": ()}
    daemon.apply(*POLICIES)
    server = temp.enter_context(Mailbox(shop.db, 0, family))
    to_server = (shop.db.ip(version), server.port)
    job = temp.container("job", shop.front, **place)
    with Mailbox(job, 0, family) as client:
        for _ in range(2):
            client.expect(True, server, via=to_server)
            server.expect(True, client)

    job.stop()
    heir = temp.container("heir", shop.front, **place)
    introduce(heir, shop.db)
    with Mailbox(heir, client.port, family) as same_port:
        server.expect(False, same_port)
        same_port.expect(False, server, via=to_server)
    expect(passing=traffic(heir, shop.web, 80), dropped=traffic(heir, shop.db, 80))


@pytest.mark.parametrize("down", [False, True], ids=["daemon-up", "daemon-down"])
def test_ifindex(shop, temp, fixed, bastion, down):
    def heir_reaches_db(job, expected):
        """The kernel takes long to reuse an ifindex, unless it is asked for one."""
        ifindex = socket.if_nametoindex(job.veth)
        temp.remove(job)
        heir = Machine("heir", fixed, HOST, "veth0a1b2c3", shop.front.gateways, ifindex)
        try:
            heir.configure(f"link set eth0 address {MAC}")
            HOST.configure(f"link set {heir.port} master {shop.front.bridge}")
            introduce(heir, shop.db)
            expect(**{"passing" if expected else "dropped": traffic(heir, shop.db, 80)})
        finally:
            heir.remove()

    def start_job():
        job = temp.container("job", shop.front, addresses=fixed, mac=MAC, serve=())
        expect(passing=traffic(job, shop.db, 80))
        return job

    heir_reaches_db(start_job(), True)

    bastion.start().apply(*POLICIES)
    job = start_job()
    if down:
        bastion.kill()
    heir_reaches_db(job, False)
