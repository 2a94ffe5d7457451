"""Networks whose MTU is not 1500, on either datapath."""

import pytest

from lab import HOST, VERSIONS, expect, tcp, traffic, udp
from lab.policies import allow, network_policy, ports
from lab.transfer import MEBIBYTE, Transfer
from marks import both_datapaths


def mtu_of(node, link):
    return node.show("link", "show", link)[0]["mtu"]


@both_datapaths
@pytest.mark.parametrize("mtu", [1300, 9000])
def test_mtu(outside, temp, bastion, mtu, datapath):
    network = temp.network("odd", options={"com.docker.network.driver.mtu": str(mtu)})
    one = temp.container("one", network)

    def check(two):
        # Just under and over a frame, and many frames.
        sizes = (mtu - 48, mtu, 20_000)
        pairs = [(one, two), (HOST, two), (two, one)]
        expect(
            passing=[
                kind(source, address, 80, size)
                for source, target in pairs
                for address in target.addresses.values()
                for kind in (tcp, udp)
                for size in sizes
            ]
        )
        for source, target in ((one, two), (two, outside)):
            for version in VERSIONS:
                with Transfer(source, target, version, 5001) as transfer:
                    transfer.advance(2 * MEBIBYTE)
        assert {mtu_of(HOST, network.bridge), mtu_of(one, "eth0"), mtu_of(two, "eth0")} == {mtu}

    early = temp.container("early", network)
    check(early)
    expect(passing=traffic(one, early, 81))

    policy = network_policy({}, ingress=[allow(ports=ports(80, 5001))])
    bastion.start("--datapath", datapath).apply(policy)
    late = temp.container("late", network)
    check(late)
    expect(dropped=traffic(one, early, 81))

    bastion.cleanup()
    assert {mtu_of(HOST, container.veth) for container in (one, early, late)} == {mtu}
    check(late)
