"""Changing policy, by `apply` and in the policy folder, while traffic runs."""

import signal
import socket

import pytest

from lab import expect, traffic, wait_until
from lab.bastion import manifest
from lab.policies import allow, blocks, network_policy, pods, ports


def open_flows(temp, source, target, port):
    return [
        temp.connection(source, address, port, kind).probe
        for address in target.addresses.values()
        for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM)
    ]


@pytest.mark.quick
def test_change_cuts_only_what_it_no_longer_allows(shop, outside, temp, daemon, bridge_netfilter):
    kept = open_flows(temp, shop.api, shop.db, 80) + open_flows(temp, shop.db, shop.web, 80)
    kept += open_flows(temp, shop.api, outside, 80)
    cut_by_ingress = open_flows(temp, shop.web, shop.db, 80)
    cut_by_egress = open_flows(temp, shop.api, shop.db, 81)
    cut_by_egress += open_flows(temp, shop.api, outside, 81)
    # The second round finds them forwarded directly.
    for _ in range(2):
        expect(passing=kept + cut_by_ingress + cut_by_egress)

    daemon.apply(network_policy("db", ingress=[allow(pods(app="api"))]))
    expect(passing=kept + cut_by_egress, dropped=cut_by_ingress)

    daemon.apply(network_policy("api", egress=[allow(ports=ports(80))]))
    expect(passing=kept, dropped=cut_by_egress)


def test_apply_and_delete_return_once_in_force(shop, daemon):
    visit, policy = traffic(shop.web, shop.db, 80), network_policy("db", ingress=[])
    for _ in range(3):
        expect(passing=visit)
        daemon.apply(policy)
        expect(dropped=visit)
        daemon.delete(policy)


@pytest.mark.quick
def test_policy_folder(shop, bastion):
    to_db, to_api = traffic(shop.web, shop.db, 80), traffic(shop.web, shop.api, 80)
    expect(passing=to_db + to_api)

    db_file, api_file = bastion.policy_dir / "db.yaml", bastion.policy_dir / "api.json"
    db_file.write_text(manifest(network_policy("db", ingress=[])))
    (bastion.policy_dir / "api.yaml.bak").write_text(manifest(network_policy("api", ingress=[])))
    bastion.start()
    expect(passing=to_api, dropped=to_db)

    api_file.write_text(manifest(network_policy("api", ingress=[])))
    db_file.unlink()
    bastion.ctl("reload")
    expect(passing=to_db, dropped=to_api)

    api_file.unlink()
    bastion.service.process.send_signal(signal.SIGHUP)
    wait_until(lambda: not bastion.query("get"), "the daemon to reread the folder")
    bastion.wait()
    expect(passing=to_db + to_api)


def test_policy_too_large_for_the_kernel_changes_nothing(shop, temp, bastion):
    bastion.start().apply(network_policy("db", ingress=[allow(ports=ports(80))]))
    # Each single address needs a table of its own, with all the ports of the wide block.
    rules = [allow(*blocks({4: "10.0.0.0/8"}), ports=[{"port": 2 * n + 2} for n in range(1000)])]
    for n in range(1100):
        rules.append(allow(*blocks({4: f"10.0.{n // 256}.{n % 256}"}), ports=[{"port": 9000 + n}]))
    huge = manifest(network_policy("web", ingress=rules))
    refusal = bastion.ctl("apply", "-f", "-", stdin=huge, check=False)
    assert refusal.returncode != 0
    assert "too large" in refusal.stderr

    newcomer = temp.container("newcomer", shop.front)
    bastion.wait()
    bastion.apply(network_policy("api", ingress=[]))
    expect(
        passing=traffic(newcomer, shop.db, 80) + traffic(newcomer, shop.web, 81),
        dropped=traffic(newcomer, shop.db, 81) + traffic(newcomer, shop.api, 80),
    )
