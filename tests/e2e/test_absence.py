"""What changes while the daemon or the engine is away opens nothing."""

import socket
import time

import pytest

from lab import HOST, Bastion, expect, hooks, wait_until
from lab.bastion import manifest
from lab.policies import network_policy
from lab.probes import tcp, udp
from stage import retire


def test_new_addresses_of_the_host_are_guarded(shop, outside, temp, bastion):
    bastion.start().kill()
    late = temp.network("late")
    temp.callback(HOST.configure, "address delete 198.51.100.77/24 dev uplink")
    HOST.configure("address add 198.51.100.77/24 dev uplink")
    visits = [tcp(shop.api, one, 22) for one in ("198.51.100.77", *late.gateways.values())]
    expect(passing=[tcp(shop.api, outside.ip(4), 80)], dropped=visits)

    bastion.cleanup()
    expect(passing=visits)


def test_removed_hook_of_an_inner_link_comes_back(outside, temp, bastion):
    one = temp.container("one", temp.lan("lan", outside, "macvlan"))
    visit = udp(one, outside.ip(4), 80)
    expect(passing=[visit])
    bastion.start().apply(network_policy("one", egress=[], ingress=[]))

    for side in ("ingress", "egress"):
        hooks.remove_all(one, "eth0", side)
    time.sleep(1)
    bastion.wait()
    expect(dropped=[visit])


@pytest.fixture
def booted(stage, shop, outside, temp, tmp_path):
    """A daemon with stored state and no pins, and a function that makes its engine answer."""
    stage.drop_daemon()
    lan = temp.lan("lan", outside, "macvlan")
    api = tmp_path / "docker.sock"
    api.symlink_to("/run/docker.sock")
    bastion = Bastion(api)
    temp.callback(retire, bastion)
    (bastion.policy_dir / "one.yaml").write_text(manifest(network_policy("one", egress=[])))
    memory = bastion.start().state_dir / "engine.json"
    wait_until(memory.exists, "the daemon to remember the engine")
    stored = memory.read_text()
    bastion.cleanup()
    memory.write_text(stored)
    hidden = api.rename(tmp_path / "hidden.sock")
    bastion.start(wait=False)
    return bastion, lan, lambda: hidden.rename(api)


def test_containers_that_start_before_the_engine_answers(shop, outside, temp, booted):
    bastion, lan, answer = booted
    one, late = temp.container("one", lan), temp.container("late", shop.front)
    on_host = temp.container("on-host", "host", serve=())
    to_host = temp.connection(late, shop.front.gateways[4], 22, socket.SOCK_DGRAM).probe
    allowed = [udp(on_host, outside.ip(4), 80), udp(late, outside.ip(4), 80)]
    refused = [tcp(one, outside.ip(4), 80), to_host]
    expect(dropped=allowed + refused)

    answer()
    bastion.wait()
    expect(passing=allowed, dropped=refused)

    bastion.cleanup()
    expect(passing=refused)
