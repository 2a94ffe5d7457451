"""Datagrams larger than the MTU."""

import struct
import time

import pytest

from lab import VERSIONS, Outcome, Probe, Wire, expect, frames, servers, udp
from lab.policies import allow, network_policy, ports
from lab.probes import fresh_port, token

SIZE = 4000


@pytest.mark.quick
def test_large_datagrams_each_way(shop, outside, daemon, bridge_netfilter):
    allowed, refused = (
        [udp(shop.api, peer.ip(v), port, SIZE) for peer in (shop.db, outside) for v in VERSIONS]
        for port in (80, 81)
    )
    expect(passing=allowed + refused)

    daemon.apply(network_policy("api", ingress=[], egress=[allow(ports=ports(80))]))
    expect(passing=allowed, dropped=refused)


def fragmented(source, target, version, port, decoy_port, order):
    """Passes if the server gets it whole. Each later fragment starts like a decoy's header."""

    def attempt(timeout):
        marker, source_port = token(), fresh_port()
        ends = (source.ip(version), target.ip(version))
        filling = struct.pack("!HH", source_port, decoy_port) * (SIZE // 4)
        datagram = frames.udp(*ends, source_port, port, (marker + filling)[:SIZE])
        pieces = frames.fragments(*ends, frames.UDP, datagram, ident=source_port)
        with Wire(source) as wire:
            wire.send(*(frames.ethernet(source.mac, target.mac, piece) for piece in order(pieces)))
        deadline = time.monotonic() + timeout
        while marker not in servers.heard and time.monotonic() < deadline:
            time.sleep(0.01)
        return Outcome.PASSED if marker in servers.heard else Outcome.SILENT

    return Probe(f"IPv{version} fragments to port {port}", source, attempt)


@pytest.mark.parametrize("order", [list, reversed], ids=["in-order", "reversed"])
def test_payload_is_never_read_as_ports(shop, daemon, bridge_netfilter, order):
    allowed = [fragmented(shop.api, shop.db, version, 80, 81, order) for version in VERSIONS]
    refused = [fragmented(shop.api, shop.db, version, 81, 80, order) for version in VERSIONS]
    expect(passing=allowed + refused)

    daemon.apply(network_policy("db", ingress=[allow(ports=ports(80))]))
    expect(passing=allowed, dropped=refused)
