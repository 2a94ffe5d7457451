"""Another tool removes Bastion's hooks, or adds its own beside them."""

import json
import socket

import pytest

from lab import HOST, SILENCE, Outcome, expect, hooks, traffic, udp, wait_until
from lab.policies import allow, network_policy, ports
from lab.probes import token
from lab.timing import PROMPTLY
from lab.transfer import MEBIBYTE, Transfer
from marks import both_datapaths

RULES = [allow(ports=ports(80))]
# Ethernet, IPv4 and UDP.
HEADERS = 42


@pytest.mark.vm
def test_removed_programs_come_back(shop, outside, temp, bastion):
    client = temp.container("client", shop.front)
    allowed = traffic(client, outside, 80) + traffic(shop.api, client, 80)
    refused = traffic(client, outside, 81) + traffic(HOST, client, 81)
    expect(passing=allowed + refused)
    bastion.start().apply(network_policy("client", ingress=RULES, egress=RULES))

    for place in (
        (HOST, client.veth, "ingress"),
        (HOST, client.veth, "egress"),
        (HOST, shop.front.bridge, "ingress"),
        (HOST, HOST.interface, "ingress"),
    ):
        before = hooks.programs(*place)
        assert before, place
        hooks.remove_all(*place)
        wait_until(lambda p=place, b=before: hooks.programs(*p) == b, f"{place}", PROMPTLY)
    expect(passing=allowed, dropped=refused)


def test_removed_xdp_program_comes_back(shop, temp, bastion):
    link = temp.container("client", shop.front).veth

    def has_xdp():
        return "xdp" in HOST.show("link", "show", link)[0]

    bastion.start("--datapath", "xdp")
    assert has_xdp()
    HOST.configure(f"link set {link} xdpgeneric off")
    wait_until(has_xdp, "the program to return", PROMPTLY)


def test_programs_removed_while_the_daemon_is_down(shop, outside, temp, bastion):
    client = temp.container("client", shop.front)
    allowed, refused = traffic(client, outside, 80), traffic(client, outside, 81)
    expect(passing=allowed + refused)
    bastion.start().apply(network_policy("client", egress=RULES))
    bastion.kill()

    for side in hooks.TCX:
        hooks.remove_all(HOST, client.veth, side)
    bastion.start()
    expect(passing=allowed, dropped=refused)


@both_datapaths
def test_others_programs_see_every_packet(shop, temp, bastion, datapath):
    client = temp.container("client", shop.front)

    def expect_filtered(size):
        flow = temp.connection(client, shop.db.ip(4), 80, socket.SOCK_DGRAM)
        for _ in range(3):
            expect(passing=[flow.probe])
        assert flow.say(SILENCE, token().ljust(size)) is Outcome.SILENT

    expect(passing=[udp(client, shop.db.ip(4), 80, size) for size in (700, 800)])
    expect(passing=traffic(client, shop.db, 81))
    hooks.drop_frames_of_size(client.veth, 700 + HEADERS)
    expect_filtered(700)

    bastion.start("--datapath", datapath).apply(network_policy("client", egress=RULES))
    expect_filtered(700)
    hooks.drop_frames_of_size(client.veth, 800 + HEADERS)
    bastion.wait()
    expect_filtered(800)
    expect(dropped=traffic(client, shop.db, 81))

    bastion.cleanup()
    expect_filtered(700)
    expect_filtered(800)


@both_datapaths
def test_bandwidth_limit_sees_every_byte(shop, temp, bastion, datapath):
    server = temp.container("server", shop.front)
    limit = ("tbf", "rate", "1gbit", "burst", "1m", "latency", "50ms")
    HOST.run("tc", "qdisc", "add", "dev", server.veth, "root", *limit)

    def shaped():
        shown = HOST.run("tc", "-json", "-stats", "qdisc", "show", "dev", server.veth, "root")
        return json.loads(shown)[0]["bytes"]

    def expect_shaped():
        before = shaped()
        with Transfer(shop.api, server, 4, 5080) as transfer:
            transfer.advance(4 * MEBIBYTE)
        assert shaped() - before >= 4 * MEBIBYTE

    expect_shaped()
    expect(passing=traffic(shop.api, server, 81))
    policy = network_policy("server", ingress=[allow(ports=ports(5080))])
    bastion.start("--datapath", datapath).apply(policy)
    expect_shaped()
    expect(dropped=traffic(shop.api, server, 81))
