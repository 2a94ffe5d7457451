"""macvlan, ipvlan and overlay interfaces, which have no end in the host's namespace."""

import json
import socket
from itertools import product

import pytest

from lab import HOST, METADATA, attacks, expect, forgery, frames, pings, survey, traffic, wait_until
from lab.eager import Eager, cpu_load
from lab.policies import allow, blocks, network_policy, pods, ports
from lab.probes import member, multicast
from rush import EAGER_POLICY, Rush

IPVLAN = pytest.param("ipvlan", marks=[pytest.mark.vm, pytest.mark.vm_only])
ONLY_ONE = network_policy("two", ingress=[allow(pods(app="one"), ports=ports(80))])


@pytest.fixture(params=["macvlan", "overlay"])
def driver(request):
    return request.param


@pytest.fixture
def network(outside, temp, driver):
    if driver != "overlay":
        return temp.lan("lan", outside, driver)
    temp.swarm()
    return temp.network("lan", driver=driver, ipv6=False)


@pytest.fixture
def trio(temp, network):
    return [temp.container(name, network) for name in ("one", "two", "three")]


@pytest.mark.parametrize("driver", ["macvlan", "overlay", IPVLAN])
def test_policy(outside, temp, trio, bastion):
    one, two, three = trio
    allowed = traffic(one, two, 80) + traffic(three, one, 81) + traffic(one, {4: outside.ip(4)}, 80)
    refused = traffic(one, two, 81) + traffic(three, two, 80) + pings(one, two)
    refused += traffic(one, three, 81) + traffic(one, {4: outside.ip(4)}, 81)
    allowed.append(temp.connection(one, two.ip(4), 80, socket.SOCK_STREAM).probe)
    refused.append(temp.connection(one, two.ip(4), 81, socket.SOCK_STREAM).probe)
    expect(passing=allowed + refused)
    before = [survey.links(container) for container in trio]

    bastion.start()
    expect(passing=allowed + refused)
    assert {bastion.workloads()[f"shop/{name}"]["state"] for name in trio} == {"protected"}

    bastion.apply(ONLY_ONE, network_policy("one", egress=[allow(ports=ports(80))]))
    expect(passing=allowed, dropped=refused)
    assert bastion.denied("shop/one", to="shop/two", port=81, reason="policy")

    bastion.kill()
    expect(passing=allowed, dropped=refused)

    bastion.cleanup()
    expect(passing=traffic(one, two, 81))
    assert [survey.links(container) for container in trio] == before


def test_guards(trio, bastion):
    one, two, three = trio
    forged = [
        forgery.datagram(forgery.packet_socket(three, "eth0", macs, bypass), address, two)
        for address in one.addresses.values()
        for macs in {(one.mac, two.mac), (three.mac, two.mac)}
        for bypass in (False, True)
    ]
    to_host = traffic(three, {4: HOST.ip(4)}, 22) + traffic(three, {4: METADATA[4]}, 80)
    expect(passing=forged + to_host)

    bastion.start()
    expect(passing=traffic(one, two, 80), dropped=forged + to_host)
    assert bastion.denied("shop/three", reason="spoof")
    assert bastion.denied("shop/three", reason="host")


@pytest.mark.parametrize("driver", ["overlay"])
def test_no_port_stealing(trio, bastion):
    """A bridge learns a MAC even from a frame that its receiver then drops."""
    one, two, three = trio
    as_one = forgery.packet_socket(three, "eth0", (one.mac, two.mac), bypass=True)
    to_one = forgery.datagram(
        forgery.packet_socket(two, "eth0", (two.mac, one.mac)), two.ip(4), one
    )
    ends = (one.ip(4), two.ip(4))
    # Cut short, since an answer would make `one` speak, and so win its MAC back.
    bait = frames.ip(*ends, frames.UDP, b"bait")

    def stolen():
        as_one.send(bait, two.ip(4))
        return not to_one.passes()

    expect(passing=[to_one])
    assert stolen()

    bastion.start()
    expect(passing=traffic(one, two, 80))
    assert not stolen()
    assert bastion.denied("shop/three", reason="inject")
    bastion.kill()
    assert not stolen()

    bastion.cleanup()
    assert stolen()


def test_overlay_of_an_engine_whose_settings_are_hidden(stage, engine, outside, temp, bastion):
    """As when dockerd has its own mount or pid namespace."""
    settings = json.loads((engine.folder / "daemon.json").read_text())
    hidden = engine.folder / "hidden.json"
    hidden.write_text(json.dumps(settings | {"exec-root": "/run/elsewhere"}))
    stage.engine_with((f"--config-file={hidden}",))
    hidden.unlink()
    temp.swarm()
    network = temp.network("lan", driver="overlay", ipv6=False)
    one, two = (temp.container(name, network) for name in ("one", "two"))
    expect(passing=traffic(one, two, 80, 81))

    bastion.start().apply(ONLY_ONE)
    assert bastion.workloads()["shop/one"]["state"] == "protected"
    expect(passing=traffic(one, two, 80), dropped=traffic(one, two, 81))


@pytest.mark.parametrize("driver", ["macvlan", "overlay"])
def test_discovery(trio, bastion):
    """Not for ipvlan, whose interfaces all have one MAC."""
    one, two, three = trio
    asked = {*one.addresses.values(), *two.addresses.values()}

    def poisoned():
        results = [attacks.poison(three, one, address) for address in two.addresses.values()]
        one.forget_neighbours()
        return results

    assert attacks.scan(three, asked) == asked
    # A true answer may come just after the lie.
    wait_until(lambda: all(poisoned()), "the lie to be believed")

    bastion.start().apply(network_policy("two", ingress=[allow(pods(app="one"))], egress=[]))
    # A packet socket on macvlan also hears the advertisements with which Docker 28 starts a link.
    wait_until(lambda: attacks.scan(three, asked) == set(one.addresses.values()), "silence")
    assert not any(poisoned())


@pytest.mark.parametrize("driver", ["macvlan"])
def test_multicast(temp, trio, bastion):
    one, two, three = trio
    groups = ("224.0.0.251", "ff02::fb")
    # The link's multicast filter lags behind a new membership, so these outlast the probes'.
    for container, group in product(trio, groups):
        temp.enter_context(member(container, group, 5354))

    def mdns(source, target):
        return [multicast(source, target, group, 5353) for group in groups]

    expect(passing=mdns(one, two) + mdns(one, three) + mdns(three, two))
    bastion.start().apply(
        network_policy("two", ingress=[allow(pods(app="one"), ports=ports(5353))]),
        network_policy("three", ingress=[]),
    )
    expect(passing=mdns(one, two), dropped=mdns(one, three) + mdns(three, two))


@pytest.mark.parametrize("driver", ["macvlan"])
def test_two_networks_behind_a_router(outside, temp, network, driver, bastion):
    one, three = (temp.container(name, network) for name in ("one", "three"))
    annex = temp.lan("annex", outside, driver)
    two = temp.container("two", annex)
    allowed = traffic(one, two, 80) + traffic(two, one, 81) + traffic(outside, two, 81)
    refused = traffic(one, two, 81) + traffic(three, two, 80) + traffic(outside, two, 80)
    expect(passing=allowed + refused)

    router = blocks(annex.gateways)
    rules = [allow(pods(app="one"), ports=ports(80)), allow(*router, ports=ports(81))]
    bastion.start().apply(network_policy("two", ingress=rules))
    expect(passing=allowed, dropped=refused)


@pytest.mark.parametrize("driver", ["macvlan", "overlay"])
def test_first_packets(engine, outside, temp, network, bastion):
    rush = temp.enter_context(Rush(Eager(engine), network, temp.container("one", network), outside))
    rush.expect_open()
    bastion.start().apply(EAGER_POLICY)
    # Until the link is hooked, only its sockets are closed. So a stray may reach its kernel.
    with cpu_load():
        assert rush.run(6)["out"] == 0


@pytest.mark.parametrize("driver", ["macvlan", "overlay"])
def test_new_container_while_the_daemon_is_down(temp, network, bastion):
    one = temp.container("one", network)

    def visits(name):
        newcomer = temp.container(name, network)
        return traffic(newcomer, one, 80) + traffic(one, newcomer, 80)

    expect(passing=visits("early"))
    bastion.start().kill()
    late = visits("late")
    expect(dropped=late)

    bastion.start()
    expect(passing=late)


@pytest.mark.parametrize("driver", ["macvlan"])
def test_connected_at_run_time(shop, temp, network, bastion):
    one, two = temp.container("one", network), temp.container("two", shop.front)
    bastion.start().apply(ONLY_ONE)
    two.connect(network)
    bastion.wait()
    second = two.addresses_on(network)
    expect(passing=traffic(one, second, 80), dropped=traffic(one, second, 81))

    bastion.delete(ONLY_ONE)
    expect(passing=traffic(one, second, 81))
