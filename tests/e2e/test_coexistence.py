"""Other users of veths and of TC."""

import json
import socket

from lab import HOST, VERSIONS, Machine, expect, raw, traffic, wait_until
from lab.outside import address_commands
from lab.policies import allow, network_policy, pods, ports

LXC_GATEWAY = {4: "10.0.3.1", 6: "fd00:3::1"}


def test_other_veth_users_are_untouched(temp, bastion):
    # Without a MAC of its own, a bridge may take that of each new port.
    bridge = "link add lxcbr0 address 00:16:3e:00:00:00 type bridge"
    HOST.configure(bridge, *address_commands("lxcbr0", LXC_GATEWAY))
    temp.callback(HOST.configure, "link delete lxcbr0")
    for version in VERSIONS:
        temp.firewall(version, "FORWARD", "-i", "lxcbr0", "-o", "lxcbr0", "-j", "ACCEPT")

    def guest(number, port):
        addresses = {4: f"10.0.3.{number}", 6: f"fd00:3::{number}"}
        machine = Machine(f"lxc{number}", addresses, HOST, port, LXC_GATEWAY)
        temp.callback(machine.remove)
        HOST.configure(f"link set {machine.port} master lxcbr0")
        temp.echo(machine, 80)
        return machine

    first = guest(2, "vethK3QW9Z")

    def expect_free(other):
        forged = raw.datagram(other, first, 4, address="10.0.3.99")
        expect(passing=[*traffic(other, first, 80), *traffic(other, LXC_GATEWAY, 22), forged])

    # Named just as Docker names its own, so only their bridge tells them apart.
    older = guest(3, "vethabcdef3")
    expect_free(older)

    bastion.start("--mode", "strict")
    expect_free(older)
    expect_free(guest(4, "vethabcdef4"))
    bastion.wait()

    bastion.kill()
    expect_free(older)
    # As LXC and systemd-nspawn name theirs.
    expect_free(guest(5, "veth12AB34"))
    expect_free(guest(6, "vb-machine"))


def add_mirror(link, priority, sink):
    """A filter such as an intrusion detector would attach."""
    HOST.run("tc", "qdisc", "replace", "dev", link, "clsact")
    match_all = ("protocol", "all", "u32", "match", "u32", 0, 0)
    HOST.run(
        *("tc", "filter", "add", "dev", link, "ingress", "priority", priority),
        *(*match_all, "action", "mirred", "egress", "mirror", "dev", sink.port, "continue"),
    )


def counted(link, priority):
    shown = HOST.run("tc", "-json", "-stats", "filter", "show", "dev", link, "ingress")
    return sum(
        action["stats"]["packets"]
        for entry in json.loads(shown)
        if entry["pref"] == priority
        for action in entry.get("options", {}).get("actions", [])
    )


def test_other_tc_filters_keep_running(shop, temp, bastion):
    client = temp.container("client", shop.front)
    link = client.veth
    sink = Machine("sink", {4: "10.0.9.2", 6: "fd00:9::2"}, HOST, "mirror", gateway={})
    temp.callback(sink.remove)

    def expect_counted(*priorities):
        flow = temp.connection(client, shop.db.ip(4), 80, socket.SOCK_STREAM)
        before = {priority: counted(link, priority) for priority in priorities}
        for _ in range(20):
            expect(passing=[flow.probe])
        assert all(counted(link, priority) >= before[priority] + 20 for priority in priorities)

    add_mirror(link, 10, sink)
    expect_counted(10)
    expect(passing=traffic(client, shop.db, 81))

    bastion.start().apply(network_policy("client", egress=[allow(ports=ports(80))]))
    add_mirror(link, 60000, sink)
    bastion.wait()
    expect_counted(10, 60000)
    expect(dropped=traffic(client, shop.db, 81))

    bastion.cleanup()
    expect_counted(10, 60000)


def test_filters_that_classify_change_no_verdict(shop, outside, temp, bastion):
    """Such a filter writes its class where Bastion keeps the sender."""
    annex = temp.network("annex")
    client, server = (temp.container(name, annex) for name in ("client", "server"))
    allowed = traffic(client, server, 80) + traffic(client, outside, 80) + traffic(HOST, client, 80)
    refused = traffic(client, server, 81) + traffic(HOST, server, 80) + traffic(client, HOST, 22)
    expect(passing=allowed + refused)
    bastion.start().apply(
        network_policy("server", ingress=[allow(pods(app="client"), ports=ports(80))])
    )

    classify = ("priority", 100, "protocol", "all", "u32", "match", "u32", 0, 0, "flowid", "1:1")
    for link in (client.veth, server.veth, annex.bridge):
        HOST.run("tc", "qdisc", "replace", "dev", link, "clsact")
        for side in ("ingress", "egress"):
            HOST.run("tc", "filter", "add", "dev", link, side, *classify)
    bastion.wait()
    for node in (HOST, client, server):
        node.forget_neighbours()
    expect(passing=allowed, dropped=refused)


def test_enforcement_outlives_the_qdisc(shop, outside, temp, bastion):
    client = temp.container("client", shop.front)
    allowed, refused = traffic(client, outside, 80), traffic(client, outside, 81)
    HOST.run("tc", "qdisc", "replace", "dev", client.veth, "clsact")
    expect(passing=allowed + refused)

    bastion.start().apply(network_policy("client", egress=[allow(ports=ports(80))]))
    HOST.run("tc", "qdisc", "delete", "dev", client.veth, "clsact")
    wait_until(lambda: allowed[0].passes() and not refused[0].passes(), "enforcement to return")
    expect(passing=allowed, dropped=refused)
