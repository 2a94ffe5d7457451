"""A container in the host's network namespace is a workload of its own.

nginx serves the ports 7080 and 7081 there, and exporter 7090 and 7091.
"""

import socket

import pytest

from lab import (
    HOST,
    METADATA,
    PATIENCE,
    VERSIONS,
    Echo,
    attacks,
    expect,
    pings,
    servers,
    traffic,
    wait_until,
)
from lab.bastion import manifest
from lab.policies import allow, blocks, grant, network_policy, pods, ports
from lab.probes import token
from marks import both_ways_of_publishing

LOOPBACK = {4: "127.0.0.1", 6: "::1"}
KINDS = (socket.SOCK_STREAM, socket.SOCK_DGRAM)


@pytest.fixture
def nginx(shop, temp):
    return temp.container("nginx", "host", serve=(7080, 7081))


@pytest.fixture
def exporter(shop, temp):
    return temp.container("exporter", "host", serve=(7090, 7091))


@pytest.mark.quick
def test_known_by_its_labels_as_a_client(shop, nginx, exporter, bastion):
    allowed = traffic(nginx, shop.db, 80)
    others = traffic(nginx, shop.db, 81) + traffic(exporter, shop.db, 80)
    by_host = traffic(HOST, shop.db, 80)
    expect(passing=allowed + others + by_host)

    bastion.start()
    expect(passing=allowed + others + by_host)

    bastion.apply(network_policy("db", ingress=[allow(pods(app="nginx"), ports=ports(80))]))
    expect(passing=allowed, dropped=others + by_host)
    assert bastion.denied("shop/exporter", to="shop/db", port=80, reason="policy")

    bastion.apply(network_policy("db", ingress=[]))
    expect(dropped=allowed)


def test_known_by_the_hosts_address_too(shop, nginx, daemon):
    daemon.wait()
    visit = traffic(nginx, shop.db, 80)
    daemon.apply(network_policy("db", ingress=[allow(*blocks(shop.front.gateways))]))
    expect(passing=visit)

    rule = allow(*blocks(shop.front.subnets, but=shop.front.gateways))
    daemon.apply(network_policy("db", ingress=[rule]))
    expect(dropped=visit)


def test_known_by_its_labels_as_a_server(shop, nginx, exporter, bastion):
    def calls(*numbers):
        faces = (HOST, shop.front.gateway)
        return [probe for face in faces for probe in traffic(shop.api, face, *numbers)]

    expect(passing=calls(7080, 7081, 7090, 22))

    bastion.start()
    expect(passing=calls(7080, 7081, 7090), dropped=calls(22))

    rules = [allow(pods(app="nginx"), ports=ports(7080, 7090, 22))]
    bastion.apply(network_policy("api", egress=rules))
    expect(passing=calls(7080), dropped=calls(7081, 7090, 22))


def test_policy_binds_its_egress(shop, outside, nginx, exporter, bastion):
    allowed = traffic(nginx, shop.db, 80) + traffic(nginx, outside, 81)
    allowed += traffic(nginx, exporter, 7090) + traffic(nginx, LOOPBACK, 22, 7091)
    refused = traffic(nginx, shop.db, 81) + traffic(nginx, shop.web, 80)
    refused += traffic(nginx, outside, 80) + traffic(nginx, HOST, 22, 7091)
    refused += pings(nginx, outside) + pings(nginx, shop.db)
    for bystander in (HOST, exporter):
        allowed += traffic(bystander, outside, 80) + traffic(bystander, shop.web, 80)
    allowed += traffic(shop.web, nginx, 7080) + traffic(outside, nginx, 7080)
    expect(passing=allowed + refused)

    rules = [
        allow(pods(app="db"), pods(app="exporter"), ports=ports(80, 7090)),
        allow(*blocks(outside.addresses), ports=ports(81)),
    ]
    bastion.start().apply(network_policy("nginx", egress=rules))
    expect(passing=allowed, dropped=refused)
    assert bastion.denied("shop/nginx", to=outside.ip(4), port=80, reason="policy")


@pytest.mark.vm
def test_policy_binds_its_ingress(shop, outside, nginx, exporter, bastion):
    allowed = traffic(shop.api, nginx, 7080) + traffic(exporter, nginx, 7080)
    allowed += traffic(outside, nginx, 7081) + traffic(HOST, LOOPBACK, 7080)
    allowed += traffic(outside, HOST, 22, 7090) + traffic(shop.web, exporter, 7090)
    allowed += traffic(nginx, shop.db, 80) + traffic(nginx, outside, 80)
    refused = traffic(shop.api, nginx, 7081) + traffic(exporter, nginx, 7081)
    for client in (shop.web, shop.guest, outside, HOST):
        refused += traffic(client, nginx, 7080)
    expect(passing=allowed + refused)

    rules = [
        allow(pods(app="api"), pods(app="exporter"), ports=ports(7080)),
        allow(*blocks(outside.addresses), ports=ports(7081)),
    ]
    bastion.start().apply(network_policy("nginx", ingress=rules))
    expect(passing=allowed, dropped=refused)
    assert bastion.denied("shop/web", to="shop/nginx", port=7080, reason="policy")


def test_host_guard_does_not_apply(shop, nginx, bastion):
    free = traffic(nginx, HOST, 22) + traffic(nginx, METADATA, 80)
    guarded = traffic(shop.api, HOST, 22) + traffic(shop.api, METADATA, 80)
    expect(passing=free + guarded)

    bastion.start()
    expect(passing=free, dropped=guarded)


def test_port_is_open_only_while_the_container_has_it(shop, nginx, daemon):
    visit = traffic(shop.api, HOST, 7082)
    daemon.wait()
    with Echo(nginx, 7082):
        expect(passing=visit)
    with Echo(HOST, 7082):
        expect(passing=traffic(HOST, HOST, 7082), dropped=visit)


def test_its_port_on_one_address_opens_no_other(shop, temp, nginx, daemon):
    daemon.wait()
    for owner, address in ((nginx, HOST.ip(4)), (HOST, shop.front.gateways[4])):
        listener = temp.enter_context(owner.socket(socket.AF_INET, socket.SOCK_STREAM))
        listener.bind((address, 7083))
        listener.listen()
    assert attacks.reach(shop.api, HOST.ip(4), 7083)
    assert attacks.reach(HOST, shop.front.gateways[4], 7083)
    assert not attacks.reach(shop.api, shop.front.gateways[4], 7083)


@both_ways_of_publishing
def test_client_of_a_published_port(shop, nginx, exporter, bastion, proxy):
    to_80, to_81 = traffic(nginx, HOST, 8080), traffic(nginx, HOST, 8081)
    by_others = traffic(exporter, HOST, 8080) + traffic(HOST, HOST, 8080)
    by_others += traffic(exporter, {4: "127.0.0.1"}, 8080)
    expect(passing=to_80 + to_81 + by_others)

    ingress = network_policy("db", ingress=[allow(pods(app="nginx"), ports=ports(80))])
    bastion.start().apply(ingress)
    expect(passing=to_80, failing=to_81 + by_others)

    bastion.delete(ingress)
    bastion.apply(network_policy("nginx", egress=[allow(pods(app="db"), ports=ports(80))]))
    expect(passing=to_80 + by_others, failing=to_81)


def test_connections_older_than_bastion(shop, outside, temp, nginx, bastion):
    def flows(client, server, port):
        addresses = server.addresses.values()
        return [temp.connection(client, one, port, socket.SOCK_STREAM).probe for one in addresses]

    kept = flows(nginx, shop.db, 80) + flows(nginx, outside, 80)
    kept += flows(shop.api, nginx, 7080) + flows(outside, nginx, 7080)
    cut = flows(nginx, outside, 81) + flows(shop.api, nginx, 7081) + flows(outside, nginx, 7081)
    expect(passing=kept + cut)
    quiet = []
    for client, server in ((nginx, outside), (nginx, shop.db), (outside, nginx)):
        with servers.bound(server, socket.SOCK_STREAM, 7084) as listener:
            near = temp.connection(client, server.ip(4), 7084, socket.SOCK_STREAM).socket
            quiet.append((near, temp.enter_context(listener.accept()[0])))

    policy = network_policy(
        "nginx", ingress=[allow(ports=ports(7080, 7084))], egress=[allow(ports=ports(80, 7084))]
    )
    (bastion.policy_dir / "nginx.yaml").write_text(manifest(policy))
    bastion.start()
    for near, far in quiet:
        far.sendall(b"hello")
        assert near.recv(5) == b"hello"
    expect(passing=kept, dropped=cut)


def test_policy_change_cuts_its_connections(shop, outside, temp, nginx, daemon):
    def flows(client, server, port):
        return [
            temp.connection(client, server.ip(version), port, kind).probe
            for version in VERSIONS
            for kind in KINDS
        ]

    def all_flows(out, into):
        outgoing = flows(nginx, shop.db, out) + flows(nginx, outside, out)
        return outgoing + flows(shop.api, nginx, into) + flows(outside, nginx, into)

    daemon.wait()
    kept, cut = all_flows(80, 7080), all_flows(81, 7081)
    expect(passing=kept + cut)

    ingress, egress = [allow(ports=ports(7080))], [allow(ports=ports(80))]
    daemon.apply(network_policy("nginx", ingress=ingress, egress=egress))
    expect(passing=kept, dropped=cut)


def test_strict(shop, outside, nginx, bastion):
    own = traffic(nginx, outside, 80) + traffic(outside, nginx, 7080) + traffic(nginx, HOST, 22)
    spared = traffic(nginx, LOOPBACK, 22) + traffic(HOST, outside, 80) + traffic(outside, HOST, 22)
    expect(passing=own + spared)

    bastion.start("--mode", "strict")
    expect(passing=spared, dropped=own)

    bastion.apply(grant("nginx", unmanaged=True))
    expect(passing=own)


def test_audit(outside, nginx, bastion):
    bastion.start("--mode", "audit").apply(network_policy("nginx", ingress=[], egress=[]))
    expect(passing=traffic(nginx, outside, 80) + traffic(outside, nginx, 7080))
    assert bastion.denied("shop/nginx", port=80, verdict="would-deny")
    assert bastion.denied(to="shop/nginx", port=7080, verdict="would-deny")


def test_workloads_and_explain(outside, nginx, exporter, daemon):
    daemon.wait()
    row = daemon.workloads()["shop/nginx"]
    assert (row["state"], row["labels"]["app"]) == ("protected", "nginx")

    daemon.apply(
        network_policy(
            "nginx",
            ingress=[allow(pods(app="api"), ports=ports(7080))],
            egress=[allow(pods(app="db"))],
        ),
        network_policy("db", ingress=[allow(pods(app="nginx"), ports=ports(80))]),
    )
    for *question, verdict in (
        ("shop/api", "shop/nginx", "7080", "allow"),
        ("shop/web", "shop/nginx", "7080", "deny"),
        (outside.ip(4), "shop/nginx", "7080", "deny"),
        ("shop/web", "shop/exporter", "7090", "allow"),
        ("shop/nginx", "shop/db", "80", "allow"),
        ("shop/nginx", outside.ip(4), "80", "deny"),
        ("shop/exporter", "shop/db", "80", "deny"),
        ("shop/exporter", HOST.ip(4), "22", "allow"),
    ):
        assert daemon.query("explain", *question)["verdict"] == verdict, question


def test_restart_keeps_its_policy(outside, temp, daemon):
    daemon.apply(network_policy("agent", egress=[allow(ports=ports(80))]))
    agent = temp.container("agent", "host", serve=())
    agent.restart()
    daemon.wait()
    expect(passing=traffic(agent, outside, 80), dropped=traffic(agent, outside, 81))

    temp.remove(agent)
    wait_until(lambda: "shop/agent" not in daemon.workloads(), "the workload to go")


def test_build_step(engine, outside, bastion):
    def reaches_the_outside():
        message = token()
        step = f"printf {message.decode()} | timeout {PATIENCE:.0f} nc {outside.ip(4)} 80"
        engine.build("built", f"FROM box\nRUN {step}; true", network="host")
        return message in servers.heard

    assert reaches_the_outside()
    bastion.start()
    assert reaches_the_outside()
    bastion.wait()


def test_while_the_daemon_is_down(shop, outside, temp, nginx, bastion):
    def visits(container, port):
        outgoing = traffic(container, outside, 80) + traffic(container, shop.db, 80)
        return outgoing + traffic(outside, container, port) + traffic(shop.api, container, port)

    refused = traffic(nginx, outside, 81)
    expect(passing=visits(nginx, 7080) + refused)
    bastion.start().apply(network_policy("nginx", egress=[allow(ports=ports(80))]))
    bastion.kill()

    late = temp.container("late", "host", serve=(7095,))
    spared = visits(nginx, 7080) + traffic(HOST, outside, 80) + traffic(outside, HOST, 22)
    expect(passing=spared, dropped=refused + visits(late, 7095))

    bastion.start()
    expect(passing=spared + visits(late, 7095), dropped=refused)

    bastion.cleanup()
    expect(passing=refused)
