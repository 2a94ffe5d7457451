"""An ICMP error passes if it quotes an allowed flow, and only then."""

from lab import PATIENCE, VERSIONS, Outcome, expect, raw, tcp, udp
from lab.policies import allow, network_policy, ports


def test_path_mtu(shop, outside, temp, bastion):
    far = outside.add_far_machine(mtu=1300)
    temp.callback(far.remove)
    temp.echo(far, 80)

    def upload_from(client):
        expect(passing=[tcp(client, address, 80, 10_000) for address in far.addresses.values()])
        for address in far.addresses.values():
            assert "mtu 1300" in client.run("ip", "route", "get", address)

    # Two clients, since the first remembers the MTU.
    before, after = temp.container("before", shop.front), temp.container("after", shop.front)
    upload_from(before)
    bastion.start().apply(network_policy("after", ingress=[], egress=[allow(ports=ports(80))]))
    upload_from(after)


def test_related_errors_pass_and_stray_ones_do_not(shop, daemon, bridge_netfilter):
    def closed_port_is_reported():
        probes = [udp(shop.api, shop.db.ip(version), 9) for version in VERSIONS]
        return all(probe.attempt(PATIENCE) is Outcome.REJECTED for probe in probes)

    stray = [raw.stray_error(shop.db, shop.api, version) for version in VERSIONS]
    assert closed_port_is_reported()
    expect(passing=stray)

    daemon.apply(network_policy("api", ingress=[]), network_policy("db", egress=[]))
    assert closed_port_is_reported()
    expect(dropped=stray)
