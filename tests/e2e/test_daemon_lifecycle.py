"""Starting, stopping and removing Bastion on a host that is at work."""

import copy
import re
import signal
import socket
from contextlib import ExitStack

import pytest

from lab import HOST, PATIENCE, VERSIONS, Bastion, expect, servers, survey, traffic, wait_until
from lab.bastion import manifest
from lab.policies import allow, network_policy, pods
from lab.transfer import Transfer


@pytest.mark.quick
def test_bulk_transfers_survive_first_start_and_cleanup(
    shop, outside, temp, bastion, bridge_netfilter
):
    def begin():
        return [
            temp.enter_context(Transfer(shop.api, target, version, 5001))
            for target in (shop.db, outside)
            for version in VERSIONS
        ]

    def advance(transfers):
        for transfer in transfers:
            transfer.advance()

    # As kube-proxy and many firewalls do. It ends a flow that conntrack has lost track of.
    for version in VERSIONS:
        temp.firewall(version, "FORWARD", "-m", "conntrack", "--ctstate", "INVALID", "-j", "DROP")
    older = begin()
    advance(older)

    isolated = [
        network_policy("api", ingress=[]),
        network_policy("db", ingress=[allow(pods(app="api"))], egress=[]),
    ]
    (bastion.policy_dir / "shop.yaml").write_text(manifest(*isolated))
    bastion.start()
    newer = begin()
    advance(older + newer)

    bastion.cleanup()
    advance(older + newer)


@pytest.mark.parametrize("version", [4, 6])
def test_server_speaks_first_on_a_connection_older_than_bastion(
    shop, outside, temp, bastion, version
):
    pairs = []
    for target in (shop.db, outside):
        with servers.bound(target, socket.SOCK_STREAM, 5002) as listener:
            client = temp.connection(shop.api, target.ip(version), 5002, socket.SOCK_STREAM)
            pairs.append((client.socket, temp.enter_context(listener.accept()[0])))

    def greetings_arrive():
        for _, server in pairs:
            server.sendall(b"hello")
        return all(client.recv(5) == b"hello" for client, _ in pairs)

    assert greetings_arrive()
    (bastion.policy_dir / "api.yaml").write_text(manifest(network_policy("api", ingress=[])))
    bastion.start()
    assert greetings_arrive()


def test_container_that_connects_at_once(shop, outside, temp, daemon):
    daemon.apply(network_policy("eager", ingress=[]))
    listener = temp.enter_context(servers.bound(outside, socket.SOCK_STREAM, 5003))
    listener.settimeout(PATIENCE)
    command = ["sh", "-c", f"sleep 1000 | nc {outside.ip(4)} 5003"]
    eager = temp.container("eager", shop.front, command=command)

    with listener.accept()[0] as server:
        daemon.wait()
        expect(dropped=traffic(shop.api, eager, 80))
        server.sendall(b"late answer\n")
        wait_until(lambda: "late answer" in eager.logs(), "the answer")


@pytest.mark.quick
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stop", "kill"])
def test_only_cleanup_lifts_enforcement(shop, bastion, how):
    allowed = traffic(shop.api, shop.db, 80)
    refused = traffic(shop.web, shop.db, 80) + traffic(shop.web, HOST, 22)
    expect(passing=allowed + refused)

    bastion.start().apply(network_policy("db", ingress=[allow(pods(app="api"))]))
    bastion.stop(how)
    expect(passing=allowed, dropped=refused)

    bastion.start()
    expect(passing=allowed, dropped=refused)

    bastion.cleanup()
    expect(passing=allowed + refused)


@pytest.mark.parametrize("datapath", ["tc", "xdp"])
def test_cleanup_leaves_the_host_as_it_was(shop, temp, bastion, datapath):
    temp.container("agent", "host", serve=())
    before = survey.host(shop.containers)

    bastion.start("--datapath", datapath)
    bastion.apply(network_policy({}, ingress=[], egress=[]))
    assert survey.host(shop.containers) != before
    bastion.kill()
    bastion.cleanup()
    assert survey.host(shop.containers) == before


@pytest.mark.parametrize("shared", ["everything", "pins", "nothing"])
def test_second_daemon_refuses_to_start(shop, bastion, shared):
    allowed, refused = traffic(shop.api, shop.db, 80), traffic(shop.web, shop.db, 80)
    expect(passing=allowed + refused)
    bastion.start().apply(network_policy("db", ingress=[allow(pods(app="api"))]))

    second = copy.copy(bastion) if shared == "everything" else Bastion()
    if shared == "pins":
        second.pin_dir = bastion.pin_dir
    with ExitStack() as if_it_started:
        if_it_started.callback(second.cleanup)
        if_it_started.callback(bastion.stop)
        assert re.search("already|another", second.refusal_to_start("--mode", "audit"))
        if_it_started.pop_all()
    bastion.wait()
    expect(passing=allowed, dropped=refused)
